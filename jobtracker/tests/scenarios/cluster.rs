//! The real scheduler and journal, with trackers that obey at once and end a task only when a test says so.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mrs_jobtracker::scheduler::{Action, Command, Millis, Scheduler, SessionId};
use mrs_jobtracker::{Config, Journal};
use mrs_proto::attempt_result::Outcome;
use mrs_proto::counters::{Counters, JOB_GROUP};
use mrs_proto::{
    AcceptedJob, AttemptId, Blame, Empty, Failure, Heartbeat, Hello, JobBrief, JobId, JobStatus, Priority,
    Progress, RunningAttempt, TaskKind, TaskOutput, TrackerIdentity, TrackerState, fingerprint,
};

use crate::builders;

pub const SECOND: Millis = 1000;

/// A job whose input has no location. `Cluster::submit` gives it a key.
pub fn job(maps: usize, reducers: u32) -> AcceptedJob {
    builders::job("", vec![builders::split::<&str>([]); maps], reducers)
}

pub fn config(settings: &str) -> Config {
    toml::from_str(settings).unwrap()
}

#[derive(Default)]
pub struct Tracker {
    pub identity: TrackerIdentity,
    pub rack: String,
    session: Option<SessionId>,
    /// It neither speaks nor hears.
    pub is_silent: bool,
    pub running: BTreeMap<AttemptId, Option<Progress>>,
    pub successes: BTreeMap<AttemptId, Outcome>,
    pub jobs: BTreeMap<JobId, Arc<JobBrief>>,
    pub unhealthy: Option<String>,
    pub leaving: bool,
    pub is_retired: bool,
}

impl Tracker {
    fn heartbeat(&self, ended: BTreeMap<AttemptId, Outcome>) -> Heartbeat {
        let running = |(id, &progress): (&AttemptId, _)| RunningAttempt {
            attempt: id.to_string(),
            progress,
            ..RunningAttempt::default()
        };
        let (running, unhealthy) = (self.running.iter().map(running).collect(), self.unhealthy.clone());
        Heartbeat { running, unhealthy, leaving: self.leaving, ..builders::report(ended) }
    }

    fn drop_attempts(&mut self, which: impl Fn(&AttemptId) -> bool) -> BTreeMap<AttemptId, Outcome> {
        self.successes.retain(|id, _| !which(id));
        self.running
            .extract_if(.., |id, _| which(id))
            .map(|(id, _)| (id, Outcome::Killed(Empty {})))
            .collect()
    }
}

pub struct Cluster {
    pub scheduler: Scheduler,
    pub now: Millis,
    pub trackers: BTreeMap<String, Tracker>,
    /// Every launch so far.
    pub launches: Vec<AttemptId>,
    /// Each request to publish, with its winners.
    pub published: Vec<(JobId, Vec<String>)>,
    /// While set, publishing does not finish.
    pub storage_hangs: bool,
    pub forgotten: BTreeSet<JobId>,
    /// What each map wrote when it last succeeded.
    digests: BTreeMap<(JobId, u32), u64>,
    pub config: Config,
    journal: Journal,
    serial: u64,
}

impl Cluster {
    /// With a tracker of this many slots at each host, all in one rack.
    pub fn new(settings: &str, hosts: &[&str], slots: u32) -> Self {
        let (config, journal) = (config(settings), Journal::in_memory().unwrap());
        let mut cluster = Self {
            scheduler: Scheduler::new(config.clone(), journal.start().unwrap(), 1, 0),
            now: 0,
            trackers: BTreeMap::new(),
            launches: Vec::new(),
            published: Vec::new(),
            storage_hangs: false,
            forgotten: BTreeSet::new(),
            digests: BTreeMap::new(),
            config,
            journal,
            serial: 0,
        };
        hosts.iter().for_each(|host| cluster.start_tracker(host, "/rack", slots));
        cluster
    }

    /// One that ran at this host before loses all that it had.
    pub fn start_tracker(&mut self, host: &str, rack: &str, slots: u32) {
        let tracker =
            Tracker { identity: builders::identity(host, slots), rack: rack.into(), ..Tracker::default() };
        self.trackers.insert(host.into(), tracker);
        self.connect(host);
    }

