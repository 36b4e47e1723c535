//! What the JobTracker keeps for copies and comparisons: their reports, and their shared bandwidth.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use dashmap::DashMap;
use mrs_proto::{BandwidthGrant, BandwidthRequest, JobId, Message, TransferReport};
use tonic::Status;

use super::client_api::state_disk_failed;

/// Unused bandwidth can be made up for this long, so that the time between requests is not lost.
const CATCH_UP: Duration = Duration::from_millis(100);
const LONGEST_SHARE: Duration = Duration::from_secs(60);

pub(super) struct Transfers {
    reports: PathBuf,
    /// By job, until when its bandwidth is taken.
    busy_until: DashMap<String, Instant>,
}

impl Transfers {
    pub fn new(reports: PathBuf) -> Self {
        Self { reports, busy_until: DashMap::new() }
    }

    fn report_path(&self, job: JobId) -> PathBuf {
        self.reports.join(job.to_string())
    }

    /// Blocks.
    pub fn report(&self, job: JobId) -> Result<TransferReport, Status> {
        match std::fs::read(self.report_path(job)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Err(Status::not_found(format!(
                "{job} has no report: it is not a transfer that ran to its end"
            ))),
            bytes => {
                bytes.and_then(|bytes| Ok(TransferReport::decode(&bytes[..])?)).map_err(state_disk_failed)
            }
        }
    }

    pub fn take_bandwidth(&self, request: BandwidthRequest) -> BandwidthGrant {
        let now = Instant::now();
        self.busy_until.retain(|_, until| *until + LONGEST_SHARE > now);
        let seconds = request.bytes as f64 / request.bytes_per_second.max(1) as f64;
        let mut until = self.busy_until.entry(request.job).or_insert(now);
        *until = now.checked_sub(CATCH_UP).unwrap_or(now).max(*until)
            + Duration::from_secs_f64(seconds.min(LONGEST_SHARE.as_secs_f64()));
        BandwidthGrant { wait_micros: until.saturating_duration_since(now).as_micros() as u64 }
    }
}
