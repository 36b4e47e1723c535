//! Finished jobs, and the keys that make submission idempotent.

use std::collections::VecDeque;

use mrs_proto::{JobId, JobStatus};

use super::HashMap;

pub(super) struct History {
    finished: HashMap<JobId, JobStatus>,
    /// With their keys, the earliest finished first.
    order: VecDeque<(JobId, String)>,
    /// Of unfinished jobs too.
    keys: HashMap<String, JobId>,
}

impl History {
    pub fn new(saved: Vec<(JobId, String, JobStatus)>) -> Self {
        let mut history =
            Self { finished: HashMap::default(), order: VecDeque::new(), keys: HashMap::default() };
        for (id, key, status) in saved {
            history.remember_key(&key, id);
            history.add(id, key, status);
        }
        history
    }

    pub fn remember_key(&mut self, key: &str, id: JobId) {
        self.keys.insert(key.to_owned(), id);
    }

    pub fn job_with_key(&self, key: &str) -> Option<JobId> {
        self.keys.get(key).copied()
    }

    pub fn add(&mut self, id: JobId, key: String, status: JobStatus) {
        self.finished.insert(id, status);
        self.order.push_back((id, key));
    }

    pub fn get(&self, id: JobId) -> Option<&JobStatus> {
        self.finished.get(&id)
    }

    pub fn ids(&self) -> impl Iterator<Item = JobId> {
        self.order.iter().map(|(id, _)| *id)
    }

    /// Drops the earliest job if there are more than `limit`.
    pub fn drop_one_beyond(&mut self, limit: usize) -> Option<JobId> {
        let (id, key) = (self.order.len() > limit).then(|| self.order.pop_front()).flatten()?;
        self.keys.remove(&key);
        self.finished.remove(&id);
        Some(id)
    }
}
