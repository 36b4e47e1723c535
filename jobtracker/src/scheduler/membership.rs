//! Trackers come, report, fall silent and leave.

use std::collections::BTreeSet;

use mrs_proto::{AttemptId, AttemptOutcome, Heartbeat, Hello, JobId, TaskKind, TrackerIdentity, VERSION};

use super::clock::{Timer, millis};
use super::job::Start;
use super::trackers::{Link, Tracker, TrackerId};
use super::{Action, Command, Millis, Record, Scheduler, SessionId};

/// How long a lost tracker stays in the list.
const REMEMBER_LOST: Millis = 3_600_000;
/// For how many expiries after a restart the return of one tracker gives the others more time.
const LONGEST_RETURN: u64 = 5;

impl Scheduler {
    pub(super) fn await_tracker(&mut self, identity: TrackerIdentity) {
        let id = self.trackers.find_or_add(&identity);
        self.trackers.update(id, |tracker| tracker.link = Link::Awaited);
        self.check_silence_at(id, millis(self.config.tracker_expiry));
    }

    /// A tracker has opened a stream, and says all that it holds. Whatever the core counted on that is
    /// not there is lost; whatever is there that the core does not want is discarded.
    pub fn on_hello(&mut self, session: SessionId, hello: Hello, rack: String) {
        let identity = hello.identity.unwrap_or_default();
        let id = self.trackers.find_or_add(&identity);
        let link = self.trackers[id].link;
        match link {
            Link::Connected(current) if current >= session => {
                return self.actions.push(Action::Disconnect(session));
            }
            Link::Connected(_) => self.disconnect(id),
            Link::Awaited => self.last_return = self.clock.awake,
            _ => {}
        }
        if identity.version != VERSION {
            let TrackerIdentity { host, version, .. } = &identity;
            tracing::warn!(host, version, "a tracker runs another version than this JobTracker's {VERSION}");
        }
        if link == Link::Lost || self.trackers[id].identity != identity {
            tracing::info!(host = identity.host, rack, slots = identity.slots, "a tracker joined");
            self.journal(Record::TrackerJoined(identity.clone()));
        }
        self.trackers.update(id, |tracker| {
            tracker.greeted = self.clock.awake;
            (tracker.identity, tracker.link) = (identity, Link::Connected(session));
            tracker.locate(rack);
        });
        self.trackers.sessions.insert(session, id);
        self.welcome(id);

        let state = hello.state.unwrap_or_default();
        self.reconcile(id, &state, link == Link::Awaited);
        for job in hello.jobs.iter().filter_map(|job| job.parse::<JobId>().ok()) {
            if self.jobs.get(&job).is_some_and(|job| job.is_running()) {
                self.involve(job, id);
            } else {
                self.send(id, Command::EndJob(job));
            }
        }
        self.on_heartbeat(session, state);
        self.end_recovery_if_all_reported();
    }

    fn reconcile(&mut self, id: TrackerId, state: &Heartbeat, adopt: bool) {
        let parse = |attempt: &String| attempt.parse::<AttemptId>().ok();
        let running: BTreeSet<_> =
            state.running.iter().filter_map(|running| parse(&running.attempt)).collect();
        let mut held = running.clone();
        held.extend(state.ended.iter().filter_map(|ended| parse(&ended.attempt)));
        self.write_off_all_but(id, &held);
        for &attempt in &held {
            if adopt && attempt.epoch() < self.epoch {
                self.adopt(id, attempt);
            }
            let wanted = self.jobs.get(&attempt.job()).is_some_and(|job| job.attempts.contains(&attempt));
            if running.contains(&attempt) && !wanted {
                self.send(id, Command::Discard(attempt));
            }
        }
        self.trackers.update(id, |tracker| tracker.running = running.into_iter().collect());
    }

