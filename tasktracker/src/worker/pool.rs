//! Workers between tasks.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use mrs_proto::JobId;

use super::Worker;

pub(crate) struct Pool {
    /// The longest idle first.
    idle: Mutex<VecDeque<(JobId, Worker)>>,
    limit: usize,
}

impl Pool {
    /// Keeps a worker for each slot, and a few more for jobs that take turns.
    pub fn new(slots: usize) -> Self {
        Self { idle: Mutex::default(), limit: slots + 4 }
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<(JobId, Worker)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self, job: JobId) -> Option<Worker> {
        let mut idle = self.idle();
        loop {
            let at = idle.iter().rposition(|(owner, _)| *owner == job)?;
            let (_, mut worker) = idle.remove(at)?;
            if worker.is_alive() {
                return Some(worker);
            }
        }
    }

    pub fn take_all(&self, job: JobId) -> Vec<Worker> {
        std::iter::from_fn(|| self.take(job)).collect()
    }

    pub fn put_back(&self, job: JobId, worker: Worker) {
        let mut idle = self.idle();
        idle.push_back((job, worker));
        if idle.len() > self.limit {
            idle.pop_front();
        }
    }
}
