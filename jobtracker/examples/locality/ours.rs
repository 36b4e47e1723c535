//! The real scheduler, with trackers that never fail.

use std::time::{Duration, Instant};

use mrs_jobtracker::Config;
use mrs_jobtracker::scheduler::{Action, Command, FreshTasks, Millis, Saved, Scheduler, SessionId};
use mrs_proto::attempt_result::Outcome;
use mrs_proto::{AttemptId, Hello, JobId, Priority, TaskId, TaskKind};

use crate::builders;
use crate::run::{Event, Placement, Rule};
use crate::workload::{Workload, node_name, rack_name};

/// A node's session has its number, and a job's id has its position plus one.
pub struct Ours<'a> {
    workload: &'a Workload,
    scheduler: Scheduler,
    /// Inside the scheduler.
    pub time_spent: Duration,
    /// On what the server does on other threads: indexing jobs, and freeing them.
    pub time_aside: Duration,
}

impl<'a> Ours<'a> {
    pub fn new(workload: &'a Workload, config: Config) -> Self {
        // These trackers speak only when a map ends.
        let config = Config { tracker_expiry: Duration::from_secs(1 << 20), ..config };
        let (mut scheduler, cluster) = (Scheduler::new(config, Saved::default(), 0, 0), workload.cluster);
        for node in 0..cluster.nodes() {
            let identity = Some(builders::identity(&node_name(node), cluster.slots));
            let rack = rack_name(cluster.rack_of(node));
            scheduler.on_hello(SessionId(node as u64), Hello { identity, ..Hello::default() }, rack);
        }
        scheduler.take_actions();
        Self { workload, scheduler, time_spent: Duration::ZERO, time_aside: Duration::ZERO }
    }

    fn timed<T>(&mut self, call: impl FnOnce(&mut Scheduler) -> T) -> T {
        let start = Instant::now();
        let value = call(&mut self.scheduler);
        self.time_spent += start.elapsed();
        value
    }

    fn timed_aside<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let value = work();
        self.time_aside += start.elapsed();
        value
    }
}

impl Rule for Ours<'_> {
    fn place(&mut self, now: Millis, event: Option<Event>) -> Vec<Placement> {
        self.timed(|scheduler| scheduler.on_time(now));
        match event {
            Some(Event::JobArrives(job)) => {
                let splits = self.workload.jobs[job].maps.iter().map(|map| map.split(self.workload.cluster));
                let mut accepted = builders::job(&job.to_string(), splits.collect(), 0);
                accepted.output = None;
                let fresh = self.timed_aside(|| FreshTasks::of(&accepted));
                self.timed(|scheduler| scheduler.on_submit_indexed(fresh, accepted, Priority::Normal))
                    .expect("nothing refuses it");
            }
            Some(Event::MapEnds(Placement { job, map, node })) => {
                let job = JobId { number: job as u32 + 1, stamp: 0 };
                let attempt =
                    AttemptId { task: TaskId { job, kind: TaskKind::Map, index: map as u32 }, number: 0 };
                let report = builders::report([(attempt, Outcome::Succeeded(Default::default()))]);
                self.timed(|scheduler| scheduler.on_heartbeat(SessionId(node as u64), report));
            }
            None => {}
        }
        let mut placements = Vec::new();
        for action in self.timed(Scheduler::take_actions) {
            match action {
                Action::Send(SessionId(node), Command::Launch { attempt: AttemptId { task, .. }, .. }) => {
                    let (job, map) = (task.job.number as usize - 1, task.index as usize);
                    placements.push(Placement { job, map, node: node as usize });
                }
                Action::CleanUp { job, .. } => self.timed(|scheduler| scheduler.on_cleaned_up(job)),
                Action::Free(remains) => self.timed_aside(|| drop(remains)),
                _ => {}
            }
        }
        placements
    }

    fn deadline(&self) -> Millis {
        self.scheduler.next_deadline()
    }
}
