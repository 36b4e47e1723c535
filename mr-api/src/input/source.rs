//! A byte range of an input file that must stay as it was when the job listed it.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use mrs_proto::{Part, bytes_to_path};

use crate::storage::{self, Storage};
use crate::{Error, Result};

/// The file and range that an [`InputFormat`](crate::InputFormat) is to read.
pub struct Source {
    part: Part,
    storage: Storage,
    pub(crate) map_number: u32,
    pub(crate) record_limit: usize,
}

impl Source {
    pub(crate) fn new(part: Part, storage: Storage, map_number: u32, record_limit: usize) -> Self {
        Self { part, storage, map_number, record_limit }
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        bytes_to_path(&self.part.path)
    }

    /// This map's share of the file. A record that starts in it may end beyond it.
    pub fn range(&self) -> Range<u64> {
        self.part.offset..self.part.offset + self.part.length
    }

    /// The file's bytes from `offset` to its end. Pass its errors through [`Self::unreadable`].
    pub fn read_from(&self, offset: u64) -> Result<Box<dyn Read>> {
        self.storage.read_from(&self.part, offset).map_err(|cause| self.unreadable(cause))
    }

    /// The error for a read that failed, with the file's name.
    pub fn unreadable(&self, cause: io::Error) -> Error {
        storage::unreadable(&self.part, cause)
    }
}
