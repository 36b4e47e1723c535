//! One check of every index against the facts that it is derived from.

use super::Scheduler;
use super::trackers::Link;

impl Scheduler {
    /// For tests, after [`Self::take_actions`]. Takes time in proportion to all state.
    ///
    /// # Panics
    /// If the core's state contradicts itself.
    pub fn check_invariants(&self) {
        assert_eq!(*self.trackers.index(), self.trackers.rebuilt_index());
        for (id, tracker) in self.trackers.iter() {
            let session_holder = tracker.session().map(|session| self.trackers.sessions.get(&session));
            assert!(session_holder.is_none_or(|holder| holder == Some(&id)));
            assert!(tracker.link != Link::Lost || tracker.running.is_empty());
            assert!(tracker.jobs.iter().all(|job| self.jobs[job].trackers.contains_key(&id)));
        }
        assert!(
            self.trackers.sessions.iter().all(|(&session, &id)| self.trackers[id].session() == Some(session))
        );
        for (id, job) in &self.jobs {
            job.check_invariants();
            assert_eq!(self.queues.demand(&job.accepted.queue, *id), job.is_running().then(|| job.demand()));
            assert!(
                job.attempts
                    .iter()
                    .all(|(attempt, live)| self.trackers[live.tracker].running.contains(attempt))
            );
            for &tracker in job.trackers.keys() {
                assert!(self.trackers[tracker].jobs.contains(id));
                assert!(self.trackers[tracker].link != Link::Lost || !job.has_outputs_on(tracker));
            }
        }
    }
}
