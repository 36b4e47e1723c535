//! One tracker. It sends all that a real one does, and asks for an answer to each periodic heartbeat.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use mrs_proto::attempt_result::Outcome;
use mrs_proto::counters::TASK_GROUP;
use mrs_proto::frame::MAX_MESSAGE_BYTES;
use mrs_proto::inter_tracker_client::InterTrackerClient;
use mrs_proto::order::Order;
use mrs_proto::program::Source;
use mrs_proto::tracker_message::Message;
use mrs_proto::transport::{Authorized, ClusterFile};
use mrs_proto::{
    AttemptId, AttemptResult, Counter, Empty, FileHash, FileWanted, Heartbeat, Hello, JobId, Launch,
    OutputFile, Progress, RunningAttempt, TaskKind, TaskOutput, TrackerIdentity, TrackerMessage,
};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::figures::figures;
use crate::{Fleet, Result};

/// As a real tracker's, at its longest.
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);
const COUNTERS: [&str; 5] =
    ["BYTES_READ", "MAP_INPUT_RECORDS", "MAP_OUTPUT_BYTES", "MAP_OUTPUT_RECORDS", "SPILLED_RECORDS"];

/// Like a real tracker, it downloads on a second connection, which opens when first used.
#[derive(Clone)]
pub struct Connections {
    stream: InterTrackerClient<Authorized>,
    files: InterTrackerClient<Authorized>,
}

impl Connections {
    pub fn to(cluster: &ClusterFile) -> Result<Self> {
        let client = |channel| InterTrackerClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
        Ok(Self { stream: client(cluster.connect()?), files: client(cluster.connect()?) })
    }
}

pub struct Tracker {
    identity: TrackerIdentity,
    fleet: Arc<Fleet>,
    connections: Connections,
    /// By when each ends, the earliest first, with its id as text.
    running: BTreeMap<(Instant, AttemptId), String>,
    jobs: BTreeMap<JobId, Job>,
    files: BTreeSet<String>,
    /// Echoes count from here.
    born: Instant,
    heartbeat_period: Duration,
    next_heartbeat: Instant,
}

type Outbox = mpsc::UnboundedSender<TrackerMessage>;

/// A stream that has ended shows that by its orders.
fn send(outbox: &Outbox, message: Message) {
    let _ = outbox.send(TrackerMessage { message: Some(message) });
}

fn report(outbox: &Outbox, result: AttemptResult) {
    figures().running -= 1;
    send(outbox, Message::Heartbeat(Heartbeat { ended: vec![result], ..Heartbeat::default() }));
}

#[derive(Default)]
struct Job {
    is_map_only: bool,
    /// Then the JobTracker would look for the files that its tasks report.
    is_published: bool,
    successes: Vec<AttemptId>,
}

impl Job {
    /// With counters and a part file, which the JobTracker must keep and journal as it would real ones.
    fn success(&self, attempt: AttemptId) -> AttemptResult {
        let counter = |name: &str| Counter { group: TASK_GROUP.into(), name: name.into(), value: 1 << 20 };
        let mut output = TaskOutput { counters: COUNTERS.map(counter).into(), ..TaskOutput::default() };
        if !self.is_published && (self.is_map_only || attempt.task.kind == TaskKind::Reduce) {
            let name = format!("part-{:05}", attempt.task.index);
            output.files.push(OutputFile { name, size: 1 << 20, ..OutputFile::default() });
        }
        AttemptResult { attempt: attempt.to_string(), outcome: Some(Outcome::Succeeded(output)) }
    }
}

impl Tracker {
    pub fn new(number: usize, fleet: Arc<Fleet>, connections: Connections) -> Self {
        let host = format!("pretend-{number}");
        let identity = TrackerIdentity {
            name: format!("tracker_{host}_{number:032x}"),
            shuffle_address: format!("{host}.invalid:40000"),
            host,
            slots: fleet.slots,
            memory: 64 << 30,
            platform: mrs_proto::platform(),
            version: mrs_proto::VERSION.into(),
            addresses: Vec::new(),
        };
        Self {
            identity,
            fleet,
            connections,
            running: BTreeMap::new(),
            jobs: BTreeMap::new(),
            files: BTreeSet::new(),
            born: Instant::now(),
            heartbeat_period: Duration::ZERO,
            next_heartbeat: Instant::now(),
        }
    }

