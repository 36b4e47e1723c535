//! The JobTracker's core. It has no sockets, files, clocks or locks, so a simulator can drive it.
//!
//! Its owner repeats three steps: [`Scheduler::on_time`], any number of other `on_…` events, and
//! [`Scheduler::take_actions`]. It must write the journal records among the actions, in one transaction,
//! before it carries out the others or answers a client. Only those that [can wait](Record::can_wait) may
//! come after orders.

mod actions;
mod admission;
mod blacklist;
mod clock;
mod gates;
mod history;
mod invariants;
mod job;
mod launching;
mod lifecycle;
mod membership;
mod overview;
mod places;
mod queues;
mod readings;
mod results;
mod site;
mod status;
mod trackers;
mod vacancies;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub use actions::{Action, Command, Record, Remains, Saved, SavedJob, SessionId};
pub use admission::Refusal;
pub use clock::Millis;
use clock::{Clock, Timer};
use history::History;
use job::Job;
pub use job::{FreshTasks, JobSnapshot};
use mrs_proto::{JobId, Standing, TrackerIdentity};
pub use overview::JobLabels;
use queues::Queues;
pub use readings::Readings;
use trackers::Trackers;

use crate::Config;

/// Iterates in the same order on every run, so that a simulation can be repeated from its seed.
type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;

/// How many tasks one batch launches, and how many trackers it tells of a job's end. The rest wait for the next.
const MAX_STEPS: usize = 128;

/// All scheduling state, with one owner.
pub struct Scheduler {
    config: Config,
    clock: Clock,
    /// How many times the JobTracker has restarted on this journal.
    epoch: u32,
    next_job: JobId,
    /// The gates, the leases and the site's role.
    standing: Standing,
    lease_ends: BTreeMap<String, Millis>,
    /// The jobs that have not been cleaned up after.
    jobs: HashMap<JobId, Box<Job>>,
    /// Jobs that events have touched since the last [`Self::settle`].
    changed_jobs: BTreeSet<JobId>,
    history: History,
    queues: Queues,
    trackers: Trackers,
    totals: readings::Totals,
    /// Whether restored jobs wait for the trackers of the roster.
    is_recovering: bool,
    /// When one of those last came back.
    last_return: Millis,
    untold_endings: VecDeque<(trackers::TrackerId, JobId)>,
    has_slots_to_fill: bool,
    actions: Vec<Action>,
}

impl Scheduler {
    /// Starts from what the journal holds. `stamp` goes into the ids of new jobs.
    pub fn new(config: Config, saved: Saved, stamp: u64, now: Millis) -> Self {
        let last_job = saved.last_job.max(saved.standing.site.as_ref().map_or(0, |site| site.last_job));
        let mut scheduler = Self {
            clock: Clock::new(now),
            epoch: saved.epoch,
            next_job: JobId { stamp, number: last_job + 1 },
            standing: saved.standing,
            lease_ends: BTreeMap::new(),
            jobs: HashMap::default(),
            changed_jobs: BTreeSet::new(),
            history: History::new(saved.history),
            queues: Queues::new(&config),
            trackers: Trackers::new(saved.drained_hosts),
            totals: readings::Totals::default(),
            is_recovering: !saved.roster.is_empty(),
            last_return: 0,
            untold_endings: VecDeque::new(),
            has_slots_to_fill: false,
            actions: Vec::new(),
            config,
        };
        for key in scheduler.standing.leases.clone().keys() {
            scheduler.on_renew_lease(key);
        }
        saved.roster.into_iter().for_each(|identity| scheduler.await_tracker(identity));
        saved.jobs.into_iter().for_each(|job| scheduler.restore_job(job));
        scheduler.trim_history();
        scheduler
    }

    /// Tells the core the time. Call it before each batch of events, and by [`Self::next_deadline`].
    pub fn on_time(&mut self, now: Millis) {
        self.clock.advance(now);
        while let Some(timer) = self.clock.pop_due() {
            match timer {
                Timer::Silence(tracker) => self.check_silence(tracker),
                Timer::Leases => self.expire_leases(),
                Timer::Pardon(tracker) => self.check_pardon(tracker),
                Timer::Speculate(job) => self.look_for_stragglers(job),
                Timer::Widen(job) => self.update_demand(job),
            }
        }
    }

    pub fn on_config(&mut self, config: Config) {
        self.queues.configure(&config);
        let previous = std::mem::replace(&mut self.config, config);
        if previous.tracker_expiry != self.config.tracker_expiry
            || previous.heartbeat != self.config.heartbeat
        {
            self.announce_heartbeat_period();
        }
        self.trim_history();
        self.changed_jobs.extend(self.jobs.keys());
    }

    /// The topology has changed. The splits of accepted jobs keep the racks that they were planned with.
    pub fn on_topology(&mut self, rack_of: impl Fn(&TrackerIdentity) -> String) {
        self.trackers.set_racks(rack_of);
        self.changed_jobs.extend(self.jobs.keys());
    }

    /// Schedules once for the whole batch of events, and hands over what must be done.
    pub fn take_actions(&mut self) -> Vec<Action> {
        self.settle();
        self.tell_endings();
        self.pardon_if_short_of_trackers();
        self.fill_slots();
        self.retire_idle_leavers();
        std::mem::take(&mut self.actions)
    }

    /// Whether [`Self::take_actions`] left work for its next call, so as not to keep events waiting.
    pub fn is_behind(&self) -> bool {
        self.has_slots_to_fill || !self.untold_endings.is_empty()
    }

    /// When [`Self::on_time`] must be called, if no event comes first.
    pub fn next_deadline(&self) -> Millis {
        if self.is_behind() { self.clock.wall } else { self.clock.next_deadline() }
    }

    fn journal(&mut self, record: Record) {
        self.actions.push(Action::Journal(record));
    }

    /// A job that an event is about to change.
    fn job_mut(&mut self, id: JobId) -> Option<&mut Job> {
        let job = self.jobs.get_mut(&id)?;
        self.changed_jobs.insert(id);
        Some(job)
    }

    /// A tracker with no stream gets nothing: its next Hello shows what it missed.
    fn send(&mut self, tracker: trackers::TrackerId, command: Command) {
        if let Some(session) = self.trackers.get(tracker).and_then(|tracker| tracker.session()) {
            self.actions.push(Action::Send(session, command));
        }
    }
}
