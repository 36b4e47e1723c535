//! State and work folders: used by one process at a time, and closed to jobs' paths.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::error::cannot;
use crate::{Error, Result};

/// The lock, which also marks the folder as private.
pub(crate) const MARKER: &str = ".mrs-private";

/// A folder that this process has to itself until this is dropped.
pub struct PrivateFolder {
    path: PathBuf,
    _lock: File,
}

impl PrivateFolder {
    /// Makes the folder, for its owner only, if it is not there.
    pub fn lock(path: &Path) -> Result<Self> {
        Self::create(path)?;
        let path = path.canonicalize().map_err(cannot("open", path))?;
        let marker = path.join(MARKER);
        let lock = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&marker)
            .map_err(cannot("create", &marker))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(Error::FolderInUse(path)),
            Err(TryLockError::Error(cause)) => Err(cannot("lock", &marker)(cause)),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A folder inside that only the owner can enter, even if others can enter this one.
    pub fn subfolder(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        Self::create(&path).map(|()| path)
    }

    fn create(path: &Path) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(cannot("create", path))
    }
}

/// Fails if `path`, or the nearest of its parents that exists, resolves into a private folder.
pub(crate) fn refuse_private(path: &Path) -> Result<()> {
    let resolved = path.ancestors().find_map(|path| path.canonicalize().ok()).unwrap_or_default();
    match resolved.ancestors().find(|folder| folder.join(MARKER).exists()) {
        Some(folder) => Err(Error::Private { path: path.into(), folder: folder.into() }),
        None => Ok(()),
    }
}
