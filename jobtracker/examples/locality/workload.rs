//! The clusters and their jobs.
//!
//! Jobs arrive at random, at the rate that would keep 90% of the slots busy if every map ran next to its
//! data. Most jobs are small, and most maps belong to the few large ones. Each job has its own mean map
//! time, from 10 to 30 s, and its maps vary by a quarter either way. Reduces are left out, since they have
//! no locality.

use std::ops::RangeInclusive;

use fastrand::Rng;
use mrs_jobtracker::scheduler::Millis;
use mrs_proto::Split;

use crate::builders;

const LOAD: f64 = 0.9;
/// The percentage of the jobs that have each number of maps.
const JOB_SIZES: [(usize, RangeInclusive<usize>); 9] = [
    (38, 1..=1),
    (16, 2..=2),
    (14, 3..=20),
    (9, 21..=60),
    (6, 61..=150),
    (6, 151..=300),
    (4, 301..=500),
    (4, 501..=1500),
    (3, 1501..=3000),
];
/// How much longer a map takes to read all of its split from its own rack, and from another.
const RACK_PENALTY: f64 = 0.2;
const REMOTE_PENALTY: f64 = 0.5;
/// Of 16 MiB.
const BLOCKS_IN_SPLIT: usize = 8;

#[derive(Clone, Copy)]
pub struct Cluster {
    pub racks: usize,
    pub nodes_in_rack: usize,
    pub slots: u32,
}

impl Cluster {
    pub fn nodes(self) -> usize {
        self.racks * self.nodes_in_rack
    }

    pub fn rack_of(self, node: usize) -> usize {
        node / self.nodes_in_rack
    }
}

pub fn node_name(node: usize) -> String {
    format!("node{node}")
}

pub fn rack_name(rack: usize) -> String {
    format!("/rack{rack}")
}

#[derive(Clone, Copy)]
pub enum Storage {
    /// One replica on any node, and two on different nodes of another rack.
    Hdfs,
    /// Servers in two racks, which run no trackers. Each `run` of blocks is in one rack, or in both.
    Shared { run: usize, replicated: f64, in_first_rack: f64 },
}

pub struct Map {
    /// How long it takes next to its data.
    millis: f64,
    /// The nodes with all of its data.
    pub nodes: Vec<usize>,
    /// The racks with some of its data, and what share each has.
    racks: Vec<(usize, f64)>,
}

impl Map {
    /// The share of its bytes that a map in this rack reads from another.
    pub fn share_beyond(&self, rack: usize) -> f64 {
        1.0 - self.racks.iter().find(|(other, _)| *other == rack).map_or(0.0, |(_, share)| *share)
    }

    pub fn best_racks(&self) -> impl Iterator<Item = usize> {
        let most = self.racks.iter().map(|(_, share)| *share).fold(0.0, f64::max);
        self.racks.iter().filter(move |(_, share)| *share == most).map(|(rack, _)| *rack)
    }

    pub fn millis_on(&self, node: usize, cluster: Cluster) -> Millis {
        let beyond = self.share_beyond(cluster.rack_of(node));
        // On shared storage, the own rack is as near as data gets.
        let is_nearest = self.nodes.is_empty() || self.nodes.contains(&node);
        let in_rack = if is_nearest { 0.0 } else { RACK_PENALTY };
        (self.millis * (1.0 + beyond * REMOTE_PENALTY + (1.0 - beyond) * in_rack)) as Millis
    }

    pub fn split(&self, cluster: Cluster) -> Split {
        if self.nodes.is_empty() {
            return builders::striped_split(self.racks.iter().map(|&(rack, share)| (rack_name(rack), share)));
        }
        builders::split(self.nodes.iter().map(|&node| (node_name(node), rack_name(cluster.rack_of(node)))))
    }
}

pub struct Job {
    pub arrives: Millis,
    pub maps: Vec<Map>,
}

pub struct Workload {
    pub cluster: Cluster,
    /// The time within which the jobs arrive.
    pub span: Millis,
    pub jobs: Vec<Job>,
}

impl Workload {
    pub fn draw(cluster: Cluster, storage: Storage, span: Millis) -> Self {
        let mut rng = Rng::with_seed(1);
        let sizes: Vec<_> =
            JOB_SIZES.iter().flat_map(|(percent, maps)| std::iter::repeat_n(maps, *percent)).collect();
        let mut work_left = LOAD * span as f64 * cluster.nodes() as f64 * f64::from(cluster.slots);
        let mut jobs = Vec::new();
        while work_left > 0.0 {
            let (size, mean) = (sizes[rng.usize(..sizes.len())].clone(), rng.u64(10_000..=30_000) as f64);
            let mut maps = draw_maps(rng.usize(size), cluster, storage, &mut rng);
            for map in &mut maps {
                map.millis = mean * (0.75 + rng.f64() / 2.0);
                let nearest = map
                    .nodes
                    .first()
                    .copied()
                    .or(map.best_racks().next().map(|rack| rack * cluster.nodes_in_rack));
                work_left -= map.millis_on(nearest.unwrap_or(0), cluster) as f64;
            }
            jobs.push(Job { arrives: rng.u64(..span), maps });
        }
        jobs.sort_by_key(|job| job.arrives);
        Self { cluster, span, jobs }
    }

    pub fn maps(&self) -> impl Iterator<Item = &Map> {
        self.jobs.iter().flat_map(|job| &job.maps)
    }
}

fn draw_maps(count: usize, cluster: Cluster, storage: Storage, rng: &mut Rng) -> Vec<Map> {
    let Storage::Shared { run, replicated, in_first_rack } = storage else {
        return (0..count).map(|_| draw_replicas(cluster, rng)).collect();
    };
    let runs = std::iter::repeat_with(|| {
        let (in_both, in_first) = (rng.f64() < replicated, rng.f64() < in_first_rack);
        std::iter::repeat_n([in_both || in_first, in_both || !in_first], run)
    });
    let blocks: Vec<_> = runs.flatten().take(count * BLOCKS_IN_SPLIT).collect();
    let map = |blocks: &[[bool; 2]]| {
        let share =
            |rack: usize| blocks.iter().filter(|racks| racks[rack]).count() as f64 / blocks.len() as f64;
        Map { millis: 0.0, nodes: Vec::new(), racks: vec![(0, share(0)), (1, share(1))] }
    };
    blocks.chunks(BLOCKS_IN_SPLIT).map(map).collect()
}

fn draw_replicas(cluster: Cluster, rng: &mut Rng) -> Map {
    let (first, width) = (rng.usize(..cluster.nodes()), cluster.nodes_in_rack);
    let other_rack = (cluster.rack_of(first) + rng.usize(1..cluster.racks)) % cluster.racks;
    let second = rng.usize(..width);
    let third = (second + rng.usize(1..width)) % width;
    Map {
        millis: 0.0,
        nodes: vec![first, other_rack * width + second, other_rack * width + third],
        racks: vec![(cluster.rack_of(first), 1.0), (other_rack, 1.0)],
    }
}
