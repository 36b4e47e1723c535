//! Errors of a job's code, and those of ours that travel with them.

use std::io;
use std::path::PathBuf;

use mrs_proto::counters::{MAX_COUNTERS, MAX_NAME_BYTES};
use mrs_proto::text::Size;
use mrs_proto::{Blame, Failure};

/// Any error. Use `?` on one of your own, or `Err("why".into())`. It fails the attempt.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// What a job's functions return.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// An error that is not about the record or the key in hand, such as the death of a program that the task
/// feeds. It names the task's whole input, and no record is skipped for it.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct TaskWide(pub Error);

/// A failure that is not a fault in the job's code.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TaskError {
    #[error("cannot read the input {}: {cause}; every tracker must be able to read it at that path", path.display())]
    Input { path: PathBuf, cause: io::Error },
    #[error("the input {} changed while the job ran; submit the job again once nothing writes to it", .0.display())]
    InputChanged(PathBuf),
    #[error("cannot read the input {}: {cause}", path.display())]
    Malformed { path: PathBuf, cause: String },
    #[error("{0}")]
    BadOption(String),
    #[error("cannot write the output {}: {cause}", path.display())]
    Output { path: PathBuf, cause: io::Error },
    #[error("a record is larger than the limit of {}, which grows to an eighth of --memory, up to 1 GiB", Size(*.0 as u64))]
    RecordTooLarge(usize),
    #[error(
        "the job has more than the limit of {MAX_COUNTERS} counters; write such data to the output instead"
    )]
    TooManyCounters,
    #[error(
        "a task writes to more than the limit of {} partitions; partition by something coarser, or shuffle by the partition's key to more --reducers",
        crate::output::MAX_FOLDERS
    )]
    TooManyFolders,
    #[error("a counter's name or group is longer than the limit of {MAX_NAME_BYTES} bytes")]
    CounterNameTooLong,
}

impl TaskError {
    fn blame(&self) -> Blame {
        match self {
            Self::Input { .. } | Self::Output { .. } => Blame::Machine,
            Self::InputChanged(_) | Self::Malformed { .. } | Self::BadOption(_) => Blame::Data,
            Self::RecordTooLarge(_)
            | Self::TooManyCounters
            | Self::TooManyFolders
            | Self::CounterNameTooLong => Blame::Limit,
        }
    }
}

/// The error as the JobTracker gets it.
pub(crate) fn to_failure(error: &Error) -> Failure {
    if let Some(failure) = error.downcast_ref::<Failure>() {
        return failure.clone();
    }
    let blame = match error.downcast_ref::<TaskError>() {
        Some(ours) => ours.blame(),
        None if error.is::<mrs_engine::Error>() => Blame::Machine,
        None if error.is::<crate::BadRecord>() => Blame::Data,
        None => Blame::Code,
    };
    Failure::new(blame, mrs_proto::text::with_causes(error.as_ref()))
}
