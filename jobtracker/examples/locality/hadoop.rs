//! A model of Hadoop 1's default rule: a free slot goes to the oldest job with a pending map, which takes
//! it, for its nearest map, however far that is.
//!
//! Free slots are offered in random order, as heartbeats would bring them, but with no wait for a heartbeat.

use std::collections::{BTreeSet, HashMap, VecDeque};

use fastrand::Rng;
use mrs_jobtracker::scheduler::Millis;

use crate::run::{Event, Placement, Rule};
use crate::workload::Workload;

#[derive(Default)]
struct Waiting {
    job: usize,
    pending: BTreeSet<usize>,
    /// These still list maps that have been placed.
    by_node: HashMap<usize, Vec<usize>>,
    by_rack: HashMap<usize, Vec<usize>>,
}

impl Waiting {
    fn take_nearest(&mut self, node: usize, rack: usize) -> Option<usize> {
        let lists = [self.by_node.get_mut(&node), self.by_rack.get_mut(&rack)].into_iter().flatten();
        let near =
            lists.flat_map(|maps| std::iter::from_fn(|| maps.pop())).find(|map| self.pending.remove(map));
        near.or_else(|| self.pending.pop_first())
    }
}

pub struct Hadoop<'a> {
    workload: &'a Workload,
    jobs: VecDeque<Waiting>,
    /// The node of each free slot.
    free: Vec<usize>,
    rng: Rng,
}

impl<'a> Hadoop<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        let free = (0..workload.cluster.slots).flat_map(|_| 0..workload.cluster.nodes()).collect();
        Self { workload, jobs: VecDeque::new(), free, rng: Rng::with_seed(1) }
    }
}

impl Rule for Hadoop<'_> {
    fn place(&mut self, _: Millis, event: Option<Event>) -> Vec<Placement> {
        match event {
            Some(Event::JobArrives(job)) => {
                let mut waiting = Waiting { job, ..Waiting::default() };
                for (at, map) in self.workload.jobs[job].maps.iter().enumerate() {
                    waiting.pending.insert(at);
                    map.nodes.iter().for_each(|&node| waiting.by_node.entry(node).or_default().push(at));
                    map.best_racks().for_each(|rack| waiting.by_rack.entry(rack).or_default().push(at));
                }
                self.jobs.push_back(waiting);
            }
            Some(Event::MapEnds(placement)) => self.free.push(placement.node),
            None => {}
        }
        let mut placements = Vec::new();
        while let Some(oldest) = self.jobs.front_mut().filter(|_| !self.free.is_empty()) {
            let slot = self.rng.usize(..self.free.len());
            match oldest.take_nearest(self.free[slot], self.workload.cluster.rack_of(self.free[slot])) {
                Some(map) => {
                    placements.push(Placement { job: oldest.job, map, node: self.free.swap_remove(slot) })
                }
                None => drop(self.jobs.pop_front()),
            }
        }
        placements
    }
}
