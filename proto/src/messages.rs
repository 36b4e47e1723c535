//! Helpers on the generated messages.

use std::ffi::OsStr;
use std::fmt;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::{
    AttemptKind, Blame, Failure, JobState, Part, Priority, Role, Split, StorageFrame, TaskKind, TrackerState,
    storage_frame,
};

/// The path that a message's `bytes` field holds.
pub fn bytes_to_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// A path as a message's `bytes` field.
pub fn path_to_bytes(path: impl AsRef<Path>) -> Vec<u8> {
    path.as_ref().as_os_str().as_bytes().to_vec()
}

/// A file's modification time, as a [`Part`] holds it.
pub fn modified_nanos(metadata: &Metadata) -> i64 {
    metadata.mtime().wrapping_mul(1_000_000_000).wrapping_add(metadata.mtime_nsec())
}

/// Sums up (map, digest) pairs, in any order. Two reduces with one fingerprint read the same maps' output.
pub fn fingerprint(digests: impl IntoIterator<Item = (u32, u64)>) -> u64 {
    // Digests are already well mixed. An odd factor ties each to its map and loses none of its bits.
    let term = |(map, digest): (u32, u64)| digest.wrapping_mul(2 * u64::from(map) + 1);
    digests.into_iter().map(term).fold(0, u64::wrapping_add)
}

impl Failure {
    pub fn new(blame: Blame, message: impl fmt::Display) -> Self {
        Self { blame: blame.into(), message: message.to_string() }
    }

    /// The message without its line that says where in the input it happened, and what that line says.
    pub fn cause_and_input(&self) -> (String, Option<&str>) {
        const LABEL: &str = "  input: ";
        let cause: Vec<_> = self.message.lines().filter(|line| !line.starts_with(LABEL)).collect();
        (cause.join("\n"), self.message.lines().rev().find_map(|line| line.strip_prefix(LABEL)))
    }
}

impl Blame {
    /// To follow "because of".
    pub fn whose(self) -> &'static str {
        match self {
            Self::Code => "the code",
            Self::Data => "the data",
            Self::Machine => "a machine",
            Self::Limit => "a limit",
        }
    }
}

impl From<TaskKind> for AttemptKind {
    fn from(kind: TaskKind) -> Self {
        [Self::Plan, Self::Map, Self::Reduce][kind as usize]
    }
}

impl From<AttemptKind> for TaskKind {
    fn from(kind: AttemptKind) -> Self {
        Self::ALL[kind as usize]
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl From<storage_frame::Frame> for StorageFrame {
    fn from(frame: storage_frame::Frame) -> Self {
        Self { frame: Some(frame) }
    }
}

impl Part {
    /// Whether a worker can open the file by itself.
    pub fn is_plain(&self) -> bool {
        self.path.starts_with(b"/")
    }
}

impl JobState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl crate::TaskOutput {
    /// What a reduce read of the maps' output.
    pub fn shuffled_bytes(&self) -> u64 {
        let is_it = |counter: &&crate::Counter| {
            counter.name == "REDUCE_SHUFFLE_BYTES" && counter.group == crate::counters::TASK_GROUP
        };
        self.counters.iter().find(is_it).map_or(0, |counter| counter.value as u64)
    }
}

impl crate::JobStatus {
    /// The attempt that failed the job, if one did.
    pub fn fatal_attempt(&self) -> Option<crate::AttemptId> {
        self.failures.iter().find(|group| group.is_fatal)?.attempt.parse().ok()
    }
}

impl crate::AcceptedJob {
    /// Whether the job copies another site's files here, and so ignores the gates.
    pub fn is_replication(&self) -> bool {
        self.pass.as_ref().is_some_and(|pass| !pass.replication_token.is_empty())
    }
}

impl Split {
    /// The size of the map's input.
    pub fn length(&self) -> u64 {
        self.parts.iter().map(|part| part.length).sum()
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = bytes_to_path(&self.path).display();
        write!(f, "{path}, bytes {}-{}", self.offset, self.offset + self.length)
    }
}

/// Gives an enum the words that people and JSON see: `PRIORITY_VERY_HIGH` is `very_high`.
macro_rules! lower_case_names {
    ($($kind:ty => $prefix:literal),*) => {$(
        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.as_str_name()[$prefix.len()..].to_lowercase())
            }
        }

        impl std::str::FromStr for $kind {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let name = format!("{}{}", $prefix, text.to_uppercase().replace('-', "_"));
                Self::from_str_name(&name).ok_or_else(|| {
                    let known = (0..).map_while(|number| Self::try_from(number).ok());
                    format!("choose one of {}", known.map(|it| it.to_string()).collect::<Vec<_>>().join(", "))
                })
            }
        }
    )*};
}

lower_case_names!(crate::FindingKind => "FINDING_KIND_", crate::InodeKind => "INODE_KIND_");
lower_case_names!(AttemptKind => "ATTEMPT_KIND_", crate::AttemptOutcome => "ATTEMPT_OUTCOME_", Blame => "BLAME_");
lower_case_names!(crate::Locality => "LOCALITY_", crate::Shuffle => "SHUFFLE_");
lower_case_names!(JobState => "JOB_STATE_", Priority => "PRIORITY_", Role => "ROLE_", TrackerState => "TRACKER_STATE_");
