//! Attempts start, and then fail, are abandoned or win.

use std::sync::Arc;

use mrs_proto::{
    AttemptEntry, AttemptId, AttemptOutcome, Failure, JobBrief, Progress, ReduceProgress, TaskId, TaskKind,
    TaskOutput,
};

use super::chronicle::Origin;
use super::tasks::{TaskState, Win};
use super::{Job, locality};
use crate::scheduler::Millis;
use crate::scheduler::clock::Clock;
use crate::scheduler::places::Level;
use crate::scheduler::trackers::{Tracker, TrackerId};

/// An attempt that the job counts on.
pub(in crate::scheduler) struct Attempt {
    pub tracker: TrackerId,
    /// Of a map or a plan task.
    pub(super) input_bytes: u64,
    /// None if it began before a restart.
    pub started: Option<Millis>,
    /// The latest report, and when it came.
    pub progress: Option<(Progress, Millis)>,
    /// What the job's code last said of itself.
    pub status: String,
    /// The job's [`Job::maps_version`] at the launch.
    pub maps_version: u64,
    pub reduce: ReduceProgress,
    pub(super) origin: Origin,
}

/// How a job comes to count on an attempt.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::scheduler) enum Start {
    Launched {
        is_at_home: bool,
    },
    /// It was launched before a restart.
    Adopted,
}

impl Attempt {
    /// Of its input. Never quite all, since it is not done.
    pub(super) fn share_read(&self) -> f64 {
        self.progress
            .map_or(0.0, |(Progress { done, total }, _)| (done as f64 / total.max(1) as f64).min(0.99))
    }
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
        self.attempts.ids_of(task)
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
        clock: &Clock,
        start: Start,
    ) {
        let (task, adopted) = (attempt.task, start == Start::Adopted);
        let input_bytes = self.input_bytes(task);
        let level = match start {
            Start::Launched { is_at_home: true } => Some(Level::Node),
            _ => self.split(task).and_then(|split| locality::level(split, tracker)),
        };
        // The journalled counters of the map phase already hold an adopted map.
        if !(adopted && task.kind == TaskKind::Map && self.progress.map_phase.is_some()) {
            self.tally.count_launch(task.kind, level.map(|level| (level, input_bytes)));
        }
        self.set_state(task, TaskState::Running);
        let origin = self.origin(id, tracker, level, clock.wall);
        // An adopted reduce was told of outputs that may or may not be today's.
        let (started, maps_version) =
            if adopted { (None, u64::MAX) } else { (Some(clock.awake), self.maps_version) };
        self.attempts.insert(
            attempt,
            Attempt {
                tracker: id,
                input_bytes,
                started,
                progress: None,
                status: String::new(),
                maps_version,
                reduce: ReduceProgress::default(),
                origin,
            },
        );
    }

    /// Ends an attempt through no fault of its task: it is killed or lost. `now` is by the wall clock.
    pub fn abandon_attempt(&mut self, attempt: AttemptId, outcome: AttemptOutcome, now: Millis) {
        self.end_attempt(attempt, outcome, 0, now);
    }

    /// For a job that will start nothing more, and so need not find its maps by place again.
    pub(super) fn abandon_all_attempts(&mut self, now: Millis) {
        let mut killed = [0; 3];
        for (&attempt, live) in std::mem::take(&mut self.attempts).iter() {
            let TaskId { kind, index, .. } = attempt.task;
            self.record_ending(live.entry(attempt, AttemptOutcome::Killed, now), kind);
            self.tasks[kind as usize].set_state(index, TaskState::Pending);
            killed[kind as usize] += 1;
        }
        for kind in TaskKind::ALL.into_iter().filter(|&kind| killed[kind as usize] > 0) {
            self.tally.count_endings(kind, "KILLED", killed[kind as usize]);
        }
    }

    pub fn fail_attempt(
        &mut self,
        attempt: AttemptId,
        tracker: TrackerId,
        host: &str,
        failure: &Failure,
        now: Millis,
    ) {
        self.failed_on.entry(attempt.task).or_default().push(tracker);
        let parts = self.parts(attempt.task).to_vec();
        let group = self.chronicle.failures.add(attempt, host, &parts, failure);
        self.end_attempt(attempt, AttemptOutcome::Failed, group, now);
    }

    fn end_attempt(&mut self, attempt: AttemptId, outcome: AttemptOutcome, failure: u32, now: Millis) {
        let Some(live) = self.attempts.remove(&attempt) else { return };
        self.record_ending(AttemptEntry { failure, ..live.entry(attempt, outcome, now) }, attempt.task.kind);
        self.tally.count_endings(
            attempt.task.kind,
            if outcome == AttemptOutcome::Failed { "FAILED" } else { "KILLED" },
            1,
        );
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
    pub fn win(&mut self, attempt: AttemptId, output: &TaskOutput, clock: &Clock) {
        let Some(live) = self.attempts.remove(&attempt) else { return };
        if let Some(started) = live.started {
            self.learn(attempt.task.kind, live.input_bytes, clock.awake - started, output);
        }
        self.record_ending(live.entry(attempt, AttemptOutcome::Succeeded, clock.wall), attempt.task.kind);
        if !self.failed_on.is_empty() {
            self.involve(live.tracker).failures = 0;
        }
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
        if attempt.task.kind == TaskKind::Reduce {
            self.record_load(attempt.task.index, output);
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
