//! Keeping work away from bad machines.
//!
//! A job bars a tracker on which it keeps failing, or which its peers cannot reach. The cluster
//! blacklists a tracker only when several jobs that barred it then succeeded, so a bad job condemns no
//! machine. Both expire, and neither ever takes the last trackers away.

use std::collections::BTreeMap;

use mrs_proto::{JobId, TaskKind};

use super::clock::{Timer, millis};
use super::trackers::TrackerId;
use super::{Command, Millis, Scheduler};

/// Failures in a row of one job on one tracker, or losses of its map output there.
const FAILURES_TO_BAR: u32 = 3;
/// Jobs that barred a tracker and succeeded, within the blacklist time.
const STRIKES_TO_BLACKLIST: usize = 3;

impl Scheduler {
    /// A success there starts the count again, so tasks that fail now and then on any machine bar none.
    pub(super) fn count_failure(&mut self, id: JobId, tracker: TrackerId, cause: &str) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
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

    /// A reduce found map output on this tracker damaged or gone.
    pub(super) fn count_loss(&mut self, id: JobId, holder: TrackerId) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        let host = &self.trackers[holder].identity.host;
        job.note(format!("map output on {host} was damaged or gone, and its maps ran again"));
        let involvement = job.involve(holder);
        involvement.losses += 1;
        // Finding the rest of a bad disk's damage one map at a time would use up the reduces' launches.
        if involvement.losses >= FAILURES_TO_BAR {
            involvement.losses = 0;
            self.bar(id, holder);
            self.give_up_outputs(id, holder);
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
        job.has_barred = true;
        let involvement = job.involve(tracker);
        (involvement.failures, involvement.losses) = (0, 0);
        involvement.barred_until = Some(now + millis(self.config.blacklist_time));
        true
    }

    /// A reduce that `started` on `reader` could not reach these trackers. The fault is the reader's if they
    /// are most of its peers, or if it keeps naming trackers that nobody else has. Otherwise their maps run
    /// again elsewhere. Each report narrows the job's trackers, until those left can all reach each other.
    pub(super) fn work_around_unreachable(
        &mut self,
        id: JobId,
        (reader, started): (TrackerId, Option<Millis>),
        unreachable: BTreeMap<String, String>,
    ) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        let (mut down, mut holders, mut confirmed) = (Vec::new(), Vec::new(), 0);
        for (name, error) in unreachable {
            let Some(holder) = self.trackers.named(&name).filter(|&holder| job.has_outputs_on(holder)) else {
                continue;
            };
            // It has been away and come back since, perhaps at another address.
            if started < Some(self.trackers[holder].greeted) {
                continue;
            }
            let (from, to) = (&self.trackers[reader].identity, &self.trackers[holder].identity);
            let note = format!("{} cannot reach {} at {}: {error}", from.host, to.host, to.shuffle_address);
            tracing::warn!(job = %id, note, "the shuffle is blocked");
            job.last_trouble.clone_from(&note);
            job.note(note);
            if self.trackers[holder].session().is_none() {
                down.push(holder);
                continue;
            }
            let witness = job.involve(holder).unreachable_from.replace(reader);
            confirmed += usize::from(witness.is_some_and(|witness| witness != reader));
            holders.push(holder);
        }
        let peers = job.trackers.keys().filter(|&&peer| peer != reader && job.has_outputs_on(peer)).count();
        let complaints = &mut job.involve(reader).complaints;
        *complaints += holders.len() as u32;
        // A reduce gives up after its first few peers, so on a large cluster it never names most of them.
        let stands_alone = *complaints > 1 && 2 * confirmed < holders.len();
        // Being down is no mark against a machine, and gets it no tasks anyway.
        down.into_iter().for_each(|holder| self.give_up_outputs(id, holder));
        if (stands_alone || holders.len() > 1 && 2 * holders.len() > peers) && self.bar(id, reader) {
            return;
        }
        for holder in holders {
            self.bar(id, holder);
            self.give_up_outputs(id, holder);
        }
    }

    fn give_up_outputs(&mut self, id: JobId, holder: TrackerId) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        let outputs = job.outputs_on(holder);
        for output in &outputs {
            job.undo(TaskKind::Map, output.task.index);
        }
        outputs.into_iter().for_each(|output| self.send(holder, Command::Discard(output)));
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
                tracing::warn!(
                    host = tracker.identity.host,
                    "blacklisted a tracker that fails jobs which succeed elsewhere"
                );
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

    /// The blacklist gives way when the trackers that were preferred to those on it have gone.
    pub(super) fn pardon_if_short_of_trackers(&mut self) {
        let index = self.trackers.index();
        if index.blacklisted > 0 && index.usable.is_empty() {
            let listed = self.trackers.iter().filter(|(_, tracker)| tracker.blacklisted_until.is_some());
            for id in listed.map(|(id, _)| id).collect::<Vec<_>>() {
                self.trackers.update(id, |tracker| tracker.blacklisted_until = None);
            }
        }
    }

    pub(super) fn pardon_host(&mut self, host: &str) {
        let on_host: Vec<_> =
            self.trackers.iter().filter(|(_, tracker)| tracker.host == host).map(|(id, _)| id).collect();
        on_host.into_iter().for_each(|id| self.pardon(id));
    }

    fn pardon(&mut self, id: TrackerId) {
        self.trackers.update(id, |tracker| (tracker.strikes, tracker.blacklisted_until) = (Vec::new(), None));
    }

    /// For a tracker that is lost: its peers could not reach it because it was down.
    pub(super) fn forgive(&mut self, id: TrackerId) {
        self.pardon(id);
        for job in &self.trackers[id].jobs {
            self.jobs.entry(*job).and_modify(|job| job.involve(id).barred_until = None);
        }
    }
}
