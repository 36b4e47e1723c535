//! The service that clients call.

use std::io;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use mrs_proto::text::Size;
use mrs_proto::transport::file_chunks;
use mrs_proto::{
    BlockPlaces, Credentials, DatasetRef, DrainChange, Empty, FileChunk, FileHash, FilePresence, Gate,
    GateChange, GateQuery, JobId, JobList, JobPlan, JobQuery, JobRef, JobSpec, JobStatus, PriorityChange,
    Role, StoragePath, Submission, SubmitReply, TrackerList, User, UserList, UserRef, job_tracker_server,
    submit_reply,
};
use mrs_storage::commit::Lifetime;
use tokio::task::block_in_place;
use tokio_stream::{Stream, StreamExt};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status, Streaming};

use super::Shared;
use super::callers::{Redirect, caller};
use crate::planning::Settings;
use crate::scheduler::Refusal;
use crate::state::AccessError;

pub(super) const MAX_WAIT: Duration = Duration::from_secs(60);
const MAX_KEY_BYTES: usize = 256;
const MAX_REASON_BYTES: usize = 1024;

pub(super) type Reply<T> = Result<Response<T>, Status>;
pub(super) type Chunks = Pin<Box<dyn Stream<Item = Result<FileChunk, Status>> + Send>>;

pub(super) struct ClientApi(pub Arc<Shared>);

impl From<AccessError> for Status {
    fn from(error: AccessError) -> Self {
        match error {
            AccessError::Journal(_) | AccessError::Certificates(_) => Self::internal(error.to_string()),
            _ => Self::invalid_argument(error.to_string()),
        }
    }
}

pub(super) fn parse_id<Id: std::str::FromStr<Err = mrs_proto::BadId>>(text: &str) -> Result<Id, Status> {
    text.parse().map_err(|error: mrs_proto::BadId| Status::invalid_argument(error.to_string()))
}

pub(super) fn state_disk_failed(error: io::Error) -> Status {
    Status::internal(format!("the JobTracker cannot use its state folder: {error}"))
}

pub(super) async fn stream_file(path: &Path) -> io::Result<Chunks> {
    Ok(Box::pin(
        file_chunks(tokio::fs::File::open(path).await?).map(|chunk| chunk.map_err(state_disk_failed)),
    ))
}

impl Shared {
    /// What is cancelled when the job ends, or none if it has.
    pub(super) async fn ending_of(self: &Arc<Self>, id: JobId) -> Result<Option<CancellationToken>, Status> {
        let shared = self.clone();
        // Taken in the scheduler's own step, so that the job cannot end in between.
        self.core
            .ask(move |scheduler| {
                scheduler.is_unfinished(id).then(|| shared.endings.entry(id).or_default().clone())
            })
            .await
    }
}

impl ClientApi {
    async fn status(&self, id: JobId) -> Result<JobStatus, Status> {
        Ok(self
            .0
            .core
            .ask(move |scheduler| scheduler.job_status(id))
            .await?
            .ok_or(Refusal::UnknownJob(id))?)
    }

    /// A job that ran here is answered for here, even once the cluster has moved.
    pub(super) async fn stay_if_known<T>(&self, request: &mut Request<T>, job: &str) -> Result<(), Status> {
        let Some(redirect) = Redirect::postpone(request) else { return Ok(()) };
        if self.status(parse_id(job)?).await.is_ok() {
            return Ok(());
        }
        request.extensions_mut().insert(redirect.clone());
        Err(redirect.into())
    }

    /// A replica's users are those of the site that it follows.
    fn check_not_replica(&self) -> Result<(), Status> {
        let refusal = || {
            Status::failed_precondition("this site is a replica; change access at the site that it follows")
        };
        self.0.site().follows.is_empty().then_some(()).ok_or_else(refusal)
    }

    /// The job, if `user` is its owner or an admin.
    pub(super) async fn own_job(&self, user: &User, id: &str) -> Result<JobId, Status> {
        let id = parse_id(id)?;
        match self.status(id).await?.owner {
            owner if owner == user.name || user.role() == Role::Admin => Ok(id),
            owner => Err(Status::permission_denied(format!("{id} belongs to {owner}; ask them or an admin"))),
        }
    }
}

