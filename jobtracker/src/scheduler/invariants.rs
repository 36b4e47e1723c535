//! One check of every index against the facts that it is derived from.

use std::collections::BTreeSet;

use super::Scheduler;
use super::queues::Demand;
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
            assert!(
                tracker
                    .jobs
                    .iter()
                    .filter_map(|job| self.jobs.get(job))
                    .all(|job| job.trackers.contains_key(&id))
            );
        }
        assert!(
            self.trackers.sessions.iter().all(|(&session, &id)| self.trackers[id].session() == Some(session))
        );
        let waitlisted =
            self.jobs.values().flat_map(|job| job.locality.waitlisted().map(|place| (place, job.id)));
        let waitlisted: BTreeSet<_> = waitlisted.collect();
        assert_eq!(waitlisted, self.trackers.waitlists.entries().collect());
        assert!(
            waitlisted.iter().all(|&(place, _)| self
                .trackers
                .index()
                .places
                .vacant_at(place)
                .next()
                .is_none())
        );
        for (id, job) in &self.jobs {
            job.check_invariants();
            let listed = self.queues.demand(&job.accepted.queue, *id);
            let is_resting = listed.is_some_and(|demand| demand.is_resting);
            let is_set_aside = (is_resting || job.is_waiting_for_locality())
                && listed == Some(Demand { wants_slot: false, is_resting, ..job.demand() });
            assert!(is_set_aside || listed == job.is_running().then(|| job.demand()));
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
