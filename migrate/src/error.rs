//! Why replication or a switchover stops.

use std::path::PathBuf;

use mrs_proto::SwitchStep;
use mrs_proto::text::Size;

use crate::TransferError;

/// How many paths a message names.
const NAMED: usize = 20;

/// Why replication or a switchover stops.
#[derive(Debug, thiserror::Error)]
pub enum MoveError {
    #[error(transparent)]
    Client(#[from] mrs_client::Error),
    #[error(transparent)]
    Transfer(TransferError),
    #[error("--from and --to name the same site")]
    SameSite,
    #[error(
        "the site at {0} is not a replica of the --from site; check the direction, or start it on a new state folder with --replica-of"
    )]
    NotAReplica(String),
    #[error("the site at {0} is itself a replica, and takes no jobs; swap --from and --to")]
    FromReplica(String),
    #[error("the switchover to the --from site is not finished; run it again first")]
    Unfinished,
    #[error("the JobTracker at {0} has no warehouse; start it with --warehouse")]
    NoWarehouse(String),
    #[error("the record of this move is damaged, or is from a newer mrs; upgrade mrs")]
    UnknownFormat,
    #[error("{} and {} overlap, so they cannot both be in one move", .0.display(), .1.display())]
    Overlap(PathBuf, PathBuf),
    #[error("the old site has no folder {}; create it, or check that it is mounted", .0.display())]
    NoSource(PathBuf),
    #[error("the new site cannot read {}: {cause}; its JobTracker and trackers must reach it under that name", tree.display())]
    Unreadable { tree: PathBuf, cause: String },
    #[error("{} has lost most of its files, and nothing logged that; if it is mounted and that is right, name it to `mrs audit record`", .0.display())]
    Emptied(PathBuf),
    #[error("the new site has no active tracker; `mrs tracker list` shows them")]
    NoTrackers,
    #[error("{} has {free} free, and needs {needed}; make room, or lower --min-free", tree.display())]
    NoSpace { tree: PathBuf, free: Size, needed: Size },
    #[error(
        "replication does not keep up: catching up takes {0:.1} s each time; add trackers, or raise --max-lag"
    )]
    Lagging(f64),
    #[error(
        "something other than replication has written at the new site; move these away, or give --overwrite to replace them:{}",
        list(.0)
    )]
    Conflict(Vec<String>),
    #[error("these differences cannot be mended:{}", list(.0))]
    Differences(Vec<String>),
    #[error("these keep changing although the old site is fenced; stop whatever writes to them:{}", list(.0))]
    StillChanging(Vec<String>),
    #[error(
        "{jobs} jobs and {leases} chains or file changes outlasted --timeout; `mrs job list` shows the jobs"
    )]
    NotDrained { jobs: u32, leases: usize },
    #[error("another replicator, a switchover or an abort has taken over")]
    TakenOver,
    #[error("the switchover is at the step \"{0}\", too late to abort; run it to its end, then switch back")]
    TooLate(SwitchStep),
    /// The old site has its role back.
    #[error("{0}\nThe switchover was aborted, and the old site keeps its role.")]
    Aborted(Box<MoveError>),
}

pub(crate) type Result<T> = std::result::Result<T, MoveError>;

impl From<TransferError> for MoveError {
    fn from(error: TransferError) -> Self {
        match error {
            TransferError::Client(error) => Self::Client(error),
            error => Self::Transfer(error),
        }
    }
}

impl MoveError {
    /// Whether a site was out of reach or busy, so that the same command may succeed later.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Client(error) if error.is_temporary())
    }

    /// Whether a check turned the command down, and not the work itself.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Aborted(cause) => cause.is_refusal(),
            Self::Transfer(_)
            | Self::Emptied(_)
            | Self::Conflict(_)
            | Self::Differences(_)
            | Self::StillChanging(_)
            | Self::NotDrained { .. }
            | Self::TakenOver => false,
            _ => true,
        }
    }

    /// Whether one transfer failed, which says nothing of the others.
    pub(crate) fn is_of_one_transfer(&self) -> bool {
        use mrs_client::Error::{Busy, Refused};
        matches!(self, Self::Transfer(_) | Self::Client(Refused(_) | Busy(_)))
    }
}

fn list(items: &[String]) -> String {
    let more = (items.len() > NAMED).then(|| format!("and {} more", items.len() - NAMED));
    items.iter().take(NAMED).chain(&more).map(|item| format!("\n  {item}")).collect()
}
