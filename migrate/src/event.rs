//! What replication and a switchover tell their caller as they go.

use std::path::Path;
use std::time::Duration;

use mrs_proto::{Gate, JobStatus, SwitchStep};

/// Something for the operator to see.
#[derive(Debug)]
pub enum Event<'a> {
    /// About once a second.
    Lag(&'a Lag),
    /// It will be tried again, and holds up nothing else.
    SetAside {
        path: &'a Path,
        cause: &'a str,
    },
    /// Entries that were needed are no longer in the audit log, so all trees are compared.
    LogGap,
    /// A comparison of whole trees has ended, and what it found is being copied.
    Compared {
        differences: usize,
    },
    ComparisonFailed(&'a crate::MoveError),
    /// A switchover has taken replication over. It is taken back if that is aborted.
    StandingBy,
    Draining(&'a Gate),
    /// The step is in the journal.
    Completed(SwitchStep),
    /// A job that the old site still held after a forced promotion.
    Killed(&'a JobStatus),
}

/// Receives events.
pub(crate) type Observer<'a> = &'a (dyn Fn(Event<'_>) + Sync);

/// How far the replica is behind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lag {
    /// The first copy of a tree is still going on.
    pub is_bulk_copying: bool,
    /// The old site's audit log has been applied up to here.
    pub position: u64,
    pub source_position: u64,
    /// The age of the oldest change that is not applied yet.
    pub time: Duration,
    /// The files and bytes at the paths that have yet to be mirrored. None while they are being counted.
    pub size: Option<(u64, u64)>,
    /// By this process.
    pub copied_files: u64,
    pub copied_bytes: u64,
    pub set_aside: u64,
}
