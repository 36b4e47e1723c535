//! Keeping work away from bad machines.
//!
//! A job bars a tracker on which it keeps failing, or which its peers cannot reach. The cluster
//! blacklists a tracker only when several jobs that barred it then succeeded, so a bad job condemns no
//! machine. Both expire, and neither ever takes the last trackers away.

use std::collections::BTreeMap;

use mrs_proto::{JobId, TaskKind};

use super::clock::{Timer, millis};
use super::trackers::TrackerId;
use super::{Command, Scheduler};

/// Failures of one job on one tracker.
const FAILURES_TO_BAR: u32 = 3;
/// Jobs that barred a tracker and succeeded, within the blacklist time.
const STRIKES_TO_BLACKLIST: usize = 3;

impl Scheduler {
    pub(super) fn count_against(&mut self, id: JobId, tracker: TrackerId, cause: &str) {
        let Some(job) = self.jobs.get_mut(&id).filter(|job| job.is_running()) else { return };
        let involvement = job.involve(tracker);
        involvement.failures += 1;
        if involvement.failures >= FAILURES_TO_BAR && self.bar(id, tracker) {
            let (host, cause) =
                (&self.trackers[tracker].identity.host, cause.lines().next().unwrap_or_default());
            let note =
                format!("stopped using {host} after {FAILURES_TO_BAR} failures there, the last: {cause}");
            self.jobs.entry(id).and_modify(|job| job.note(note));
        }
    }

    /// Says whether it did, which it does not if the job would be left with no tracker.
    fn bar(&mut self, id: JobId, tracker: TrackerId) -> bool {
        let Some(job) = self.jobs.get_mut(&id) else { return false };
        let now = self.clock.awake;
        let is_other_choice =
            |&other: &TrackerId| other != tracker && job.may_use(other, &self.trackers, now);
        if !self.trackers.index().usable.iter().any(is_other_choice) {
            return false;
        }
        let involvement = job.involve(tracker);
        (involvement.failures, involvement.barred_until) =
            (0, Some(now + millis(self.config.blacklist_time)));
        true
    }

    /// A reduce on `reader` could not reach these trackers. If that is most of them, the fault is its
    /// own; otherwise their maps run again elsewhere. Each report narrows the job's trackers, until
    /// those left can all reach each other.
    pub(super) fn work_around_unreachable(
        &mut self,
        id: JobId,
        reader: TrackerId,
        unreachable: BTreeMap<String, String>,
    ) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        let mut holders = Vec::new();
        for (name, error) in unreachable {
            let Some(holder) = self.trackers.named(&name).filter(|&holder| job.has_outputs_on(holder)) else {
                continue;
            };
            let (from, to) = (&self.trackers[reader].identity, &self.trackers[holder].identity);
            let note = format!("{} cannot reach {} at {}: {error}", from.host, to.host, to.shuffle_address);
            tracing::warn!(job = %id, ?note, "the shuffle is blocked");
            job.last_trouble.clone_from(&note);
            job.note(note);
            holders.push(holder);
        }
        let peers = job.trackers.keys().filter(|&&peer| peer != reader && job.has_outputs_on(peer)).count();
        if holders.len() > 1 && 2 * holders.len() > peers && self.bar(id, reader) {
            return;
        }
        for holder in holders {
            self.bar(id, holder);
            let Some(job) = self.jobs.get_mut(&id) else { return };
            let outputs = job.outputs_on(holder);
            for output in &outputs {
                job.undo(TaskKind::Map, output.task.index);
            }
            outputs.into_iter().for_each(|output| self.send(holder, Command::Discard(output)));
        }
    }

    /// A job that had to bar this tracker has succeeded.
    pub(super) fn strike(&mut self, id: TrackerId) {
        let (now, window) = (self.clock.awake, millis(self.config.blacklist_time));
        let index = self.trackers.index();
        let has_room = 2 * (index.blacklisted + 1) <= index.live;
        let listed = self.trackers.update(id, |tracker| {
            tracker.strikes.retain(|&at| at + window > now);
            tracker.strikes.push(now);
            let listed = has_room && tracker.strikes.len() >= STRIKES_TO_BLACKLIST;
            if listed {
                tracing::warn!(host = ?tracker.identity.host, "blacklisted a tracker that fails jobs which succeed elsewhere");
                (tracker.strikes, tracker.blacklisted_until) = (Vec::new(), Some(now + window));
            }
            listed
        });
        if listed {
            self.clock.set(now + window, Timer::Pardon(id));
        }
    }

    pub(super) fn check_pardon(&mut self, id: TrackerId) {
        let until = self.trackers.get(id).and_then(|tracker| tracker.blacklisted_until);
        if until.is_some_and(|until| until <= self.clock.awake) {
            self.trackers.update(id, |tracker| tracker.blacklisted_until = None);
        }
    }

    pub(super) fn pardon_host(&mut self, host: &str) {
        let on_host: Vec<_> =
            self.trackers.iter().filter(|(_, tracker)| tracker.host == host).map(|(id, _)| id).collect();
        for id in on_host {
            self.trackers
                .update(id, |tracker| (tracker.strikes, tracker.blacklisted_until) = (Vec::new(), None));
        }
    }
}
