//! Summaries and searches for a dashboard. `overview.proto` explains their fields.

use std::time::Duration;

use mrs_proto::{
    ClusterSummary, Empty, JobPage, JobSearch, LagReport, MoveQuery, MoveStatus, Page, RackPage, TrackerPage,
    TrackerSearch,
};

use crate::calls::call;
use crate::{Client, Result};

impl Client {
    /// Who is asking, the gates, and the queues' shares.
    pub async fn summary(&self) -> Result<ClusterSummary> {
        call!(self, overview_stub.get_summary, Empty {})
    }

    pub async fn racks(&self, page: Page) -> Result<RackPage> {
        call!(self, overview_stub.list_racks, page)
    }

    pub async fn find_trackers(&self, search: TrackerSearch) -> Result<TrackerPage> {
        call!(self, overview_stub.find_trackers, search)
    }

    pub async fn find_jobs(&self, search: JobSearch) -> Result<JobPage> {
        call!(self, overview_stub.find_jobs, search)
    }

    /// What this site knows of a move, with replication's lag over the last `window`.
    pub async fn move_status(&self, window: Duration) -> Result<MoveStatus> {
        call!(self, overview_stub.get_move, MoveQuery { window_millis: window.as_millis() as u64 })
    }

    pub async fn report_lag(&self, report: LagReport) -> Result<()> {
        call!(self, overview_stub.report_lag, report).map(drop)
    }
}
