//! Files at plain paths.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::num::NonZeroU64;
use std::os::unix::fs::FileExt;
use std::path::Path;

use mrs_proto::{Part, bytes_to_path, modified_nanos};
use rustix::fs::{Advice, fadvise};

use crate::Result;
use crate::error::TaskError;

/// The disk starts on each this many bytes at once, so that the final sync has little left to wait for.
const WRITE_BACK_SIZE: u64 = 8 << 20;

/// Call after reading: a change at any time since the listing shows then. The TaskTracker checks the files
/// that it reads itself.
pub(crate) fn check_unchanged(part: &Part) -> Result {
    if !part.is_plain() {
        return Ok(());
    }
    let path = bytes_to_path(&part.path);
    match path.metadata().map(|now| (now.len(), modified_nanos(&now))) {
        Ok(now) if now == (part.file_size, part.modified_nanos) => Ok(()),
        Ok(_) => Err(TaskError::InputChanged(path.into()).into()),
        Err(cause) => Err(super::unreadable(part, cause)),
    }
}

pub(super) struct Reader {
    file: File,
    offset: u64,
    size: u64,
}

impl Reader {
    pub fn open(part: &Part, offset: u64) -> io::Result<Self> {
        Ok(Self { file: File::open(bytes_to_path(&part.path))?, offset, size: part.file_size })
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Knowing the size saves a call for each small file.
        if self.offset >= self.size {
            return Ok(0);
        }
        let length = self.file.read_at(buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}

pub(super) struct Writer {
    file: File,
    length: u64,
    written_back: u64,
}

impl Writer {
    pub fn create(folder: &Path, name: &str) -> io::Result<Self> {
        // One at a time: if the attempt's folder has been cleaned up, it must not come back.
        for (slash, _) in name.match_indices('/') {
            match std::fs::create_dir(folder.join(&name[..slash])) {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                outcome => outcome?,
            }
        }
        Ok(Self { file: File::create_new(folder.join(name))?, length: 0, written_back: 0 })
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.length += bytes.len() as u64;
        if self.length - self.written_back >= WRITE_BACK_SIZE {
            // This advice starts writing dirty pages and frees those already written, which leaves the
            // page cache to the job's input and scratch files. Nothing depends on it being taken.
            let start = self.written_back.saturating_sub(16 * WRITE_BACK_SIZE);
            let _ = fadvise(&self.file, start, NonZeroU64::new(self.length - start), Advice::DontNeed);
            self.written_back = self.length;
        }
        Ok(())
    }

    /// Returns the file's size.
    pub fn finish(self) -> io::Result<u64> {
        self.file.sync_data().map(|()| self.length)
    }
}
