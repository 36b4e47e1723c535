//! The job's maps and reduces.

mod aggregate;
mod last_step;
mod map;
mod reduce;
mod repeats;
mod shuffle;
mod side_output;
mod step;

pub use map::{MapOnly, MapToShuffle};
pub use reduce::Reduce;
pub use shuffle::Shuffle;
pub use step::Step;

/// The group of the job's own counters.
pub const COUNTER_GROUP: &str = "streaming";
/// What reducers printed without having had any input.
pub const DROPPED_RECORDS: &str = "EMPTY_PARTITION_OUTPUT_RECORDS";
