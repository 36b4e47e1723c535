//! The kinds of fault. Each seed turns on a few, since all of them at once would hide each other.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::time::Duration;

use fastrand::Rng;
use mrs_jobtracker::Config;
use mrs_jobtracker::config::{JobOrder, QueueConfig};
use mrs_jobtracker::scheduler::Millis;
use mrs_proto::GateChange;

use crate::clients::{QUEUES, Request};
use crate::tracker::Happening;
use crate::world::{Event, STORM, World};

pub const EXPIRY: Millis = 1500;

macro_rules! faults {
    ($($name:ident),* $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Fault { $($name),* }

        impl Fault {
            pub const ALL: [Self; [$(Self::$name),*].len()] = [$(Self::$name),*];
        }
    };
}

faults! {
    // These leave the trackers and their tasks alone.
    CrashBeforeJournal, CrashAmidActions, JobTrackerPause, ClockJump, RepeatedMessage, RepeatedSubmission,
    GateChange, PriorityChange, TopologyChange,
    // These say nothing against any machine.
    PowerCut, BrokenStream, LateMessage, TrackerCutOff, TrackerCrash, TrackerRetires, Unhealthy, Drain, Kill,
    ConfigReload, RandomMap, Straggler, PublishFails,
    // These may.
    TrackerPause, TaskFails, BadMachine, CorruptOutput, CorruptTransfer, MissingOutput, UnreachablePeer,
}

pub type Counts = BTreeMap<Fault, u64>;

pub struct Faults {
    enabled: BTreeSet<Fault>,
    /// Whether bad machines and cut links outlast the storm, so that jobs must work around them.
    leave_scars: bool,
    pub are_over: bool,
    pub fired: Counts,
}

impl Faults {
    pub fn draw(rng: &mut Rng) -> Self {
        let last = [Fault::TopologyChange, Fault::PublishFails].get(rng.usize(..6)).copied();
        let offered = Fault::ALL.into_iter().filter(|&fault| last.is_none_or(|last| fault <= last));
        let enabled = offered.filter(|_| rng.bool()).collect();
        Self { enabled, leave_scars: rng.u32(..3) == 0, are_over: false, fired: Counts::new() }
    }

    pub fn is_active(&self, fault: Fault) -> bool {
        !self.are_over && self.enabled.contains(&fault)
    }

    pub fn count(&mut self, fault: Fault) {
        *self.fired.entry(fault).or_default() += 1;
    }

    pub fn spare_trackers(&self) -> bool {
        self.enabled.last() <= Some(&Fault::TopologyChange)
    }

    pub fn blame_no_machine(&self) -> bool {
        self.enabled.last() <= Some(&Fault::PublishFails)
    }

    pub fn draw_config(&self, rng: &mut Rng) -> Config {
        let limit = |rng: &mut Rng, most| {
            NonZeroU32::new(rng.u32(1..=most)).filter(|_| rng.u32(..3) == 0).unwrap_or(NonZeroU32::MAX)
        };
        let queue = |name: &str| {
            let queue = QueueConfig {
                weight: NonZeroU32::MIN.saturating_add(rng.u32(..3)),
                order: if rng.bool() { JobOrder::Fair } else { JobOrder::Fifo },
                max_slots: limit(rng, 4),
                max_running_jobs: limit(rng, 2),
            };
            (name.to_owned(), queue)
        };
        Config {
            queues: QUEUES.map(queue).into(),
            tracker_expiry: Duration::from_millis(EXPIRY),
            locality_wait: Duration::from_millis(150 * rng.u64(..3)),
            blacklist_time: Duration::from_secs(if self.leave_scars || rng.bool() { 3600 } else { 2 }),
            history_jobs: limit(rng, 3),
            max_unfinished_jobs: limit(rng, 4),
            ..Config::default()
        }
    }
}

impl World {
    pub fn plan_strikes(&mut self) {
        for fault in self.faults.enabled.clone() {
            for _ in 0..self.rng.u32(1..=2) {
                self.agenda.after(self.rng.u64(..STORM), Event::Strike(fault));
            }
        }
    }

    /// The faults that come at a time of their own. The others wait for an opportunity, or are counted
    /// only once a task runs into them.
    pub fn strike(&mut self, fault: Fault) {
        let (at, other) = (self.rng.usize(..self.trackers.len()), self.rng.usize(..self.trackers.len()));
        let (now, span) = (self.agenda.now, self.rng.u64(1..2 * EXPIRY));
        let (tracker, job) = (&mut self.trackers[at], self.rng.usize(..self.clients.count()));
        match fault {
            Fault::JobTrackerPause => self.shell.paused_until = now + 2 * span,
            Fault::ClockJump => self.shell.clock_error = self.rng.u64(..7_200_000),
            Fault::RepeatedSubmission => self.send_request(Request::Submit(job)),
            Fault::GateChange => {
                // No queue means the whole cluster.
                let queue = QUEUES.get(self.rng.usize(..=QUEUES.len())).copied().unwrap_or_default();
                let open = GateChange { queue: queue.into(), ..GateChange::default() };
                let close = GateChange { close: true, freeze: self.rng.bool(), ..open.clone() };
                self.send_request(Request::Gate(close));
                self.agenda.after(span / 2, Event::Client(Request::Gate(open)));
            }
            Fault::PriorityChange => self.send_request(Request::Priority(job)),
            Fault::Kill => self.send_request(Request::Kill(job)),
            Fault::TopologyChange => self.send_request(Request::Topology(other)),
            Fault::ConfigReload => {
                let config = self.faults.draw_config(&mut self.rng);
                self.send_request(Request::Config(config));
            }
            Fault::Drain => {
                self.send_request(Request::Drain(at, true));
                self.agenda.after(span, Event::Client(Request::Drain(at, false)));
            }
            Fault::BrokenStream if tracker.stream.is_some() => self.break_stream(at),
            Fault::TrackerCutOff => {
                tracker.cut_off_until = now + span;
                self.break_stream(at);
            }
            Fault::TrackerCrash if tracker.is_up => self.stop_tracker(at),
            Fault::TrackerPause if tracker.is_up && tracker.backlog.is_none() => {
                tracker.backlog = Some(Vec::new());
                self.tell_tracker(at, span..span + 1, Happening::Resumes);
            }
            Fault::TrackerRetires if tracker.is_up => self.on_tracker(at, Happening::Retires),
            Fault::Unhealthy => {
                self.on_tracker(at, Happening::Health(false));
                self.tell_tracker(at, span..span + 1, Happening::Health(true));
            }
            Fault::BadMachine => return tracker.is_bad = true,
            Fault::UnreachablePeer => {
                let peers = (0..self.trackers.len()).filter(|&peer| peer == other || span % 2 == 0);
                let link = |peer| if span % 4 < 2 { (at, peer) } else { (peer, at) };
                return self.network.cut_links.extend(peers.map(link));
            }
            _ => return,
        }
        self.faults.count(fault);
    }

    pub fn end_storm(&mut self) {
        self.faults.are_over = true;
        if !self.faults.leave_scars {
            self.network.cut_links.clear();
            self.trackers.iter_mut().for_each(|tracker| tracker.is_bad = false);
        }
    }
}
