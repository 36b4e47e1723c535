//! A model of `tasktracker/src/tracker.rs`, handler for handler.

use std::collections::BTreeMap;
use std::sync::Arc;

use mrs_jobtracker::scheduler::{Command, Millis, SessionId};
use mrs_proto::attempt_result::Outcome;
use mrs_proto::{AttemptId, Empty, Heartbeat, Hello, JobBrief, JobId, RunningAttempt, TrackerIdentity};

use crate::builders;
use crate::faults::EXPIRY;
use crate::shell::Message;
use crate::tasks::{MapOutput, Running};
use crate::world::World;

pub fn host(at: usize) -> String {
    format!("node{at}")
}

pub fn number_of(host: &str) -> usize {
    host["node".len()..].parse().unwrap()
}

pub fn rack(at: usize, topology: usize) -> &'static str {
    ["/dc1/a", "/dc1/a", "/dc1/b", "/dc2/a", "/lone"][(at + topology) % 5]
}

#[derive(Debug)]
pub enum Happening {
    Starts,
    Connects,
    Order(SessionId, Command),
    StreamEnds(SessionId),
    HeartbeatIsDue,
    /// The attempt reads its input and writes its output.
    Works(AttemptId),
    Ends(AttemptId),
    Health(bool),
    /// SIGTERM.
    Retires,
    /// Whoever sent that will wait no longer.
    IsHurried,
    Resumes,
}

#[derive(Default)]
pub struct Job {
    pub running: BTreeMap<AttemptId, Running>,
    pub outputs: BTreeMap<AttemptId, MapOutput>,
    successes: BTreeMap<AttemptId, Outcome>,
    has_ended: bool,
}

#[derive(Default)]
pub struct Tracker {
    pub identity: TrackerIdentity,
    pub is_up: bool,
    pub stream: Option<SessionId>,
    pub jobs: BTreeMap<JobId, Job>,
    /// What has come while it is paused.
    pub backlog: Option<Vec<Happening>>,
    pub cut_off_until: Millis,
    /// Every task fails here.
    pub is_bad: bool,
    heartbeat_period: Millis,
    next_heartbeat: Millis,
    unhealthy: Option<String>,
    leaving: bool,
}

impl Tracker {
    pub fn new(at: usize, slots: u32) -> Self {
        Self { identity: builders::identity(&host(at), slots), ..Self::default() }
    }

    fn running(&self) -> impl Iterator<Item = (&AttemptId, &Running)> {
        self.jobs.values().flat_map(|job| &job.running)
    }

    fn heartbeat(
        &self,
        ended: impl IntoIterator<Item = (AttemptId, Outcome)>,
        now: Option<Millis>,
    ) -> Heartbeat {
        let running = self.running().filter_map(|(id, running)| {
            Some(RunningAttempt {
                attempt: id.to_string(),
                progress: Some(running.progress(now?)),
                ..RunningAttempt::default()
            })
        });
        let (running, unhealthy) = (running.collect(), self.unhealthy.clone());
        Heartbeat { running, unhealthy, leaving: self.leaving, ..builders::report(ended) }
    }
}

impl World {
    pub fn on_tracker(&mut self, at: usize, happening: Happening) {
        let (tracker, now) = (&mut self.trackers[at], self.agenda.now);
        match happening {
            Happening::Starts => {
                (tracker.is_up, tracker.identity.shuffle_address) = (true, format!("port {now}"));
                self.connect(at);
            }
            Happening::Resumes => {
                tracker.backlog.take().into_iter().flatten().for_each(|missed| self.on_tracker(at, missed))
            }
            _ if !tracker.is_up => {}
            _ if tracker.backlog.is_some() => tracker.backlog.get_or_insert_default().push(happening),
            Happening::Connects => self.connect(at),
            Happening::Order(session, order) if tracker.stream == Some(session) => self.obey(at, order),
            Happening::StreamEnds(session) if tracker.stream == Some(session) => self.break_stream(at),
            Happening::HeartbeatIsDue if tracker.next_heartbeat <= now => self.send_heartbeat(at),
            Happening::Order(..) | Happening::StreamEnds(_) | Happening::HeartbeatIsDue => {}
            Happening::Works(attempt) => self.work(at, attempt),
            Happening::Ends(attempt) => self.end_attempt(at, attempt),
            Happening::Health(is_good) => {
                tracker.unhealthy = (!is_good).then(|| "its disk is full".to_owned());
                self.send_heartbeat(at);
            }
            Happening::Retires => {
                tracker.leaving = true;
                self.send_heartbeat(at);
                self.tell_tracker(at, 0..4 * EXPIRY, Happening::IsHurried);
            }
            Happening::IsHurried if tracker.leaving => self.leave(at),
            Happening::IsHurried => {}
        }
        if self.trackers[at].leaving && self.trackers[at].jobs.is_empty() {
            self.leave(at);
        }
    }