#[tonic::async_trait]
impl job_tracker_server::JobTracker for ClientApi {
    async fn has_file(&self, request: Request<FileHash>) -> Reply<FilePresence> {
        caller(&request, Role::Submitter)?;
        Ok(FilePresence { present: self.0.files.find(&request.get_ref().hash).is_some() }.into())
    }

    async fn upload(&self, request: Request<Streaming<FileChunk>>) -> Reply<FileHash> {
        caller(&request, Role::Submitter)?;
        let (mut chunks, mut file) =
            (request.into_inner(), self.0.files.receive().map_err(state_disk_failed)?);
        while let Some(chunk) = chunks.message().await? {
            if block_in_place(|| file.append(&chunk.data)).map_err(state_disk_failed)?
                > mrs_proto::MAX_UPLOAD_BYTES
            {
                return Err(Status::invalid_argument(format!(
                    "an upload is limited to {}",
                    Size(mrs_proto::MAX_UPLOAD_BYTES)
                )));
            }
        }
        let hash = block_in_place(|| file.finish(self.0.planner.lifetime == Lifetime::Durable))
            .map_err(state_disk_failed)?;
        Ok(FileHash { hash }.into())
    }

    async fn plan_job(&self, request: Request<JobSpec>) -> Reply<JobPlan> {
        caller(&request, Role::Submitter)?;
        let settings = Settings::of(request.get_ref(), &self.0.config())?;
        Ok(JobPlan::from(self.0.plan(request.into_inner(), settings).await?).into())
    }

    async fn submit_job(&self, mut request: Request<Submission>) -> Reply<SubmitReply> {
        // A job that was accepted here must not run again at the other site.
        let redirect = Redirect::postpone(&mut request);
        let pass = request.get_ref().spec.as_ref().and_then(|spec| spec.pass.as_ref());
        let is_replication = pass.is_some_and(|pass| !pass.replication_token.is_empty());
        let user = caller(&request, if is_replication { Role::Admin } else { Role::Submitter })?;
        let Submission { key, spec } = request.into_inner();
        if !(1..=MAX_KEY_BYTES).contains(&key.len()) {
            return Err(Status::invalid_argument(format!(
                "a submission needs a random key of at most {MAX_KEY_BYTES} bytes"
            )));
        }
        match (self.0.clone().submit(user.name, key, spec.unwrap_or_default()).await?, redirect) {
            (submit_reply::Reply::GateClosed(_), Some(redirect)) => Err(redirect.into()),
            (reply, _) => Ok(SubmitReply { reply: Some(reply) }.into()),
        }
    }

    async fn get_job(&self, mut request: Request<JobQuery>) -> Reply<JobStatus> {
        let JobQuery { job, wait_millis } = request.get_ref().clone();
        self.stay_if_known(&mut request, &job).await?;
        caller(&request, Role::Viewer)?;
        let (id, wait) = (parse_id(&job)?, Duration::from_millis(wait_millis));
        if !wait.is_zero()
            && let Some(ending) = self.0.ending_of(id).await?
        {
            let _ = tokio::time::timeout(wait.min(MAX_WAIT), ending.cancelled()).await;
        }
        let mut status = self.status(id).await?;
        if status.state() == mrs_proto::JobState::Failed {
            status.failures = block_in_place(|| self.0.chronicles.load(id)).failures;
        }
        Ok(status.into())
    }

    async fn list_jobs(&self, request: Request<Empty>) -> Reply<JobList> {
        caller(&request, Role::Viewer)?;
        Ok(JobList { jobs: self.0.core.ask(|scheduler| scheduler.job_statuses()).await? }.into())
    }

    async fn kill_job(&self, request: Request<JobRef>) -> Reply<Empty> {
        let user = caller(&request, Role::Submitter)?;
        let id = self.own_job(&user, &request.get_ref().job).await?;
        self.0.core.ask(move |scheduler| scheduler.on_kill(id, &user.name)).await??;
        Ok(Empty {}.into())
    }

