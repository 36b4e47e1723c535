//! What the JobTracker tells a monitoring system: its metrics and its health.

use std::sync::{Arc, Weak};
use std::time::Duration;

use mrs_proto::attempt_result::Outcome;
use mrs_proto::metrics::{Counter, Endings, Histogram, Sheet, delay_histogram};
use mrs_proto::{Heartbeat, JobState, Locality, QueueShare};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::{Error, Shared};
use crate::scheduler::Readings;

const PULSE_PERIOD: Duration = Duration::from_secs(1);
/// A scheduler that takes longer to answer is stuck, most likely on the journal's disk.
const PATIENCE: Duration = Duration::from_secs(5);

/// What the shell counts as it goes.
pub(super) struct Meters {
    pub heartbeat_delay: Histogram,
    pub scheduling_delay: Histogram,
    pub is_fit: watch::Sender<bool>,
    /// By [`JobState`].
    jobs: [Counter; 5],
    attempts: Endings,
    shuffled_bytes: Counter,
}

impl Meters {
    pub fn new() -> Self {
        Self {
            heartbeat_delay: delay_histogram(),
            scheduling_delay: delay_histogram(),
            is_fit: watch::Sender::new(true),
            jobs: Default::default(),
            attempts: Endings::default(),
            shuffled_bytes: Counter::default(),
        }
    }

    pub fn count_job(&self, ending: JobState) {
        self.jobs[ending as usize].inc();
    }

    pub fn count_results(&self, heartbeat: &Heartbeat) {
        for outcome in heartbeat.ended.iter().filter_map(|result| result.outcome.as_ref()) {
            self.attempts.count(outcome);
            if let Outcome::Succeeded(output) = outcome {
                self.shuffled_bytes.inc_by(output.shuffled_bytes());
            }
        }
    }
}

pub(super) async fn take_pulse(shared: Arc<Shared>) -> Result<(), Error> {
    loop {
        sleep(PULSE_PERIOD).await;
        let answers = matches!(timeout(PATIENCE, shared.core.ask(|_| ())).await, Ok(Ok(())));
        if shared.meters.is_fit.send_if_modified(|is_fit| std::mem::replace(is_fit, answers) != answers)
            && !answers
        {
            tracing::warn!("the scheduler has not answered for {PATIENCE:?}; check the state folder's disk");
        }
    }
}

/// Reads a JobTracker's metrics, for as long as it runs.
#[derive(Clone)]
pub struct Monitor(pub(super) Weak<Shared>);

impl Monitor {
    /// None if the scheduler is stuck or has stopped.
    pub async fn read(self) -> Option<Sheet> {
        let shared = self.0.upgrade()?;
        let readings =
            timeout(PATIENCE, shared.core.ask(|scheduler| scheduler.readings())).await.ok()?.ok()?;
        let mut sheet = Sheet::of("jobtracker");
        add_meters(&mut sheet, &shared.meters);
        add_capacity(&mut sheet, &readings);
        add_queues(&mut sheet, &readings);
        sheet.gauge("replica", "1 while this site follows another", !shared.site().follows.is_empty());
        Some(sheet)
    }
}

fn add_meters(sheet: &mut Sheet, meters: &Meters) {
    sheet.add(
        "heartbeat_delay_seconds",
        "From a heartbeat's arrival until the scheduler has handled it",
        &meters.heartbeat_delay,
    );
    sheet.add(
        "scheduling_delay_seconds",
        "From the scheduler's taking up events until it has sent the launches that follow",
        &meters.scheduling_delay,
    );
    let endings = [JobState::Succeeded, JobState::Failed, JobState::Killed];
    sheet.counters(
        "jobs_ended",
        "Jobs that have ended",
        "state",
        endings.map(|state| (state, meters.jobs[state as usize].get())),
    );
    sheet.counters(
        "attempts_ended",
        "Attempts that trackers have reported ended",
        "outcome",
        meters.attempts.by_outcome(),
    );
    sheet.add("shuffle_bytes", "Map output that finished reduces have read", &meters.shuffled_bytes);
}

fn add_capacity(sheet: &mut Sheet, readings: &Readings) {
    let localities = (0..).map_while(|number| Locality::try_from(number).ok());
    sheet.counters(
        "maps_launched",
        "Map attempts, by how near their data they ran",
        "locality",
        localities.zip(readings.totals.launched_maps),
    );
    sheet.gauge("trackers_live", "Trackers that are not lost", readings.live_trackers as f64);
    sheet.gauge("trackers_usable", "Trackers that take tasks", readings.usable_trackers as f64);
    sheet.gauge("trackers_blacklisted", "Trackers on the blacklist", readings.blacklisted_trackers as f64);
    sheet.counter("trackers_lost", "Trackers that fell silent", readings.totals.lost_trackers);
    sheet.gauge("slots", "The slots of the trackers that take tasks", readings.slots as f64);
    sheet.gauge("slots_free", "Those of them that are idle", readings.free_slots as f64);
    sheet.gauge(
        "longest_wait_seconds",
        "The longest that a job with a task to start has gone without a new slot",
        readings.longest_wait as f64 / 1000.0,
    );
}

fn add_queues(sheet: &mut Sheet, Readings { queues, gate, .. }: &Readings) {
    sheet.gauge("gate_closed", "1 while the cluster takes no jobs", gate.closure.is_some());
    sheet.gauge(
        "gate_frozen",
        "1 while it also starts no task and publishes nothing",
        gate.closure.as_ref().is_some_and(|closure| closure.frozen),
    );
    let mut by_queue = |name, help, value: &dyn Fn(&QueueShare) -> u32| {
        sheet.gauges(name, help, "queue", queues.iter().map(|queue| (&queue.name, value(queue).into())));
    };
    by_queue("queue_jobs", "Unfinished jobs", &|queue| queue.jobs);
    by_queue("queue_running_tasks", "Slots in use", &|queue| queue.running_tasks);
    by_queue("queue_gate_closed", "1 while the queue's own gate is closed", &|queue| {
        gate.queues.iter().any(|closure| closure.queue == queue.name).into()
    });
}