    fn leave(&mut self, at: usize) {
        self.send_up(at, Message::Goodbye);
        self.stop_tracker(at);
    }

    /// It starts again later, with nothing but its name.
    pub fn stop_tracker(&mut self, at: usize) {
        self.break_stream(at);
        let Tracker { identity, is_bad, .. } = std::mem::take(&mut self.trackers[at]);
        self.trackers[at] = Tracker { identity, is_bad, ..Tracker::default() };
        self.tell_tracker(at, 1..2 * EXPIRY, Happening::Starts);
    }

    fn connect(&mut self, at: usize) {
        let (tracker, now) = (&self.trackers[at], self.agenda.now);
        if tracker.stream.is_some() {
            return;
        }
        if self.shell.scheduler.is_none() || now < tracker.cut_off_until {
            return self.tell_tracker(at, 100..500, Happening::Connects);
        }
        let successes = tracker.jobs.values().flat_map(|job| job.successes.clone());
        let hello = Hello {
            identity: Some(tracker.identity.clone()),
            state: Some(tracker.heartbeat(successes, Some(now))),
            jobs: tracker.jobs.keys().map(JobId::to_string).collect(),
        };
        self.trackers[at].stream = Some(self.open_stream(at));
        self.send_up(at, Message::Hello(Box::new(hello)));
    }

    fn send_heartbeat(&mut self, at: usize) {
        let (tracker, now) = (&mut self.trackers[at], self.agenda.now);
        let (period, heartbeat) = (tracker.heartbeat_period, tracker.heartbeat([], Some(now)));
        // The period is unknown until the first Welcome.
        if period > 0 {
            tracker.next_heartbeat = now + period;
            self.tell_tracker(at, period..period + 1, Happening::HeartbeatIsDue);
        }
        self.send_up(at, Message::Heartbeat(heartbeat));
    }

    fn obey(&mut self, at: usize, order: Command) {
        match order {
            Command::Welcome { heartbeat_millis } => {
                self.trackers[at].heartbeat_period = heartbeat_millis;
                self.send_heartbeat(at);
            }
            Command::Launch { attempt, brief, .. } => self.launch(at, attempt, brief),
            Command::Discard(attempt) => self.discard(at, attempt),
            Command::EndJob(job) => self.end_job(at, job),
            Command::Retire if self.trackers[at].leaving => self.leave(at),
            // A reduce here gathers in an instant, so none is waiting for the peer.
            Command::Retire | Command::PeerLost(_) | Command::Echo(_) => {}
        }
    }

    fn launch(&mut self, at: usize, attempt: AttemptId, brief: Arc<JobBrief>) {
        let tracker = &self.trackers[at];
        assert!(tracker.running().count() < tracker.identity.slots as usize, "{attempt} has no slot");
        self.oracle.check_started(attempt, &self.faults);
        let running = self.begin(at, attempt, brief);
        self.trackers[at].jobs.entry(attempt.job()).or_default().running.insert(attempt, running);
    }

    fn end_attempt(&mut self, at: usize, id: AttemptId) {
        let Some(job) = self.trackers[at].jobs.get_mut(&id.job()) else { return };
        let Some(running) = job.running.remove(&id) else { return };
        let (has_ended, outcome) = (job.has_ended, running.outcome.filter(|_| !running.is_cancelled));
        match &outcome {
            Some(success @ Outcome::Succeeded(_)) => drop(job.successes.insert(id, success.clone())),
            Some(_) => {}
            None => self.discard(at, id),
        }
        let report = self.trackers[at].heartbeat([(id, outcome.unwrap_or(Outcome::Killed(Empty {})))], None);
        self.send_up(at, Message::Heartbeat(report));
        if has_ended {
            self.end_job(at, id.job());
        }
    }

    fn discard(&mut self, at: usize, attempt: AttemptId) {
        let Some(job) = self.trackers[at].jobs.get_mut(&attempt.job()) else { return };
        job.successes.remove(&attempt);
        job.outputs.remove(&attempt);
        if let Some(running) = job.running.get_mut(&attempt) {
            running.is_cancelled = true;
            self.tell_tracker(at, 0..100, Happening::Ends(attempt));
        }
    }

    fn end_job(&mut self, at: usize, id: JobId) {
        let Some(job) = self.trackers[at].jobs.get_mut(&id) else { return };
        job.has_ended = true;
        let running: Vec<_> = job.running.keys().copied().collect();
        if running.is_empty() {
            self.trackers[at].jobs.remove(&id);
        }
        running.into_iter().for_each(|attempt| self.discard(at, attempt));
    }
}
