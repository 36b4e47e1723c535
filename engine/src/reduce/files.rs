//! The files that a reduce reads, with a bounded number open at once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::num::NonZeroU64;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::fs::{Advice, fadvise};
use rustix::process::{Resource, getrlimit};

use super::MapShare;
use crate::block::{self, BlockReader, Extent};
use crate::{Error, Progress, Result};

const MAX_OPEN_FILES: u64 = 512;

/// An extent, and where it came from.
pub(super) struct Run<'a> {
    /// None for the reduce's own spills.
    pub map: Option<u32>,
    pub path: &'a Path,
    pub extent: Extent,
}

impl<'a> Run<'a> {
    pub fn all_of(share: &'a MapShare) -> impl Iterator<Item = Self> {
        share.extents.iter().map(|&extent| Self { map: Some(share.map), path: &share.path, extent })
    }
}

pub(super) struct Files<'a> {
    open: RefCell<HashMap<OsString, File>>,
    max_open: usize,
    progress: &'a Progress,
}

impl<'a> Files<'a> {
    pub fn new(progress: &'a Progress) -> Self {
        // Half of what the process may open is left to the job's code.
        let half = getrlimit(Resource::Nofile).current.map_or(u64::MAX, |limit| limit / 2);
        Self { open: RefCell::default(), max_open: half.min(MAX_OPEN_FILES) as usize, progress }
    }

    /// Reads and verifies an extent that is a single block.
    pub fn read_whole_block(&self, run: &Run<'_>, block: &mut [u8]) -> Result<()> {
        self.read(run, |file| {
            file.read_exact_at(block, run.extent.offset)?;
            block::verify(block).map(|()| block.len())
        })
    }

    /// Has the disk start on an extent that will be read soon. Nothing depends on the advice being taken.
    pub fn read_ahead(&self, run: &Run<'_>) {
        if let Some(file) = self.open.borrow().get(run.path.as_os_str()) {
            let _ = fadvise(file, run.extent.offset, NonZeroU64::new(run.extent.length), Advice::WillNeed);
        }
    }

    pub fn read_next_block(&self, run: &Run<'_>, reader: &mut BlockReader) -> Result<()> {
        self.read(run, |file| reader.read_block(file).map(|()| reader.block_end))
    }

    fn read(&self, run: &Run<'_>, read: impl FnOnce(&File) -> io::Result<usize>) -> Result<()> {
        let mut open = self.open.borrow_mut();
        let outcome = match open.get(run.path.as_os_str()) {
            Some(file) => read(file),
            None => File::open(run.path).and_then(|file| {
                let length = read(&file)?;
                // Reads go round the files, so keeping the first ones beats evicting the oldest.
                if open.len() < self.max_open {
                    open.insert(run.path.into(), file);
                }
                Ok(length)
            }),
        };
        match (outcome, run.map) {
            (Ok(length), Some(_)) => self.progress.set_done(self.progress.done() + length as u64),
            (Ok(_), None) => self.progress.tick(),
            (Err(_), Some(map)) => return Err(Error::CorruptMapOutput { map }),
            (Err(cause), None) => return Err(Error::scratch(run.path)(cause)),
        }
        Ok(())
    }

    pub fn close(&self, path: &Path) {
        self.open.borrow_mut().remove(path.as_os_str());
    }
}
