//! SequenceFiles whose classes are known only at run time.

use super::{Reader, Writer};
use crate::options::{KEY_CLASS, VALUE_CLASS};
use crate::{InputFormat, Options, OutputFormat, Result, Source};

/// A [`SequenceFile`](crate::SequenceFile) of any classes, with keys and values as their classes write
/// them. Each record of the input comes after the names of its key's and its value's class. The output's
/// classes are [`KEY_CLASS`] and [`VALUE_CLASS`].
///
/// ```
/// use mr_api::{AnySequenceFile, Output, Stage};
///
/// let sizes: Stage = Stage::read::<AnySequenceFile>()
///     .map(|([_, class], _, value), out: &mut Output| Ok(out.write((class, value.len()))))
///     .into();
/// ```
pub struct AnySequenceFile;

impl InputFormat for AnySequenceFile {
    type Record<'a> = (&'a [String; 2], &'a [u8], &'a [u8]);
    type Reader = Reader;

    fn open(source: Source) -> Result<Reader> {
        Reader::open(source)
    }

    #[inline]
    fn next_record<'a>(reader: &'a mut Reader, offset: &mut u64) -> Result<Option<Self::Record<'a>>> {
        if !reader.advance(offset)? {
            return Ok(None);
        }
        let (key, value) = reader.key_and_value();
        Ok(reader.classes.as_ref().map(|classes| (classes, key, value)))
    }

    fn last_record(reader: &Reader) -> &[u8] {
        &reader.record
    }
}

impl OutputFormat for AnySequenceFile {
    type Record<'a> = (&'a [u8], &'a [u8]);
    type Writer = Writer;

    const COMPRESSES_ITSELF: bool = true;

    fn create(options: &Options, file: &mut Vec<u8>) -> Result<Writer> {
        Writer::create([&options.require(KEY_CLASS)?, &options.require(VALUE_CLASS)?], options, file)
    }

    #[inline]
    fn write(writer: &mut Writer, &(key, value): &Self::Record<'_>, file: &mut Vec<u8>) -> Result {
        writer.write(|bytes| bytes.extend_from_slice(key), |bytes| bytes.extend_from_slice(value), file)
    }

    fn held_bytes(writer: &Writer) -> usize {
        writer.held_bytes()
    }

    fn release(writer: &mut Writer, file: &mut Vec<u8>) -> Result {
        writer.end_block(file)
    }

    fn finish(mut writer: Writer, file: &mut Vec<u8>) -> Result {
        writer.end_block(file)
    }
}
