//! The service behind dashboards.

mod census;
mod job_search;
mod lag;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use census::LatestCensus;
use lag::LagHistory;
use mrs_proto::{
    ClusterSummary, Empty, JobPage, JobSearch, LagReport, MoveQuery, MoveStatus, Page, RackPage, Role, Site,
    TrackerPage, TrackerSearch, overview_server,
};
use tokio::task::block_in_place;
use tonic::Request;

use super::Shared;
use super::callers::caller;
use super::client_api::Reply;
use super::event_loop::wall_clock;

const MAX_PAGE: u32 = 200;
const CHANGES_SHOWN: u32 = 50;

/// The searches that it takes are a few words long.
pub(super) const MAX_REQUEST_BYTES: usize = 4096;

pub(super) struct OverviewApi {
    shared: Arc<Shared>,
    census: LatestCensus,
    lag: Mutex<LagHistory>,
}

impl OverviewApi {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, census: LatestCensus::default(), lag: Mutex::default() }
    }

    fn lag(&self) -> MutexGuard<'_, LagHistory> {
        self.lag.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn page_of<T>(items: impl IntoIterator<Item = T>, page: Page) -> impl Iterator<Item = T> {
    items.into_iter().skip(page.offset as usize).take(page.limit.min(MAX_PAGE) as usize)
}

#[tonic::async_trait]
impl overview_server::Overview for OverviewApi {
    async fn get_summary(&self, request: Request<Empty>) -> Reply<ClusterSummary> {
        let caller = Some(caller(&request, Role::Viewer)?);
        let summary = self.shared.core.ask(|scheduler| ClusterSummary {
            caller,
            now: wall_clock(),
            version: mrs_proto::VERSION.into(),
            gate: Some(scheduler.gate("")),
            queues: scheduler.queue_shares(),
            slots: scheduler.usable_slots(),
        });
        Ok(summary.await?.into())
    }

    async fn list_racks(&self, request: Request<Page>) -> Reply<RackPage> {
        caller(&request, Role::Viewer)?;
        Ok(self.census.get(&self.shared.core).await?.racks(request.into_inner()).into())
    }

    async fn find_trackers(&self, request: Request<TrackerSearch>) -> Reply<TrackerPage> {
        caller(&request, Role::Viewer)?;
        Ok(self.census.get(&self.shared.core).await?.find(request.get_ref()).into())
    }

    async fn find_jobs(&self, request: Request<JobSearch>) -> Reply<JobPage> {
        caller(&request, Role::Viewer)?;
        Ok(job_search::find(&self.shared.core, request.into_inner()).await?.into())
    }

    async fn get_move(&self, request: Request<MoveQuery>) -> Reply<MoveStatus> {
        caller(&request, Role::Viewer)?;
        let (site, gate) = self.shared.core.ask(|scheduler| (scheduler.site(), scheduler.gate(""))).await?;
        let changes = block_in_place(|| self.shared.journal.last_control_changes(CHANGES_SHOWN))?;
        let status = MoveStatus {
            site: Some(Site { replication_token: String::new(), ..site }),
            gate: Some(gate),
            changes,
            ..self.lag().over(request.get_ref().window_millis, wall_clock())
        };
        Ok(status.into())
    }

    async fn report_lag(&self, request: Request<LagReport>) -> Reply<Empty> {
        caller(&request, Role::Admin)?;
        self.lag().add(request.into_inner(), wall_clock());
        Ok(Empty {}.into())
    }
}
