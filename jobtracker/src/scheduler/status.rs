//! What clients are shown.

use std::collections::BTreeSet;

use mrs_proto::program::Source;
use mrs_proto::{AttemptId, JobId, JobStatus, TrackerState, TrackerStatus, VERSION, Waiting};

use super::Scheduler;
use super::admission::misfit;
use super::job::{Job, JobSnapshot};
use super::queues::QueueLimit;
use super::trackers::{Link, Tracker, TrackerId};

impl Scheduler {
    pub fn job_status(&self, id: JobId) -> Option<JobStatus> {
        let Some(job) = self.jobs.get(&id) else { return self.history.get(id).cloned() };
        let waiting = self.why_waiting(job).map(|reason| Waiting { reason, since: job.waiting_since });
        Some(JobStatus { waiting, ..job.status() })
    }

    /// None once the job is in the history.
    pub fn job_snapshot(&self, id: JobId) -> Option<JobSnapshot> {
        Some(self.jobs.get(&id)?.snapshot(self.clock.wall))
    }

    pub fn is_unfinished(&self, id: JobId) -> bool {
        self.jobs.contains_key(&id)
    }

    pub fn is_running(&self, attempt: AttemptId) -> bool {
        self.jobs.get(&attempt.job()).is_some_and(|job| job.attempts.contains(&attempt))
    }

    pub fn knows(&self, id: JobId) -> bool {
        self.is_unfinished(id) || self.history.get(id).is_some()
    }

    /// Every job that is remembered, oldest first.
    pub fn job_statuses(&self) -> Vec<JobStatus> {
        let ids: BTreeSet<_> = self.history.ids().chain(self.jobs.keys().copied()).collect();
        ids.into_iter().filter_map(|id| self.job_status(id)).collect()
    }

    fn why_waiting(&self, job: &Job) -> Option<String> {
        let (index, queue) = (self.trackers.index(), &job.accepted.queue);
        if job.is_running() && (job.recovering || self.queues.awaits_recovery(queue)) {
            return Some(format!(
                "the JobTracker restarted, and {} of its trackers have yet to report",
                index.awaited
            ));
        }
        if job.is_running() && job.frozen {
            return Some("its gate is frozen; `mrs gate status` says by whom".into());
        }
        job.kind_to_start()?;
        let misfit_of = |&tracker: &TrackerId| misfit(&job.brief, &self.trackers[tracker].identity);
        Some(match self.queues.limit_on(queue, job.id) {
            Some(QueueLimit::RunningJobs(limit)) => format!("queue {queue} runs its limit of {limit} jobs"),
            Some(QueueLimit::Slots(limit)) => format!("queue {queue} uses its limit of {limit} slots"),
            None if index.live == 0 => "no tracker is connected; start one with `mrs tasktracker`".into(),
            None if index.usable.is_empty() => "no tracker takes tasks; `mrs tracker list` says why".into(),
            None if index.usable.iter().all(|tracker| misfit_of(tracker).is_some()) => {
                format!("no tracker can run it: {}", index.usable.first().and_then(misfit_of)?)
            }
            None if !index.has_vacancy() => "every slot is busy".into(),
            None if job.is_waiting_for_locality() => "the slots near its data are busy".into(),
            None => "the only free slots are on trackers that it avoids".into(),
        })
    }

    /// By host name.
    pub fn tracker_statuses(&self) -> Vec<TrackerStatus> {
        let mut trackers: Vec<_> = self.trackers.iter().collect();
        trackers.sort_by_key(|&(id, tracker)| (&tracker.host, id));
        let status = |(id, tracker): (TrackerId, &Tracker)| {
            let (state, detail) = self.tracker_state(id, tracker);
            let (identity, running) = (Some(tracker.identity.clone()), tracker.running.len() as u32);
            TrackerStatus { identity, rack: tracker.rack.clone(), state: state.into(), running, detail }
        };
        trackers.into_iter().map(status).collect()
    }

    pub(super) fn tracker_state(&self, id: TrackerId, tracker: &Tracker) -> (TrackerState, String) {
        let silence = || format!("silent for {} s", (self.clock.awake - tracker.last_heard) / 1000);
        match (tracker.link, &tracker.unhealthy, tracker.blacklisted_until) {
            (Link::Lost, ..) => (TrackerState::Lost, silence()),
            (Link::Awaited | Link::Disconnected, ..) => (TrackerState::Disconnected, silence()),
            _ if self.trackers.is_draining(tracker) && self.is_dispensable(id) => {
                (TrackerState::Drained, String::new())
            }
            _ if self.trackers.is_draining(tracker) => {
                (TrackerState::Draining, "jobs still need its tasks or map output".into())
            }
            (_, Some(why), _) => (TrackerState::Unhealthy, why.clone()),
            (_, _, Some(until)) => {
                let left = until.saturating_sub(self.clock.awake) / 1000;
                (
                    TrackerState::Blacklisted,
                    format!("jobs failed here and succeeded elsewhere; {left} s left"),
                )
            }
            _ if tracker.identity.version != VERSION => (
                TrackerState::Active,
                format!("it runs mrs {}, and the JobTracker {VERSION}", tracker.identity.version),
            ),
            _ => (TrackerState::Active, String::new()),
        }
    }

    /// The slots of the trackers that take tasks, busy or not.
    pub fn usable_slots(&self) -> u64 {
        self.trackers.index().usable_slots
    }

    /// The hashes of the executables that unfinished jobs run, and of their side files.
    pub fn executables_in_use(&self) -> BTreeSet<String> {
        let hash = |job: &Job| match job.brief.program.as_ref()?.source.as_ref()? {
            Source::Executable(hash) => Some(hash.clone()),
            Source::BuiltIn(_) | Source::Transfer(_) => None,
        };
        let side_files =
            self.jobs.values().flat_map(|job| &job.brief.side_files).map(|file| file.hash.clone());
        self.jobs.values().filter_map(|job| hash(job)).chain(side_files).collect()
    }
}
