use std::io;
use std::path::PathBuf;

use mrs_proto::GateClosure;
use mrs_proto::side_files::SideFileError;
use mrs_proto::text::{Size, Time};
use mrs_proto::transport::TransportError;

/// Why a call did not succeed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Asking again would get the same answer.
    #[error("{0}")]
    Refused(String),
    /// A refusal that scripts like to tell from the others.
    #[error("{0}")]
    OutputExists(String),
    #[error("the gate is {}; submit again later, or use --wait-for-gate", describe_closure(.0))]
    GateClosed(GateClosure),
    /// The cluster is at one of its limits.
    #[error("{0}")]
    Busy(String),
    #[error(
        "cannot reach the JobTracker at {address}: {cause}; check that it is running, and that the cluster file is its own"
    )]
    Unreachable { address: String, cause: String },
    #[error(transparent)]
    Transport(#[from] TransportError),
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("{} is larger than the limit of {} for an upload; strip it, or move its data to a file", .0.display(), Size(mrs_proto::MAX_UPLOAD_BYTES))]
    TooLarge(PathBuf),
    #[error("{} changed while it was being uploaded; submit it again", .0.display())]
    Changed(PathBuf),
    #[error(transparent)]
    SideFile(#[from] SideFileError),
    #[error("the side file {} must be a file on this machine; copy it here, or pack a folder as an archive", .0.display())]
    NotASideFile(PathBuf),
    #[error("{} is not a program built on mr-api: {cause}", path.display())]
    NotAJob { path: PathBuf, cause: String },
    #[error(
        "{} was built for another platform: it is for {built}, and this machine, which runs its driver, is {here}",
        path.display()
    )]
    ForeignExecutable { path: PathBuf, built: String, here: String },
    #[error("cannot run {}: {cause}", path.display())]
    Spawn { path: PathBuf, cause: io::Error },
    #[error("cannot run the program's driver: {0}")]
    Driver(io::Error),
    #[error("the program's driver {0} before it named its last job; is the program built on mr-api?")]
    DriverStopped(String),
    #[error("the program's driver ended without running a job")]
    NoJob,
    #[error("the program was killed between two of its jobs")]
    Killed,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Whether the same call may succeed later.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::GateClosed(_) | Self::Busy(_) | Self::Unreachable { .. })
    }
}

/// Who closed a gate, when and why.
pub fn describe_closure(closure: &GateClosure) -> String {
    let reason = if closure.reason.is_empty() { String::new() } else { format!(": {}", closure.reason) };
    let frozen = if closure.frozen { " and frozen" } else { "" };
    let queue =
        if closure.queue.is_empty() { String::new() } else { format!(" for queue {}", closure.queue) };
    format!("closed{frozen}{queue}, by {} at {}{reason}", closure.by, Time(closure.at))
}
