//! The work folders. Attempts take turns among those that have not failed lately.

use std::cmp::Reverse;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use dashmap::DashMap;
use mrs_proto::transport::{random_token, write_private};
use mrs_proto::{AttemptId, JobId};
use mrs_storage::PrivateFolder;

use crate::Error;

const SCRATCH: &str = "mrs-scratch";
const CACHE: &str = "mrs-cache";
const TRACKER_ID: &str = "mrs-tracker-id";
/// How long a folder in which something failed comes after the others.
const DISTRUST: Duration = Duration::from_secs(60);
/// A folder with less free space than this comes after those with more.
const LOW_SPACE: u64 = 256 << 20;

pub(crate) struct Disks {
    folders: Vec<PrivateFolder>,
    /// By position in `folders`.
    failed_at: DashMap<usize, Instant>,
    turn: AtomicUsize,
}

/// An attempt's own folder, which is deleted when this is dropped.
pub(crate) struct Scratch {
    pub path: PathBuf,
    disk: usize,
}

impl Disks {
    /// Leaves out folders that cannot be used, unless another tracker has them.
    pub fn open(paths: &[PathBuf]) -> Result<Self, Error> {
        let (mut folders, mut last_error) = (Vec::new(), None);
        for path in paths {
            let folder = PrivateFolder::lock(path).and_then(|folder| {
                remove(&folder.path().join(SCRATCH));
                folder.subfolder(SCRATCH).and(folder.subfolder(CACHE)).map(|_| folder)
            });
            match folder {
                Ok(folder) => folders.push(folder),
                Err(error @ mrs_storage::Error::FolderInUse(_)) => return Err(error.into()),
                Err(error) => {
                    tracing::warn!("leaving out a work folder: {error}");
                    last_error = Some(error);
                }
            }
        }
        match last_error {
            Some(error) if folders.is_empty() => Err(Error::NoDisk(error)),
            _ => Ok(Self { folders, failed_at: DashMap::new(), turn: AtomicUsize::new(0) }),
        }
    }

    /// The same after a restart, so that the JobTracker need not wait for the old tracker to expire.
    pub fn tracker_id(&self) -> Result<String, Error> {
        let path = self.roomiest().path().join(TRACKER_ID);
        let stored = |folder: &PrivateFolder| fs::read_to_string(folder.path().join(TRACKER_ID)).ok();
        if let Some(id) = self.folders.iter().filter_map(stored).find(|id| !id.is_empty()) {
            return Ok(id);
        }
        let id = random_token();
        write_private(&path, &id).map(|()| id).map_err(|cause| Error::Work { path, cause })
    }

    /// One on each disk, the roomiest first.
    pub fn cache_folders(&self) -> Vec<PathBuf> {
        let mut caches: Vec<_> = self.folders.iter().map(|folder| folder.path().join(CACHE)).collect();
        caches.sort_by_cached_key(|cache| Reverse(free_space(cache)));
        caches
    }

    fn roomiest(&self) -> &PrivateFolder {
        self.folders
            .iter()
            .rev()
            .max_by_key(|folder| free_space(folder.path()))
            .expect("there is a work folder")
    }

    fn job_folder(&self, disk: usize, job: JobId) -> PathBuf {
        self.folders[disk].path().join(SCRATCH).join(job.to_string())
    }

    /// A folder of the job's, for its workers to run in.
    pub fn folder_for_job(&self, job: JobId, scratch: &Scratch) -> PathBuf {
        self.job_folder(scratch.disk, job)
    }

    pub fn scratch_for(&self, attempt: AttemptId) -> Result<Scratch, (PathBuf, io::Error)> {
        let (count, turn) = (self.folders.len(), self.turn.fetch_add(1, Relaxed));
        let mut disks: Vec<_> = (0..count).map(|offset| (turn + offset) % count).collect();
        disks.sort_by_cached_key(|&disk| {
            let failed_at = self.failed_at.get(&disk).map(|at| *at).filter(|at| at.elapsed() < DISTRUST);
            let free = free_space(self.folders[disk].path());
            // A failure may not have been the disk's fault, so a full one comes later still.
            (free == 0, failed_at, LOW_SPACE.saturating_sub(free))
        });
        let mut outcome = Err((PathBuf::new(), ErrorKind::NotFound.into()));
        for disk in disks {
            let path = self.job_folder(disk, attempt.job()).join(attempt.to_string());
            match fs::create_dir_all(&path) {
                Ok(()) => return Ok(Scratch { path, disk }),
                Err(cause) => outcome = Err((path, cause)),
            }
        }
        outcome
    }

    pub fn distrust(&self, scratch: &Scratch) {
        self.failed_at.insert(scratch.disk, Instant::now());
    }

    pub fn remove_job(&self, job: JobId) {
        (0..self.folders.len()).for_each(|disk| remove(&self.job_folder(disk, job)));
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

fn free_space(path: &Path) -> u64 {
    rustix::fs::statvfs(path).map_or(0, |space| space.f_bavail.saturating_mul(space.f_frsize))
}

/// Deletes a folder if it is there.
fn remove(folder: &Path) {
    match fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            tracing::warn!("cannot delete {}: {cause}", folder.display())
        }
        _ => {}
    }
}
