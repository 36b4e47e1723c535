//! What must hold, judged from outside the scheduler. It also stands in for the output's file system.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::sync::Arc;

use mrs_jobtracker::scheduler::{Action, Command, Record, Scheduler};
use mrs_proto::counters::Counters;
use mrs_proto::{AcceptedJob, AttemptId, Blame, JobId, JobState, JobStatus, TaskId, TaskKind, TrackerState};
use mrs_storage::commit::Winner;

use crate::clients::Answer;
use crate::faults::{Fault, Faults};
use crate::gates::Gates;
use crate::world::World;

/// The group and name of the one counter that the jobs keep.
pub const COUNTER: &str = "sum";

/// What an attempt left in the job's staging folder.
pub struct Staged {
    /// The digest of each map that it read, which is also what that map counted.
    pub read: Vec<u64>,
    pub count: i64,
}

#[derive(Default)]
struct Job {
    accepted: Arc<AcceptedJob>,
    plan: Option<Vec<u8>>,
    staged: BTreeMap<AttemptId, Staged>,
    /// The winners, and the counter's total over them and their maps.
    published: Option<(Vec<AttemptId>, i64)>,
    failures: BTreeMap<TaskId, u32>,
    /// Whether anything has happened for which it may fail.
    may_fail: bool,
    is_random: bool,
    is_killed: bool,
    is_cleaned_up: bool,
    ending: Option<JobStatus>,
    is_forgotten: bool,
}

#[derive(Default)]
pub struct Oracle {
    jobs: BTreeMap<JobId, Job>,
    pub acknowledged: BTreeSet<JobId>,
    /// The trackers that have ever been drained.
    pub drained: BTreeSet<usize>,
    launched: BTreeSet<AttemptId>,
    started: BTreeSet<TaskId>,
    pub gates: Gates,
}

impl Oracle {
    fn job(&mut self, id: JobId) -> &mut Job {
        self.jobs.get_mut(&id).unwrap_or_else(|| panic!("{id} is in use, and was never journalled"))
    }

    pub fn check_start(&self, scheduler: &Scheduler) {
        assert_eq!(Gates::from(scheduler.gate("")), self.gates, "a restart moved a gate");
    }

    /// From here on, a batch's answers hold even if a crash keeps them from their clients.
    pub fn check_journalled(&mut self, records: &[Record], answers: &[Answer], faults: &Faults) {
        for record in records {
            match record {
                Record::JobAccepted(id, accepted) => {
                    let has_key = |job: &Job| job.accepted.key == accepted.key && !job.is_forgotten;
                    assert!(!self.jobs.values().any(has_key), "{id} is a second job for its key");
                    let job = Job { accepted: accepted.clone(), ..Job::default() };
                    assert!(self.jobs.insert(*id, job).is_none(), "{id} was used twice");
                }
                Record::JobFinished(id, _, status) => self.check_ending(*id, Some(*status.clone())),
                Record::JobForgotten(id) => {
                    assert!(self.job(*id).ending.is_some(), "{id} was forgotten before it ended");
                    self.job(*id).is_forgotten = true;
                }
                Record::TrackerLeft(name) => assert!(!faults.spare_trackers(), "{name} expired, and is well"),
                _ => {}
            }
        }
        for answer in answers {
            match *answer {
                Answer::Accepted { job, id, is_new } => {
                    let accepted = &self.jobs[&id].accepted;
                    assert_eq!(accepted.key, job.to_string());
                    assert!(!(is_new && self.gates.refuse(&accepted.queue)), "{id} got past a closed gate");
                }
                Answer::Killed(id) => self.job(id).is_killed = true,
                Answer::Gate(ref change) => self.gates.change(change),
                Answer::Other => {}
            }
        }
        for record in records {
            if let Record::JobProgress(id, progress) = record {
                let starts_publishing = progress.publishing && progress.outcome.is_none();
                assert!(!(starts_publishing && self.is_frozen(*id)), "{id} is published while frozen");
            }
        }
    }

    fn is_frozen(&self, id: JobId) -> bool {
        self.gates.freeze(&self.jobs[&id].accepted.queue)
    }

    pub fn check_nothing_is_lost(&self, scheduler: &Scheduler) {
        for &id in &self.acknowledged {
            assert!(scheduler.knows(id) || self.jobs[&id].is_forgotten, "{id} is lost");
        }
    }

    pub fn check_command(&mut self, command: &Command) {
        let Command::Launch { attempt, brief, .. } = command else { return };
        assert!(self.launched.insert(*attempt), "{attempt} was used twice");
        assert!(!self.is_frozen(attempt.job()), "{attempt} starts while frozen");
        let job = self.job(attempt.job());
        assert!(!job.is_killed && !job.is_cleaned_up && job.published.is_none(), "{attempt} is too late");
        if attempt.task.kind != TaskKind::Plan {
            assert_eq!(brief.plan.is_empty(), job.accepted.sample.is_empty());
            assert_eq!(
                *job.plan.get_or_insert_with(|| brief.plan.to_vec()),
                brief.plan,
                "there are two plans"
            );
        }
    }

    pub fn check_started(&mut self, attempt: AttemptId, faults: &Faults) {
        assert!(
            self.started.insert(attempt.task) || !faults.spare_trackers(),
            "{attempt} repeats sound work"
        );
    }