    async fn set_priority(&self, request: Request<PriorityChange>) -> Reply<Empty> {
        let id = self.own_job(&caller(&request, Role::Submitter)?, &request.get_ref().job).await?;
        let priority = request.get_ref().priority();
        self.0.core.ask(move |scheduler| scheduler.on_priority(id, priority)).await??;
        Ok(Empty {}.into())
    }

    /// It names files, so viewers do not get it.
    async fn get_transfer_report(&self, request: Request<JobRef>) -> Reply<mrs_proto::TransferReport> {
        let id = self.own_job(&caller(&request, Role::Submitter)?, &request.get_ref().job).await?;
        block_in_place(|| self.0.transfers.report(id)).map(Response::new)
    }

    async fn locate_blocks(&self, request: Request<StoragePath>) -> Reply<BlockPlaces> {
        caller(&request, Role::Submitter)?;
        let _turn = self.0.planning.acquire().await;
        let found = block_in_place(|| self.0.planner.list(&[request.into_inner().path]))?;
        let blocks = found.files.iter().flatten().flat_map(|file| file.block_places()).collect();
        Ok(BlockPlaces { blocks, warnings: found.warnings }.into())
    }

    async fn discard_dataset(&self, request: Request<DatasetRef>) -> Reply<Empty> {
        caller(&request, Role::Submitter)?;
        block_in_place(|| self.0.discard_dataset(&request.get_ref().path))?;
        Ok(Empty {}.into())
    }

    async fn get_gate(&self, request: Request<GateQuery>) -> Reply<Gate> {
        caller(&request, Role::Viewer)?;
        Ok(self.0.core.ask(move |scheduler| scheduler.gate(&request.get_ref().queue)).await?.into())
    }

    async fn set_gate(&self, request: Request<GateChange>) -> Reply<Gate> {
        let (user, change) = (caller(&request, Role::Admin)?, request.into_inner());
        if change.reason.len() > MAX_REASON_BYTES {
            return Err(Status::invalid_argument(format!(
                "--reason must be at most {MAX_REASON_BYTES} bytes"
            )));
        }
        let queue = change.queue.clone();
        let gate = self.0.core.ask_urgently(move |scheduler| {
            scheduler.on_gate(&user.name, change).map(|()| scheduler.gate(&queue))
        });
        Ok(gate.await??.into())
    }

    async fn list_trackers(&self, request: Request<Empty>) -> Reply<TrackerList> {
        caller(&request, Role::Viewer)?;
        Ok(TrackerList { trackers: self.0.core.ask(|scheduler| scheduler.tracker_statuses()).await? }.into())
    }

    async fn drain_host(&self, request: Request<DrainChange>) -> Reply<Empty> {
        caller(&request, Role::Admin)?;
        let DrainChange { host, drain } = request.into_inner();
        self.0.core.ask(move |scheduler| scheduler.on_drain(&host, drain)).await??;
        Ok(Empty {}.into())
    }

    async fn grant_access(&self, request: Request<User>) -> Reply<Credentials> {
        caller(&request, Role::Admin)?;
        self.check_not_replica()?;
        let user = request.into_inner();
        Ok(Credentials {
            cluster_file: block_in_place(|| self.0.access.grant(&user.name, user.role()))?.to_text(),
        }
        .into())
    }

    async fn revoke_access(&self, request: Request<UserRef>) -> Reply<Empty> {
        if caller(&request, Role::Admin)?.name == request.get_ref().name {
            return Err(Status::failed_precondition(
                "you cannot revoke your own access; have another admin do it",
            ));
        }
        self.check_not_replica()?;
        block_in_place(|| self.0.access.revoke(&request.get_ref().name))?;
        Ok(Empty {}.into())
    }

    async fn list_access(&self, request: Request<Empty>) -> Reply<UserList> {
        caller(&request, Role::Admin)?;
        Ok(UserList { users: self.0.access.list() }.into())
    }
}