    /// Takes on an attempt that was launched before the restart.
    fn adopt(&mut self, id: TrackerId, attempt: AttemptId) {
        if !self.jobs.get(&attempt.job()).is_some_and(|job| job.needs(attempt.task)) {
            return;
        }
        self.involve(attempt.job(), id);
        let Some(job) = self.jobs.get_mut(&attempt.job()) else { return };
        job.start_attempt(attempt, id, &self.trackers[id], &self.clock, Start::Adopted);
        self.queues.let_in(&job.accepted.queue, job.id);
        self.changed_jobs.insert(job.id);
    }

    /// Has the job and the tracker each know of the other.
    pub(super) fn involve(&mut self, job: JobId, id: TrackerId) {
        let Some(stranger) = self.jobs.get_mut(&job).filter(|job| !job.trackers.contains_key(&id)) else {
            return;
        };
        stranger.involve(id);
        self.trackers.update(id, |Tracker { jobs, .. }| {
            if jobs.len() == jobs.capacity() {
                jobs.retain(|job| self.jobs.contains_key(job));
                jobs.reserve(jobs.len());
            }
            jobs.push(job);
        });
    }

    /// Gives up the tracker's attempts and map outputs that are not `held`, at no cost to their tasks.
    fn write_off_all_but(&mut self, id: TrackerId, held: &BTreeSet<AttemptId>) {
        let now = self.clock.wall;
        let running = self.trackers.update(id, |tracker| std::mem::take(&mut tracker.running));
        for attempt in running.into_iter().filter(|attempt| !held.contains(attempt)) {
            if let Some(job) = self.job_mut(attempt.job()) {
                job.abandon_attempt(attempt, AttemptOutcome::Lost, now);
            }
        }
        for job in self.trackers[id].jobs.clone() {
            let Some(job) = self.job_mut(job) else { continue };
            for output in job.outputs_on(id).into_iter().filter(|output| !held.contains(output)) {
                job.undo(TaskKind::Map, output.task.index);
            }
        }
    }

    pub fn on_heartbeat(&mut self, session: SessionId, heartbeat: Heartbeat) {
        let Some(&id) = self.trackers.sessions.get(&session) else { return };
        let now = self.clock.awake;
        self.trackers.update(id, |tracker| {
            (tracker.last_heard, tracker.unhealthy, tracker.leaving) =
                (now, heartbeat.unhealthy, heartbeat.leaving);
        });
        // Parsed first, so that the look-ups are close enough together to wait for memory at the same time.
        let ids: Vec<_> =
            heartbeat.running.iter().map(|running| running.attempt.parse::<AttemptId>().ok()).collect();
        for (id, running) in ids.into_iter().zip(heartbeat.running) {
            if let Some(attempt) = id
                && let Some(attempt) =
                    self.jobs.get_mut(&attempt.job()).and_then(|job| job.attempts.get_mut(&attempt))
            {
                attempt.progress = running.progress.map(|progress| (progress, now)).or(attempt.progress);
                attempt.reduce = running.reduce.unwrap_or_default();
                attempt.status = running.status;
            }
        }
        for result in heartbeat.ended {
            if let (Ok(attempt), Some(outcome)) = (result.attempt.parse(), result.outcome) {
                self.handle_result(id, attempt, outcome);
            }
        }
        self.actions.extend(heartbeat.echo.map(|echo| Action::Send(session, Command::Echo(echo))));
    }

    /// The stream has ended. The tracker's tasks run on, and it has until its expiry to come back.
    pub fn on_disconnect(&mut self, session: SessionId) {
        if let Some(&id) = self.trackers.sessions.get(&session) {
            self.disconnect(id);
        }
    }

    /// The tracker is exiting.
    pub fn on_goodbye(&mut self, session: SessionId) {
        if let Some(&id) = self.trackers.sessions.get(&session) {
            tracing::info!(host = self.trackers[id].identity.host, "a tracker left");
            self.lose(id);
            self.forget(id);
        }
    }

    fn disconnect(&mut self, id: TrackerId) {
        if let Some(session) = self.trackers[id].session() {
            self.trackers.sessions.remove(&session);
            self.actions.push(Action::Disconnect(session));
            self.trackers.update(id, |tracker| tracker.link = Link::Disconnected);
        }
    }

