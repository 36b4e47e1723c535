//! Clients' requests: submission, and control of jobs and hosts.

use std::sync::Arc;

use mrs_proto::program::Source;
use mrs_proto::text::Size;
use mrs_proto::{
    AcceptedJob, GateClosure, JobBrief, JobId, JobProgress, JobState, Lease, Pass, Priority, TrackerIdentity,
};

use super::job::{FreshTasks, Job};
use super::trackers::Link;
use super::{Record, Scheduler};

/// Why the core turns a request down.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the gate is closed")]
    GateClosed(GateClosure),
    #[error("there is no queue {queue:?}; the queues are: {known}")]
    UnknownQueue { queue: String, known: String },
    #[error("the cluster holds its limit of {0} unfinished jobs (max_unfinished_jobs); submit again later")]
    TooManyJobs(u32),
    #[error("the cluster holds its limit of {0} chains and changes to files; try again later")]
    TooManyLeases(usize),
    #[error("this site is a replica, and only `mrs switchover` can open its gate")]
    Replica,
    #[error(
        "this site takes no replication from you: it is not a replica now, or another replicator has taken over"
    )]
    StaleReplicator,
    #[error("the site's record has changed since it was read; is another replicator or switchover running?")]
    SiteChanged,
    #[error("the site cannot change its role while {0} jobs, chains or changes to files are unfinished")]
    NotDrained(usize),
    #[error("no tracker can run this job: {0}")]
    CannotRun(String),
    #[error("there is no job {0}; `mrs job list` shows those that the cluster remembers")]
    UnknownJob(JobId),
    #[error("{job} has already {state}")]
    JobEnded { job: JobId, state: JobState },
    #[error("{0} is being published, and can no longer be changed")]
    Publishing(JobId),
    #[error("no tracker has the host name {0:?}; `mrs tracker list` shows them")]
    UnknownHost(String),
}

