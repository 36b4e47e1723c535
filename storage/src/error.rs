use std::io;
use std::path::{Path, PathBuf};

/// Why a path cannot be read, written or published.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{} is not a path that this mrs can use; give a plain path, file:///PATH, hdfs://HOST/PATH or s3://BUCKET/PATH",
        .0.display()
    )]
    Unsupported(PathBuf),
    #[error("{} does not exist", .0.display())]
    MissingInput(PathBuf),
    #[error("the pattern {} matches no file (names that start with _ or . are skipped)", .0.display())]
    NoMatch(PathBuf),
    #[error("{} does not exist, and is not a valid pattern: {cause}", path.display())]
    BadPattern { path: PathBuf, cause: globset::ErrorKind },
    #[error("{} has **, which would match one name only; write * for that, or name the folder, which is read to any depth", .0.display())]
    RecursivePattern(PathBuf),
    #[error("{} is not a regular file or a folder; save its data to a file first", .0.display())]
    NotAFile(PathBuf),
    #[error("the link {} leads back to a folder that holds it; remove it, or name the files with a pattern", .0.display())]
    LinkLoop(PathBuf),
    #[error("the input has more than the limit of {0} files; split the job")]
    TooManyFiles(usize),
    #[error("{} leads into {}, a state or work folder of mrs; keep jobs' data elsewhere or, if it is one no longer, delete its {}", path.display(), folder.display(), crate::private_folder::MARKER)]
    Private { path: PathBuf, folder: PathBuf },
    #[error("the folder {} is in use by another mrs process; stop that one, or choose another folder", .0.display())]
    FolderInUse(PathBuf),
    #[error("the output {} already exists; remove it or choose another path", .0.display())]
    OutputExists(PathBuf),
    #[error("{} already exists; remove it or choose another path", .0.display())]
    TargetExists(PathBuf),
    #[error("{} is inside {}; choose a target outside it", target.display(), source_path.display())]
    IntoItself { source_path: PathBuf, target: PathBuf },
    #[error("cannot copy {}: {cause}", path.display())]
    BrokenCopy { path: PathBuf, cause: io::Error },
    #[error("{} needs a JobTracker started with --warehouse", .0.display())]
    NoWarehouse(PathBuf),
    #[error("another job is writing to {}; wait for it or choose another path", .0.display())]
    OutputClaimed(PathBuf),
    #[error(
        "{attempt} reported {name:?} with {expected} bytes, but the JobTracker finds {found}; \
         the output must be on a file system that it shares with every tracker"
    )]
    WrongOutput { attempt: String, name: String, expected: u64, found: String },
    #[error("{attempt} wrote {name:?}, and so did another task; each task's files need names of their own")]
    SameName { attempt: String, name: String },
    #[error(
        "{} has a _PENDING file, so it is only part of a job's output; \
         wait for that job, or if it is gone, remove the folder and run it again", .0.display()
    )]
    Pending(PathBuf),
    #[error(transparent)]
    S3(#[from] crate::s3::SettingsError),
    #[error(transparent)]
    Transfer(#[from] crate::transfer::TransferError),
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
}

pub type Result<T> = std::result::Result<T, Error>;

/// For `map_err`: says what could not be done, and to which path.
pub(crate) fn cannot<E: Into<io::Error>>(action: &'static str, path: &Path) -> impl FnOnce(E) -> Error {
    move |cause| Error::Io { action, path: path.into(), cause: cause.into() }
}
