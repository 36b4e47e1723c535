//! The JobTracker's part in copies and comparisons: planning, publishing, reports and shared bandwidth.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use dashmap::DashMap;
use mrs_proto::{
    AcceptedJob, BandwidthGrant, BandwidthRequest, FileLayout, JobId, Message, TransferPlace, TransferReport,
    TransferSpec,
};
use mrs_storage::commit::{Lifetime, Winner};
use mrs_storage::transfer::{self, Published, TransferError, Trees};
use tokio::task::block_in_place;
use tonic::Status;

use super::Shared;
use super::client_api::state_disk_failed;
use crate::planning::PlanError;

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
        match fs::read(self.report_path(job)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Err(Status::not_found(format!(
                "{job} has no report: it is not a transfer that ran to its end"
            ))),
            bytes => {
                bytes.and_then(|bytes| Ok(TransferReport::decode(&bytes[..])?)).map_err(state_disk_failed)
            }
        }
    }

    /// The job succeeds only after this, so nobody takes a part of a report for the whole.
    fn keep(&self, job: JobId, report: TransferReport, lifetime: Lifetime) -> io::Result<()> {
        let mut file = File::create(self.report_path(job))?;
        file.write_all(&TransferReport { job: job.to_string(), ..report }.encode_to_vec())?;
        if lifetime == Lifetime::Durable { file.sync_all() } else { Ok(()) }
    }

    pub fn forget(&self, job: JobId) {
        // Most jobs have none.
        let _ = fs::remove_file(self.report_path(job));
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

fn refusal(error: mrs_storage::Error) -> Status {
    match error {
        mrs_storage::Error::Transfer(busy @ TransferError::Busy(_)) => {
            Status::resource_exhausted(busy.to_string())
        }
        error => PlanError::from(error).into(),
    }
}

impl Shared {
    /// Gives a job that has no maps yet those of its transfer, and stages it.
    pub(super) async fn plan_transfer(
        &self,
        job: &mut AcceptedJob,
        key: &str,
        layout: FileLayout,
    ) -> Result<(), Status> {
        let setup = job.brief.get_or_insert_default().setup.get_or_insert_default();
        let spec = TransferSpec::decode(&setup.settings[..])
            .map_err(|cause| refusal(TransferError::from(cause).into()))?;
        let _turn = self.planning.acquire().await;
        let slots = self.core.ask(|scheduler| scheduler.usable_slots()).await?;
        let planned = block_in_place(|| {
            let (source, target) = (self.planner.resolve(&spec.source)?, self.planner.resolve(&spec.target)?);
            let trees = Trees::resolve_for(&spec, &source, &target).map_err(refusal)?;
            if !spec.options.unwrap_or_default().dry_run {
                self.check_not_foreign(&trees.target)?;
            }
            transfer::plan(&trees, &spec, key, layout, slots).map_err(refusal)
        })?;
        self.claims.insert(key.into(), planned.claim);
        (setup.settings, setup.maps, setup.reducers) =
            (planned.setup.encode_to_vec(), planned.splits.len() as u32, 0);
        setup.input_bytes = planned.splits.iter().map(mrs_proto::Split::length).sum();
        (job.splits, job.output) = (planned.splits, Some(planned.place));
        // A second attempt would only take bandwidth from the first.
        job.maps.get_or_insert_default().speculate = false;
        Ok(())
    }

    /// Blocks.
    pub(super) fn publish_transfer(
        &self,
        job: JobId,
        place: &TransferPlace,
        winners: &[Winner],
    ) -> mrs_storage::Result<()> {
        let Published { report, refusal } = transfer::publish(place, winners)?;
        let unwritten =
            |cause| mrs_storage::Error::Io { action: "write", path: self.transfers.report_path(job), cause };
        self.transfers.keep(job, report, self.planner.lifetime).map_err(unwritten)?;
        refusal.map_or(Ok(()), Err)
    }
}
