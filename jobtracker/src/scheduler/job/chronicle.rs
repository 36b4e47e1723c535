//! What became of a job's attempts, kept for people to look at. Scheduling never reads it.

use std::sync::Arc;

use mrs_proto::counters::{Counters, TASK_GROUP};
use mrs_proto::{
    AcceptedJob, AttemptEntry, AttemptId, AttemptKind, AttemptOutcome, AttemptPlace, Group, JobBrief,
    JobChronicle, Locality, ReducerLoad, TaskKind, TaskOutput,
};

use super::failures::Failures;
use super::{Attempt, Job};
use crate::scheduler::Millis;
use crate::scheduler::places::Level;
use crate::scheduler::trackers::{Tracker, TrackerId};

/// Of more tasks of one kind than this, only the successes of an even sample are kept.
const MAX_SUCCESSES: u32 = 200_000;
/// Leaves room for as many attempts that did not succeed.
const MAX_ENTRIES: usize = 3 * MAX_SUCCESSES as usize;
const CHUNK: usize = 1024;

const _: () = assert!(size_of::<AttemptEntry>() <= 48);

/// A list that only grows. Copies share its chunks, so they cost a pointer for each thousand items.
#[derive(Clone, Default)]
struct Roll<T>(Vec<Arc<Vec<T>>>);

impl<T: Clone> Roll<T> {
    fn push(&mut self, item: T) {
        match self.0.last_mut().filter(|chunk| chunk.len() < CHUNK) {
            Some(chunk) => Arc::make_mut(chunk).push(item),
            None => self.0.push(Arc::new(vec![item])),
        }
    }

    fn len(&self) -> usize {
        self.0.last().map_or(0, |last| (self.0.len() - 1) * CHUNK + last.len())
    }

    fn followed_by(&self, more: Vec<T>) -> Vec<T> {
        self.0.iter().flat_map(|chunk| chunk.iter().cloned()).chain(more).collect()
    }
}

#[derive(Clone, Default)]
pub(in crate::scheduler) struct Chronicle {
    ended: Roll<AttemptEntry>,
    places: Roll<Arc<AttemptPlace>>,
    reducers: Roll<ReducerLoad>,
    pub failures: Failures,
    pub is_partial: bool,
}

/// When and where an attempt began.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    /// By the wall clock.
    at: Millis,
    place: u32,
    level: Option<Level>,
}

/// A job at one moment. It is quick to take, and leaves the real work to another thread.
pub struct JobSnapshot {
    pub accepted: Arc<AcceptedJob>,
    pub brief: Arc<JobBrief>,
    chronicle: Chronicle,
    running: Vec<AttemptEntry>,
    running_reducers: Vec<ReducerLoad>,
}

impl JobSnapshot {
    /// Without the settings and recipes.
    pub fn into_chronicle(self) -> JobChronicle {
        let Chronicle { ended, places, reducers, failures, is_partial } = self.chronicle;
        let (failures, other_failures) = failures.into_groups();
        JobChronicle {
            attempts: ended.followed_by(self.running),
            places: places.followed_by(Vec::new()).into_iter().map(Arc::unwrap_or_clone).collect(),
            reducers: reducers.followed_by(self.running_reducers),
            is_partial,
            failures,
            other_failures,
            ..JobChronicle::default()
        }
    }
}

impl Job {
    pub(super) fn origin(
        &mut self,
        id: TrackerId,
        tracker: &Tracker,
        level: Option<Level>,
        at: Millis,
    ) -> Origin {
        let places = &mut self.chronicle.places;
        let place = *self.trackers.entry(id).or_default().place.get_or_insert_with(|| {
            places.push(tracker.whereabouts.clone());
            places.len() as u32 - 1
        });
        Origin { at, place, level }
    }

    pub(super) fn record_ending(&mut self, entry: AttemptEntry, kind: TaskKind) {
        let stride = self.tasks(kind).total().div_ceil(MAX_SUCCESSES);
        let is_sampled = entry.outcome() != AttemptOutcome::Succeeded || entry.task.is_multiple_of(stride);
        if is_sampled && self.chronicle.ended.len() < MAX_ENTRIES {
            self.chronicle.ended.push(entry);
        } else {
            self.chronicle.is_partial = true;
        }
    }

    pub(super) fn record_load(&mut self, index: u32, output: &TaskOutput) {
        let counters = Counters::from(&output.counters[..]);
        self.chronicle.reducers.push(ReducerLoad {
            index,
            input_bytes: output
                .shuffled_bytes()
                .saturating_add(counters.get(TASK_GROUP, mrs_proto::counters::COPIED_BYTES) as u64),
            input_records: counters.get(TASK_GROUP, "REDUCE_INPUT_RECORDS") as u64,
            largest_group: output.largest_group.clone(),
            is_done: true,
        });
    }

    pub fn snapshot(&self, now: Millis) -> JobSnapshot {
        let running = |id, attempt: &Attempt| AttemptEntry {
            percent: (100.0 * attempt.share_read()) as u32,
            ..attempt.entry(id, AttemptOutcome::Running, now)
        };
        JobSnapshot {
            accepted: self.accepted.clone(),
            brief: self.brief.clone(),
            chronicle: self.chronicle.clone(),
            running: self.attempts.iter().map(|(&id, attempt)| running(id, attempt)).collect(),
            running_reducers: self.attempts.iter().filter_map(|(&id, attempt)| attempt.load(id)).collect(),
        }
    }
}

impl Attempt {
    pub fn locality(&self) -> Locality {
        match self.origin.level {
            None => Locality::None,
            Some(Level::Node) => Locality::Node,
            Some(Level::Rack) => Locality::Rack,
            Some(Level::DataCentre) => Locality::DataCentre,
            Some(Level::Anywhere) => Locality::Remote,
        }
    }

    pub(super) fn entry(&self, id: AttemptId, outcome: AttemptOutcome, now: Millis) -> AttemptEntry {
        AttemptEntry {
            kind: AttemptKind::from(id.task.kind).into(),
            task: id.task.index,
            number: id.number,
            place: self.origin.place,
            started_at: self.origin.at,
            millis: now.saturating_sub(self.origin.at).try_into().unwrap_or(u32::MAX),
            locality: self.locality().into(),
            outcome: outcome.into(),
            ..AttemptEntry::default()
        }
    }

    /// Of a reduce that has said how much it has to read.
    fn load(&self, id: AttemptId) -> Option<ReducerLoad> {
        let (progress, _) = self.progress.filter(|_| id.task.kind == TaskKind::Reduce)?;
        Some(ReducerLoad {
            index: id.task.index,
            input_bytes: progress.total,
            largest_group: Some(Group { records: self.reduce.largest_group, key: String::new() }),
            ..ReducerLoad::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_a_roll_keeps_what_it_had() {
        let mut roll = Roll::default();
        (0..CHUNK + 2).for_each(|item| roll.push(item));
        let copy = roll.clone();
        (CHUNK + 2..3 * CHUNK).for_each(|item| roll.push(item));
        assert_eq!((copy.len(), roll.len()), (CHUNK + 2, 3 * CHUNK));
        assert!(copy.followed_by(vec![CHUNK + 2]).into_iter().eq(0..CHUNK + 3));
        assert!(roll.followed_by(Vec::new()).into_iter().eq(0..3 * CHUNK));
    }
}