    fn welcome(&mut self, id: TrackerId) {
        self.send(id, Command::Welcome { heartbeat_millis: millis(self.config.heartbeat_period()) });
        let now = self.clock.awake;
        self.trackers.update(id, |tracker| tracker.last_heard = now);
        self.check_silence_at(id, now + millis(self.config.tracker_expiry));
    }

    pub(super) fn announce_heartbeat_period(&mut self) {
        let connected: Vec<_> = self.trackers.sessions.values().copied().collect();
        connected.into_iter().for_each(|id| self.welcome(id));
        // Those that are away may now have less time to come back in.
        let is_away = |link| matches!(link, Link::Awaited | Link::Disconnected);
        let away = self.trackers.iter().filter(|(_, tracker)| is_away(tracker.link));
        for id in away.map(|(id, _)| id).collect::<Vec<_>>() {
            self.check_silence_at(id, self.clock.awake);
        }
    }

    fn check_silence_at(&mut self, id: TrackerId, at: Millis) {
        let previous = self.trackers.update(id, |tracker| std::mem::replace(&mut tracker.silence_check, at));
        self.clock.cancel(previous, Timer::Silence(id));
        self.clock.set(at, Timer::Silence(id));
    }

    /// Heartbeats leave the timer alone, so it is set again here if one came.
    pub(super) fn check_silence(&mut self, id: TrackerId) {
        let tracker = &self.trackers[id];
        let patience = millis(self.config.tracker_expiry);
        // While the others are still coming back after a restart, it may only be waiting for its turn.
        let since = match tracker.link {
            Link::Awaited => self.last_return.min(LONGEST_RETURN * patience),
            _ => tracker.last_heard,
        };
        let expiry = since + patience;
        if tracker.link == Link::Lost {
            self.forget(id);
        } else if expiry > self.clock.awake {
            self.check_silence_at(id, expiry);
        } else {
            tracing::warn!(host = tracker.identity.host, "a tracker is lost: its work will run elsewhere");
            self.totals.lost_trackers += 1;
            self.lose(id);
            self.check_silence_at(id, self.clock.awake + REMEMBER_LOST);
        }
    }

    fn lose(&mut self, id: TrackerId) {
        self.disconnect(id);
        self.tell_readers_of_loss(id);
        self.write_off_all_but(id, &BTreeSet::new());
        self.trackers.update(id, |tracker| tracker.link = Link::Lost);
        self.forgive(id);
        self.journal(Record::TrackerLeft(self.trackers[id].identity.name.clone()));
        self.end_recovery_if_all_reported();
    }

    /// Only a reduce's own tracker knows whether it still waits for the lost one's map output.
    fn tell_readers_of_loss(&mut self, id: TrackerId) {
        let jobs = self.trackers[id].jobs.iter().filter_map(|job| self.jobs.get(job));
        let readers: BTreeSet<_> = jobs
            .filter(|job| job.has_outputs_on(id))
            .flat_map(|job| job.readers())
            .map(|(_, tracker)| tracker)
            .collect();
        for reader in readers {
            self.send(reader, Command::PeerLost(self.trackers[id].identity.name.clone()));
        }
    }

    fn forget(&mut self, id: TrackerId) {
        for job in &self.trackers[id].jobs {
            self.jobs.get_mut(job).map(|job| job.trackers.remove(&id));
        }
        self.clock.cancel(self.trackers[id].silence_check, Timer::Silence(id));
        self.trackers.remove(id);
    }

    /// Whether the tracker could go without any work being repeated.
    pub(super) fn is_dispensable(&self, id: TrackerId) -> bool {
        let tracker = &self.trackers[id];
        let holds_outputs = |job| self.jobs.get(job).is_some_and(|job| job.has_outputs_on(id));
        tracker.running.is_empty() && !tracker.jobs.iter().any(holds_outputs)
    }

    pub(super) fn retire_idle_leavers(&mut self) {
        let idle: Vec<_> =
            self.trackers.index().leaving.iter().copied().filter(|&id| self.is_dispensable(id)).collect();
        idle.into_iter().for_each(|id| self.send(id, Command::Retire));
    }
}