    pub fn note_failure(&mut self, attempt: AttemptId, blame: Blame) {
        let job = self.job(attempt.job());
        let failures = job.failures.entry(attempt.task).or_default();
        *failures += 1;
        job.may_fail |= blame == Blame::Data || *failures >= job.accepted.maps.unwrap().max_attempts;
    }

    pub fn note_randomness(&mut self, job: JobId) {
        self.job(job).is_random = true;
    }

    pub fn stage(&mut self, attempt: AttemptId, staged: Staged) {
        self.job(attempt.job()).staged.insert(attempt, staged);
    }

    pub fn is_published(&self, job: JobId) -> bool {
        self.jobs[&job].published.is_some()
    }

    pub fn publish(&mut self, id: JobId, winners: &[Winner], fails: bool) {
        let job = self.job(id);
        assert!(!job.is_cleaned_up && !job.is_killed, "{id} is published after its end");
        let winners: Vec<AttemptId> = winners.iter().map(|winner| winner.attempt.parse().unwrap()).collect();
        let setup = job.accepted.brief.as_ref().and_then(|brief| brief.setup.as_ref()).unwrap();
        let (kind, count) =
            if setup.reducers > 0 { (TaskKind::Reduce, setup.reducers) } else { (TaskKind::Map, setup.maps) };
        let tasks = (0..count).map(|index| TaskId { job: id, kind, index });
        assert!(winners.iter().map(|winner| winner.task).eq(tasks), "not one winner a task: {winners:?}");
        let outputs: Vec<_> = winners.iter().map(|winner| &job.staged[winner]).collect();
        assert!(outputs.iter().all(|output| output.read == outputs[0].read), "{id} mixes versions of a map");
        let counts = outputs.iter().map(|output| output.count);
        let total = counts.chain(outputs[0].read.iter().map(|&map| map as i64)).fold(0, i64::wrapping_add);
        job.may_fail |= fails;
        if !fails {
            let result = (winners, total);
            assert_eq!(*job.published.get_or_insert(result.clone()), result, "{id} has two results");
        }
    }

    pub fn clean_up(&mut self, id: JobId) {
        self.job(id).is_cleaned_up = true;
    }

    /// There is no status if the job left the history as soon as it entered.
    pub fn check_ending(&mut self, id: JobId, status: Option<JobStatus>) {
        let (job, Some(status)) = (self.job(id), status) else { return };
        assert!(job.is_cleaned_up, "{id} ended with its files still staged");
        assert_eq!(status.state() == JobState::Succeeded, job.published.is_some(), "{status:?}");
        if let Some((_, total)) = job.published {
            assert_eq!(Counters::from(&status.counters[..]).get(COUNTER, COUNTER), total, "{id} miscounted");
        }
        if status.state() == JobState::Failed {
            let is_redone_too_often = job.is_random && status.error().contains("came out different");
            assert!(job.may_fail || is_redone_too_often, "{id} failed for no cause: {}", status.error());
        }
        assert_eq!(*job.ending.get_or_insert(status.clone()), status, "{id} ended in two ways");
    }
}

impl World {
    /// A launch never takes a queue past a limit. What is already running may be past one, when limits are
    /// lowered or a restart brings back attempts that had been given up.
    pub fn check_queue_limits(&self, scheduler: &Scheduler, actions: &[Action]) {
        let is_strict = self.faults.spare_trackers();
        let is_limited = |limits: [NonZeroU32; 2]| limits != [NonZeroU32::MAX; 2];
        for (name, queue) in &self.shell.config.queues {
            let is_launch_here = |action: &Action| {
                let Action::Send(_, Command::Launch { attempt, .. }) = action else { return false };
                scheduler.job_status(attempt.job()).is_some_and(|status| status.queue == *name)
            };
            if !is_limited([queue.max_slots, queue.max_running_jobs])
                || !(is_strict && !actions.is_empty() || actions.iter().any(is_launch_here))
            {
                continue;
            }
            let jobs = scheduler.job_statuses().into_iter().filter(|status| status.queue == *name);
            let running = jobs.map(|status| status.maps.unwrap().running + status.reduces.unwrap().running);
            let running: Vec<_> = running.filter(|&tasks| tasks > 0).collect();
            assert!(running.iter().sum::<u32>() <= queue.max_slots.get(), "{name} is past its slots");
            let is_lowered = self.faults.fired.contains_key(&Fault::ConfigReload);
            assert!(
                running.len() as u32 <= queue.max_running_jobs.get() || is_lowered,
                "{name} runs too many"
            );
        }
    }

    pub fn check_the_end(&self) {
        for (id, job) in &self.oracle.jobs {
            let state = job.ending.as_ref().unwrap_or_else(|| panic!("{id} never ended")).state();
            assert_eq!(state == JobState::Killed, job.is_killed, "{id} has {state}");
        }
        for tracker in self.shell.scheduler.iter().flat_map(Scheduler::tracker_statuses) {
            let is_wronged = tracker.state() == TrackerState::Blacklisted && self.faults.blame_no_machine();
            assert!(!is_wronged, "a good machine is blacklisted: {tracker:?}");
        }
    }
}