/// Why a tracker cannot run a job's tasks at all.
#[derive(Debug, thiserror::Error)]
pub(super) enum Misfit<'a> {
    #[error("its executable was built for {built}, and {host} is {runs}; build it for that platform")]
    Platform { built: &'a str, host: &'a str, runs: &'a str },
    #[error("it is built into mrs {wanted}, and {host} runs mrs {runs}; submit it with that version")]
    Version { wanted: &'a str, host: &'a str, runs: &'a str },
    #[error("a task needs {wanted} of memory, and {host} has {has}; lower --memory")]
    Memory { wanted: Size, host: &'a str, has: Size },
}

pub(super) fn misfit<'a>(brief: &'a JobBrief, tracker: &'a TrackerIdentity) -> Option<Misfit<'a>> {
    let (program, memory, host) = (brief.program.as_ref()?, brief.setup.as_ref()?.memory, &tracker.host[..]);
    match program.source {
        Some(Source::Executable(_)) if program.platform != tracker.platform => {
            Some(Misfit::Platform { built: &program.platform, host, runs: &tracker.platform })
        }
        Some(Source::BuiltIn(_) | Source::Transfer(_)) if program.version != tracker.version => {
            Some(Misfit::Version { wanted: &program.version, host, runs: &tracker.version })
        }
        _ => (memory > tracker.memory).then_some(Misfit::Memory {
            wanted: Size(memory),
            host,
            has: Size(tracker.memory),
        }),
    }
}

impl Scheduler {
    /// The job that was accepted under this submission key, if one was.
    pub fn job_with_key(&self, key: &str) -> Option<JobId> {
        self.history.job_with_key(key)
    }

    /// Whether a job would be let into `queue` now. Saves planning one that would not.
    pub fn check_admission(&self, queue: &str, pass: &Pass) -> Result<(), Refusal> {
        self.check_gates(queue, pass)?;
        self.check_queue(queue)?;
        let limit = self.config.max_unfinished_jobs.get();
        if self.jobs.len() >= limit as usize { Err(Refusal::TooManyJobs(limit)) } else { Ok(()) }
    }

    pub(super) fn check_queue(&self, queue: &str) -> Result<(), Refusal> {
        if self.queues.open_names().any(|name| name == queue) {
            return Ok(());
        }
        let known = self.queues.open_names().collect::<Vec<_>>().join(", ");
        Err(Refusal::UnknownQueue { queue: queue.to_owned(), known })
    }

    /// Checks the gate and journals the job in one step. A key seen before yields the same job.
    pub fn on_submit(&mut self, accepted: AcceptedJob, priority: Priority) -> Result<JobId, Refusal> {
        self.on_submit_indexed(FreshTasks::of(&accepted), accepted, priority)
    }

    /// As [`Self::on_submit`], for an owner that has made the indexes on another thread.
    pub fn on_submit_indexed(
        &mut self,
        fresh: FreshTasks,
        mut accepted: AcceptedJob,
        priority: Priority,
    ) -> Result<JobId, Refusal> {
        if let Some(id) = self.job_with_key(&accepted.key) {
            return Ok(id);
        }
        let pass = accepted.pass.clone().unwrap_or_default();
        self.check_admission(&accepted.queue, &pass)?;
        let brief = accepted.brief.get_or_insert_default();
        self.check_some_tracker_fits(brief)?;
        if !pass.chain.is_empty() {
            let (owner, queue) = (accepted.owner.clone(), accepted.queue.clone());
            self.open_lease(
                &pass.chain,
                Lease { owner, queue, purpose: "chain of jobs".into(), paths: Vec::new() },
            )?;
        }
        let id = self.next_job;
        self.next_job.number += 1;
        brief.job = id.to_string();
        accepted.submitted_at = self.clock.wall;
        tracing::info!(job = %id, name = accepted.name, owner = accepted.owner, queue = accepted.queue, "a job was accepted");
        let accepted = Arc::new(accepted);
        let progress = JobProgress { priority: priority.into(), ..JobProgress::default() };
        self.journal(Record::JobAccepted(id, accepted.clone()));
        self.journal(Record::JobProgress(id, Box::new(progress.clone())));
        self.add_job(Job::new(id, accepted, fresh, progress));
        Ok(id)
    }

    /// With no trackers at all, nothing shows that the job could never run.
    fn check_some_tracker_fits(&self, brief: &JobBrief) -> Result<(), Refusal> {
        let mut last_misfit = None;
        for (_, tracker) in self.trackers.iter().filter(|(_, tracker)| tracker.link != Link::Lost) {
            last_misfit = misfit(brief, &tracker.identity);
            if last_misfit.is_none() {
                break;
            }
        }
        last_misfit.map_or(Ok(()), |misfit| Err(Refusal::CannotRun(misfit.to_string())))
    }

    /// Killing a job twice changes nothing.
    pub fn on_kill(&mut self, id: JobId, by: &str) -> Result<(), Refusal> {
        match self.check_changeable(id) {
            Ok(()) => self.conclude(id, JobState::Killed, Some(format!("killed by {by}")), None),
            Err(Refusal::JobEnded { state: JobState::Killed, .. }) => {}
            Err(refusal) => return Err(refusal),
        }
        Ok(())
    }

    pub fn on_priority(&mut self, id: JobId, priority: Priority) -> Result<(), Refusal> {
        self.check_changeable(id)?;
        self.change_progress(id, |progress| progress.set_priority(priority));
        Ok(())
    }

    fn check_changeable(&self, id: JobId) -> Result<(), Refusal> {
        let progress = self.jobs.get(&id).map(|job| &job.progress);
        match (progress, progress.and_then(|progress| progress.outcome.as_ref()).or(self.history.get(id))) {
            (_, Some(outcome)) => Err(Refusal::JobEnded { job: id, state: outcome.state() }),
            (Some(progress), None) if progress.publishing => Err(Refusal::Publishing(id)),
            (Some(_), None) => Ok(()),
            (None, None) => Err(Refusal::UnknownJob(id)),
        }
    }

    /// Stops giving tasks to a host's trackers, or starts again. Starting again also lifts a blacklisting.
    pub fn on_drain(&mut self, host: &str, drained: bool) -> Result<(), Refusal> {
        let key = host.to_lowercase();
        if !self.trackers.set_drained(&key, drained) {
            return Err(Refusal::UnknownHost(host.to_owned()));
        }
        if !drained {
            self.pardon_host(&key);
        }
        self.journal(Record::HostDrained(key, drained));
        Ok(())
    }
}