    pub fn tracker(&mut self, host: &str) -> &mut Tracker {
        self.trackers.get_mut(host).unwrap()
    }

    pub fn connect(&mut self, host: &str) {
        self.serial += 1;
        let (session, tracker) = (SessionId(self.serial), self.tracker(host));
        (tracker.session, tracker.is_silent) = (Some(session), false);
        let hello = Hello {
            identity: Some(tracker.identity.clone()),
            state: Some(tracker.heartbeat(tracker.successes.clone())),
            jobs: tracker.jobs.keys().map(JobId::to_string).collect(),
        };
        let rack = tracker.rack.clone();
        self.ask(|scheduler| scheduler.on_hello(session, hello, rack));
    }

    pub fn disconnect(&mut self, host: &str) {
        let session = self.tracker(host).session.take().unwrap();
        self.ask(|scheduler| scheduler.on_disconnect(session));
    }

    /// Kills the JobTracker and starts another. No tracker has connected to it yet.
    pub fn restart(&mut self) {
        self.scheduler = Scheduler::new(self.config.clone(), self.journal.start().unwrap(), 1, self.now);
        self.trackers.values_mut().for_each(|tracker| tracker.session = None);
        self.settle();
    }

    /// Runs an event, and all that follows from it at once.
    pub fn ask<T>(&mut self, event: impl FnOnce(&mut Scheduler) -> T) -> T {
        let answer = event(&mut self.scheduler);
        self.settle();
        answer
    }

    fn settle(&mut self) {
        let actions = self.scheduler.take_actions();
        self.scheduler.check_invariants();
        let records: Vec<_> = actions.iter().filter_map(Action::as_record).collect();
        if !records.is_empty() {
            self.journal.write(&records).unwrap();
        }
        let events: usize = actions.into_iter().map(|action| usize::from(self.perform(action))).sum();
        if events > 0 || self.scheduler.is_behind() {
            self.settle();
        }
    }

    /// Says whether the scheduler heard back.
    fn perform(&mut self, action: Action) -> bool {
        match action {
            Action::Send(session, command) => return self.obey(session, command),
            Action::Publish { job, winners, .. } => {
                self.published.push((job, winners.into_iter().map(|winner| winner.attempt).collect()));
                if !self.storage_hangs {
                    self.scheduler.on_published(job, Ok(()));
                }
            }
            Action::CleanUp { job, .. } => self.scheduler.on_cleaned_up(job),
            Action::Forget(job) => drop(self.forgotten.insert(job)),
            Action::Journal(_) | Action::Disconnect(_) | Action::Announce(_) | Action::Free(_) => {
                return false;
            }
        }
        true
    }

    fn obey(&mut self, session: SessionId, command: Command) -> bool {
        let hears = |tracker: &&mut Tracker| tracker.session == Some(session) && !tracker.is_silent;
        let Some(tracker) = self.trackers.values_mut().find(hears) else { return false };
        let mut killed = BTreeMap::new();
        match command {
            Command::Launch { attempt, brief, .. } => {
                tracker.running.insert(attempt, None);
                tracker.jobs.insert(attempt.job(), brief);
                self.launches.push(attempt);
            }
            Command::Discard(attempt) => killed = tracker.drop_attempts(|&id| id == attempt),
            Command::EndJob(job) => {
                tracker.jobs.remove(&job);
                killed = tracker.drop_attempts(|id| id.job() == job);
            }
            Command::Retire => tracker.is_retired = true,
            Command::Welcome { .. } | Command::PeerLost(_) | Command::Echo(_) => {}
        }
        let has_news = !killed.is_empty();
        if has_news {
            self.scheduler.on_heartbeat(session, tracker.heartbeat(killed));
        }
        has_news
    }

