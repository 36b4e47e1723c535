//! The service that shows one job in detail.

use std::sync::Arc;
use std::time::Duration;

use mrs_proto::program::Source;
use mrs_proto::{
    AttemptId, AttemptPage, AttemptQuery, AttemptRef, JobBrief, JobChronicle, JobDetail, JobDetailQuery,
    JobFileRef, JobId, LogPage, LogQuery, MapRecipe, MapRecipes, Message, Part, Role, TaskKind,
    job_details_server,
};
use tokio::task::block_in_place;
use tokio::time::{Instant, timeout_at};
use tonic::{Request, Response, Status};

use super::Shared;
use super::callers::caller;
use super::client_api::{Chunks, ClientApi, MAX_WAIT, Reply, parse_id, state_disk_failed, stream_file};
use super::event_loop::wall_clock;
use crate::detail;
use crate::scheduler::{JobSnapshot, Refusal};

pub(super) struct DetailApi(pub ClientApi);

impl Shared {
    /// None once the job has ended.
    async fn snapshot(&self, id: JobId) -> Result<Option<JobSnapshot>, Status> {
        let snapshot =
            self.core.ask(move |scheduler| scheduler.knows(id).then(|| scheduler.job_snapshot(id)));
        Ok(snapshot.await?.ok_or(Refusal::UnknownJob(id))?)
    }

    async fn chronicle(&self, id: JobId) -> Result<JobChronicle, Status> {
        let snapshot = self.snapshot(id).await?;
        Ok(block_in_place(|| snapshot.map_or_else(|| self.chronicles.load(id), detail::chronicle_of)))
    }

    /// Call before the job enters the history, so that it is never without one.
    pub(super) async fn save_chronicle(self: Arc<Self>, id: JobId) {
        let Ok(Some(snapshot)) = self.snapshot(id).await else { return };
        let save = move || self.chronicles.save(id, &detail::final_chronicle_of(snapshot));
        if let Ok(Err(error)) = tokio::task::spawn_blocking(save).await {
            tracing::warn!(job = %id, "cannot keep the job's attempts: {error}");
        }
    }

    /// The job's brief, and the input of one map if that is still known.
    async fn recipe(&self, id: JobId, map: u32) -> Result<(JobBrief, Option<Vec<Part>>), Status> {
        if let Some(JobSnapshot { accepted, brief, .. }) = self.snapshot(id).await? {
            let parts = accepted.splits.get(map as usize).map(|split| split.parts.clone());
            return Ok((detail::brief_for_recipe(&brief), Some(parts.unwrap_or_default())));
        }
        let saved = block_in_place(|| MapRecipes::decode(&self.chronicles.load(id).recipes[..]));
        let MapRecipes { brief, mut splits } = saved.unwrap_or_default();
        let brief =
            brief.ok_or_else(|| Status::not_found(format!("the details of {id} are no longer kept")))?;
        Ok((brief, splits.remove(&map).map(|split| split.parts)))
    }
}

impl DetailApi {
    fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }

    /// The job that a request names, if the caller is its owner or an admin.
    async fn own_job<T>(&self, request: &mut Request<T>, job: &str) -> Result<JobId, Status> {
        self.0.stay_if_known(request, job).await?;
        self.0.own_job(&caller(request, Role::Submitter)?, job).await
    }
}

#[tonic::async_trait]
impl job_details_server::JobDetails for DetailApi {
    type DownloadJobFileStream = Chunks;

    async fn get_job_detail(&self, mut request: Request<JobDetailQuery>) -> Reply<JobDetail> {
        let JobDetailQuery { job, max_reducers } = request.get_ref().clone();
        let shows_keys = self.own_job(&mut request, &job).await.is_ok();
        caller(&request, Role::Viewer)?;
        let chronicle = self.shared().chronicle(parse_id(&job)?).await?;
        Ok(block_in_place(|| detail::summarise(chronicle, max_reducers, shows_keys)).into())
    }

