//! Second attempts at stragglers.
//!
//! An attempt is a straggler when a fresh one would finish before it. A fresh one is expected to take as
//! long as the job's finished attempts did on average, or longer in proportion if the task is larger.

use mrs_proto::{AttemptId, Progress, TaskKind, TaskOutput};

use super::{Attempt, Job};
use crate::scheduler::Millis;

/// Below this, starting another attempt costs about as much as waiting.
const MIN_AGE: Millis = 1000;
/// A job may have second attempts for a tenth of its tasks at once, or for this many.
const MIN_CAP: usize = 2;

#[derive(Clone, Copy, Default)]
struct Finished {
    attempts: f64,
    millis: f64,
    bytes: f64,
}

#[derive(Default)]
pub(in crate::scheduler) struct Speculation {
    /// By kind of task.
    finished: [Finished; 3],
    /// The one with the most to gain last.
    candidates: Vec<AttemptId>,
    pub timer_is_set: bool,
}

impl Speculation {
    pub(super) fn has_candidates(&self) -> bool {
        !self.candidates.is_empty()
    }

    pub(super) fn next_candidate(&mut self) -> Option<AttemptId> {
        self.candidates.pop()
    }
}

impl Job {
    pub(super) fn learn(&mut self, kind: TaskKind, input_bytes: u64, took: Millis, output: &TaskOutput) {
        let size = match kind {
            TaskKind::Reduce => output.shuffled_bytes(),
            _ => input_bytes,
        };
        let finished = &mut self.speculation.finished[kind as usize];
        finished.attempts += 1.0;
        finished.millis += took as f64;
        finished.bytes += size as f64;
    }

    pub fn may_have_stragglers(&self) -> bool {
        let kind = self.current_kind();
        let can_compare = self.speculation.finished[kind as usize].attempts > 0.0;
        can_compare
            && self.policy(kind).speculate
            && !self.attempts.is_empty()
            && !self.tasks(kind).has_waiting()
    }

    pub fn find_stragglers(&mut self, now: Millis) {
        if !self.may_have_stragglers() {
            return self.speculation.candidates.clear();
        }
        let kind = self.current_kind();
        let counts = self.tasks(kind).counts();
        let attempts = self.attempts.iter().filter(|(id, _)| id.task.kind == kind);
        let backups = attempts.clone().count().saturating_sub(counts.running as usize);
        let room = (counts.total as usize / 10).max(MIN_CAP).saturating_sub(backups);
        let slow = attempts.filter_map(|(&id, attempt)| Some((self.gain(id, attempt, now)?, id)));
        let mut gains: Vec<_> = slow.filter(|(_, id)| self.attempts_of(id.task).count() == 1).collect();
        gains.sort_unstable();
        self.speculation.candidates =
            gains[gains.len().saturating_sub(room)..].iter().map(|&(_, id)| id).collect();
    }

    /// How much sooner a fresh attempt is expected to finish, if it is.
    fn gain(&self, id: AttemptId, attempt: &Attempt, now: Millis) -> Option<Millis> {
        let size = match id.task.kind {
            // Until a reduce has reported its size, it may be merely larger.
            TaskKind::Reduce => attempt.progress?.0.total,
            _ => attempt.input_bytes,
        };
        let finished = self.speculation.finished[id.task.kind as usize];
        let relative_size = size as f64 / (finished.bytes / finished.attempts).max(1.0);
        let fresh = finished.millis / finished.attempts * relative_size.max(1.0);
        // Of an attempt from before a restart, only the time since the restart is known.
        let started = attempt.started.unwrap_or(0);
        let age = (now - started) as f64;
        let expected = match attempt.progress {
            Some((Progress { done, total }, at)) if 0 < done && done < total => {
                (at - started) as f64 * total as f64 / done as f64
            }
            _ => fresh,
        };
        // One that is overdue is expected to stay so for as long again.
        let remaining = (expected - age).abs();
        (age >= fresh.max(MIN_AGE as f64) && remaining > fresh).then_some((remaining - fresh) as Millis)
    }
}
