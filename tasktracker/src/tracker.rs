//! The one owner of what this tracker runs and holds. It obeys orders and sends heartbeats.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use mrs_proto::attempt_result::Outcome;
use mrs_proto::tracker_message::Message;
use mrs_proto::{
    AttemptId, AttemptResult, Empty, Heartbeat, Hello, JobBrief, JobId, Launch, Order, RunningAttempt,
    TaskKind, TaskLog, TrackerMessage, order,
};
use mrs_storage::FileStore;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at, sleep_until};
use tracing::Instrument;

use crate::attempt::{self, Handle, Machine};
use crate::vitals::Standing;
use crate::{Error, Shutdown};

const MAX_WAITING_EVENTS: usize = 256;
/// Until the JobTracker names its own.
const FIRST_HEARTBEAT_PERIOD: Duration = Duration::from_secs(3);
/// How long to wait for the JobTracker to hear a goodbye.
const GOODBYE_TIME: Duration = Duration::from_secs(1);

pub(crate) enum Event {
    /// A new stream, whose first message must be a Hello.
    Connecting(mpsc::Sender<TrackerMessage>),
    Order(Order),
    /// The stream has ended, or could not be opened, for this reason.
    Disconnected(String),
    Health(Option<String>),
}

struct Job {
    brief: Arc<JobBrief>,
    running: HashMap<AttemptId, Arc<Handle>>,
    /// Repeated in each Hello, until the JobTracker discards them or ends the job.
    successes: HashMap<AttemptId, Outcome>,
    /// Its files go when its last attempt has ended.
    has_ended: bool,
}

pub(crate) struct Tracker {
    machine: Arc<Machine>,
    events: mpsc::Receiver<Event>,
    outbox: Option<mpsc::Sender<TrackerMessage>>,
    /// As last logged.
    is_connected: Option<bool>,
    jobs: HashMap<JobId, Job>,
    attempts: JoinSet<(AttemptId, Outcome)>,
    deletions: JoinSet<()>,
    heartbeat_period: Duration,
    next_heartbeat: Instant,
    unhealthy: Option<String>,
    leaving: bool,
    retired: bool,
}

impl Tracker {
    pub fn new(machine: Arc<Machine>, unhealthy: Option<String>) -> (Self, mpsc::Sender<Event>) {
        let (sender, events) = mpsc::channel(MAX_WAITING_EVENTS);
        let tracker = Self {
            machine,
            events,
            outbox: None,
            is_connected: None,
            jobs: HashMap::new(),
            attempts: JoinSet::new(),
            deletions: JoinSet::new(),
            heartbeat_period: FIRST_HEARTBEAT_PERIOD,
            next_heartbeat: Instant::now() + FIRST_HEARTBEAT_PERIOD,
            unhealthy,
            leaving: false,
            retired: false,
        };
        (tracker, sender)
    }

    pub async fn run(
        mut self,
        shutdown: Shutdown,
        mut helpers: JoinSet<Result<(), Error>>,
    ) -> Result<(), Error> {
        let mut sweeps = interval_at(Instant::now() + FileStore::SWEEP_PERIOD, FileStore::SWEEP_PERIOD);
        let outcome = loop {
            // With no jobs here, nothing can depend on this tracker, whether or not the JobTracker can say so.
            if self.retired || self.leaving && self.jobs.is_empty() {
                break Ok(());
            }
            self.machine.meters.update(Standing {
                slots: self.machine.identity.slots,
                running: self.attempts.len() as u32,
                is_connected: self.is_connected == Some(true),
                is_healthy: self.unhealthy.is_none(),
                is_leaving: self.leaving,
            });
            tokio::select! {
                Some(event) = self.events.recv() => self.on_event(event),
                Some(ended) = self.attempts.join_next() => match ended {
                    Ok((attempt, outcome)) => self.on_attempt_ended(attempt, outcome),
                    Err(panic) => break Err(panic.into()),
                },
                Some(_) = self.deletions.join_next() => {}
                () = sleep_until(self.next_heartbeat) => self.send_heartbeat(),
                _ = sweeps.tick() => self.delete(|machine| machine.programs.sweep()),
                () = shutdown.retire.cancelled(), if !self.leaving => {
                    self.leaving = true;
                    self.send_heartbeat();
                }
                () = shutdown.now.cancelled() => break Ok(()),
                Some(stopped) = helpers.join_next() => break stopped.unwrap_or_else(|panic| Err(panic.into())),
            }
        };
        self.leave().await;
        outcome
    }

