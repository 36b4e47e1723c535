//! The one file that a machine needs to join or use a cluster.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Authorized, JOBTRACKER_NAME, TransportError};

/// Where a JobTracker is, how to recognise it, and the holder's credential.
#[derive(Clone, Serialize, Deserialize)]
pub struct ClusterFile {
    /// The version of this format.
    pub format: u32,
    /// The JobTracker's `HOST:PORT`.
    pub address: String,
    pub token: String,
    /// The certificate, in PEM, of the authority that signs the cluster's servers.
    pub authority: String,
    /// What a tracker serves its shuffle port with. Only trackers' files have it.
    pub shuffle: Option<KeyPair>,
}

/// A certificate and its private key, in PEM.
#[derive(Clone, Serialize, Deserialize)]
pub struct KeyPair {
    pub certificate: String,
    pub key: String,
}

/// A cluster file that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ClusterFileError {
    #[error("cannot read the cluster file {}: {cause}; `mrs jobtracker` writes one in its state folder", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} is not a cluster file ({cause}); copy it again from the JobTracker's state folder", path.display())]
    Malformed { path: PathBuf, cause: String },
    #[error("the cluster file {} has format {format}, which needs a newer mrs", path.display())]
    TooNew { path: PathBuf, format: u32 },
}

impl ClusterFile {
    pub const FORMAT: u32 = 1;

    pub fn load(path: &Path) -> Result<Self, ClusterFileError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let text = std::fs::read_to_string(path)
            .map_err(|cause| ClusterFileError::Read { path: path.into(), cause })?;
        // The parser's full message quotes the line, which may hold the token.
        let malformed = |error: toml::de::Error| ClusterFileError::Malformed {
            path: path.into(),
            cause: error.message().into(),
        };
        match toml::from_str::<Versioned>(&text).map_err(malformed)?.format {
            format if format > Self::FORMAT => Err(ClusterFileError::TooNew { path: path.into(), format }),
            _ => toml::from_str(&text).map_err(malformed),
        }
    }

    pub fn to_text(&self) -> String {
        let fields = toml::to_string(self).expect("strings and numbers are valid TOML");
        format!("# An mrs cluster file. It holds a credential: keep it private.\n{fields}")
    }

    /// A channel to the JobTracker that shows this file's credential.
    pub fn connect(&self) -> Result<Authorized, TransportError> {
        super::authorize(super::channel(&self.address, JOBTRACKER_NAME, &self.authority)?, &self.token)
    }
}

/// Replaces `path`, all at once, with a file that only its owner can read.
pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}
