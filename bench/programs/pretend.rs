//! `bench-pretend TRACKER_FILE TRACKERS SLOTS MILLISECONDS`: trackers that speak the real protocol and only
//! pretend to run tasks. Prints a line for each attempt that it is given.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::error::Error;
use std::time::Duration;

use mrs_proto::attempt_result::Outcome;
use mrs_proto::inter_tracker_client::InterTrackerClient;
use mrs_proto::order::Order;
use mrs_proto::tracker_message::Message;
use mrs_proto::transport::{Authorized, ClusterFile};
use mrs_proto::{
    AttemptId, AttemptResult, Heartbeat, Hello, RunningAttempt, TaskOutput, TrackerIdentity, TrackerMessage,
};
use tokio::sync::mpsc;
use tokio::time::{Instant, interval, sleep, sleep_until};
use tokio_stream::wrappers::UnboundedReceiverStream;

/// As a real tracker's, at its longest.
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);
const HEARTBEAT: Duration = Duration::from_secs(3);

struct Tracker {
    identity: TrackerIdentity,
    task_time: Duration,
    /// With when each ends, the earliest first.
    running: VecDeque<(Instant, String)>,
    /// By job.
    done: BTreeMap<String, BTreeSet<String>>,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [_, file, trackers, slots, millis] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: bench-pretend TRACKER_FILE TRACKERS SLOTS MILLISECONDS".into());
    };
    let cluster = ClusterFile::load(file.as_ref())?;
    for number in 0..trackers.parse()? {
        let host = format!("pretend-{number}");
        let (slots, memory, version) = (slots.parse()?, u64::MAX, mrs_proto::VERSION.into());
        let identity = TrackerIdentity {
            name: host.clone(),
            host,
            slots,
            memory,
            version,
            ..TrackerIdentity::default()
        };
        let task_time = Duration::from_millis(millis.parse()?);
        let mut tracker = Tracker { identity, task_time, running: VecDeque::new(), done: BTreeMap::new() };
        let mut client = InterTrackerClient::new(cluster.connect()?);
        tokio::spawn(async move {
            loop {
                let _ = tracker.session(&mut client).await;
                sleep(RECONNECT_PAUSE).await;
            }
        });
    }
    std::future::pending().await
}

fn success(attempt: impl Into<String>) -> AttemptResult {
    AttemptResult { attempt: attempt.into(), outcome: Some(Outcome::Succeeded(TaskOutput::default())) }
}

impl Tracker {
    fn heartbeat(&self, ended: Vec<AttemptResult>) -> Heartbeat {
        let running = |(_, attempt): &(_, String)| RunningAttempt {
            attempt: attempt.clone(),
            ..RunningAttempt::default()
        };
        Heartbeat { running: self.running.iter().map(running).collect(), ended, ..Heartbeat::default() }
    }

    async fn session(
        &mut self,
        client: &mut InterTrackerClient<Authorized>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        let (outbox, messages) = mpsc::unbounded_channel();
        let send =
            |message| outbox.send(TrackerMessage { message: Some(message) }).map_err(|_| "the stream ended");
        let state = Some(self.heartbeat(self.done.values().flatten().map(success).collect()));
        send(Message::Hello(Hello {
            identity: Some(self.identity.clone()),
            state,
            jobs: self.done.keys().cloned().collect(),
        }))?;
        let mut orders = client.session(UnboundedReceiverStream::new(messages)).await?.into_inner();
        let mut heartbeats = interval(HEARTBEAT);
        loop {
            let next_end = self.running.front().map(|(end, _)| *end);
            tokio::select! {
                order = orders.message() => match order?.ok_or("the stream ended")?.order {
                    Some(Order::Launch(launch)) => {
                        println!("{}", launch.attempt);
                        self.running.push_back((Instant::now() + self.task_time, launch.attempt));
                    }
                    Some(Order::EndJob(job)) => drop(self.done.remove(&job)),
                    _ => {}
                },
                () = sleep_until(next_end.unwrap_or_else(Instant::now)), if next_end.is_some() => {
                    let (_, attempt) = self.running.pop_front().ok_or("nothing runs")?;
                    self.done.entry(attempt.parse::<AttemptId>()?.job().to_string()).or_default().insert(attempt.clone());
                    send(Message::Heartbeat(Heartbeat { ended: vec![success(&attempt)], ..Heartbeat::default() }))?;
                }
                _ = heartbeats.tick() => send(Message::Heartbeat(self.heartbeat(Vec::new())))?,
            }
        }
    }
}
