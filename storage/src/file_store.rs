//! Executables and side files on a daemon's own disk, named by the hash of their content.

use std::fs::{self, File, FileTimes, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use mrs_proto::transport::is_file_hash;
use tempfile::NamedTempFile;

/// How long a file that no job needs is kept for the next job that might.
const KEEP_UNUSED: Duration = Duration::from_secs(24 * 3600);
/// The most to keep of such files. Those used in the last [`KEEP_FRESH`] stay even so.
const KEEP_UNUSED_BYTES: u64 = 4 << 30;
/// Covers the time between a client's upload and its submission.
const KEEP_FRESH: Duration = Duration::from_secs(600);
/// Every stored file's time of change, since the epoch, so that a later change shows. Its time of access is its last use.
const STORED_AT: Duration = Duration::from_secs(1_000_000_000);

/// The JobTracker's uploads, or a tracker's cache of them.
pub struct FileStore {
    folder: PathBuf,
}

/// A file on its way in. Dropping it leaves nothing behind.
pub struct IncomingFile<'a> {
    store: &'a FileStore,
    file: NamedTempFile,
    hasher: blake3::Hasher,
}

impl FileStore {
    /// How often to call [`Self::sweep`].
    pub const SWEEP_PERIOD: Duration = KEEP_FRESH;

    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The file's path, if it is here. Counts as a use.
    pub fn find(&self, hash: &str) -> Option<PathBuf> {
        let path = Some(self.folder.join(hash)).filter(|_| is_file_hash(hash))?;
        // A failure only makes the file look older.
        let _ = File::open(&path).ok()?.set_times(FileTimes::new().set_accessed(SystemTime::now()));
        Some(path)
    }

    /// For a cache that tasks can reach: a read-only mode does not stop one that runs as root.
    pub fn find_unchanged(&self, hash: &str) -> Option<PathBuf> {
        let changed_at = |path: &PathBuf| path.metadata().and_then(|metadata| metadata.modified()).ok();
        self.find(hash).filter(|path| changed_at(path) == Some(SystemTime::UNIX_EPOCH + STORED_AT))
    }

    pub fn receive(&self) -> io::Result<IncomingFile<'_>> {
        Ok(IncomingFile {
            store: self,
            file: NamedTempFile::new_in(&self.folder)?,
            hasher: blake3::Hasher::new(),
        })
    }

    /// Deletes the files, other than those `in_use`, that are too old or too many to keep.
    pub fn sweep(&self, in_use: impl Fn(&str) -> bool) -> io::Result<()> {
        let mut unused = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if let (false, Ok(metadata)) = (in_use(&entry.file_name().to_string_lossy()), entry.metadata()) {
                unused.push((
                    metadata.accessed()?.elapsed().unwrap_or_default(),
                    metadata.len(),
                    entry.path(),
                ));
            }
        }
        unused.sort_unstable();
        let mut kept_bytes = 0;
        for (age, size, path) in unused {
            kept_bytes += size;
            if age > KEEP_UNUSED || age > KEEP_FRESH && kept_bytes > KEEP_UNUSED_BYTES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

impl IncomingFile<'_> {
    /// Returns the file's size so far.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<u64> {
        self.file.write_all(bytes)?;
        Ok(self.hasher.update(bytes).count())
    }

    /// Stores the file and returns its hash. Without `sync`, the store must not outlive a power cut.
    pub fn finish(self, sync: bool) -> io::Result<String> {
        let hash = self.hasher.finalize().to_string();
        self.file.as_file().set_permissions(Permissions::from_mode(0o500))?;
        self.file.as_file().set_modified(SystemTime::UNIX_EPOCH + STORED_AT)?;
        if sync {
            self.file.as_file().sync_all()?;
        }
        // Closed before it has its name: a file that is open for writing cannot be run.
        self.file.into_temp_path().persist(self.store.folder.join(&hash))?;
        if sync {
            File::open(&self.store.folder)?.sync_all()?;
        }
        Ok(hash)
    }
}
