//! One simulated cluster, and its loop of events.

use fastrand::Rng;
use mrs_jobtracker::scheduler::Millis;

use crate::agenda::Agenda;
use crate::clients::{Clients, Request};
use crate::faults::{Counts, Fault, Faults};
use crate::network::Network;
use crate::oracle::Oracle;
use crate::shell::{Chore, Input, Shell};
use crate::tracker::{Happening, Tracker};

/// Faults and submissions fall within this time.
pub const STORM: Millis = 5000;
/// Everything must be over this long after the storm.
const CALM: Millis = 120_000;

#[derive(Debug)]
pub enum Event {
    Strike(Fault),
    StormEnds,
    Client(Request),
    /// Reaches the JobTracker, if it is still in the run with this number.
    Input(u32, Input),
    Chore(u32, Chore),
    JobTrackerStarts,
    Tracker(usize, Happening),
}

pub struct World {
    pub rng: Rng,
    pub agenda: Agenda<Event>,
    pub faults: Faults,
    pub shell: Shell,
    pub network: Network,
    pub trackers: Vec<Tracker>,
    pub clients: Clients,
    pub oracle: Oracle,
    pub trace: bool,
}

impl World {
    pub fn new(seed: u64, trace: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let faults = Faults::draw(&mut rng);
        let trackers: Vec<_> = (0..rng.usize(1..=5)).map(|at| Tracker::new(at, rng.u32(1..=3))).collect();
        let mut world = Self {
            agenda: Agenda::new(),
            shell: Shell::new(faults.draw_config(&mut rng)),
            network: Network::default(),
            clients: Clients::default(),
            oracle: Oracle::default(),
            rng,
            faults,
            trackers,
            trace,
        };
        world.agenda.after(0, Event::JobTrackerStarts);
        world.agenda.after(STORM, Event::StormEnds);
        (0..world.trackers.len()).for_each(|at| world.tell_tracker(at, 0..300, Happening::Starts));
        world.plan_jobs();
        world.plan_strikes();
        world
    }

    /// Returns how often each fault fired.
    pub fn run(mut self) -> Counts {
        while !(self.faults.are_over && self.is_at_rest()) {
            let deadline = self.shell.deadline().unwrap_or(Millis::MAX);
            match self.agenda.next_by(deadline) {
                Some(event) => self.handle(event),
                None => self.run_batch(),
            }
            assert!(self.agenda.now < STORM + CALM, "no progress: {:#?}", self.shell.describe());
        }
        self.check_the_end();
        self.faults.fired
    }

    fn handle(&mut self, event: Event) {
        if self.trace {
            println!("{} {event:?}", self.agenda.now);
        }
        match event {
            Event::Strike(fault) => self.strike(fault),
            Event::StormEnds => self.end_storm(),
            Event::Client(request) => self.send_request(request),
            Event::Input(run, input) if run == self.shell.run => self.receive(input),
            Event::Chore(run, chore) if run == self.shell.run => self.do_chore(chore),
            Event::Input(..) | Event::Chore(..) => {}
            Event::JobTrackerStarts => self.start_job_tracker(),
            Event::Tracker(at, happening) => self.on_tracker(at, happening),
        }
    }

    /// Every job has ended, and the trackers hold nothing.
    fn is_at_rest(&self) -> bool {
        self.clients.are_answered()
            && self.trackers.iter().all(|tracker| tracker.jobs.is_empty() && tracker.stream.is_some())
            && self.shell.scheduler.as_ref().is_some_and(|scheduler| {
                scheduler.gate("").unfinished_jobs == 0
                    && scheduler.tracker_statuses().iter().all(|tracker| tracker.running == 0)
            })
    }

    pub fn tell_tracker(&mut self, at: usize, delay: std::ops::Range<Millis>, happening: Happening) {
        self.agenda.after(self.rng.u64(delay), Event::Tracker(at, happening));
    }

    /// Whether a fault strikes at this one of its opportunities, as it does once in `odds`.
    pub fn suffers(&mut self, fault: Fault, odds: u32) -> bool {
        let strikes = self.faults.is_active(fault) && self.rng.u32(..odds) == 0;
        if strikes {
            self.faults.count(fault);
        }
        strikes
    }
}
