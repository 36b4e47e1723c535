//! A byte range of an input file that must stay as it was when the job listed it.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use mrs_proto::{Part, bytes_to_path, modified_nanos};

use crate::Result;
use crate::error::TaskError;

/// The file and range that an [`InputFormat`](crate::InputFormat) is to read.
pub struct Source {
    part: Part,
    pub(crate) map_number: u32,
    pub(crate) record_limit: usize,
}

impl Source {
    pub(crate) fn new(part: Part, map_number: u32, record_limit: usize) -> Self {
        Self { part, map_number, record_limit }
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        bytes_to_path(&self.part.path)
    }

    /// This map's share of the file. A record that starts in it may end beyond it.
    pub fn range(&self) -> Range<u64> {
        self.part.offset..self.part.offset + self.part.length
    }

    /// The file's bytes from `offset` to its end.
    pub fn read_from(&self, offset: u64) -> Result<impl Read + use<>> {
        let file = File::open(self.path()).map_err(|cause| self.unreadable(cause))?;
        Ok(FileFrom { file, offset, size: self.part.file_size })
    }

    pub(crate) fn unreadable(&self, cause: io::Error) -> TaskError {
        TaskError::Input { path: self.path().into(), cause }
    }

    /// Call after reading: a change at any time since the listing shows then.
    pub(crate) fn check_unchanged(part: &Part) -> Result {
        let path = bytes_to_path(&part.path);
        match path.metadata().map(|now| (now.len(), modified_nanos(&now))) {
            Ok(now) if now == (part.file_size, part.modified_nanos) => Ok(()),
            Ok(_) => Err(TaskError::InputChanged(path.into()).into()),
            Err(cause) => Err(TaskError::Input { path: path.into(), cause }.into()),
        }
    }
}

struct FileFrom {
    file: File,
    offset: u64,
    size: u64,
}

impl Read for FileFrom {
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
