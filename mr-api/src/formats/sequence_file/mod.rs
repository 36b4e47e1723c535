//! Hadoop's SequenceFile, version 6.
//!
//! After the header come records, or blocks of them, with the file's sync marker in between now and then.
//! What follows a marker belongs to the range in which that marker starts.

mod any;
mod reader;
#[cfg(test)]
mod tests;
mod writable;
mod writer;

use std::fmt;
use std::marker::PhantomData;

pub use any::AnySequenceFile;
use reader::Reader;
use writable::AppendText;
pub use writable::{TextBytes, VInt, VLong, Writable, java_float};
use writer::Writer;

use crate::{InputFormat, Options, OutputFormat, Result, Source};

const MAGIC: &[u8] = b"SEQ\x06";
/// Stands where a record's length would, before the sync marker.
const SYNC_ESCAPE: [u8; 4] = [0xff; 4];
const MARKER_SIZE: usize = 16;

/// Hadoop's SequenceFile of keys `K` and values `V`, plain or compressed by record or by block.
///
/// ```
/// use mr_api::options::{CODEC, COMPRESSION_TYPE};
/// use mr_api::{Codec, CompressionType, Output, SequenceFile, Stage};
///
/// let swap = Stage::read::<SequenceFile<str, i64>>()
///     .map(|(word, count), out: &mut Output<SequenceFile<i64, str>>| Ok(out.write((count, word))));
/// let swap: Stage = Stage::from(swap).option(CODEC, Codec::Snappy).option(COMPRESSION_TYPE, CompressionType::Block);
/// ```
pub struct SequenceFile<K: ?Sized, V: ?Sized>(PhantomData<K>, PhantomData<fn(&V)>);

/// What a compressed [`SequenceFile`] compresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompressionType {
    /// Nothing.
    None,
    /// Each value by itself.
    Record,
    /// Keys and values, a megabyte at a time. Far smaller and faster.
    Block,
}

impl fmt::Display for CompressionType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_uppercase())
    }
}

impl std::str::FromStr for CompressionType {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Self, &'static str> {
        let is_named = |kind: &Self| kind.to_string().eq_ignore_ascii_case(name);
        [Self::None, Self::Record, Self::Block]
            .into_iter()
            .find(is_named)
            .ok_or("choose NONE, RECORD or BLOCK")
    }
}

impl<K: Writable + ?Sized, V: Writable + ?Sized> InputFormat for SequenceFile<K, V> {
    type Record<'a> = (K::Item<'a>, V::Item<'a>);
    type Reader = Reader;

    fn open(source: Source) -> Result<Reader> {
        let reader = Reader::open(source)?;
        match &reader.classes {
            Some([key, value]) if (&key[..], &value[..]) != (K::CLASS, V::CLASS) => {
                Err(reader.source().malformed(format_args!(
                    "it holds {key} and {value}, but the job reads {} and {}",
                    K::CLASS,
                    V::CLASS
                )))
            }
            _ => Ok(reader),
        }
    }

    #[inline]
    fn next_record<'a>(reader: &'a mut Reader, offset: &mut u64) -> Result<Option<Self::Record<'a>>> {
        if !reader.advance(offset)? {
            return Ok(None);
        }
        let (key, value) = reader.key_and_value();
        let pair = K::read(key).and_then(|key| Ok((key, V::read(value)?)));
        pair.map(Some).map_err(|cause| reader.source().bad_record(*offset, &reader.record, cause))
    }

    fn last_record(reader: &Reader) -> &[u8] {
        &reader.record
    }
}

impl<K: Writable + ?Sized, V: Writable + ?Sized> OutputFormat for SequenceFile<K, V> {
    type Record<'a> = (K::Item<'a>, V::Item<'a>);
    type Writer = Writer;

    const COMPRESSES_ITSELF: bool = true;

    fn create(options: &Options, file: &mut Vec<u8>) -> Result<Writer> {
        Writer::create([K::CLASS, V::CLASS], options, file)
    }

    #[inline]
    fn write(writer: &mut Writer, (key, value): &Self::Record<'_>, file: &mut Vec<u8>) -> Result {
        writer.write(|bytes| K::write(key, bytes), |bytes| V::write(value, bytes), file)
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

/// A [`SequenceFile`] of any of the built-in [`Writable`] classes, with keys and values as the text that
/// Java's `toString` gives. `Text` comes as it is, UTF-8 or not.
///
/// ```
/// use mr_api::{Output, SequenceFileAsText, Stage};
///
/// let dump: Stage = Stage::read::<SequenceFileAsText>().map(|pair, out: &mut Output| Ok(out.write(pair))).into();
/// ```
pub struct SequenceFileAsText;

pub struct TextReader {
    pairs: Reader,
    append: Vec<AppendText>,
    text: Vec<u8>,
}

impl InputFormat for SequenceFileAsText {
    type Record<'a> = (&'a [u8], &'a [u8]);
    type Reader = TextReader;

    fn open(source: Source) -> Result<TextReader> {
        let pairs = Reader::open(source)?;
        let of_class = |class: &String| {
            let unknown =
                || pairs.source().malformed(format_args!("it holds {class}, which mrs cannot show as text"));
            writable::text_of(class).ok_or_else(unknown)
        };
        let append = pairs.classes.iter().flatten().map(of_class).collect::<Result<_>>()?;
        Ok(TextReader { pairs, append, text: Vec::new() })
    }

    fn next_record<'a>(reader: &'a mut TextReader, offset: &mut u64) -> Result<Option<Self::Record<'a>>> {
        let TextReader { pairs, append, text } = reader;
        if !pairs.advance(offset)? {
            return Ok(None);
        }
        let (key, value) = pairs.key_and_value();
        let bad = |cause| pairs.source().bad_record(*offset, &pairs.record, cause);
        text.clear();
        append[0](key, text).map_err(bad)?;
        let key_length = text.len();
        append[1](value, text).map_err(bad)?;
        Ok(Some(text.split_at(key_length)))
    }

    fn last_record(reader: &TextReader) -> &[u8] {
        &reader.pairs.record
    }
}
