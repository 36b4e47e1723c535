//! The map side: from emitted records to one indexed file.

mod collector;
mod combine;
mod cut_points;
mod layout;

pub use collector::{ASIDE, Collector, MapOutput};
pub use combine::{CombineTable, KeyBatch};
pub use cut_points::{CutPoints, Sampler};
pub use layout::Layout;
