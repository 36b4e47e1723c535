//! Why a command ends without success, and the exit code that says so.

use std::io;
use std::path::PathBuf;

use mrs_proto::transport::ClusterFileError;
use mrs_proto::{AttemptId, Failure, JobStatus, TaskKind};

const FAILED: u8 = 1;
const REFUSED: u8 = 2;
const TRY_LATER: u8 = 75;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", describe_ending(.0))]
    JobEnded(Box<JobStatus>),
    #[error("the gate stays closed, and these remain; --kill kills jobs at the timeout:\n  {}", .0.join("\n  "))]
    NotDrained(Vec<String>),
    #[error(transparent)]
    Transfer(#[from] mrs_migrate::TransferError),
    #[error("the trees are not the same; differences: {0}")]
    Differences(usize),
    #[error("the copy is not whole; set aside: {0}")]
    SetAside(usize),
    #[error("the map failed because of {}: {}", .0.blame().whose(), .0)]
    RerunFailed(Failure),
    #[error(
        "{0} is not a map's attempt; only a map can run by itself, since a reduce needs all maps' output"
    )]
    NotAMap(AttemptId),
    #[error(
        "no cluster is named, and without one only the attempt that failed the latest job is kept, which is not {0}; give --cluster FILE or set MRS_CLUSTER"
    )]
    NotKept(String),
    #[error(transparent)]
    Rerun(#[from] mrs_tasktracker::RerunError),
    #[error("interrupted")]
    Interrupted,
    #[error("no cluster is named; give --cluster FILE or set MRS_CLUSTER")]
    NoCluster,
    #[error("--detach needs a cluster: without one, the job lives only as long as this command")]
    DetachWithoutCluster,
    #[error("--detach cannot be used with this program, because its driver waits for a job's result")]
    DetachWithDriver,
    #[error("{job:?} is neither a file nor a built-in job; the built-in jobs are: {known}")]
    UnknownJob { job: PathBuf, known: String },
    #[error("{0}, so the cluster is shutting down")]
    DaemonStopped(String),
    #[error("{} is a folder; give --recursive to delete it with all that is in it", .0.display())]
    RemovingFolder(PathBuf),
    #[error("{} is a root or ends in ..; name what to delete", .0.display())]
    RemovingRoot(PathBuf),
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot write to standard output: {0}")]
    Stdout(io::Error),
    #[error("cannot listen on {address}: {cause}; choose another address with --metrics-listen")]
    MetricsPort { address: String, cause: io::Error },
    #[error("cannot start: {0}")]
    Runtime(io::Error),
    #[error(transparent)]
    Client(#[from] mrs_client::Error),
    #[error(transparent)]
    ClusterFile(#[from] ClusterFileError),
    #[error(transparent)]
    Storage(#[from] mrs_storage::Error),
    #[error(transparent)]
    JobTracker(#[from] mrs_jobtracker::Error),
    #[error(transparent)]
    TaskTracker(#[from] mrs_tasktracker::Error),
    #[error(transparent)]
    Move(#[from] mrs_migrate::MoveError),
    #[error(transparent)]
    Ui(#[from] mrs_web::Error),
    #[error(transparent)]
    Streaming(#[from] crate::streaming::StreamingError),
    /// An error of `mrs streaming`, which exits as Hadoop's does.
    #[error("{0}\nStreaming Command Failed!")]
    StreamingFailed(Box<Error>),
    #[error(transparent)]
    Hadoop(Box<crate::hadoop::Error>),
    /// The command has said why in its own way, and chosen its exit code.
    #[error("exit code {0}")]
    Reported(u8),
    /// What would have been a refusal, had nothing run yet.
    #[error(transparent)]
    Midway(Box<Error>),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// For `map_err`: says what could not be done, and to which path.
    pub fn cannot(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }

    pub fn midway(error: impl Into<Self>) -> Self {
        Self::Midway(Box::new(error.into()))
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::StreamingFailed(error) => crate::streaming::exit_code(error),
            Self::Reported(code) => *code,
            Self::Client(error) if error.is_temporary() => TRY_LATER,
            Self::Move(error) if error.is_temporary() => TRY_LATER,
            Self::Move(error) if !error.is_refusal() => FAILED,
            Self::Midway(error) if error.exit_code() == TRY_LATER => TRY_LATER,
            Self::JobEnded(_)
            | Self::RerunFailed(_)
            | Self::NotDrained(_)
            | Self::Transfer(_)
            | Self::Differences(_)
            | Self::SetAside(_)
            | Self::Interrupted
            | Self::DaemonStopped(_)
            | Self::Stdout(_)
            | Self::Storage(mrs_storage::Error::BrokenCopy { .. })
            | Self::Midway(_) => FAILED,
            _ => REFUSED,
        }
    }
}

fn describe_ending(job: &JobStatus) -> String {
    let mut text = mrs_client::describe_ending(job);
    if !job.output.is_empty() {
        text += "\nNothing was published.";
    }
    if let Some(attempt) = job.fatal_attempt() {
        text += &format!("\nFor its log:     mrs job logs {attempt}");
        if attempt.task.kind == TaskKind::Map {
            text += &format!("\nTo run it here:  mrs job rerun-task {attempt}");
        }
    }
    text
}