    async fn list_attempts(&self, mut request: Request<AttemptQuery>) -> Reply<AttemptPage> {
        let query = request.get_ref().clone();
        self.0.stay_if_known(&mut request, &query.job).await?;
        caller(&request, Role::Viewer)?;
        let id = parse_id(&query.job)?;
        let chronicle = self.shared().chronicle(id).await?;
        Ok(block_in_place(|| detail::select_attempts(id, chronicle, &query, wall_clock())).into())
    }

    async fn read_logs(&self, mut request: Request<LogQuery>) -> Reply<LogPage> {
        let LogQuery { job, mut attempt, mut offset, wait_millis, tail } = request.get_ref().clone();
        let id = self.own_job(&mut request, &job).await?;
        let mut ending = self.shared().ending_of(id).await?;
        if !attempt.is_empty() {
            let one: AttemptId = parse_id(&attempt)?;
            let is_running = self.shared().core.ask(move |scheduler| scheduler.is_running(one)).await?;
            (attempt, ending) = (one.to_string(), ending.filter(|_| is_running));
        } else if tail {
            offset = block_in_place(|| self.shared().logs.last_page(id));
        }
        let deadline = Instant::now() + Duration::from_millis(wait_millis).min(MAX_WAIT);
        let logs = &self.shared().logs;
        let mut growth = logs.growth.subscribe();
        loop {
            let has_ended = ending.as_ref().is_none_or(|ending| ending.is_cancelled());
            let page = block_in_place(|| logs.read(id, &attempt, offset)).map_err(state_disk_failed)?;
            let page = LogPage { is_final: has_ended && page.is_at_end, ..page };
            let Some(ending) = ending.as_ref().filter(|_| !has_ended && page.entries.is_empty()) else {
                return Ok(page.into());
            };
            let news = timeout_at(deadline, ending.run_until_cancelled(growth.changed())).await;
            if news.is_err() || deadline <= Instant::now() {
                return Ok(page.into());
            }
            offset = page.next_offset;
        }
    }

    async fn get_map_recipe(&self, mut request: Request<AttemptRef>) -> Reply<MapRecipe> {
        let AttemptId { task, .. } = parse_id(&request.get_ref().attempt)?;
        let id = self.own_job(&mut request, &task.job.to_string()).await?;
        let (brief, parts) = self.shared().recipe(id, task.index).await?;
        let maps = brief.setup.as_ref().map_or(0, |setup| setup.maps);
        let refusal = match parts {
            _ if brief.is_transfer() => {
                format!("{id} is a copy or comparison, and has no code of its own to run")
            }
            _ if task.kind != TaskKind::Map => {
                format!("only a map can be run again by itself, and {task} is none")
            }
            _ if task.index >= maps => format!("there is no {task}: the job has {maps} maps"),
            None => format!(
                "the input of {task} is no longer known: a large job keeps that of the maps that failed"
            ),
            Some(parts) => return Ok(MapRecipe { brief: Some(brief), parts }.into()),
        };
        Err(Status::failed_precondition(refusal))
    }

    async fn download_job_file(&self, mut request: Request<JobFileRef>) -> Reply<Chunks> {
        let JobFileRef { job, hash } = request.get_ref().clone();
        let (brief, _) = self.shared().recipe(self.own_job(&mut request, &job).await?, 0).await?;
        let is_executable =
            brief.program.and_then(|program| program.source) == Some(Source::Executable(hash.clone()));
        let is_the_jobs = is_executable || brief.side_files.iter().any(|file| file.hash == hash);
        let path = self.shared().files.find(&hash).filter(|_| is_the_jobs).ok_or_else(|| {
            Status::not_found(format!(
                "the JobTracker no longer has the files of {job}; it keeps them for about a day"
            ))
        })?;
        stream_file(&path).await.map(Response::new).map_err(state_disk_failed)
    }
}
