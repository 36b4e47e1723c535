//! What tasks print, in one file for each job, so that a log outlives its tracker.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use mrs_proto::text::Size;
use mrs_proto::{AttemptId, JobId};

const MAX_JOB_LOG: Size = Size(64 << 20);

pub struct TaskLogs {
    folder: PathBuf,
}

impl TaskLogs {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn path(&self, job: JobId) -> PathBuf {
        self.folder.join(format!("{job}.log"))
    }

    /// Adds `text` under a heading that names its attempt and host.
    pub fn append(&self, attempt: AttemptId, host: &str, text: &[u8]) -> io::Result<()> {
        let mut file = File::options().append(true).create(true).open(self.path(attempt.job()))?;
        let size = file.metadata()?.len();
        if size >= MAX_JOB_LOG.0 {
            return Ok(());
        }
        let mut entry = format!("==> {attempt} on {host} <==\n").into_bytes();
        entry.extend_from_slice(text.strip_suffix(b"\n").unwrap_or(text));
        entry.push(b'\n');
        if size + entry.len() as u64 >= MAX_JOB_LOG.0 {
            writeln!(
                entry,
                "[mrs: the job's log has reached the limit of {MAX_JOB_LOG}; the rest is dropped]"
            )?;
        }
        file.write_all(&entry)
    }

    pub fn remove(&self, job: JobId) {
        // Most jobs have none.
        let _ = std::fs::remove_file(self.path(job));
    }
}
