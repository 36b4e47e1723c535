//! A job's way in: settings, a first look at the gate, planning, staging, then the scheduler.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use dashmap::Entry;
use mrs_proto::program::Source;
use mrs_proto::submit_reply::Reply;
use mrs_proto::text::Time;
use mrs_proto::{Accepted, AcceptedJob, GateClosure, JobId, JobSpec, Priority, path_to_bytes};
use mrs_storage::commit::Output;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::Shared;
use super::callers::key_of;
use crate::Config;
use crate::planning::{PlanError, Planned, Settings};
use crate::scheduler::{FreshTasks, Refusal};

/// How many skipped names a client is told.
const SKIPPED_SHOWN: usize = 5;

impl From<PlanError> for Status {
    fn from(error: PlanError) -> Self {
        match error {
            PlanError::Storage(mrs_storage::Error::OutputExists(_)) => {
                Self::already_exists(error.to_string())
            }
            _ => Self::invalid_argument(error.to_string()),
        }
    }
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let status = match &refusal {
            Refusal::GateClosed(closure) => {
                let GateClosure { by, at, reason, .. } = closure;
                return Self::aborted(format!(
                    "the cluster takes no changes: {by} closed it at {}: {reason}",
                    Time(*at)
                ));
            }
            Refusal::UnknownJob(_) | Refusal::UnknownHost(_) => Self::not_found,
            Refusal::TooManyJobs(_) | Refusal::TooManyLeases(_) => Self::resource_exhausted,
            _ => Self::failed_precondition,
        };
        status(refusal.to_string())
    }
}

impl Shared {
    pub(super) fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    pub(super) async fn plan(&self, spec: JobSpec, settings: Settings) -> Result<Planned, Status> {
        let _turn = self.planning.acquire().await;
        let slots = self.core.ask(|scheduler| scheduler.usable_slots()).await?;
        let planned = block_in_place(|| self.planner.plan(spec, settings, &self.config(), slots))?;
        if self.planner.racks_changed.swap(false, Relaxed) {
            self.update_racks().await;
        }
        Ok(planned)
    }

    /// Runs to its end even if the client goes away, so that it leaves nothing half made. A second try
    /// under the same key waits for the first.
    pub(super) async fn submit(
        self: Arc<Self>,
        owner: String,
        key: String,
        spec: JobSpec,
    ) -> Result<Reply, Status> {
        let submit = async move {
            let _over = loop {
                let earlier = match self.submissions.entry(key.clone()) {
                    Entry::Occupied(earlier) => earlier.get().clone(),
                    Entry::Vacant(vacant) => {
                        break vacant.insert(CancellationToken::new()).clone().drop_guard();
                    }
                };
                earlier.cancelled().await;
            };
            let unique = key_of(&owner, &key);
            let outcome = self.admit(owner, unique, spec).await;
            self.submissions.remove(&key);
            match outcome? {
                Ok(accepted) => Ok(Reply::Accepted(accepted)),
                Err(Refusal::GateClosed(closure)) => Ok(Reply::GateClosed(closure)),
                Err(refusal) => Err(refusal.into()),
            }
        };
        tokio::spawn(submit).await.map_err(|panic| Status::internal(panic.to_string()))?
    }

    async fn admit(
        &self,
        owner: String,
        key: String,
        spec: JobSpec,
    ) -> Result<Result<Accepted, Refusal>, Status> {
        let settings = Settings::of(&spec, &self.config())?;
        if spec.output.is_empty() && spec.generated_maps.is_none() {
            return Err(PlanError::Missing("--output").into());
        }
        let mut pass = spec.pass.clone().unwrap_or_default();
        if !pass.chain.is_empty() {
            pass.chain = key_of(&owner, &pass.chain);
        }
        let (known_key, queue, shown) = (key.clone(), settings.queue.clone(), pass.clone());
        match self
            .core
            .ask(move |scheduler| {
                (scheduler.job_with_key(&known_key), scheduler.check_admission(&queue, &shown))
            })
            .await?
        {
            (Some(job), _) => return Ok(Ok(Accepted { job: job.to_string(), ..Accepted::default() })),
            (None, Err(refusal)) => return Ok(Err(refusal)),
            (None, Ok(())) => self.check_program(&spec)?,
        }
        let layout = settings.layout;
        let Planned { mut job, priority, output, skipped, warnings } = self.plan(spec, settings).await?;
        if job.brief.as_ref().is_some_and(|brief| brief.is_transfer()) {
            self.plan_transfer(&mut job, &key, layout).await?;
        } else if let Some(location) = output {
            block_in_place(|| self.check_not_foreign(&location))?;
            let output = Output { location, unique: key.clone(), layout };
            self.claims.insert(
                key.clone(),
                block_in_place(|| output.prepare(self.planner.lifetime)).map_err(PlanError::from)?,
            );
            job.output = Some(output.place());
            job.brief.get_or_insert_default().output = Some(output.place());
        }
        (job.owner, job.key, job.pass) = (owner, key, Some(pass));
        let admitted = self.hand_over(job, priority).await?;
        Ok(admitted.map(|job| Accepted {
            job: job.to_string(),
            skipped: skipped.iter().take(SKIPPED_SHOWN).map(path_to_bytes).collect(),
            skipped_count: skipped.len() as u64,
            warnings,
        }))
    }

    /// Gives the job to the scheduler, or else takes back all that was made for it.
    async fn hand_over(
        &self,
        mut job: AcceptedJob,
        priority: Priority,
    ) -> Result<Result<JobId, Refusal>, Status> {
        let (key, place) = (job.key.clone(), job.output.clone());
        let take_back = || {
            block_in_place(|| {
                self.journal.remove_job_file(&key);
                place.iter().for_each(|place| self.release_output(place));
            })
        };
        let fresh = block_in_place(|| self.journal.store_if_large(&mut job).map(|()| FreshTasks::of(&job)))
            .inspect_err(|_| take_back())?;
        Ok(self
            .core
            .ask(move |scheduler| scheduler.on_submit_indexed(fresh, job, priority))
            .await?
            .inspect_err(|_| take_back()))
    }

    fn check_program(&self, spec: &JobSpec) -> Result<(), Status> {
        self.check_side_files(&spec.side_files)?;
        match spec.program.as_ref().and_then(|program| program.source.as_ref()) {
            None => Err(PlanError::Missing("the job's program").into()),
            Some(Source::Executable(hash)) if self.files.find(hash).is_none() => Err(
                Status::failed_precondition("the job's executable has not been uploaded; submit it again"),
            ),
            Some(_) => Ok(()),
        }
    }
}
