//! Why one of Hadoop's commands ends without success, in Hadoop's words where scripts look for them.

use super::flags::BadUsage;

pub const FAILED: u8 = 1;
/// Java's -1.
pub const BAD_USAGE: u8 = 255;

pub const PORTING: &str = "docs/from-hadoop-java.md has a table for porting a job";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Usage(#[from] BadUsage),
    #[error("Can not create a Path from an empty string")]
    EmptyPath,
    #[error("`{0}': {1}")]
    At(String, Problem),
    #[error("`{0}' to `{1}': {2}")]
    Between(String, String, Problem),
    /// As it was written, and in full.
    #[error("`{0}': No such file or directory: `{1}'")]
    NoParent(String, String),
    #[error("`{0}': it leads above the root")]
    AboveRoot(String),
    #[error(
        "no HDFS is configured, and the cluster has no warehouse to stand in for it; \
         set HADOOP_CONF_DIR, or start the JobTracker with --warehouse"
    )]
    NoWarehouse,
    #[error("this user has no home folder; set HOME")]
    NoHome,
    #[error("Duplicate files in input path: {0} and {1} would have the same name in the target")]
    Duplicate(String, String),
    #[error("{what} is not supported: {instead}")]
    Unsupported { what: String, instead: &'static str },
    /// Whoever read the output has seen enough.
    #[error("the output is no longer read")]
    Unread,
    #[error(transparent)]
    Settings(#[from] mrs_storage::SettingsFileError),
    #[error(transparent)]
    Codec(#[from] mrs_proto::formats::CodecError),
    #[error(transparent)]
    Mrs(#[from] crate::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("No such file or directory")]
    Missing,
    #[error("File exists")]
    Exists,
    #[error("Is a directory")]
    IsAFolder,
    #[error("Is not a directory")]
    NotAFolder,
    #[error("Directory is not empty")]
    NotEmptyFolder,
    #[error("Not a zero-length file")]
    NotEmptyFile,
    #[error("Too many matches")]
    ManyMatches,
    #[error("are identical")]
    Identical,
    #[error("is a subdirectory of itself")]
    InsideItself,
    #[error("Unknown command")]
    UnknownVerb,
    #[error("it is the root; name what is in it")]
    IsRoot,
    #[error(
        "it is a SequenceFile; read it with a Streaming job and -inputformat SequenceFileAsTextInputFormat"
    )]
    SequenceFile,
    #[error("it is an Avro file, which mrs cannot show")]
    Avro,
    #[error("mrs cannot change the replication on HDFS; copy it with distcp -D dfs.replication=N")]
    FixedReplication,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn unsupported(what: impl Into<String>, instead: &'static str) -> Self {
        Self::Unsupported { what: what.into(), instead }
    }

    /// Whether there is no use in going on to the next path.
    pub fn ends_the_command(&self) -> bool {
        matches!(
            self,
            Self::Usage(_)
                | Self::EmptyPath
                | Self::Unread
                | Self::Mrs(crate::Error::Stdout(_) | crate::Error::Client(_))
        )
    }
}

impl From<Error> for crate::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Mrs(error) => error,
            error => Self::Hadoop(error.into()),
        }
    }
}

impl From<mrs_storage::Error> for Error {
    fn from(error: mrs_storage::Error) -> Self {
        Self::Mrs(error.into())
    }
}

impl From<mrs_client::Error> for Error {
    fn from(error: mrs_client::Error) -> Self {
        Self::Mrs(error.into())
    }
}
