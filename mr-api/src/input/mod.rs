//! How a map's share of the input becomes records.

mod bad_record;
mod intake;
mod plain_file;
mod source;
mod unpacked;
mod window;
mod words;

use std::num::NonZeroU64;

pub use bad_record::BadRecord;
pub(crate) use intake::Intake;
pub use plain_file::read_file;
pub use source::Source;
pub(crate) use unpacked::Damaged;
pub(crate) use window::Window;
pub use words::words;

use crate::{Options, Result};

/// Reads the records of one byte range of one file.
///
/// However a file is cut into ranges, each of its records must come from exactly one of them. A compressed
/// file comes unpacked, as one range.
///
/// ```
/// use std::io::{BufReader, Bytes, Read};
///
/// use mr_api::{InputFormat, Result, Source};
///
/// /// Each byte is a record.
/// struct Samples;
///
/// impl InputFormat for Samples {
///     type Record<'a> = u8;
///     type Reader = (Source, std::iter::Zip<std::ops::Range<u64>, Bytes<BufReader<Box<dyn Read>>>>);
///
///     fn open(source: Source) -> Result<Self::Reader> {
///         let samples = source.range().zip(BufReader::new(source.read_from(source.range().start)?).bytes());
///         Ok((source, samples))
///     }
///
///     fn next_record((source, samples): &mut Self::Reader, offset: &mut u64) -> Result<Option<u8>> {
///         let Some((at, sample)) = samples.next() else { return Ok(None) };
///         *offset = at;
///         sample.map(Some).map_err(|cause| source.unreadable(cause))
///     }
/// }
/// ```
pub trait InputFormat: 'static {
    /// What the map gets. It may borrow from the reader.
    type Record<'a>;

    /// What the format keeps while it reads one range.
    type Reader;

    /// Whether the format reads `--input`. Only [`MapNumber`] does not.
    const READS_FILES: bool = true;

    /// Where files may be cut. Also asked before the job is submitted, so an error here refuses it.
    fn splitting(_options: &Options) -> Result<Splitting> {
        Ok(Splitting::Anywhere)
    }

    /// Starts on a range.
    fn open(source: Source) -> Result<Self::Reader>;

    /// The next record of the range. Before reading it, sets `offset` to where it starts in the file,
    /// for progress and for error messages.
    ///
    /// After a [`BadRecord`], from [`Source::bad_record`], the next call must go on to the next record.
    /// After any other error there is no next call.
    fn next_record<'a>(reader: &'a mut Self::Reader, offset: &mut u64) -> Result<Option<Self::Record<'a>>>;

    /// How many records this stands for in the counter `MAP_INPUT_RECORDS`.
    #[inline(always)]
    fn records_in(_record: &Self::Record<'_>) -> u64 {
        1
    }

    /// The bytes of the record that was read last, for a job that keeps the records it skips.
    fn last_record(_reader: &Self::Reader) -> &[u8] {
        &[]
    }
}

/// Where a format's files may be cut into ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitting {
    /// At any byte: the reader finds the first record of its range.
    Anywhere,
    /// Nowhere: one map reads the whole file.
    Never,
    /// After every so many lines, each range making a map of its own.
    EveryLines(NonZeroU64),
}

/// The input of a job that reads nothing: each map gets one record, its own number.
/// [`Job::maps`](crate::Job::maps) says how many there are.
pub struct MapNumber;

impl InputFormat for MapNumber {
    type Record<'a> = u32;
    type Reader = Option<u32>;

    const READS_FILES: bool = false;

    fn open(source: Source) -> Result<Option<u32>> {
        Ok(Some(source.task.index))
    }

    fn next_record(number: &mut Option<u32>, _: &mut u64) -> Result<Option<u32>> {
        Ok(number.take())
    }
}