    async fn leave(mut self) {
        self.send(Message::Goodbye(Empty {}));
        let was_connected = self.outbox.take().is_some();
        self.jobs.keys().copied().collect::<Vec<_>>().into_iter().for_each(|job| self.end_job(job));
        while let Some(ended) = self.attempts.join_next().await {
            ended.into_iter().for_each(|(attempt, outcome)| self.on_attempt_ended(attempt, outcome));
        }
        self.deletions.join_all().await;
        let heard = async {
            while was_connected
                && self.events.recv().await.is_some_and(|event| !matches!(event, Event::Disconnected(_)))
            {
            }
        };
        let _ = tokio::time::timeout(GOODBYE_TIME, heard).await;
    }

    fn on_event(&mut self, event: Event) {
        match event {
            Event::Connecting(outbox) => {
                self.outbox = Some(outbox);
                self.send_hello();
            }
            Event::Disconnected(cause) => {
                self.outbox = None;
                if self.is_connected.replace(false) != Some(false) {
                    tracing::warn!(
                        "no connection to the JobTracker ({cause}); tasks go on while this is retried"
                    );
                }
            }
            Event::Health(unhealthy) if unhealthy != self.unhealthy => {
                tracing::info!(problem = unhealthy, "the health script has a new verdict");
                self.unhealthy = unhealthy;
                self.send_heartbeat();
            }
            Event::Health(_) | Event::Order(Order { order: None }) => {}
            Event::Order(Order { order: Some(order) }) => self.on_order(order),
        }
    }

    fn on_order(&mut self, order: order::Order) {
        match order {
            order::Order::Welcome(welcome) => {
                if self.is_connected.replace(true) != Some(true) {
                    tracing::info!("connected to the JobTracker");
                }
                self.heartbeat_period = Duration::from_millis(welcome.heartbeat_millis);
                self.send_heartbeat();
                // Trackers that came together do not stay in step.
                self.next_heartbeat -= self.heartbeat_period.mul_f64(fastrand::f64());
            }
            order::Order::Echo(_) => {}
            order::Order::Launch(launch) => self.launch(launch),
            order::Order::Discard(attempt) => {
                attempt.parse().into_iter().for_each(|attempt| self.discard(attempt))
            }
            order::Order::EndJob(job) => job.parse().into_iter().for_each(|job| self.end_job(job)),
            order::Order::Retire(_) => self.retired = self.leaving,
            order::Order::PeerLost(name) => {
                for (_, handle) in self.running() {
                    handle.lost_peers.send_if_modified(|lost| lost.insert(name.clone()));
                }
            }
        }
    }

    fn launch(&mut self, Launch { attempt, parts, brief }: Launch) {
        let Ok(id) = attempt.parse::<AttemptId>() else { return };
        if let Some(brief) = brief.map(Arc::<JobBrief>::from) {
            self.machine.outputs.open_job(id.job(), &brief.shuffle_secret);
            let new = || Job {
                brief: brief.clone(),
                running: HashMap::new(),
                successes: HashMap::new(),
                has_ended: false,
            };
            self.jobs.entry(id.job()).or_insert_with(new).brief = brief.clone();
        }
        let Some(job) = self.jobs.get_mut(&id.job()) else {
            return self.report(id, Outcome::Killed(Empty {}));
        };
        let handle = Arc::new(Handle::default());
        job.running.insert(id, handle.clone());
        let run = attempt::run(self.machine.clone(), job.brief.clone(), id, parts, handle);
        let (job, attempt) = (id.job(), id);
        tracing::debug!(%job, %attempt, "an attempt started");
        self.attempts
            .spawn(async move { (id, run.await) }.instrument(tracing::info_span!("attempt", %job, %attempt)));
    }

    fn on_attempt_ended(&mut self, id: AttemptId, mut outcome: Outcome) {
        let Some(job) = self.jobs.get_mut(&id.job()) else { return };
        let Some(handle) = job.running.remove(&id) else { return };
        let has_ended = job.has_ended;
        if handle.cancel.is_cancelled() {
            outcome = Outcome::Killed(Empty {});
            self.discard(id);
        } else if matches!(outcome, Outcome::Succeeded(_)) {
            job.successes.insert(id, outcome.clone());
        }
        log_ending(id, &outcome);
        self.machine.meters.attempts.count(&outcome);
        self.send_log(id, &handle);
        self.report(id, outcome);
        if has_ended {
            self.end_job(id.job());
        }
    }

    fn discard(&mut self, attempt: AttemptId) {
        let Some(job) = self.jobs.get_mut(&attempt.job()) else { return };
        job.running.get(&attempt).inspect(|handle| handle.cancel.cancel());
        job.successes.remove(&attempt);
        if let Some(output) = self.machine.outputs.remove(attempt) {
            self.delete(move |_| drop(output));
        }
    }

