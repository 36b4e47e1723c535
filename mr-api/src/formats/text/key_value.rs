//! Lines that are a key, a separator and a value.

use memchr::memmem::Finder;

use super::LineReader;
use crate::options::{KEY_SEPARATOR, OUTPUT_SEPARATOR};
use crate::{AsRecord, InputFormat, Options, OutputFormat, Result, Source, Splitting, Text};

/// Lines as `(key, value)` bytes, parted at the first [`KEY_SEPARATOR`]. A line without one is all key. As in
/// Hadoop, only the separator's first character counts.
///
/// As an output format, it takes a pair of any [`Text`], and writes [`OUTPUT_SEPARATOR`] between them.
///
/// ```
/// use mr_api::{KeyValueLines, Output, Stage};
///
/// let swap: Stage = Stage::read::<KeyValueLines>()
///     .map(|(key, value), out: &mut Output<KeyValueLines>| Ok(out.write((value, key))))
///     .into();
/// ```
pub struct KeyValueLines;

impl InputFormat for KeyValueLines {
    type Record<'a> = (&'a [u8], &'a [u8]);
    type Reader = (LineReader, Finder<'static>);

    fn splitting(options: &Options) -> Result<Splitting> {
        LineReader::splitting(options)
    }

    fn open(source: Source) -> Result<Self::Reader> {
        let separator = source.options().get(KEY_SEPARATOR)?.and_then(|text| text.chars().next());
        Ok((LineReader::open_text(source)?, Finder::new(&separator.unwrap_or('\t').to_string()).into_owned()))
    }

    #[inline(always)]
    fn next_record<'a>(
        (lines, separator): &'a mut Self::Reader,
        offset: &mut u64,
    ) -> Result<Option<Self::Record<'a>>> {
        Ok(lines.advance(offset)?.then(|| lines.line()).map(|line| match separator.find(line) {
            Some(at) => (&line[..at], &line[at + separator.needle().len()..]),
            None => (line, &[][..]),
        }))
    }

    fn last_record((lines, _): &Self::Reader) -> &[u8] {
        lines.line()
    }
}

/// What [`KeyValueLines`] writes: a pair of [`Text`].
pub trait KeyValue {
    /// The key and the value.
    fn parts(&self) -> (&dyn Text, &dyn Text);
}

impl<K: Text, V: Text> KeyValue for (K, V) {
    #[inline(always)]
    fn parts(&self) -> (&dyn Text, &dyn Text) {
        (&self.0, &self.1)
    }
}

impl<'a, T: KeyValue + 'a> AsRecord<dyn KeyValue + 'a> for T {
    #[inline(always)]
    fn as_record(&self) -> &(dyn KeyValue + 'a) {
        self
    }
}

impl OutputFormat for KeyValueLines {
    type Record<'a> = dyn KeyValue + 'a;
    type Writer = String;

    fn create(options: &Options, _: &mut Vec<u8>) -> Result<String> {
        Ok(options.get(OUTPUT_SEPARATOR)?.unwrap_or("\t".into()))
    }

    #[inline(always)]
    fn write(separator: &mut String, pair: &Self::Record<'_>, file: &mut Vec<u8>) -> Result {
        let (key, value) = pair.parts();
        key.append_to(file);
        separator.append_to(file);
        value.append_to(file);
        file.push(b'\n');
        Ok(())
    }
}
