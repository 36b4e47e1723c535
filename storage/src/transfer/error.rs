use std::io;
use std::path::PathBuf;

/// Why a copy or a comparison is refused, or stops.
#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    #[error("{} and {} overlap; choose trees of which neither holds the other", from.display(), to.display())]
    Overlap { from: PathBuf, to: PathBuf },
    #[error(
        "{} is a {from_kind} and {} is a {to_kind}; the target is the name of the copy itself, so choose another or remove it",
        from.display(), to.display()
    )]
    UnlikeRoots { from: PathBuf, from_kind: mrs_proto::InodeKind, to: PathBuf, to_kind: mrs_proto::InodeKind },
    #[error(
        "{0:?} is not a path inside the trees; give one that is relative to them, without .. or a .mrs- name"
    )]
    BadPath(PathBuf),
    #[error("{} is a file, so no paths inside it can be named", .0.display())]
    PathsInFile(PathBuf),
    #[error(
        "this would delete {count} of the {total} files in {}, more than the cap of {cap}; \
         check that the source is whole and mounted, and if so give --max-delete {count}",
        target.display()
    )]
    TooManyDeletes { target: PathBuf, count: u64, total: u64, cap: u64 },
    #[error(
        "more than the limit of {0} files and folders differ; take the tree folder by folder, with --only"
    )]
    TooLarge(usize),
    #[error("another copy to {} is running; wait for it, or kill it", .0.display())]
    Busy(PathBuf),
    #[error("{} is in the way and holds files that mrs is using; remove it once no job writes there", .0.display())]
    InTheWay(PathBuf),
    #[error("cannot copy {}: {cause}; try again, or give --keep-going to copy the rest", path.display())]
    BadFile { path: PathBuf, cause: io::Error },
    #[error("the copy of {} reads back different from what was written; check the target's storage", .0.display())]
    Damaged(PathBuf),
    #[error("{} is not as it was staged; the target must be on storage that the JobTracker shares with every tracker", .0.display())]
    NotStaged(PathBuf),
    #[error(
        "{count} of the target's files, such as {}, were written by someone else, so nothing was changed; \
         save what is needed from them, and delete them",
        first.display()
    )]
    Conflicts { count: usize, first: PathBuf },
    #[error("the transfer's description cannot be read ({0}); run one version of mrs everywhere")]
    Garbled(#[from] prost::DecodeError),
    #[error("the task was stopped")]
    Stopped,
}
