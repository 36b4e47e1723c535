//! The state and work folders of a cluster that lasts for one command.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use mrs_storage::PrivateFolder;
use tempfile::TempDir;

use crate::{Error, Result};

const PREFIX: &str = ".mrs-temporary-";
/// A younger folder may not have been locked by its maker yet.
const ABANDONED_AFTER: Duration = Duration::from_secs(10);

/// Deleted when dropped or, if its process is killed, when the next one is made.
pub struct TemporaryFolder {
    folder: TempDir,
    _lock: PrivateFolder,
}

impl TemporaryFolder {
    pub fn create() -> Result<Self> {
        delete_abandoned();
        let folder =
            tempfile::Builder::new().prefix(PREFIX).permissions(Permissions::from_mode(0o700)).tempdir();
        let folder = folder.map_err(Error::cannot(
            "make a scratch folder (set TMPDIR to choose where) in",
            std::env::temp_dir(),
        ))?;
        Ok(Self { _lock: PrivateFolder::lock(folder.path())?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// What cannot be deleted now is tried again next time.
fn delete_abandoned() {
    let entries = std::fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())) {
        let Ok(metadata) = entry.metadata() else { continue };
        let is_ours = metadata.is_dir() && metadata.uid() == rustix::process::geteuid().as_raw();
        let is_old = metadata.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age > ABANDONED_AFTER));
        if is_ours
            && is_old
            && let Ok(_lock) = PrivateFolder::lock(&entry.path())
        {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}
