//! What goes wrong on HDFS, as the kinds of error that callers act on and words that a user can.

use std::io::{self, ErrorKind};

/// An exception that a NameNode threw.
#[derive(Debug, thiserror::Error)]
#[error("{message}{}", self.meaning().1)]
pub(super) struct Exception {
    /// Without its package.
    pub class: String,
    /// Without the stack trace.
    pub message: String,
    /// The call had been sent before with no answer, so it may have stumbled over its own work.
    pub was_repeated: bool,
}

impl Exception {
    pub fn new(class: &str, text: &str) -> Self {
        let message = text.split("\n\tat ").next().unwrap_or_default().trim().replace('\n', " ");
        Self { class: class.rsplit('.').next().unwrap_or_default().into(), message, was_repeated: false }
    }

    pub fn behind(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }

    /// Its kind, and the cure where the NameNode does not give one.
    fn meaning(&self) -> (ErrorKind, &'static str) {
        match self.class.as_str() {
            "FileNotFoundException" => (ErrorKind::NotFound, ""),
            "FileAlreadyExistsException" | "AlreadyBeingCreatedException" => (ErrorKind::AlreadyExists, ""),
            "ParentNotDirectoryException" => (ErrorKind::NotADirectory, ""),
            "AccessControlException" if self.message.contains("is not a directory") => {
                (ErrorKind::NotADirectory, "")
            }
            "AccessControlException" | "AuthorizationException" => (
                ErrorKind::PermissionDenied,
                "; get access, or run mrs as another user (HADOOP_USER_NAME, or kinit with Kerberos)",
            ),
            "InvalidPathException" => (ErrorKind::InvalidInput, ""),
            "DSQuotaExceededException" | "NSQuotaExceededException" => {
                (ErrorKind::QuotaExceeded, "; delete something, or have the quota raised")
            }
            "IOException"
                if ["Specified block size", "Requested replication"]
                    .iter()
                    .any(|about| self.message.contains(about)) =>
            {
                (ErrorKind::InvalidInput, "; choose another dfs.blocksize or dfs.replication")
            }
            "SafeModeException" => (ErrorKind::ReadOnlyFilesystem, ""),
            "UnknownCryptoProtocolVersionException" => {
                (ErrorKind::Unsupported, "; mrs cannot write in an encryption zone, so choose another path")
            }
            _ => (ErrorKind::Other, ""),
        }
    }
}

impl From<Exception> for io::Error {
    fn from(exception: Exception) -> Self {
        Self::new(exception.meaning().0, exception)
    }
}

pub(super) fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, message.into())
}

/// An error of `hdfs-native`.
pub(super) fn from_library(error: hdfs_native::HdfsError) -> io::Error {
    use hdfs_native::HdfsError::*;
    match error {
        RPCError(class, text) | FatalRPCError(class, text) => Exception::new(&class, &text).into(),
        PermissionDenied(text) => Exception::new("AccessControlException", &text).into(),
        AlreadyExists(text) => Exception::new("FileAlreadyExistsException", &text).into(),
        UnsupportedFeature(_) => io::Error::new(ErrorKind::Unsupported, "mrs cannot read an encryption zone"),
        // Its text goes on with all that is known of each DataNode.
        DataTransferError(text) if text.starts_with("All DataNodes failed") => {
            io::Error::other("no DataNode can serve one of its blocks; check the file with hdfs fsck")
        }
        error => io::Error::other(error),
    }
}
