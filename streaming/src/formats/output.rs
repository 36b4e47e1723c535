//! Pairs in part files.

use mr_api::options::{KEY_CLASS, OUTPUT_SEPARATOR, VALUE_CLASS};
use mr_api::{AnySequenceFile, Options, Output, OutputFormat, Result};

use crate::records::{Class, Pair, Sink};

pub trait PairOutput: for<'a> OutputFormat<Record<'a> = Pair<'a>> {}

impl PairOutput for TextOutput {}
impl PairOutput for SequenceOutput {}

impl<F: PairOutput> Sink for Output<F> {
    #[inline(always)]
    fn put(&mut self, pair: Pair<'_>) -> Result {
        self.write(pair);
        Ok(())
    }

    fn context(&mut self) -> &mut mr_api::Context {
        self
    }
}

/// `TextOutputFormat`. An empty value still has a separator before it, and a null one has none.
pub struct TextOutput;

impl OutputFormat for TextOutput {
    type Record<'a> = Pair<'a>;
    /// The separator.
    type Writer = String;

    fn create(options: &Options, _: &mut Vec<u8>) -> Result<String> {
        Ok(options.get(OUTPUT_SEPARATOR)?.unwrap_or("\t".into()))
    }

    #[inline(always)]
    fn write(separator: &mut String, &[key, value]: &Pair<'_>, file: &mut Vec<u8>) -> Result {
        match (key.class, value.class) {
            (Class::Null, Class::Null) => return Ok(()),
            (Class::Null, _) => value.show(file)?,
            (_, Class::Null) => key.show(file)?,
            _ => {
                key.show(file)?;
                file.extend_from_slice(separator.as_bytes());
                value.show(file)?;
            }
        }
        file.push(b'\n');
        Ok(())
    }
}

/// `SequenceFileOutputFormat`.
pub struct SequenceOutput;

pub struct SequenceWriter {
    pairs: <AnySequenceFile as OutputFormat>::Writer,
    classes: [Option<Class>; 2],
    serialized: Vec<u8>,
}

impl OutputFormat for SequenceOutput {
    type Record<'a> = Pair<'a>;
    type Writer = SequenceWriter;

    const COMPRESSES_ITSELF: bool = true;

    fn create(options: &Options, file: &mut Vec<u8>) -> Result<SequenceWriter> {
        let classes =
            [options.require(KEY_CLASS)?, options.require(VALUE_CLASS)?].map(|name| Class::named(&name));
        Ok(SequenceWriter { pairs: AnySequenceFile::create(options, file)?, classes, serialized: Vec::new() })
    }

    fn write(writer: &mut SequenceWriter, &pair: &Pair<'_>, file: &mut Vec<u8>) -> Result {
        let [key, value] = pair;
        if pair.map(|datum| Some(datum.class)) != writer.classes {
            return Err(crate::records::wrong_classes(pair, "mapreduce.job.output"));
        }
        writer.serialized.clear();
        key.serialize(&mut writer.serialized);
        let key_length = writer.serialized.len();
        value.serialize(&mut writer.serialized);
        AnySequenceFile::write(&mut writer.pairs, &writer.serialized.split_at(key_length), file)
    }

    fn finish(writer: SequenceWriter, file: &mut Vec<u8>) -> Result {
        AnySequenceFile::finish(writer.pairs, file)
    }
}
