//! How a map's share of the input becomes records.

mod lines;
mod source;
mod words;

pub use lines::{Lines, Utf8Lines};
pub use source::Source;
pub use words::words;

use crate::Result;

/// Reads the records of one byte range of one file.
///
/// However a file is cut into ranges, each of its records must come from exactly one of them.
pub trait InputFormat: Sized + 'static {
    /// What the map gets. It may borrow from the reader.
    type Record<'a>;

    /// Whether the format reads `--input`. Only [`MapNumber`] does not.
    const READS_FILES: bool = true;

    /// Starts on a range.
    fn open(source: Source) -> Result<Self>;

    /// The next record of the range. Before reading it, sets `offset` to where it starts in the file,
    /// for progress and for error messages.
    fn next_record(&mut self, offset: &mut u64) -> Result<Option<Self::Record<'_>>>;
}

/// The input of a job that reads nothing: each map gets one record, its own number.
/// [`Job::maps`](crate::Job::maps) says how many there are.
pub struct MapNumber(Option<u32>);

impl InputFormat for MapNumber {
    type Record<'a> = u32;

    const READS_FILES: bool = false;

    fn open(source: Source) -> Result<Self> {
        Ok(Self(Some(source.map_number)))
    }

    fn next_record(&mut self, _: &mut u64) -> Result<Option<u32>> {
        Ok(self.0.take())
    }
}
