//! Records of one size, with nothing between them.

use super::options::RECORD_LENGTH;
use crate::input::Window;
use crate::{InputFormat, Options, OutputFormat, Result, Source, Splitting};

/// Records of [`RECORD_LENGTH`] bytes each, as `&[u8]`. A file that ends in the middle of one fails the job.
///
/// On output the option may be left out, and the first record then sets the length.
///
/// ```
/// use mr_api::options::RECORD_LENGTH;
/// use mr_api::{FixedLength, Output, Stage};
///
/// let keys: Stage = Stage::read::<FixedLength>()
///     .option(RECORD_LENGTH, 100)
///     .map(|record, out: &mut Output<FixedLength>| Ok(out.write(&record[..10])))
///     .into();
/// ```
pub struct FixedLength;

pub struct Reader {
    window: Window,
    length: usize,
    end: u64,
}

fn record_length(options: &Options) -> Result<usize> {
    match options.require(RECORD_LENGTH)? {
        0 => Err(RECORD_LENGTH.must_be("at least 1")),
        length => Ok(length),
    }
}

impl InputFormat for FixedLength {
    type Record<'a> = &'a [u8];
    type Reader = Reader;

    fn splitting(options: &Options) -> Result<Splitting> {
        record_length(options).map(|_| Splitting::Anywhere)
    }

    fn open(source: Source) -> Result<Reader> {
        let (length, range) = (record_length(source.options())?, source.range());
        source.check_record_size(length)?;
        let start = range.start.next_multiple_of(length as u64);
        Ok(Reader { window: Window::open(source, start)?, length, end: range.end })
    }

    #[inline(always)]
    fn next_record<'a>(reader: &'a mut Reader, offset: &mut u64) -> Result<Option<&'a [u8]>> {
        *offset = reader.window.offset();
        if *offset >= reader.end || reader.window.is_at_end()? {
            return Ok(None);
        }
        reader.window.take(reader.length).map(Some)
    }

    fn last_record(reader: &Reader) -> &[u8] {
        reader.window.behind(reader.length)
    }
}

impl OutputFormat for FixedLength {
    type Record<'a> = [u8];
    type Writer = Option<usize>;

    fn create(options: &Options, _: &mut Vec<u8>) -> Result<Option<usize>> {
        options.get(RECORD_LENGTH)
    }

    #[inline(always)]
    fn write(length: &mut Option<usize>, record: &[u8], file: &mut Vec<u8>) -> Result {
        let length = *length.get_or_insert(record.len());
        if record.len() != length {
            return Err(format!("a record of {} bytes cannot go among ones of {length}", record.len()).into());
        }
        file.extend_from_slice(record);
        Ok(())
    }
}
