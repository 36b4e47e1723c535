//! Attempts start, and then fail, are abandoned or win.

use std::sync::Arc;

use mrs_proto::{AttemptId, JobBrief, Progress, TaskId, TaskKind, TaskOutput};

use super::tasks::{TaskState, Win};
use super::{Job, locality};
use crate::scheduler::Millis;
use crate::scheduler::trackers::{Tracker, TrackerId};

/// An attempt that the job counts on.
pub(in crate::scheduler) struct Attempt {
    pub tracker: TrackerId,
    /// None if it began before a restart.
    pub started: Option<Millis>,
    /// The latest report, and when it came.
    pub progress: Option<(Progress, Millis)>,
    /// What the job's code last said of itself.
    pub status: String,
    /// The job's [`Job::maps_version`] at the launch.
    pub maps_version: u64,
}

impl Job {
    pub fn is_winner(&self, attempt: AttemptId) -> bool {
        self.tasks(attempt.task.kind).win(attempt.task.index).is_some_and(|win| win.number == attempt.number)
    }

    /// Whether a successful attempt's output belongs with the rest of the job's.
    pub fn is_current(&self, attempt: AttemptId, output: &TaskOutput) -> bool {
        let expected = self.progress.map_phase.as_ref().map(|phase| phase.fingerprint);
        attempt.task.kind != TaskKind::Reduce || expected == Some(output.digest)
    }

    pub fn attempts_of(&self, task: TaskId) -> impl Iterator<Item = AttemptId> {
        self.attempts
            .range(AttemptId { task, number: 0 }..=AttemptId { task, number: u32::MAX })
            .map(|(id, _)| *id)
    }

    /// Returns how often the task had been launched since the JobTracker started.
    pub fn count_launch(&mut self, task: TaskId) -> u32 {
        self.tasks[task.kind as usize].count_launch(task.index)
    }

    /// Counts a failure against the task if `costs`, and returns how many have been.
    pub fn charge(&mut self, task: TaskId, costs: bool) -> u32 {
        self.tasks[task.kind as usize].charge(task.index, costs)
    }

    pub fn start_attempt(
        &mut self,
        attempt: AttemptId,
        id: TrackerId,
        tracker: &Tracker,
        now: Millis,
        adopted: bool,
    ) {
        let task = attempt.task;
        // The journalled counters of the map phase already hold an adopted map.
        if !(adopted && task.kind == TaskKind::Map && self.progress.map_phase.is_some()) {
            let level = self.split(task).and_then(|split| locality::level(split, tracker));
            self.tally.count_launch(task.kind, level.map(|level| (level, self.input_bytes(task))));
        }
        self.set_state(task, TaskState::Running);
        self.involve(id);
        // An adopted reduce was told of outputs that may or may not be today's.
        let (started, maps_version) = if adopted { (None, u64::MAX) } else { (Some(now), self.maps_version) };
        self.attempts.insert(
            attempt,
            Attempt { tracker: id, started, progress: None, status: String::new(), maps_version },
        );
    }

    /// Ends an attempt through no fault of its task.
    pub fn abandon_attempt(&mut self, attempt: AttemptId) {
        self.end_attempt(attempt, "KILLED");
    }

    pub fn fail_attempt(&mut self, attempt: AttemptId, tracker: TrackerId) {
        self.failed_on.entry(attempt.task).or_default().push(tracker);
        self.end_attempt(attempt, "FAILED");
    }

    fn end_attempt(&mut self, attempt: AttemptId, how: &str) {
        if self.attempts.remove(&attempt).is_none() {
            return;
        }
        self.tally.count_ending(attempt.task.kind, how);
        if self.needs(attempt.task) && self.attempts_of(attempt.task).next().is_none() {
            self.requeue(attempt.task);
        }
    }

    fn requeue(&mut self, task: TaskId) -> TaskState {
        self.set_state(
            task,
            if self.failed_on.contains_key(&task) { TaskState::Retrying } else { TaskState::Pending },
        )
    }

    /// Makes a running attempt its task's winner.
    pub fn win(&mut self, attempt: AttemptId, output: &TaskOutput, now: Millis) {
        let Some(live) = self.attempts.remove(&attempt) else { return };
        if let Some(started) = live.started {
            self.learn(attempt.task, now - started, output);
        }
        self.involve(live.tracker).failures = 0;
        let holder = (!self.outlives_tracker(attempt.task.kind)).then_some(live.tracker);
        if let Some(holder) = holder {
            self.involve(holder).outputs.insert(attempt.task.index);
            self.maps_version += 1;
        }
        self.record_win(attempt, output, holder);
    }

    pub fn restore_winner(&mut self, attempt: AttemptId, output: &TaskOutput) {
        if self.tasks(attempt.task.kind).state(attempt.task.index).is_some() {
            self.tally.count_launch(attempt.task.kind, None);
            self.record_win(attempt, output, None);
        }
    }

    fn record_win(&mut self, attempt: AttemptId, output: &TaskOutput, holder: Option<TrackerId>) {
        if attempt.task.kind == TaskKind::Plan {
            self.brief =
                Arc::new(JobBrief { plan: output.plan.clone().into(), ..JobBrief::clone(&self.brief) });
        }
        let counters = self.tally.add(attempt.task.kind, &output.counters);
        let files = output.files.as_slice().into();
        let win = Win {
            number: attempt.number,
            holder,
            digest: output.digest,
            counters,
            files,
            corrupt_reports: 0,
        };
        self.set_state(attempt.task, TaskState::Won(Box::new(win)));
    }

    /// Takes a task's win away, so that it runs again. Returns the winner, and the tracker that holds it.
    pub fn undo(&mut self, kind: TaskKind, index: u32) -> Option<(AttemptId, Option<TrackerId>)> {
        let winner = self.winner_of(kind, index)?;
        let TaskState::Won(win) = self.requeue(winner.task) else { return None };
        self.tally.subtract(kind, &win.counters);
        if let Some(holder) = win.holder {
            self.involve(holder).outputs.remove(&index);
            self.maps_version += 1;
        }
        Some((winner, win.holder))
    }
}
