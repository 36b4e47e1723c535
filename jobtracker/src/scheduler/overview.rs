//! What a dashboard asks for. The caller goes through trackers and jobs a few at a time, so that no one
//! question keeps the core from scheduling.

use std::ops::Range;

use mrs_proto::{JobId, JobState, QueueShare, TrackerLoad};

use super::Scheduler;

/// What a job can be found by.
pub struct JobLabels<'a> {
    pub state: JobState,
    /// Its name, owner and queue.
    pub names: [&'a str; 3],
}

impl Scheduler {
    pub fn queue_shares(&self) -> Vec<QueueShare> {
        self.queues.shares().collect()
    }

    /// Trackers are numbered from 0 as they first come. Returns None once no tracker has such a high number.
    pub fn tracker_loads(&self, numbers: Range<u32>) -> Option<Vec<TrackerLoad>> {
        let loads = self.trackers.numbered(numbers)?.map(|(id, tracker)| {
            let (state, detail) = self.tracker_state(id, tracker);
            TrackerLoad {
                host: tracker.identity.host.clone(),
                rack: tracker.rack.clone(),
                state: state.into(),
                detail,
                slots: tracker.identity.slots,
                running: tracker.running.len() as u32,
            }
        });
        Some(loads.collect())
    }

    /// The unfinished jobs and the finished ones, each in no order.
    pub fn job_ids(&self) -> [Vec<JobId>; 2] {
        [self.jobs.keys().copied().collect(), self.history.ids().collect()]
    }

    pub fn job_labels(&self, id: JobId) -> Option<JobLabels<'_>> {
        if let Some(job) = self.jobs.get(&id) {
            let accepted = &job.accepted;
            return Some(JobLabels {
                state: job.state(),
                names: [&accepted.name, &accepted.owner, &accepted.queue],
            });
        }
        let job = self.history.get(id)?;
        Some(JobLabels { state: job.state(), names: [&job.name, &job.owner, &job.queue] })
    }
}