    pub async fn run(mut self) {
        loop {
            let (outbox, messages) = mpsc::unbounded_channel();
            send(&outbox, self.hello());
            // Boxed, so that 40,000 trackers do not each keep room for it.
            let opening = Box::pin(self.connections.stream.session(UnboundedReceiverStream::new(messages)));
            if let Ok(orders) = opening.await {
                figures().connected += 1;
                let _ = self.session(orders.into_inner(), &outbox).await;
                figures().connected -= 1;
                figures().broken_streams += 1;
            }
            sleep(RECONNECT_PAUSE.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        }
    }

    fn hello(&self) -> Message {
        let ended =
            self.jobs.values().flat_map(|job| job.successes.iter().map(|&id| job.success(id))).collect();
        Message::Hello(Hello {
            identity: Some(self.identity.clone()),
            state: Some(Heartbeat { ended, ..self.heartbeat() }),
            jobs: self.jobs.keys().map(JobId::to_string).collect(),
        })
    }

    fn heartbeat(&self) -> Heartbeat {
        let now = Instant::now();
        let total = 2 * self.fleet.task_time.as_millis() as u64;
        let running = |((end, _), attempt): (&(Instant, AttemptId), &String)| RunningAttempt {
            attempt: attempt.clone(),
            progress: Some(Progress { done: total.saturating_sub((*end - now).as_millis() as u64), total }),
            ..RunningAttempt::default()
        };
        Heartbeat { running: self.running.iter().map(running).collect(), ..Heartbeat::default() }
    }

    async fn session(
        &mut self,
        mut orders: tonic::Streaming<mrs_proto::Order>,
        outbox: &Outbox,
    ) -> Option<()> {
        // The Welcome, which starts the heartbeats.
        self.obey(orders.message().await.ok()??.order?, outbox)?;
        loop {
            let wake = self.do_what_is_due(outbox);
            tokio::select! {
                biased;
                order = orders.message() => self.obey(order.ok()??.order?, outbox)?,
                () = sleep_until(wake) => {}
            }
        }
    }

    /// Returns when there will be more.
    fn do_what_is_due(&mut self, outbox: &Outbox) -> Instant {
        let now = Instant::now();
        while let Some(&(_, attempt)) = self.running.keys().next().filter(|(end, _)| *end <= now) {
            self.running.pop_first();
            let job = self.jobs.entry(attempt.job()).or_default();
            job.successes.push(attempt);
            figures().succeeded += 1;
            report(outbox, job.success(attempt));
        }
        if self.next_heartbeat <= now {
            // From when it was due, so that a generator which falls behind cannot flatter the figures.
            let echo = Some((self.next_heartbeat - self.born).as_micros() as u64);
            send(outbox, Message::Heartbeat(Heartbeat { echo, ..self.heartbeat() }));
            figures().heartbeats += 1;
            self.next_heartbeat += self.heartbeat_period;
        }
        self.running.keys().next().map_or(self.next_heartbeat, |&(end, _)| end.min(self.next_heartbeat))
    }

    fn obey(&mut self, order: Order, outbox: &Outbox) -> Option<()> {
        if !matches!(order, Order::Echo(_)) {
            figures().orders += 1;
            figures().order_bytes += order.encoded_len() as u64;
        }
        match order {
            Order::Welcome(welcome) => {
                self.heartbeat_period = Duration::from_millis(welcome.heartbeat_millis);
                self.next_heartbeat = Instant::now() + self.heartbeat_period.mul_f64(fastrand::f64());
                send(outbox, Message::Heartbeat(self.heartbeat()));
            }
            Order::Echo(due) => figures().count_answer(self.born.elapsed() - Duration::from_micros(due)),
            Order::Launch(launch) => self.launch(launch)?,
            Order::Discard(attempt) => {
                let attempt: AttemptId = attempt.parse().ok()?;
                figures().discarded += 1;
                self.jobs
                    .entry(attempt.job())
                    .and_modify(|job| job.successes.retain(|&other| other != attempt));
                self.kill(|other| other == attempt, outbox);
            }
            Order::EndJob(job) => {
                let job = job.parse().ok()?;
                self.jobs.remove(&job);
                self.kill(|attempt| attempt.job() == job, outbox);
            }
            Order::Retire(_) | Order::PeerLost(_) => {}
        }
        Some(())
    }

    fn launch(&mut self, Launch { attempt, brief, .. }: Launch) -> Option<()> {
        let attempt: AttemptId = attempt.parse().ok()?;
        figures().count_launch(attempt.task);
        let stretch = 1.0 + f64::from(self.fleet.spread) / 100.0 * (2.0 * fastrand::f64() - 1.0);
        self.running
            .insert((Instant::now() + self.fleet.task_time.mul_f64(stretch), attempt), attempt.to_string());
        let Some(brief) = brief else { return Some(()) };
        let job = self.jobs.entry(attempt.job()).or_default();
        (job.is_map_only, job.is_published) = (brief.setup?.reducers == 0, brief.output.is_some());
        let executable = match brief.program?.source? {
            Source::Executable(hash) => Some(hash),
            _ => None,
        };
        for hash in executable.into_iter().chain(brief.map_holders_file) {
            if self.files.insert(hash.clone()) {
                let wanted = FileWanted {
                    job: brief.job.clone(),
                    hash,
                    address: self.identity.shuffle_address.clone(),
                };
                tokio::spawn(get_file(self.connections.clone(), wanted, self.fleet.no_peers));
            }
        }
        Some(())
    }

    fn kill(&mut self, which: impl Fn(AttemptId) -> bool, outbox: &Outbox) {
        for ((_, attempt), _) in self.running.extract_if(.., |&(_, attempt), _| which(attempt)) {
            report(
                outbox,
                AttemptResult { attempt: attempt.to_string(), outcome: Some(Outcome::Killed(Empty {})) },
            );
        }
    }
}

async fn get_file(mut jobtracker: Connections, wanted: FileWanted, no_peers: bool) {
    while try_to_get_file(&mut jobtracker, wanted.clone(), no_peers).await.is_err() {
        sleep(RECONNECT_PAUSE).await;
    }
}

/// What would come from a peer is only counted.
async fn try_to_get_file(jobtracker: &mut Connections, wanted: FileWanted, no_peers: bool) -> Result {
    let file = FileHash { hash: wanted.hash.clone() };
    if jobtracker.stream.find_source(wanted).await?.into_inner().peer.is_some() && !no_peers {
        figures().files_from_peers += 1;
        return Ok(());
    }
    let mut chunks = jobtracker.files.download(file).await?.into_inner();
    while let Some(chunk) = chunks.message().await? {
        figures().file_bytes += chunk.data.len() as u64;
    }
    figures().files_from_jobtracker += 1;
    Ok(())
}
