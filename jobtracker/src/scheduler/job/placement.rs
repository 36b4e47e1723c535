//! Which of a job's tasks goes to which free slot: retries first, then pending tasks, then second
//! attempts at stragglers.

use std::cell::Cell;

use mrs_proto::{TaskId, TaskKind};

use super::Job;
use super::locality::{Backlog, nearest_vacancy};
use crate::scheduler::Millis;
use crate::scheduler::admission::misfit;
use crate::scheduler::places::Level;
use crate::scheduler::trackers::{TrackerId, Trackers};

/// How many retries to try to place before turning to other tasks. Bounds a placement's cost.
const RETRIES_TRIED: usize = 16;
const WARM_TRACKERS_TRIED: usize = 4;

pub(in crate::scheduler) struct Choice {
    pub task: TaskId,
    pub tracker: TrackerId,
    /// Whether the tracker is on a host that has the task's data.
    pub is_at_home: bool,
}

impl Choice {
    fn at(level: Level, task: TaskId, tracker: TrackerId) -> Self {
        Self { task, tracker, is_at_home: level == Level::Node }
    }
}

impl Job {
    fn fits(&self, tracker: TrackerId, trackers: &Trackers) -> bool {
        misfit(&self.brief, &trackers[tracker].identity).is_none()
    }

    pub fn may_use(&self, tracker: TrackerId, trackers: &Trackers, now: Millis) -> bool {
        let barred_until = self.has_barred.then(|| self.trackers.get(&tracker)?.barred_until).flatten();
        barred_until.is_none_or(|until| until <= now) && self.fits(tracker, trackers)
    }

    fn has_failed_on(&self, task: TaskId, tracker: TrackerId) -> bool {
        self.failed_on.get(&task).is_some_and(|trackers| trackers.contains(&tracker))
    }

    /// Whether there is a tracker, busy or not, on which the task could run and has not failed.
    pub fn has_untried_tracker(&self, task: TaskId, trackers: &Trackers, now: Millis) -> bool {
        trackers
            .index()
            .usable
            .iter()
            .any(|&tracker| self.may_use(tracker, trackers, now) && !self.has_failed_on(task, tracker))
    }

    pub fn is_waiting_for_locality(&self) -> bool {
        self.kind_to_start() == Some(TaskKind::Map) && self.locality.passing_since.is_some()
    }

    /// A task and a free tracker for it, or else the time at which asking again could help. Adds the free
    /// trackers that it considers to `looked_at`.
    pub fn choose(
        &mut self,
        trackers: &Trackers,
        now: Millis,
        locality_wait: Millis,
        looked_at: &Cell<usize>,
    ) -> Result<Choice, Option<Millis>> {
        // Bars give way when the trackers that were preferred to the barred ones have gone.
        let heeds_bars = self.has_barred
            && trackers.index().usable.iter().any(|&tracker| self.may_use(tracker, trackers, now));
        let allowed = |job: &Self, tracker| {
            looked_at.update(|count| count + 1);
            if heeds_bars { job.may_use(tracker, trackers, now) } else { job.fits(tracker, trackers) }
        };
        let Some(kind) = self.kind_to_start() else {
            return self.choose_backup(trackers, now).ok_or(None);
        };
        let task = |index| TaskId { job: self.id, kind, index };
        for task in self.tasks(kind).retrying.iter().copied().take(RETRIES_TRIED).map(task) {
            let is_picky = self.has_untried_tracker(task, trackers, now);
            let suits = |tracker| allowed(self, tracker) && !(is_picky && self.has_failed_on(task, tracker));
            if let Some(choice) = self.place_at_once(task, trackers, suits) {
                return Ok(choice);
            }
        }
        let first = self.tasks(kind).pending.first().copied().ok_or(None)?;
        if kind != TaskKind::Map {
            let freest =
                self.place_at_once(task(first), trackers, |tracker| allowed(self, tracker)).ok_or(None)?;
            // One that has run the job's maps has a worker ready, and some of the input.
            let is_as_good = |&tracker: &TrackerId| {
                trackers.free_slots(tracker) >= trackers.free_slots(freest.tracker) && allowed(self, tracker)
            };
            let warm = self.trackers.keys().copied().take(WARM_TRACKERS_TRIED).find(is_as_good);
            return Ok(Choice { tracker: warm.unwrap_or(freest.tracker), ..freest });
        }
        let mut locality = std::mem::take(&mut self.locality);
        let backlog = Backlog {
            pending: &self.tasks(kind).pending,
            splits: &self.accepted.splits,
            running: self.attempts.len(),
        };
        let chosen =
            locality.choose(&backlog, (trackers, |tracker| allowed(self, tracker)), now, locality_wait);
        self.locality = locality;
        chosen.map(|(level, index, tracker)| Choice::at(level, TaskId { job: self.id, kind, index }, tracker))
    }

    /// On the nearest free tracker that suits, however far that is.
    fn place_at_once(
        &self,
        task: TaskId,
        trackers: &Trackers,
        suits: impl Fn(TrackerId) -> bool,
    ) -> Option<Choice> {
        let (level, tracker) = nearest_vacancy(self.split(task), trackers.index(), Level::Anywhere, suits)?;
        Some(Choice::at(level, task, tracker))
    }

    fn choose_backup(&mut self, trackers: &Trackers, now: Millis) -> Option<Choice> {
        while let Some(straggler) = self.speculation.next_candidate() {
            let task = straggler.task;
            let Some(slow) = self.attempts.get(&straggler).filter(|_| task.kind == self.current_kind())
            else {
                continue;
            };
            let is_elsewhere = |tracker| tracker != slow.tracker && !self.has_failed_on(task, tracker);
            let suits = |tracker| is_elsewhere(tracker) && self.may_use(tracker, trackers, now);
            if let Some(choice) = self.place_at_once(task, trackers, suits) {
                return Some(choice);
            }
        }
        None
    }
}
