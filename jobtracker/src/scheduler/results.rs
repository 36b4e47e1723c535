//! What follows from the end of an attempt.

use std::collections::BTreeSet;

use mrs_proto::attempt_result::Outcome;
use mrs_proto::counters::MAX_COUNTERS;
use mrs_proto::{AttemptId, AttemptOutcome, Blame, Failure, InputLost, TaskKind, TaskOutput};

use super::trackers::TrackerId;
use super::{Command, Record, Scheduler};

impl Scheduler {
    pub(super) fn handle_result(&mut self, tracker: TrackerId, attempt: AttemptId, outcome: Outcome) {
        self.trackers.update(tracker, |tracker| {
            let at = tracker.running.iter().position(|&other| other == attempt);
            at.map(|at| tracker.running.swap_remove(at))
        });
        let now = self.clock.wall;
        let job = self.job_mut(attempt.job());
        let Some(job) =
            job.filter(|job| job.attempts.get(&attempt).is_some_and(|live| live.tracker == tracker))
        else {
            let is_winner = self.jobs.get(&attempt.job()).is_some_and(|job| job.is_winner(attempt));
            if matches!(outcome, Outcome::Succeeded(_)) && !is_winner {
                self.send(tracker, Command::Discard(attempt));
            }
            return;
        };
        match outcome {
            Outcome::Succeeded(output) if job.is_current(attempt, &output) => {
                self.handle_success(attempt, output)
            }
            // A reduce that read another version of some map's output.
            Outcome::Succeeded(_) => self.kill_attempt(attempt),
            Outcome::Killed(_) => job.abandon_attempt(attempt, AttemptOutcome::Killed, now),
            Outcome::Failed(failure) => self.handle_failure(tracker, attempt, &failure),
            Outcome::InputLost(lost) => self.handle_lost_input(tracker, attempt, lost),
        }
    }

    fn handle_success(&mut self, attempt: AttemptId, output: TaskOutput) {
        let Some(job) = self.jobs.get_mut(&attempt.job()) else { return };
        job.win(attempt, &output, &self.clock);
        tracing::debug!(job = %attempt.job(), %attempt, "an attempt succeeded");
        let rivals: Vec<_> = job.attempts_of(attempt.task).collect();
        let too_many_counters = job.tally.user_counters() > MAX_COUNTERS;
        let too_many_skipped = job.excess_of_bad_records();
        if job.outlives_tracker(attempt.task.kind) {
            self.journal(Record::TaskWon(attempt, output));
        }
        rivals.into_iter().for_each(|rival| self.kill_attempt(rival));
        if too_many_counters {
            let error = format!(
                "the job has more than the limit of {MAX_COUNTERS} counters; write such data to the output instead"
            );
            self.fail(attempt.job(), Blame::Limit, error);
        } else if let Some(error) = too_many_skipped {
            self.fail(attempt.job(), Blame::Data, error);
        } else if attempt.task.kind == TaskKind::Map {
            // At once, so that a reduce's result later in this batch is judged by the right fingerprint.
            self.seal_maps(attempt.job());
        }
    }

    fn handle_failure(&mut self, tracker: TrackerId, attempt: AttemptId, failure: &Failure) {
        let Some(job) = self.jobs.get_mut(&attempt.job()) else { return };
        let host = &self.trackers[tracker].identity.host;
        tracing::info!(job = %attempt.job(), %attempt, host, blame = %failure.blame(), cause = failure.message, "an attempt failed");
        job.fail_attempt(attempt, tracker, host, failure, self.clock.wall);
        // A bad machine costs the task nothing while there is another to try.
        let excused = failure.blame() == Blame::Machine
            && job.has_untried_tracker(attempt.task, &self.trackers, self.clock.awake);
        let failures = job.charge(attempt.task, !excused);
        let is_final =
            failure.blame() == Blame::Data || failures >= job.policy(attempt.task.kind).max_attempts;
        let account = format!("{}\n  host: {host}\n  attempt: {attempt}", failure.message);
        if is_final {
            job.chronicle.failures.mark_fatal(attempt);
            let tries =
                if failures > 1 { format!(", the last of {failures} that failed") } else { String::new() };
            return self.fail(attempt.job(), failure.blame(), account + &tries);
        }
        job.last_trouble = account;
        self.count_failure(attempt.job(), tracker, &failure.message);
    }

    /// The reduce gives its slot back at no cost, and whatever kept it from its input is dealt with.
    fn handle_lost_input(&mut self, reader: TrackerId, attempt: AttemptId, lost: InputLost) {
        let Some(job) = self.jobs.get_mut(&attempt.job()) else { return };
        let started = job.attempts[&attempt].started;
        let stale = job.attempts[&attempt].maps_version != job.maps_version;
        job.abandon_attempt(attempt, AttemptOutcome::Lost, self.clock.wall);
        job.last_trouble = format!("{attempt} could not read the maps' output");
        if !lost.unreachable.is_empty() {
            return self.work_around_unreachable(attempt.job(), (reader, started), lost.unreachable);
        }
        // It was told of other outputs than those that count now, so it says nothing about them.
        if stale {
            return;
        }
        let mut gone = lost.missing_maps;
        // The first time, the damage may have come on the way: the next attempt fetches again.
        gone.extend(lost.corrupt_maps.into_iter().filter(|&map| job.report_corrupt(map) > 1));
        let outputs: Vec<_> = gone.into_iter().filter_map(|map| job.undo(TaskKind::Map, map)).collect();
        let mut holders = BTreeSet::new();
        for (output, holder) in outputs {
            holders.extend(holder);
            holder.into_iter().for_each(|holder| self.send(holder, Command::Discard(output)));
        }
        holders.into_iter().for_each(|holder| self.count_loss(attempt.job(), holder));
    }

    /// Stops counting on an attempt, and tells its tracker so.
    pub(super) fn kill_attempt(&mut self, attempt: AttemptId) {
        let now = self.clock.wall;
        let Some(job) = self.job_mut(attempt.job()) else { return };
        let Some(tracker) = job.attempts.get(&attempt).map(|live| live.tracker) else { return };
        job.abandon_attempt(attempt, AttemptOutcome::Killed, now);
        self.send(tracker, Command::Discard(attempt));
    }
}