    /// Lets time go by, with heartbeats at every step.
    pub fn pass(&mut self, span: Millis) {
        let end = self.now + span;
        loop {
            for tracker in self.trackers.values().filter(|tracker| !tracker.is_silent) {
                let beat = |session| self.scheduler.on_heartbeat(session, tracker.heartbeat(BTreeMap::new()));
                tracker.session.into_iter().for_each(beat);
            }
            self.settle();
            if self.now == end {
                return;
            }
            self.now = self.scheduler.next_deadline().min(end);
            self.scheduler.on_time(self.now);
        }
    }

    pub fn submit(&mut self, job: AcceptedJob) -> JobId {
        self.submit_as(job, Priority::Normal)
    }

    pub fn submit_as(&mut self, job: AcceptedJob, priority: Priority) -> JobId {
        self.serial += 1;
        let job = AcceptedJob { key: self.serial.to_string(), ..job };
        self.ask(|scheduler| scheduler.on_submit(job, priority)).unwrap()
    }

    pub fn end(&mut self, attempt: AttemptId, outcome: Outcome) {
        let tracker = self.tracker(&self.host_of(attempt));
        tracker.running.remove(&attempt);
        if matches!(outcome, Outcome::Succeeded(_)) {
            tracker.successes.insert(attempt, outcome.clone());
        }
        if let Some(session) = tracker.session.filter(|_| !tracker.is_silent) {
            let heartbeat = tracker.heartbeat([(attempt, outcome)].into());
            self.ask(|scheduler| scheduler.on_heartbeat(session, heartbeat));
        }
    }

    /// A map writes the same as ever. A reduce has read what each map wrote last.
    pub fn succeed(&mut self, attempt: AttemptId) {
        let maps = self.digests.range((attempt.job(), 0)..=(attempt.job(), u32::MAX));
        let digest = match attempt.task.kind {
            TaskKind::Reduce => fingerprint(maps.map(|(&(_, map), &digest)| (map, digest))),
            _ => 1,
        };
        self.succeed_with(attempt, TaskOutput { digest, ..TaskOutput::default() });
    }

    pub fn succeed_with(&mut self, attempt: AttemptId, output: TaskOutput) {
        if attempt.task.kind == TaskKind::Map {
            self.digests.insert((attempt.job(), attempt.task.index), output.digest);
        }
        self.end(attempt, Outcome::Succeeded(output));
    }

    pub fn fail(&mut self, attempt: AttemptId, blame: Blame) {
        self.end(attempt, Outcome::Failed(Failure::new(blame, "it broke")));
    }

    /// Those that run now succeed.
    pub fn finish_wave(&mut self) {
        self.running().into_iter().for_each(|attempt| self.succeed(attempt));
    }

    /// Attempts succeed until none runs.
    pub fn finish(&mut self) {
        while let Some(&attempt) = self.running().first() {
            self.succeed(attempt);
        }
    }

    /// On the trackers that are not silent, in the order of their ids.
    pub fn running(&self) -> Vec<AttemptId> {
        let heard = self.trackers.values().filter(|tracker| !tracker.is_silent);
        heard
            .flat_map(|tracker| tracker.running.keys().copied())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    pub fn on(&self, host: &str) -> Vec<AttemptId> {
        self.trackers[host].running.keys().copied().collect()
    }

    pub fn host_of(&self, attempt: AttemptId) -> String {
        self.trackers.iter().find(|(_, tracker)| tracker.running.contains_key(&attempt)).unwrap().0.clone()
    }

    /// How many slots each job has.
    pub fn shares<const N: usize>(&self, jobs: [JobId; N]) -> [usize; N] {
        jobs.map(|job| self.running().iter().filter(|attempt| attempt.job() == job).count())
    }

    pub fn status(&self, job: JobId) -> JobStatus {
        self.scheduler.job_status(job).unwrap()
    }

    pub fn counter(&self, job: JobId, name: &str) -> i64 {
        Counters::from(&self.status(job).counters[..]).get(JOB_GROUP, name)
    }

    pub fn reason(&self, job: JobId) -> String {
        self.status(job).waiting.unwrap_or_default().reason
    }

    pub fn state_of(&self, host: &str) -> TrackerState {
        let statuses = self.scheduler.tracker_statuses();
        statuses.iter().find(|status| status.identity.as_ref().unwrap().host == host).unwrap().state()
    }
}
