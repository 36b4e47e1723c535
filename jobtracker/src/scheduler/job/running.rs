//! A job's running attempts.

use std::collections::hash_map::Entry;
use std::ops::Index;

use mrs_proto::{AttemptId, TaskId, TaskKind};

use super::Attempt;
use crate::scheduler::HashMap;

/// A task within its job. Every heartbeat looks up each attempt that it lists, so the table is kept small.
type Key = (TaskKind, u32);

fn key(task: TaskId) -> Key {
    (task.kind, task.index)
}

#[derive(Default)]
pub(in crate::scheduler) struct Running {
    /// No list is empty, and nearly all have one attempt.
    by_task: HashMap<Key, Vec<(AttemptId, Attempt)>>,
    len: usize,
}

impl Running {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn get(&self, id: &AttemptId) -> Option<&Attempt> {
        self.by_task.get(&key(id.task))?.iter().find(|(other, _)| other == id).map(|(_, attempt)| attempt)
    }

    pub fn get_mut(&mut self, id: &AttemptId) -> Option<&mut Attempt> {
        let attempts = self.by_task.get_mut(&key(id.task))?;
        attempts.iter_mut().find(|(other, _)| other == id).map(|(_, attempt)| attempt)
    }

    pub fn contains(&self, id: &AttemptId) -> bool {
        self.get(id).is_some()
    }

    pub(super) fn insert(&mut self, id: AttemptId, attempt: Attempt) {
        let attempts = self.by_task.entry(key(id.task)).or_default();
        match attempts.binary_search_by_key(&id, |&(other, _)| other) {
            Ok(at) => attempts[at].1 = attempt,
            Err(at) => {
                attempts.reserve_exact(1);
                attempts.insert(at, (id, attempt));
                self.len += 1;
            }
        }
    }

    pub(super) fn remove(&mut self, id: &AttemptId) -> Option<Attempt> {
        let Entry::Occupied(mut attempts) = self.by_task.entry(key(id.task)) else { return None };
        let at = attempts.get().iter().position(|(other, _)| other == id)?;
        let (_, attempt) = attempts.get_mut().remove(at);
        if attempts.get().is_empty() {
            attempts.remove();
        }
        self.len -= 1;
        Some(attempt)
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&AttemptId, &Attempt)> + Clone {
        self.by_task.values().flatten().map(|(id, attempt)| (id, attempt))
    }

    /// Oldest first.
    pub(super) fn ids_of(&self, task: TaskId) -> impl Iterator<Item = AttemptId> {
        self.by_task.get(&key(task)).into_iter().flatten().map(|&(id, _)| id)
    }
}

impl Index<&AttemptId> for Running {
    type Output = Attempt;

    fn index(&self, id: &AttemptId) -> &Attempt {
        self.get(id).expect("the attempt is running")
    }
}