    fn end_job(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        job.has_ended = true;
        job.running.values().for_each(|handle| handle.cancel.cancel());
        if job.running.is_empty() {
            self.jobs.remove(&id);
            let (workers, outputs) = (self.machine.workers.take_all(id), self.machine.outputs.close_job(id));
            let machine = self.machine.clone();
            self.deletions.spawn(async move {
                // Freeing a large file's pages takes a while, so the files go side by side.
                let mut steps = JoinSet::new();
                workers.into_iter().for_each(|worker| drop(steps.spawn(worker.stop())));
                outputs.into_iter().for_each(|output| drop(steps.spawn_blocking(|| drop(output))));
                steps.join_all().await;
                tokio::task::block_in_place(|| machine.disks.remove_job(id));
            });
        }
    }

    fn delete(&mut self, delete: impl FnOnce(&Machine) + Send + 'static) {
        let machine = self.machine.clone();
        self.deletions.spawn_blocking(move || delete(&machine));
    }

    fn running(&self) -> impl Iterator<Item = (&AttemptId, &Arc<Handle>)> {
        self.jobs.values().flat_map(|job| &job.running)
    }

    fn heartbeat(&self, with_running: bool) -> Heartbeat {
        let running = |(id, handle): (&AttemptId, &Arc<Handle>)| RunningAttempt {
            attempt: id.to_string(),
            progress: handle.progress(),
            status: handle.status().clone(),
            reduce: (id.task.kind == TaskKind::Reduce).then(|| *handle.reduce()),
        };
        let running = if with_running { self.running().map(running).collect() } else { Vec::new() };
        Heartbeat {
            running,
            unhealthy: self.unhealthy.clone(),
            leaving: self.leaving,
            ..Heartbeat::default()
        }
    }

    fn send_hello(&mut self) {
        let successes = self.jobs.values().flat_map(|job| &job.successes);
        let ended = successes.map(|(&id, outcome)| result(id, outcome.clone())).collect();
        self.send(Message::Hello(Hello {
            identity: Some(self.machine.identity.clone()),
            state: Some(Heartbeat { ended, ..self.heartbeat(true) }),
            jobs: self.jobs.keys().map(JobId::to_string).collect(),
        }));
    }

    fn send_heartbeat(&mut self) {
        self.next_heartbeat = Instant::now() + self.heartbeat_period;
        self.send(Message::Heartbeat(self.heartbeat(true)));
        self.machine.meters.heartbeats.inc_by(self.outbox.is_some().into());
        let running: Vec<_> = self.running().map(|(id, handle)| (*id, handle.clone())).collect();
        running.iter().for_each(|(id, handle)| self.send_log(*id, handle));
    }

    /// Leaves out the running attempts, so that its cost does not grow with the slots.
    fn report(&mut self, id: AttemptId, outcome: Outcome) {
        self.send(Message::Heartbeat(Heartbeat {
            ended: vec![result(id, outcome)],
            ..self.heartbeat(false)
        }));
    }

    fn send_log(&mut self, id: AttemptId, handle: &Handle) {
        if let Some(text) = self.outbox.as_ref().and_then(|_| handle.log().take_unsent()) {
            self.send(Message::Log(TaskLog { attempt: id.to_string(), text }));
        }
    }

    /// Nothing may follow a message that could not be sent, so that ends the stream.
    fn send(&mut self, message: Message) {
        self.outbox = self
            .outbox
            .take()
            .filter(|outbox| outbox.try_send(TrackerMessage { message: Some(message) }).is_ok());
    }
}

/// For the operator of this machine, who may not see the JobTracker's log.
fn log_ending(attempt: AttemptId, outcome: &Outcome) {
    let job = attempt.job();
    match outcome {
        Outcome::Failed(failure) => {
            tracing::info!(%job, %attempt, cause = failure.message, "an attempt failed")
        }
        Outcome::InputLost(lost) if !lost.corrupt_maps.is_empty() => {
            tracing::info!(%job, %attempt, maps = ?lost.corrupt_maps, "a reduce found map output damaged");
        }
        Outcome::InputLost(lost) => {
            let missing = lost.missing_maps.len();
            tracing::info!(%job, %attempt, missing, unreachable = ?lost.unreachable, "a reduce lacks map output");
        }
        Outcome::Succeeded(_) => tracing::debug!(%job, %attempt, "an attempt succeeded"),
        Outcome::Killed(_) => tracing::debug!(%job, %attempt, "an attempt was killed"),
    }
}

fn result(id: AttemptId, outcome: Outcome) -> AttemptResult {
    AttemptResult { attempt: id.to_string(), outcome: Some(outcome) }
}
