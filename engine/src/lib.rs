//! The part of a task that sees only bytes: combine, partition, spill, sort and merge.
//!
//! A map feeds a [`Collector`], perhaps through a [`CombineTable`], and gets one file of checksummed
//! blocks with an index of [`Extent`]s. A reduce hands the extents meant for it to [`read_buckets`] and
//! gets them back as [`Records`] in key order. Equal keys come by map, then in the order collected.
//!
//! Nothing here allocates or calls the system per record, and every buffer fits a given budget.

mod block;
mod error;
pub mod machine;
mod map;
mod progress;
mod record;
mod reduce;
mod sort;
mod sorter;

pub use block::Extent;
pub use error::{Error, Result};
pub use map::{ASIDE, Collector, CombineTable, CutPoints, KeyBatch, Layout, MapOutput, Sampler};
pub use progress::Progress;
pub use reduce::{MapShare, Order, Records, ReduceInput, read_buckets};
pub use sorter::Sorter;

/// The share of a task's memory that the engine's buffers may fill. The rest is for the program, its
/// input and output buffers and the job's own data.
pub fn buffer_budget(task_memory: u64) -> usize {
    (task_memory / 4 * 3).try_into().unwrap_or(usize::MAX)
}

/// The largest line, or key with its value, that a task with this much memory takes.
pub fn record_limit(task_memory: u64) -> usize {
    (task_memory / 8).clamp(64 << 20, 1 << 30) as usize
}
