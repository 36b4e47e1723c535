//! An attempt of a copy or a comparison, which runs on this tracker's own threads.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mrs_proto::attempt_result::Outcome;
use mrs_proto::inter_tracker_client::InterTrackerClient;
use mrs_proto::transport::Authorized;
use mrs_proto::{
    AttemptId, BandwidthRequest, Blame, Empty, Failure, JobBrief, Message, OutputFile, Part, Progress,
    TaskOutput, TransferBatch, TransferSetup,
};
use mrs_storage::Error;
use mrs_storage::transfer::{Meter, Stopped, TransferError, run_task};
use tokio::time::{MissedTickBehavior, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::uploads::is_refusal;
use super::{Handle, Machine};

const CHECK_PERIOD: Duration = Duration::from_millis(250);
/// For a task that is told to stop, to note what it has staged. One that hangs in a call is left behind.
const STOP_TIME: Duration = Duration::from_secs(2);
/// The job's bandwidth is taken in this many shares a second.
const SHARES_PER_SECOND: u64 = 50;

pub(super) async fn run(
    machine: &Machine,
    brief: &JobBrief,
    id: AttemptId,
    parts: Vec<Part>,
    handle: Arc<Handle>,
) -> Outcome {
    let part = parts.into_iter().next().unwrap_or_default();
    let setup = TransferSetup::decode(brief.setup.as_ref().map_or(&[][..], |setup| &setup.settings));
    let pace = Arc::new(Pace {
        jobtracker: machine.programs.jobtracker.clone(),
        runtime: tokio::runtime::Handle::current(),
        job: id.job().to_string(),
        bytes_per_second: setup.iter().filter_map(|setup| setup.options).map(|it| it.bandwidth).sum(),
        over: handle.cancel.child_token(),
        credit: Mutex::default(),
        bytes: AtomicU64::default(),
        steps: AtomicU64::default(),
    });
    let (_stop, meter) = (pace.over.clone().drop_guard(), pace.clone());
    let mut task = tokio::task::spawn_blocking(move || {
        let batch = TransferBatch::decode(part.batch).map_err(TransferError::from)?;
        let result = run_task(&setup.map_err(TransferError::from)?, &batch, &id.to_string(), &*meter)?;
        Ok(OutputFile { receipt: result.encode_to_vec(), ..OutputFile::default() })
    });
    let (limit, mut idle, mut steps) = (Duration::from_millis(brief.timeout_millis), Duration::ZERO, 0);
    let mut checks = tokio::time::interval(CHECK_PERIOD);
    checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    while limit.is_zero() || idle <= limit {
        tokio::select! {
            ended = &mut task => return match ended {
                Ok(Ok(file)) => Outcome::Succeeded(TaskOutput { files: vec![file], ..TaskOutput::default() }),
                Ok(Err(error)) => Outcome::Failed(Failure::new(blame(&error), error)),
                Err(panic) => Outcome::Failed(Failure::new(Blame::Code, panic)),
            },
            () = handle.cancel.cancelled() => {
                let _ = timeout(STOP_TIME, task).await;
                return Outcome::Killed(Empty {});
            }
            _ = checks.tick() => {
                let before = std::mem::replace(&mut steps, pace.steps.load(Relaxed));
                idle = if before == steps { idle + CHECK_PERIOD } else { Duration::ZERO };
                handle.set_progress(Progress { done: pace.bytes.load(Relaxed).min(part.length), total: part.length });
            }
        }
    }
    let limit = humantime::format_duration(limit);
    let cause =
        format!("the storage has not answered for {limit}, the limit that mapreduce.task.timeout sets");
    Outcome::Failed(Failure::new(Blame::Limit, cause))
}

fn blame(error: &Error) -> Blame {
    match error {
        // It has changed or gone, for any tracker.
        Error::Transfer(TransferError::BadFile { cause, .. })
            if cause.kind() == std::io::ErrorKind::NotFound =>
        {
            Blame::Data
        }
        Error::Transfer(TransferError::BadFile { .. }) => Blame::Code,
        _ => Blame::Machine,
    }
}

/// Counts a task's steps, and keeps it to its share of the job's bandwidth.
struct Pace {
    jobtracker: InterTrackerClient<Authorized>,
    runtime: tokio::runtime::Handle,
    job: String,
    bytes_per_second: u64,
    over: CancellationToken,
    /// Bytes that have been granted and not used.
    credit: Mutex<u64>,
    bytes: AtomicU64,
    steps: AtomicU64,
}

impl Pace {
    /// Waits for a JobTracker that is away, for as long as the attempt lasts.
    async fn take(&self, bytes: u64) -> Result<(), Stopped> {
        let request =
            BandwidthRequest { job: self.job.clone(), bytes, bytes_per_second: self.bytes_per_second };
        loop {
            self.steps.fetch_add(1, Relaxed);
            match self.jobtracker.clone().take_bandwidth(request.clone()).await {
                Ok(grant) => {
                    sleep(Duration::from_micros(grant.get_ref().wait_micros)).await;
                    return Ok(());
                }
                Err(status) if is_refusal(&status) => return Err(Stopped),
                Err(_) => sleep(CHECK_PERIOD).await,
            }
        }
    }
}

impl Meter for Pace {
    fn step(&self, source_bytes: u64) -> Result<(), Stopped> {
        self.steps.fetch_add(1, Relaxed);
        self.bytes.fetch_add(source_bytes, Relaxed);
        if self.bytes_per_second > 0 && source_bytes > 0 {
            let share = self.bytes_per_second.div_ceil(SHARES_PER_SECOND);
            let mut credit = self.credit.lock().unwrap_or_else(PoisonError::into_inner);
            while *credit < source_bytes {
                self.runtime.block_on(self.over.run_until_cancelled(self.take(share))).ok_or(Stopped)??;
                *credit = credit.saturating_add(share);
            }
            *credit -= source_bytes;
        }
        if self.over.is_cancelled() { Err(Stopped) } else { Ok(()) }
    }
}
