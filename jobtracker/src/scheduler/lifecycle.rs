//! A job's way from acceptance to history. Each step is journalled before its effects.
//!
//! ```text
//! running ──all tasks won──▶ publishing ──▶ concluded ──cleaned up──▶ history
//!    └──────────failed or killed───────────────▲
//! ```

use mrs_proto::{Blame, JobId, JobProgress, JobState, MapPhase, TaskKind};

use super::job::{FreshTasks, Job};
use super::{Action, Command, MAX_STEPS, Record, Remains, SavedJob, Scheduler};

/// How often a job's reduces may be thrown away because a rerun map wrote something else.
const MAX_REDOS: u32 = 3;
/// In tasks.
const SLOW_TO_FREE: usize = 100;

impl Scheduler {
    pub(super) fn add_job(&mut self, mut job: Job) {
        job.waiting_since = self.clock.wall;
        self.history.remember_key(&job.accepted.key, job.id);
        self.changed_jobs.insert(job.id);
        self.jobs.insert(job.id, Box::new(job));
    }

    pub(super) fn restore_job(&mut self, saved: SavedJob) {
        let (id, fresh) = (saved.id, FreshTasks::of(&saved.accepted));
        let mut job = Job::new(id, saved.accepted, fresh, saved.progress);
        saved.winners.iter().for_each(|(attempt, output)| job.restore_winner(*attempt, output));
        job.chronicle.is_partial = true;
        job.recovering = self.is_recovering;
        let (concluded, publishing) = (job.progress.outcome.is_some(), job.progress.publishing);
        self.add_job(job);
        if concluded {
            self.request_clean_up(id);
        } else if publishing {
            self.request_publishing(id);
        }
    }

    /// Until every tracker of the roster has reported or expired, a restored job cannot know what to rerun.
    pub(super) fn end_recovery_if_all_reported(&mut self) {
        if self.trackers.index().awaited == 0 && std::mem::take(&mut self.is_recovering) {
            self.jobs.values_mut().for_each(|job| job.recovering = false);
            self.changed_jobs.extend(self.jobs.keys());
        }
    }

    /// Moves on each job that events have changed, and tells its queue what it wants now.
    pub(super) fn settle(&mut self) {
        while let Some(&id) = self.changed_jobs.first() {
            self.seal_maps(id);
            let frozen = self.jobs.get(&id).is_some_and(|job| self.is_frozen(&job.accepted));
            self.jobs.entry(id).and_modify(|job| job.frozen = frozen);
            if !frozen && self.jobs.get(&id).is_some_and(|job| job.is_running() && job.is_complete()) {
                self.stop_tasks(id);
                self.change_progress(id, |progress| progress.publishing = true);
                self.request_publishing(id);
            }
            self.update_demand(id);
            self.changed_jobs.remove(&id);
        }
    }

