//! What the core asks of the world, and what it needs back after a restart.

use std::sync::Arc;

use mrs_proto::{
    AcceptedJob, AttemptId, AuditEntry, JobBrief, JobId, JobProgress, JobStatus, OutputPlace, Part, Standing,
    TaskKind, TaskOutput, TrackerIdentity,
};
use mrs_storage::commit::Winner;

use super::job::Job;

/// One stream from a tracker. A later stream has a higher number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(pub u64);

#[derive(Debug)]
pub enum Action {
    Journal(Record),
    Send(SessionId, Command),
    /// End this stream. The core ignores whatever more comes from it.
    Disconnect(SessionId),
    /// Publish, then call [`on_published`](super::Scheduler::on_published).
    Publish {
        job: JobId,
        place: OutputPlace,
        winners: Vec<Winner>,
    },
    /// Delete what is staged, then call [`on_cleaned_up`](super::Scheduler::on_cleaned_up).
    CleanUp {
        job: JobId,
        place: Option<OutputPlace>,
    },
    /// The job has its final status: wake those who wait for it.
    Announce(JobId),
    /// The job has left the history: delete its logs and chronicle.
    Forget(JobId),
    /// Drop this where it holds nothing up.
    Free(Remains),
}

/// The memory of a job that is over.
pub struct Remains {
    pub(super) _job: Box<Job>,
}

impl std::fmt::Debug for Remains {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Remains").finish_non_exhaustive()
    }
}

impl Action {
    pub fn as_record(&self) -> Option<&Record> {
        match self {
            Self::Journal(record) => Some(record),
            _ => None,
        }
    }
}

/// An order to a tracker.
#[derive(Clone, Debug)]
pub enum Command {
    Welcome {
        heartbeat_millis: u64,
    },
    /// `brief` is the same allocation for as long as it has not changed.
    Launch {
        attempt: AttemptId,
        parts: Vec<Part>,
        brief: Arc<JobBrief>,
    },
    Discard(AttemptId),
    EndJob(JobId),
    Retire,
    /// By its name.
    PeerLost(String),
    Echo(u64),
}

/// A change to the journal.
#[derive(Clone, Debug)]
pub enum Record {
    JobAccepted(JobId, Arc<AcceptedJob>),
    JobProgress(JobId, Box<JobProgress>),
    /// A task whose result outlives its tracker has its winner.
    TaskWon(AttemptId, TaskOutput),
    /// The job's reduces have no winners any more.
    ReducesUndone(JobId),
    /// The job moves to the history, with its submission key.
    JobFinished(JobId, String, Box<JobStatus>),
    JobForgotten(JobId),
    Standing(Box<Standing>),
    /// The journal gives it its position.
    Audit(AuditEntry),
    TrackerJoined(TrackerIdentity),
    TrackerLeft(String),
    HostDrained(String, bool),
}

impl Record {
    /// Whether orders may go out before the record is written. A map that left no file has nothing to
    /// publish, and its tracker tells of it again in its next Hello.
    pub fn can_wait(&self) -> bool {
        matches!(self, Self::TaskWon(attempt, output) if attempt.task.kind == TaskKind::Map && output.files.is_empty())
    }

    /// Whether the record must be on the disk, not just written, before anything follows from it.
    /// Losing one of the others to a power cut costs repeated work at most.
    pub fn needs_sync(&self) -> bool {
        match self {
            Self::JobAccepted(..)
            | Self::JobProgress(..)
            | Self::Standing(_)
            | Self::Audit(_)
            | Self::HostDrained(..) => true,
            Self::TaskWon(attempt, _) => attempt.task.kind == TaskKind::Plan,
            Self::ReducesUndone(_) | Self::JobFinished(..) | Self::JobForgotten(_) => false,
            Self::TrackerJoined(_) | Self::TrackerLeft(_) => false,
        }
    }
}

/// What the journal holds at a start.
#[derive(Default)]
pub struct Saved {
    /// Of this start.
    pub epoch: u32,
    pub last_job: u32,
    pub standing: Standing,
    pub roster: Vec<TrackerIdentity>,
    pub drained_hosts: Vec<String>,
    pub jobs: Vec<SavedJob>,
    /// Each with its submission key, the earliest finished first.
    pub history: Vec<(JobId, String, JobStatus)>,
}

pub struct SavedJob {
    pub id: JobId,
    pub accepted: Arc<AcceptedJob>,
    pub progress: JobProgress,
    pub winners: Vec<(AttemptId, TaskOutput)>,
}
