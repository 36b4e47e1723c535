//! What attempts do. A reduce gathers its input as `tasktracker/src/shuffle/gather.rs` does.

use std::collections::BTreeMap;
use std::sync::Arc;

use mrs_jobtracker::scheduler::Millis;
use mrs_proto::attempt_result::Outcome;
use mrs_proto::{
    AttemptId, Blame, Counter, Failure, InputLost, JobBrief, Progress, TaskKind, TaskOutput, fingerprint,
};

use crate::faults::Fault;
use crate::oracle::{COUNTER, Staged};
use crate::tracker::{Happening, number_of};
use crate::world::World;

pub struct Running {
    brief: Arc<JobBrief>,
    started: Millis,
    takes: Millis,
    pub outcome: Option<Outcome>,
    pub is_cancelled: bool,
}

impl Running {
    /// In units that make every reduce the same size.
    pub fn progress(&self, now: Millis) -> Progress {
        Progress { done: (100 * (now - self.started) / self.takes).min(100), total: 100 }
    }
}

#[derive(Clone, Copy)]
pub struct MapOutput {
    digest: u64,
    is_corrupt: bool,
}

impl World {
    pub fn begin(&mut self, at: usize, attempt: AttemptId, brief: Arc<JobBrief>) -> Running {
        let takes = self.rng.u64(if self.faults.is_active(Fault::Straggler) { 50..300 } else { 20..500 });
        let takes = if self.suffers(Fault::Straggler, 6) { 1000 + 10 * takes } else { takes };
        self.tell_tracker(at, 0..takes, Happening::Works(attempt));
        self.tell_tracker(at, takes..takes + 1, Happening::Ends(attempt));
        Running { brief, started: self.agenda.now, takes, outcome: None, is_cancelled: false }
    }

    fn attempt_on(&mut self, at: usize, attempt: AttemptId) -> Option<&mut Running> {
        self.trackers[at].jobs.get_mut(&attempt.job())?.running.get_mut(&attempt)
    }

    pub fn work(&mut self, at: usize, attempt: AttemptId) {
        let Some(brief) = self.attempt_on(at, attempt).map(|running| running.brief.clone()) else { return };
        let outcome = match (self.draw_failure(at), attempt.task.kind) {
            (Some(blame), _) => {
                self.oracle.note_failure(attempt, blame);
                Outcome::Failed(Failure::new(blame, "it broke"))
            }
            (None, TaskKind::Plan) => {
                Outcome::Succeeded(TaskOutput { plan: attempt.to_string().into(), ..TaskOutput::default() })
            }
            (None, TaskKind::Map) => Outcome::Succeeded(self.map(at, attempt, &brief)),
            (None, TaskKind::Reduce) => {
                self.reduce(at, attempt, &brief).map_or_else(Outcome::InputLost, Outcome::Succeeded)
            }
        };
        self.attempt_on(at, attempt).expect("it was just there").outcome = Some(outcome);
    }

    fn draw_failure(&mut self, at: usize) -> Option<Blame> {
        if self.trackers[at].is_bad {
            self.faults.count(Fault::BadMachine);
            return Some(if at.is_multiple_of(2) { Blame::Machine } else { Blame::Code });
        }
        let blame = [Blame::Data, Blame::Limit, Blame::Machine].get(self.rng.usize(..12)).copied();
        self.suffers(Fault::TaskFails, 8).then(|| blame.unwrap_or(Blame::Code))
    }

    fn map(&mut self, at: usize, attempt: AttemptId, brief: &JobBrief) -> TaskOutput {
        let mut digest = fastrand::Rng::with_seed(attempt.task.index.into()).u64(..);
        if self.suffers(Fault::RandomMap, 2) {
            // From a small set, so that an earlier version can come back.
            digest = fastrand::Rng::with_seed(digest ^ self.rng.u64(..2)).u64(..);
            self.oracle.note_randomness(attempt.job());
        }
        if brief.setup.as_ref().is_some_and(|setup| setup.reducers == 0) {
            return self.stage(attempt, digest, Vec::new());
        }
        let output = MapOutput { digest, is_corrupt: self.suffers(Fault::CorruptOutput, 10) };
        if !self.suffers(Fault::MissingOutput, 10) {
            self.trackers[at].jobs.entry(attempt.job()).or_default().outputs.insert(attempt, output);
        }
        counted(digest, digest as i64)
    }

    fn reduce(&mut self, at: usize, attempt: AttemptId, brief: &JobBrief) -> Result<TaskOutput, InputLost> {
        let (mut shares, mut lost) = (BTreeMap::new(), InputLost::default());
        let mut sources = vec![at];
        for (name, address) in brief.map_holders.iter().filter(|(name, _)| number_of(name) != at) {
            let (peer, is_cut) =
                (&self.trackers[number_of(name)], self.network.cut_links.contains(&(at, number_of(name))));
            if is_cut {
                self.faults.count(Fault::UnreachablePeer);
            }
            if is_cut || !peer.is_up || peer.backlog.is_some() || peer.identity.shuffle_address != *address {
                lost.unreachable.insert(name.clone(), "no answer".into());
            }
            sources.push(number_of(name));
        }
        if !lost.unreachable.is_empty() {
            return Err(lost);
        }
        self.rng.shuffle(&mut sources[1..]);
        for job in sources.iter().filter_map(|&source| self.trackers[source].jobs.get(&attempt.job())) {
            for (map, &output) in &job.outputs {
                shares.entry(map.task.index).or_insert(output);
            }
        }
        let maps = brief.setup.as_ref().map_or(0, |setup| setup.maps);
        lost.missing_maps.extend((0..maps).filter(|map| !shares.contains_key(map)));
        if lost.missing_maps.is_empty() {
            let mut damaged = shares
                .iter()
                .filter(|(_, share)| share.is_corrupt || self.suffers(Fault::CorruptTransfer, 30));
            lost.corrupt_maps.extend(damaged.next().map(|(&map, _)| map));
        }
        if lost != InputLost::default() {
            return Err(lost);
        }
        let read: Vec<_> = shares.values().map(|share| share.digest).collect();
        Ok(self.stage(attempt, fingerprint((0..).zip(read.iter().copied())), read))
    }

    fn stage(&mut self, attempt: AttemptId, digest: u64, read: Vec<u64>) -> TaskOutput {
        let count = self.rng.i64(..);
        self.oracle.stage(attempt, Staged { read, count });
        counted(digest, count)
    }
}

fn counted(digest: u64, value: i64) -> TaskOutput {
    let counter = |group: &str, name: &str, value| Counter { group: group.into(), name: name.into(), value };
    let counters = vec![counter(COUNTER, COUNTER, value), counter("task", "REDUCE_SHUFFLE_BYTES", 100)];
    TaskOutput { counters, digest, ..TaskOutput::default() }
}
