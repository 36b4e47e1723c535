//! Large jobs, as files beside the journal. Writing one through SQLite would hold up the scheduler.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use mrs_proto::{AcceptedJob, JobBrief, Message};

use super::Journal;
use super::journal::{Result, damaged};

const LARGE_BYTES: usize = 256 << 10;
/// A sync of the journal may have to wait for what is on its way to the same disk.
const SYNCED_BYTES: usize = 4 << 20;

/// What the journal keeps of a job that is in a file: its key, and what the scheduler added on accepting it.
pub(super) fn remainder(job: &AcceptedJob) -> AcceptedJob {
    let brief = job.brief.as_ref().map(|brief| JobBrief { job: brief.job.clone(), ..JobBrief::default() });
    AcceptedJob {
        key: job.key.clone(),
        is_in_file: true,
        submitted_at: job.submitted_at,
        brief,
        ..AcceptedJob::default()
    }
}

impl Journal {
    pub(super) fn job_file(&self, key: &str) -> Option<PathBuf> {
        Some(self.large_jobs.as_ref()?.join(key))
    }

    /// Call before the scheduler gets the job, and [`Self::remove_job_file`] if it refuses.
    pub fn store_if_large(&self, job: &mut AcceptedJob) -> Result<()> {
        let Some(path) = self.job_file(&job.key).filter(|_| job.encoded_len() >= LARGE_BYTES) else {
            return Ok(());
        };
        job.is_in_file = true;
        let mut file = File::create(&path)?;
        for piece in job.encode_to_vec().chunks(SYNCED_BYTES) {
            file.write_all(piece)?;
            file.sync_data()?;
        }
        Ok(self.large_jobs.iter().try_for_each(|folder| File::open(folder)?.sync_all())?)
    }

    pub(super) fn whole_job(&self, journalled: AcceptedJob) -> Result<AcceptedJob> {
        let Some(path) = self.job_file(&journalled.key).filter(|_| journalled.is_in_file) else {
            return Ok(journalled);
        };
        // Protobuf merges messages that follow each other.
        let bytes = [fs::read(path).map_err(damaged)?, journalled.encode_to_vec()].concat();
        AcceptedJob::decode(&bytes[..]).map_err(damaged)
    }

    /// One that stays is deleted at the next start.
    pub fn remove_job_file(&self, key: &str) {
        self.job_file(key).map(fs::remove_file);
    }

    pub(super) fn remove_job_files_but(&self, is_needed: impl Fn(&str) -> bool) {
        let names =
            self.large_jobs.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.file_name());
        names
            .filter_map(|name| name.into_string().ok())
            .filter(|key| !is_needed(key))
            .for_each(|key| self.remove_job_file(&key));
    }
}
