//! A locked file beside an output, which tells other jobs that the path is taken.
//!
//! It only makes a second job fail early. The rename that publishes is what keeps an output safe.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use crate::commit::staging_beside;
use crate::{Error, Location, Result};

pub(super) struct ClaimFile {
    path: PathBuf,
    _lock: File,
}

impl ClaimFile {
    /// Claims `output`. If this process dies, the next claimant deletes the staging named `disposable`.
    pub fn take(output: &Location, disposable: Option<&str>) -> Result<Self> {
        let path = path_for(output);
        let failed = || output.cannot("write beside");
        let mut lock = File::options().read(true).append(true).create(true).open(&path).map_err(failed())?;
        // Its last holder may have deleted the file between our opening and our locking it.
        let still_there = |lock: &File| Some(path.metadata().ok()?.ino() == lock.metadata().ok()?.ino());
        if is_locked_by_another(&lock) || still_there(&lock) != Some(true) {
            return Err(Error::OutputClaimed(output.uri()));
        }
        let abandoned = io::read_to_string(&lock).unwrap_or_default();
        if !abandoned.is_empty() && abandoned.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            staging_beside(output, &abandoned).remove()?;
        }
        lock.set_len(0)
            .and_then(|()| lock.write_all(disposable.unwrap_or_default().as_bytes()))
            .map_err(failed())?;
        Ok(Self { path, _lock: lock })
    }

    pub fn is_held(output: &Location) -> bool {
        File::open(path_for(output))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for ClaimFile {
    fn drop(&mut self) {
        // One left behind is unlocked, and so claims nothing.
        let _ = fs::remove_file(&self.path);
    }
}

/// A file system without locks has no claims.
fn is_locked_by_another(file: &File) -> bool {
    matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}

fn path_for(output: &Location) -> PathBuf {
    let name = output.path.file_name().unwrap_or_default();
    output.path.with_file_name(format!(".mrs-claim-{:016x}", xxh3_64(name.as_encoded_bytes())))
}
