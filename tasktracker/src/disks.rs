//! The work folders. Attempts take turns among those that have not failed lately.

use std::cmp::Reverse;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use dashmap::DashMap;
use mrs_proto::transport::{random_token, write_private};
use mrs_proto::{AttemptId, JobId};
use mrs_storage::PrivateFolder;

use crate::Error;

const SCRATCH: &str = "mrs-scratch";
const WORKING_FOLDER: &str = "work";
const CACHE: &str = "mrs-cache";
const TRACKER_ID: &str = "mrs-tracker-id";
/// How long a folder in which something failed comes after the others.
const DISTRUST: Duration = Duration::from_secs(60);
/// A folder with less free space than this comes after those with more.
const LOW_SPACE: u64 = 256 << 20;
/// Beside a task that is quicker than this, making and deleting its folders would take long.
const QUICK_TASK: Duration = Duration::from_millis(100);
const BACKDATING: Duration = Duration::from_secs(60);

pub(crate) struct Disks {
    folders: Vec<PrivateFolder>,
    /// By position in `folders`.
    failed_at: DashMap<usize, Instant>,
    turn: AtomicUsize,
    /// Folders that quick tasks left as they had found them. At most one for each slot.
    spares: DashMap<JobId, Vec<Scratch>>,
}

/// An attempt's own folder, which is deleted when this is dropped.
pub(crate) struct Scratch {
    pub path: PathBuf,
    disk: usize,
    taken_at: Instant,
    /// The time that its folders were backdated to, so that any change in them shows.
    stamp: Option<SystemTime>,
}

impl Scratch {
    pub fn working_folder(&self) -> PathBuf {
        self.path.join(WORKING_FOLDER)
    }

    /// Whether it is as new. Lists the folders only the first time.
    fn check_untouched(&mut self) -> io::Result<bool> {
        let folders = [(self.working_folder(), 0), (self.path.clone(), 1)];
        let stamp = self.stamp.unwrap_or_else(|| SystemTime::now() - BACKDATING);
        for (folder, entries) in folders {
            if self.stamp.is_none() {
                fs::File::open(&folder)?.set_modified(stamp)?;
                if fs::read_dir(&folder)?.take(2).count() != entries {
                    return Ok(false);
                }
            } else if folder.metadata()?.modified()? != stamp {
                return Ok(false);
            }
        }
        self.stamp = Some(stamp);
        Ok(true)
    }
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
            _ => Ok(Self {
                folders,
                failed_at: DashMap::new(),
                turn: AtomicUsize::new(0),
                spares: DashMap::new(),
            }),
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
        // A process that the last task left behind may have written there since.
        if let Some(mut spare) = self.spares.get_mut(&attempt.job()).and_then(|mut spares| spares.pop())
            && spare.check_untouched().unwrap_or(false)
        {
            spare.taken_at = Instant::now();
            return Ok(spare);
        }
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
            match fs::create_dir_all(&path).and_then(|()| fs::create_dir(path.join(WORKING_FOLDER))) {
                Ok(()) => return Ok(Scratch { path, disk, taken_at: Instant::now(), stamp: None }),
                Err(cause) => outcome = Err((path, cause)),
            }
        }
        outcome
    }

    /// Keeps the folder for the job's next attempt, or else deletes it in the background.
    pub fn give_back(&self, job: JobId, mut scratch: Scratch) {
        if scratch.taken_at.elapsed() < QUICK_TASK && scratch.check_untouched().unwrap_or(false) {
            self.spares.entry(job).or_default().push(scratch);
        } else {
            tokio::task::spawn_blocking(|| drop(scratch));
        }
    }

    pub fn distrust(&self, scratch: &Scratch) {
        self.failed_at.insert(scratch.disk, Instant::now());
    }

    pub fn remove_job(&self, job: JobId) {
        self.spares.remove(&job);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_folder_that_is_as_new_serves_another_attempt() {
        let work = tempfile::tempdir().unwrap();
        let disks = Disks::open(&[work.path().into()]).unwrap();
        let mut maps = (0..).map(|map| format!("attempt_1_1_m_{map}_0").parse::<AttemptId>().unwrap());
        let mut run = |litter: Option<&str>| {
            let attempt = maps.next().unwrap();
            let mut scratch = disks.scratch_for(attempt).unwrap();
            let path = scratch.path.clone();
            litter.inspect(|name| fs::write(path.join(name), "").unwrap());
            // However slow this machine is.
            scratch.taken_at += Duration::from_secs(3600);
            disks.give_back(attempt.job(), scratch);
            path
        };
        for litter in [Some("file"), Some("work/file")] {
            let [new, next, reused, littered] = [litter, None, None, litter].map(&mut run);
            assert!(new != next && next == reused && reused == littered);
            assert_ne!(run(litter), littered);
        }
    }
}
