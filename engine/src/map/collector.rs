//! Takes a map's records and writes its output file.

use std::path::Path;

use super::Layout;
use crate::block::{BlockWriter, Extent};
use crate::machine::prefetch;
use crate::sort::SortBuffer;
use crate::{Result, record};

/// Large enough to make a reduce's reads cheap, small enough for all open blocks to stay cached.
const SCATTER_BLOCK: usize = 32 << 10;

/// The bucket for what travels with a map's records but is none of them. Its blocks are never sorted runs.
pub const ASIDE: u32 = u32::MAX;

/// What a map wrote.
pub struct MapOutput {
    /// By bucket, then in the order written. With none, there is no file.
    pub extents: Vec<Extent>,
    /// Equal for two maps that collected the same records with the same layout and budget.
    pub digest: u64,
}

/// Partitions records and spills them to one file, within a budget.
pub struct Collector {
    layout: Layout,
    file: BlockWriter,
    held: Held,
    aside: Vec<u8>,
}

enum Held {
    ToSort(SortBuffer),
    /// One open block for each bucket.
    Scattered {
        blocks: Vec<Vec<u8>>,
        block_size: usize,
    },
}

impl Collector {
    pub fn new(layout: Layout, path: &Path, budget: usize) -> Self {
        let held = if layout.is_sorted() {
            Held::ToSort(SortBuffer::new(budget))
        } else {
            let block_size = (budget / layout.buckets()).min(SCATTER_BLOCK);
            Held::Scattered { blocks: vec![Vec::new(); layout.buckets()], block_size }
        };
        Self { layout, file: BlockWriter::new(path), held, aside: Vec::new() }
    }

    #[inline]
    pub fn collect(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.collect_in(self.layout.bucket(key), key, value)
    }

    /// The bucket that [`Self::collect`] would put this key in.
    #[inline]
    pub fn bucket_of(&self, key: &[u8]) -> u32 {
        self.layout.bucket(key)
    }

    /// Like [`Self::collect`], into a given bucket of the layout.
    #[inline(always)]
    pub fn collect_in(&mut self, bucket: u32, key: &[u8], value: &[u8]) -> Result<()> {
        let size = record::MAX_HEADER + key.len() + value.len();
        match &mut self.held {
            Held::ToSort(buffer) => {
                if buffer.is_full(size) {
                    buffer.spill(&mut self.file)?;
                }
                buffer.push(bucket, key, value);
            }
            Held::Scattered { blocks, block_size } => {
                let block = &mut blocks[bucket as usize];
                if block.len() + size > block.capacity() {
                    write_scattered(&mut self.file, &self.layout, bucket, block)?;
                    if size > *block_size {
                        // Alone, so that one large record does not leave its bucket's buffer large.
                        let mut alone = Vec::with_capacity(size);
                        record::append(&mut alone, key, value);
                        return write_scattered(&mut self.file, &self.layout, bucket, &mut alone);
                    }
                    block.reserve_exact(*block_size);
                }
                record::append(block, key, value);
                // The open blocks together outgrow the nearer caches.
                prefetch(block.as_ptr_range().end.wrapping_add(64));
                prefetch(block.as_ptr_range().end.wrapping_add(128));
            }
        }
        Ok(())
    }

    /// Sends `bytes` to the last reduce, as a value in the bucket [`ASIDE`].
    pub fn set_aside(&mut self, bytes: &[u8]) -> Result<()> {
        record::append(&mut self.aside, &[], bytes);
        if self.aside.len() >= SCATTER_BLOCK { self.write_aside() } else { Ok(()) }
    }

    fn write_aside(&mut self) -> Result<()> {
        if self.aside.is_empty() {
            return Ok(());
        }
        self.file.start_extent(self.layout.partitions() - 1, ASIDE);
        self.file.write_block(&std::mem::take(&mut self.aside))
    }

    pub fn finish(mut self) -> Result<MapOutput> {
        match &mut self.held {
            Held::ToSort(buffer) => buffer.spill(&mut self.file)?,
            Held::Scattered { blocks, .. } => {
                for (bucket, block) in (0..).zip(blocks) {
                    write_scattered(&mut self.file, &self.layout, bucket, block)?;
                }
            }
        }
        self.write_aside()?;
        self.file.flush()?;
        self.file.extents.sort_by_key(|extent| extent.bucket);
        Ok(MapOutput { extents: self.file.extents, digest: self.file.digest })
    }
}

#[inline(never)]
fn write_scattered(file: &mut BlockWriter, layout: &Layout, bucket: u32, block: &mut Vec<u8>) -> Result<()> {
    if !block.is_empty() {
        file.start_extent(layout.partition(bucket), bucket);
        file.write_block(block)?;
        block.clear();
    }
    Ok(())
}
