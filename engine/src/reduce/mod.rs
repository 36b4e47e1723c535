//! The reduce side: from the maps' extents to records in key order.

mod files;
mod merge;

use std::iter::Skip;
use std::path::{Path, PathBuf};
use std::slice;

use crate::block::{self, BlockWriter, Extent, RunWriter};
use crate::record::{self, Span};
use crate::sort::SortBuffer;
use crate::{Error, Progress, Result};
use files::{Files, Run};
use merge::Merger;

/// Scattered blocks lie all over their files, so the system's own read-ahead cannot guess the next.
const BLOCKS_READ_AHEAD: usize = 256;

/// What one map wrote for this reduce.
pub struct MapShare {
    pub map: u32,
    pub path: PathBuf,
    pub extents: Vec<Extent>,
}

/// How a bucket's records get their order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The maps used [`crate::Layout::sorted_runs`].
    Merge,
    Sort,
    /// Equal keys come together, and different ones in any order.
    Group,
}

/// Everything that a reduce reads.
pub struct ReduceInput<'a> {
    /// In map order.
    pub shares: &'a [MapShare],
    pub order: Order,
    /// A folder for what does not fit in the budget.
    pub scratch: &'a Path,
    pub budget: usize,
    pub progress: &'a Progress,
}

/// A cursor over one bucket's records, in the [`Order`] asked for. It starts before the first.
pub struct Records<'a>(Source<'a>);

enum Source<'a> {
    Memory { buffer: &'a SortBuffer, next: usize, current: Span },
    Merged(Merger<'a>),
}

impl Records<'_> {
    /// Moves to the next record, if there is one.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool> {
        match &mut self.0 {
            Source::Memory { buffer, next, .. } if *next == buffer.entries().len() => Ok(false),
            Source::Memory { buffer, next, current } => {
                *current = buffer.span(*next);
                *next += 1;
                Ok(true)
            }
            Source::Merged(merger) => merger.advance(),
        }
    }

    #[inline(always)]
    pub fn key(&self) -> &[u8] {
        let (bytes, span) = self.current();
        &bytes[span.key()]
    }

    /// Whether the current record has `key`, which is the key of the record before it.
    #[inline(always)]
    pub fn repeats(&self, key: &[u8]) -> bool {
        record::same_key(self.key(), key)
    }

    #[inline(always)]
    pub fn value(&self) -> &[u8] {
        let (bytes, span) = self.current();
        &bytes[span.value()]
    }

    #[inline(always)]
    fn current(&self) -> (&[u8], Span) {
        match &self.0 {
            Source::Memory { buffer, current, .. } => (buffer.bytes(), *current),
            Source::Merged(merger) => merger.current(),
        }
    }
}

/// Calls `each` with the records of one bucket after another. No key is in two buckets.
pub fn read_buckets<E: From<Error>>(
    input: &ReduceInput<'_>,
    mut each: impl FnMut(Records<'_>) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let mut runs: Vec<Run<'_>> = input.shares.iter().flat_map(Run::all_of).collect();
    runs.sort_by_key(|run| run.extent.bucket);
    input.progress.start(runs.iter().map(|run| run.extent.length).sum());
    let files = Files::new(input.progress);
    let mut buffer = SortBuffer::new(input.budget);
    let spill_path = input.scratch.join("spill");
    let mut ahead = runs.iter().skip(BLOCKS_READ_AHEAD);
    for bucket in runs.chunk_by(|a, b| a.extent.bucket == b.extent.bucket) {
        if input.order == Order::Merge {
            merge_runs(bucket, &files, input, &mut each)?;
            continue;
        }
        let mut spills = BlockWriter::new(&spill_path);
        load_bucket(bucket, &mut ahead, &files, &mut buffer, &mut spills)?;
        if spills.extents.is_empty() {
            if input.order == Order::Group {
                buffer.group()
            } else {
                buffer.sort()
            }
            each(Records(Source::Memory { buffer: &buffer, next: 0, current: Span::default() }))?;
        } else {
            buffer.spill(&mut spills)?;
            // Frees the buffer's memory for the merge.
            buffer = SortBuffer::new(input.budget);
            merge_spills(spills, &spill_path, &files, input, &mut each)?;
        }
    }
    Ok(())
}

/// Reads unsorted blocks into `buffer`, spilling it as a sorted run whenever it is full.
fn load_bucket(
    blocks: &[Run<'_>],
    ahead: &mut Skip<slice::Iter<'_, Run<'_>>>,
    files: &Files<'_>,
    buffer: &mut SortBuffer,
    spills: &mut BlockWriter,
) -> Result<()> {
    buffer.clear();
    for run in blocks {
        let length = run.extent.length as usize;
        if buffer.is_full(length) {
            buffer.spill(spills)?;
        }
        ahead.next().inspect(|later| files.read_ahead(later));
        files.read_whole_block(run, buffer.room(length))?;
        buffer.adopt(block::HEADER, length);
    }
    Ok(())
}

type Consumer<'a, E> = dyn FnMut(Records<'_>) -> std::result::Result<(), E> + 'a;

/// Merges sorted runs. If there are too many to hold a block of each, merges neighbours first.
fn merge_runs<E: From<Error>>(
    runs: &[Run<'_>],
    files: &Files<'_>,
    input: &ReduceInput<'_>,
    each: &mut Consumer<'_, E>,
) -> std::result::Result<(), E> {
    let mut groups = Vec::new();
    let mut rest = runs;
    while !rest.is_empty() {
        let (group, later) = rest.split_at(merge::fan_in(rest, input.budget));
        groups.push(group);
        rest = later;
    }
    if groups.len() <= 1 {
        return each(Records(Source::Merged(Merger::new(runs, files)?)));
    }
    // Each pass has fewer runs than the last, so its file has a name of its own.
    let path = input.scratch.join(format!("merge-{}", runs.len()));
    let mut merged = BlockWriter::new(&path);
    for group in groups {
        let mut records = Records(Source::Merged(Merger::new(group, files)?));
        let mut run = RunWriter::start(&mut merged, 0);
        while records.advance()? {
            run.push(records.key(), records.value())?;
        }
        run.finish()?;
    }
    merge_spills(merged, &path, files, input, each)
}

/// Merges the runs that this reduce wrote itself, then deletes them.
fn merge_spills<E: From<Error>>(
    mut spills: BlockWriter,
    path: &Path,
    files: &Files<'_>,
    input: &ReduceInput<'_>,
    each: &mut Consumer<'_, E>,
) -> std::result::Result<(), E> {
    spills.flush()?;
    let runs: Vec<_> = spills.extents.iter().map(|&extent| Run { map: None, path, extent }).collect();
    merge_runs(&runs, files, input, each)?;
    files.close(path);
    Ok(std::fs::remove_file(path).map_err(Error::scratch(path))?)
}
