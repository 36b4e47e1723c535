//! What a job tells others about itself.

use mrs_proto::counters::{JOB_GROUP, SKIPPED_RECORDS, TASK_GROUP};
use mrs_proto::{AttemptId, Counter, Headway, JobState, JobStatus, TaskKind};
use mrs_storage::commit::Winner;

use super::Job;

const MAX_NOTES: usize = 20;
const MAX_TASK_STATUSES: usize = 20;
/// A status looks at this many running attempts, so that watching a huge job does not hold up the scheduler.
const SAMPLE: usize = 1000;

impl Job {
    /// Never an ended state: that is for the history, once the job has been cleaned up after.
    pub fn state(&self) -> JobState {
        let done = self.tasks(TaskKind::Map).counts().done + self.tasks(TaskKind::Reduce).counts().done;
        let has_started = !self.trackers.is_empty() || done > 0 || self.progress.map_phase.is_some();
        if has_started { JobState::Running } else { JobState::Queued }
    }

    pub fn status(&self) -> JobStatus {
        let accepted = &self.accepted;
        let (mut maps, reduces) = (self.tasks(TaskKind::Map).counts(), self.tasks(TaskKind::Reduce).counts());
        if self.is_complete() {
            // Outputs lost after the last reduce had read them were not made again.
            maps.done = maps.total;
        }
        JobStatus {
            id: self.id.to_string(),
            name: accepted.name.clone(),
            owner: accepted.owner.clone(),
            queue: accepted.queue.clone(),
            priority: self.progress.priority,
            state: self.state().into(),
            maps: Some(maps),
            reduces: Some(reduces),
            counters: self.counters(),
            submitted_at: accepted.submitted_at,
            output: accepted.output.as_ref().map(|place| place.path.clone()).unwrap_or_default(),
            notes: self.notes.clone(),
            task_statuses: self
                .attempts
                .iter()
                .take(SAMPLE)
                .filter(|(_, attempt)| !attempt.status.is_empty())
                .map(|(id, attempt)| (id.to_string(), attempt.status.clone()))
                .take(MAX_TASK_STATUSES)
                .collect(),
            progress: Some(self.headway(maps.done, reduces.done)),
            ..JobStatus::default()
        }
    }

    fn headway(&self, maps_done: u32, reduces_done: u32) -> Headway {
        let [maps, reduces] =
            [TaskKind::Map, TaskKind::Reduce].map(|kind| f64::from(self.tasks(kind).total()));
        let (mut mapped, mut shuffled, mut reduced) =
            (f64::from(maps_done), f64::from(reduces_done), f64::from(reduces_done));
        let weight = (self.attempts.len() as f64 / SAMPLE as f64).max(1.0);
        // Of a task's attempts, the first speaks for it.
        let is_first = |id: AttemptId| self.attempts_of(id.task).next() == Some(id);
        for (id, attempt) in self.attempts.iter().take(SAMPLE).filter(|&(&id, _)| is_first(id)) {
            match id.task.kind {
                TaskKind::Plan => {}
                TaskKind::Map => mapped += weight * attempt.share_read(),
                TaskKind::Reduce => {
                    shuffled += weight * f64::from(attempt.reduce.fetched_maps) / maps.max(1.0);
                    reduced += weight * attempt.share_read();
                }
            }
        }
        let share = |part: f64, whole: f64| if whole == 0.0 { 1.0 } else { (part / whole).min(1.0) };
        Headway {
            maps: share(mapped, maps),
            shuffle: share(shuffled, reduces),
            reduces: share(reduced, reduces),
            input_bytes: self.brief.setup.as_ref().map_or(0, |setup| setup.input_bytes),
        }
    }

    fn counters(&self) -> Vec<Counter> {
        let mut counters = self.tally.job.clone();
        match &self.progress.map_phase {
            // These are the maps that the reduces read, even if some have been lost since.
            Some(phase) => {
                for counter in phase.counters.iter().filter(|counter| counter.group != JOB_GROUP) {
                    counters.add(&counter.group, &counter.name, counter.value);
                }
            }
            None => self.tally.add_totals_to(TaskKind::Map, &mut counters),
        }
        self.tally.add_totals_to(TaskKind::Reduce, &mut counters);
        counters.to_messages()
    }

    /// The counters to journal when all maps are done.
    pub fn map_phase_counters(&self) -> Vec<Counter> {
        let mut counters = self.tally.job.clone();
        self.tally.add_totals_to(TaskKind::Map, &mut counters);
        counters.to_messages()
    }

    /// Why the job must fail, if its maps together have skipped more bad records than it allows.
    pub fn excess_of_bad_records(&self) -> Option<String> {
        let limit = self.brief.setup.as_ref()?.skip_limit;
        let skipped = self.tally.total(TaskKind::Map, TASK_GROUP, SKIPPED_RECORDS);
        (skipped > limit.into()).then(|| {
            format!(
                "its maps met {skipped} bad records, more than the {limit} that it may skip; the tasks' logs name them"
            )
        })
    }

    /// The attempts whose files make up the output.
    pub fn winners(&self) -> Vec<Winner> {
        let kind = self.last_kind();
        let winner = |(index, win): (u32, &super::Win)| {
            Some(Winner { attempt: self.winner_of(kind, index)?.to_string(), files: win.files.to_vec() })
        };
        self.tasks(kind).wins().filter_map(winner).collect()
    }

    /// Tells the job's owner of trouble that was worked around.
    pub fn note(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
