//! A job's tasks of one kind.

use std::collections::BTreeSet;

use mrs_proto::{OutputFile, TaskCounts, fingerprint};

use super::tally::Amounts;
use crate::scheduler::trackers::TrackerId;

/// ```text
/// Pending ──launch──▶ Running ──success──▶ Won
///    ▲                   │                  │ output lost or out of date
///    └── or Retrying ◀───┴──────────────────┘
/// ```
pub(super) enum TaskState {
    Pending,
    /// Pending after a failure: it goes first, and away from where it failed.
    Retrying,
    Running,
    Won(Box<Win>),
}

pub(super) struct Win {
    /// Of the winning attempt.
    pub number: u32,
    /// The tracker on whose disk the output is, if it is on one.
    pub holder: Option<TrackerId>,
    pub digest: u64,
    pub counters: Amounts,
    pub files: Box<[OutputFile]>,
    pub corrupt_reports: u8,
}

struct Task {
    state: TaskState,
    launches: u32,
    failures: u32,
}

// A job can have millions.
const _: () = assert!(size_of::<Task>() <= 24);

pub(in crate::scheduler) struct Tasks {
    tasks: Vec<Task>,
    pub(super) pending: BTreeSet<u32>,
    pub(super) retrying: BTreeSet<u32>,
    won: u32,
    /// Of the winners' digests.
    pub(super) fingerprint: u64,
}

impl Tasks {
    pub(super) fn new(count: u32) -> Self {
        let tasks =
            (0..count).map(|_| Task { state: TaskState::Pending, launches: 0, failures: 0 }).collect();
        Self { tasks, pending: (0..count).collect(), retrying: BTreeSet::new(), won: 0, fingerprint: 0 }
    }

    pub fn total(&self) -> u32 {
        self.tasks.len() as u32
    }

    pub(super) fn counts(&self) -> TaskCounts {
        let running = self.total() - self.won - (self.pending.len() + self.retrying.len()) as u32;
        TaskCounts { total: self.total(), running, done: self.won }
    }

    pub(super) fn are_done(&self) -> bool {
        self.won == self.total()
    }

    pub(super) fn has_waiting(&self) -> bool {
        !self.pending.is_empty() || !self.retrying.is_empty()
    }

    pub(super) fn state(&self, index: u32) -> Option<&TaskState> {
        self.tasks.get(index as usize).map(|task| &task.state)
    }

    pub(super) fn win(&self, index: u32) -> Option<&Win> {
        match self.state(index)? {
            TaskState::Won(win) => Some(win),
            _ => None,
        }
    }

    pub(super) fn wins(&self) -> impl Iterator<Item = (u32, &Win)> {
        (0..self.total()).filter_map(|index| Some((index, self.win(index)?)))
    }

    pub(super) fn set_state(&mut self, index: u32, state: TaskState) -> TaskState {
        let task = &mut self.tasks[index as usize];
        let previous = std::mem::replace(&mut task.state, state);
        match &previous {
            TaskState::Pending => drop(self.pending.remove(&index)),
            TaskState::Retrying => drop(self.retrying.remove(&index)),
            TaskState::Running => {}
            TaskState::Won(win) => {
                self.won -= 1;
                self.fingerprint = self.fingerprint.wrapping_sub(fingerprint([(index, win.digest)]));
            }
        }
        match &task.state {
            TaskState::Pending => drop(self.pending.insert(index)),
            TaskState::Retrying => drop(self.retrying.insert(index)),
            TaskState::Running => {}
            TaskState::Won(win) => {
                self.won += 1;
                self.fingerprint = self.fingerprint.wrapping_add(fingerprint([(index, win.digest)]));
            }
        }
        previous
    }

    pub(super) fn count_launch(&mut self, index: u32) -> u32 {
        let launches = &mut self.tasks[index as usize].launches;
        std::mem::replace(launches, *launches + 1)
    }

    pub(super) fn charge(&mut self, index: u32, costs: bool) -> u32 {
        let failures = &mut self.tasks[index as usize].failures;
        *failures += u32::from(costs);
        *failures
    }

    pub(super) fn report_corrupt(&mut self, index: u32) -> u8 {
        let Some(Task { state: TaskState::Won(win), .. }) = self.tasks.get_mut(index as usize) else {
            return 0;
        };
        win.corrupt_reports += 1;
        win.corrupt_reports
    }

    pub(super) fn check_invariants(&self) {
        for (index, task) in (0..).zip(&self.tasks) {
            assert_eq!(self.pending.contains(&index), matches!(task.state, TaskState::Pending));
            assert_eq!(self.retrying.contains(&index), matches!(task.state, TaskState::Retrying));
        }
        assert_eq!(self.wins().count(), self.won as usize);
        assert_eq!(self.fingerprint, fingerprint(self.wins().map(|(index, win)| (index, win.digest))));
    }
}