    /// Once all maps are done, fixes the version of their output that reduces must have read.
    pub(super) fn seal_maps(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id).filter(|job| job.is_running() && job.maps_need_sealing())
        else {
            return;
        };
        let fingerprint = job.seal_maps(&self.trackers);
        let previous = job.progress.map_phase.as_ref().map(|phase| phase.fingerprint);
        if previous == Some(fingerprint) {
            return;
        }
        let readers: Vec<_> = job.readers().map(|(reader, _)| reader).collect();
        let undone = (0..job.tasks(TaskKind::Reduce).total())
            .filter_map(|reduce| job.undo(TaskKind::Reduce, reduce))
            .count();
        let redos = job.progress.redos + u32::from(undone + readers.len() > 0);
        if redos > job.progress.redos {
            job.note("a map that ran again wrote different output, so every reduce ran again".into());
        }
        let map_phase = Some(MapPhase { fingerprint, counters: job.map_phase_counters() });
        readers.into_iter().for_each(|reader| self.kill_attempt(reader));
        self.journal(Record::ReducesUndone(id));
        self.change_progress(id, |progress| (progress.map_phase, progress.redos) = (map_phase, redos));
        if redos > MAX_REDOS {
            let error = format!(
                "map output was lost and came out different when run again, more than {MAX_REDOS} times; \
                 make the map deterministic, or mend the trackers that keep losing output"
            );
            self.fail(id, Blame::Code, error);
        }
    }

    pub(super) fn change_progress(&mut self, id: JobId, change: impl FnOnce(&mut JobProgress)) {
        let Some(job) = self.job_mut(id) else { return };
        change(&mut job.progress);
        let record = Record::JobProgress(id, Box::new(job.progress.clone()));
        self.journal(record);
    }

    fn request_publishing(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        match job.accepted.output.clone() {
            Some(place) => self.actions.push(Action::Publish { job: id, place, winners: job.winners() }),
            None => self.on_published(id, Ok(())),
        }
    }

    /// The answer to [`Action::Publish`].
    pub fn on_published(&mut self, id: JobId, outcome: Result<(), mrs_storage::Error>) {
        match outcome {
            Ok(()) => self.conclude(id, JobState::Succeeded, None, None),
            Err(error) => self.fail(id, blame_for(&error), error.to_string()),
        }
    }

    pub(super) fn fail(&mut self, id: JobId, blame: Blame, error: String) {
        self.conclude(id, JobState::Failed, Some(error), Some(blame));
    }

    /// Decides the job's outcome. Clients see it once nothing is left staged.
    pub(super) fn conclude(
        &mut self,
        id: JobId,
        state: JobState,
        error: Option<String>,
        blame: Option<Blame>,
    ) {
        if self.jobs.get(&id).is_none_or(|job| job.progress.outcome.is_some()) {
            return;
        }
        tracing::info!(job = %id, %state, error, "a job ended");
        self.stop_tasks(id);
        let job = &self.jobs[&id];
        let mut outcome = job.status();
        // Even a commit that failed may have changed something. What replication writes is in the other site's log.
        let changes = job.accepted.output.as_ref().map_or(Vec::new(), |place| place.changes());
        if job.progress.publishing && !changes.is_empty() && !job.accepted.is_replication() {
            self.audit(&outcome.owner, "commit", changes, format!("{id} {state}"));
        }
        let job = &self.jobs[&id];
        (outcome.state, outcome.error, outcome.finished_at) = (state.into(), error, Some(self.clock.wall));
        outcome.blame = blame.map(Into::into);
        if state == JobState::Succeeded {
            let barred = job.trackers.iter().filter(|(_, involvement)| involvement.barred_until.is_some());
            let barred: Vec<_> = barred.map(|(&tracker, _)| tracker).collect();
            barred.into_iter().for_each(|tracker| self.strike(tracker));
        }
        self.change_progress(id, |progress| progress.outcome = Some(outcome));
        self.request_clean_up(id);
    }

    /// Has the trackers end the job's attempts and workers, and delete its files.
    fn stop_tasks(&mut self, id: JobId) {
        let now = self.clock.wall;
        let Some(job) = self.job_mut(id).filter(|job| job.is_running()) else { return };
        let used = job.release_trackers(now);
        self.untold_endings.extend(used.into_iter().map(|tracker| (tracker, id)));
    }

    pub(super) fn tell_endings(&mut self) {
        for _ in 0..MAX_STEPS {
            let Some((tracker, job)) = self.untold_endings.pop_front() else { return };
            self.send(tracker, Command::EndJob(job));
        }
    }

    fn request_clean_up(&mut self, id: JobId) {
        self.actions.push(Action::CleanUp { job: id, place: self.jobs[&id].accepted.output.clone() });
    }

    /// The answer to [`Action::CleanUp`].
    pub fn on_cleaned_up(&mut self, id: JobId) {
        let Some(outcome) = self.jobs.get(&id).and_then(|job| job.progress.outcome.clone()) else { return };
        let Some(job) = self.jobs.remove(&id) else { return };
        self.queues.remove(&job.accepted.queue, id);
        job.locality.waitlisted().for_each(|place| self.trackers.waitlists.leave(place, id));
        self.journal(Record::JobFinished(id, job.accepted.key.clone(), Box::new(outcome.clone())));
        self.history.add(id, job.accepted.key.clone(), outcome);
        self.actions.push(Action::Announce(id));
        if job.size() > SLOW_TO_FREE {
            self.actions.push(Action::Free(Remains { _job: job }));
        }
        self.trim_history();
    }

    pub(super) fn trim_history(&mut self) {
        while let Some(id) = self.history.drop_one_beyond(self.config.history_jobs.get() as usize) {
            self.journal(Record::JobForgotten(id));
            self.actions.push(Action::Forget(id));
        }
    }
}

/// For a commit that failed.
fn blame_for(error: &mrs_storage::Error) -> Blame {
    use mrs_storage::Error;
    match error {
        Error::Io { .. } | Error::WrongOutput { .. } | Error::S3(_) => Blame::Machine,
        Error::SameName { .. } => Blame::Code,
        // Something is in the way, or has changed.
        _ => Blame::Data,
    }
}
