//! The chronicles of finished jobs, a file each. They are for people, so a lost one costs nothing else.

use std::io;
use std::path::PathBuf;

use mrs_proto::{JobChronicle, JobId, Message};

pub struct Chronicles {
    folder: PathBuf,
}

impl Chronicles {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    fn path(&self, job: JobId) -> PathBuf {
        self.folder.join(job.to_string())
    }

    /// One from before a restart knows more, and stays.
    pub fn save(&self, job: JobId, chronicle: &JobChronicle) -> io::Result<()> {
        if self.path(job).exists() {
            return Ok(());
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        io::Write::write_all(&mut file, &chronicle.encode_to_vec())?;
        Ok(file.persist(self.path(job)).map(drop)?)
    }

    pub fn load(&self, job: JobId) -> JobChronicle {
        let saved =
            std::fs::read(self.path(job)).ok().and_then(|bytes| JobChronicle::decode(&bytes[..]).ok());
        saved.unwrap_or_else(|| JobChronicle { is_partial: true, ..JobChronicle::default() })
    }

    pub fn remove(&self, job: JobId) {
        let _ = std::fs::remove_file(self.path(job));
    }
}
