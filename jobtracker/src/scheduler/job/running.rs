//! A job's running attempts.

use std::collections::BTreeSet;
use std::ops::{Index, RangeBounds};

use mrs_proto::AttemptId;

use super::Attempt;
use crate::scheduler::HashMap;

/// Every heartbeat looks up each attempt that it lists, so that goes by hash and not through the tree.
#[derive(Default)]
pub(in crate::scheduler) struct Running {
    by_id: HashMap<AttemptId, Box<Attempt>>,
    in_order: BTreeSet<AttemptId>,
}

impl Running {
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub fn get(&self, id: &AttemptId) -> Option<&Attempt> {
        self.by_id.get(id).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, id: &AttemptId) -> Option<&mut Attempt> {
        self.by_id.get_mut(id).map(Box::as_mut)
    }

    pub fn contains(&self, id: &AttemptId) -> bool {
        self.by_id.contains_key(id)
    }

    pub(super) fn insert(&mut self, id: AttemptId, attempt: Attempt) {
        self.in_order.insert(id);
        self.by_id.insert(id, attempt.into());
    }

    pub(super) fn remove(&mut self, id: &AttemptId) -> Option<Box<Attempt>> {
        self.in_order.remove(id);
        self.by_id.remove(id)
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&AttemptId, &Attempt)> + Clone {
        self.by_id.iter().map(|(id, attempt)| (id, attempt.as_ref()))
    }

    /// In order.
    pub(super) fn ids(&self, range: impl RangeBounds<AttemptId>) -> impl Iterator<Item = AttemptId> {
        self.in_order.range(range).copied()
    }
}

impl Index<&AttemptId> for Running {
    type Output = Attempt;

    fn index(&self, id: &AttemptId) -> &Attempt {
        &self.by_id[id]
    }
}
