//! Files of checksummed blocks. A block is its payload's length (4 bytes), the payload's XXH3 (8 bytes)
//! and the payload, which holds whole records.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{Error, Result, record};

pub(crate) const HEADER: usize = 12;
/// The size at which a block of a sorted run ends.
pub(crate) const RUN_BLOCK: usize = 64 << 10;
/// Blocks reach the file in writes of this size, at multiples of it, which lets the kernel use large pages.
const WRITE_SIZE: usize = 256 << 10;

/// Consecutive blocks of one bucket: a sorted run, or one unsorted block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The reduce that it is meant for.
    pub partition: u32,
    /// Numbered across all partitions. A reduce handles one bucket at a time, in this order.
    pub bucket: u32,
    pub offset: u64,
    pub length: u64,
    pub largest_block: u32,
}

/// Appends blocks to a file, and keeps their index and digest.
pub(crate) struct BlockWriter {
    path: PathBuf,
    /// Made at the first write: many maps have no output.
    file: Option<File>,
    unwritten: Vec<u8>,
    length: u64,
    pub extents: Vec<Extent>,
    pub digest: u64,
}

impl BlockWriter {
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.into(),
            file: None,
            unwritten: Vec::new(),
            length: 0,
            extents: Vec::new(),
            digest: 0,
        }
    }

    /// Begins the extent that the next blocks belong to.
    pub fn start_extent(&mut self, partition: u32, bucket: u32) {
        self.extents.push(Extent { partition, bucket, offset: self.length, length: 0, largest_block: 0 });
    }

    pub fn write_block(&mut self, payload: &[u8]) -> Result<()> {
        let checksum = xxh3_64(payload);
        let extent = self.extents.last_mut().expect("an extent was started");
        let size = HEADER + payload.len();
        extent.length += size as u64;
        extent.largest_block = extent.largest_block.max(size as u32);
        self.length += size as u64;
        self.digest = xxh3_64_with_seed(&(checksum ^ u64::from(extent.bucket)).to_le_bytes(), self.digest);
        self.write(&(payload.len() as u32).to_le_bytes())?;
        self.write(&checksum.to_le_bytes())?;
        self.write(payload)
    }

    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let Some((head, tail)) = bytes.split_at_checked(WRITE_SIZE - self.unwritten.len()) {
            self.unwritten.extend_from_slice(head);
            self.flush()?;
            bytes = tail;
        }
        self.unwritten.extend_from_slice(bytes);
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(File::create(&self.path).map_err(Error::scratch(&self.path))?),
        };
        file.write_all(&self.unwritten).map_err(Error::scratch(&self.path))?;
        self.unwritten.clear();
        Ok(())
    }
}

/// Writes records that are already in order as one extent.
pub(crate) struct RunWriter<'a> {
    file: &'a mut BlockWriter,
    block: Vec<u8>,
}

impl<'a> RunWriter<'a> {
    pub fn start(file: &'a mut BlockWriter, partition: u32) -> Self {
        file.start_extent(partition, partition);
        Self { file, block: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        record::append(&mut self.block, key, value);
        if self.block.len() >= RUN_BLOCK {
            self.file.write_block(&self.block)?;
            self.block.clear();
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        if self.block.is_empty() { Ok(()) } else { self.file.write_block(&self.block) }
    }
}

/// The length, header included, of the block that `bytes` starts with.
pub(crate) fn block_length(bytes: &[u8]) -> Option<usize> {
    Some(HEADER + u32::from_le_bytes(*bytes.first_chunk()?) as usize)
}

/// Checks that `block` is exactly one undamaged block.
pub(crate) fn verify(block: &[u8]) -> io::Result<()> {
    let intact = block.len() > HEADER
        && block_length(block) == Some(block.len())
        && block[4..HEADER] == xxh3_64(&block[HEADER..]).to_le_bytes();
    if intact {
        Ok(())
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidData, "a block fails its checksum"))
    }
}

/// Reads an extent one verified block at a time, with one system call for each.
pub(crate) struct BlockReader {
    /// Of the next block.
    offset: u64,
    end: u64,
    largest_block: usize,
    /// The current block, then the header of the next.
    pub buffer: Vec<u8>,
    pub block_end: usize,
}

impl BlockReader {
    pub fn new(extent: &Extent) -> Self {
        let (offset, largest_block) = (extent.offset, extent.largest_block as usize);
        Self { offset, end: offset + extent.length, largest_block, buffer: Vec::new(), block_end: 0 }
    }

    pub fn is_finished(&self) -> bool {
        self.offset >= self.end
    }

    pub fn read_block(&mut self, file: &File) -> io::Result<()> {
        let remaining = (self.end - self.offset).try_into().unwrap_or(usize::MAX);
        let length = block_length(&self.buffer[self.block_end..]).unwrap_or(self.largest_block);
        // A damaged length must not decide how much is allocated.
        self.buffer.resize((length.min(self.largest_block) + HEADER).min(remaining), 0);
        file.read_exact_at(&mut self.buffer, self.offset)?;
        self.block_end = block_length(&self.buffer).unwrap_or(0).min(self.buffer.len());
        self.offset += self.block_end as u64;
        verify(&self.buffer[..self.block_end])
    }
}
