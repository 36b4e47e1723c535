//! How the job's input is cut and read, and how its output is written.

use mr_api::options::{CODEC, COMPRESS, KEY_CLASS, LAZY_OUTPUT, VALUE_CLASS};

use super::classes::{INPUT_FORMATS, INPUT_READERS, InputClass, OUTPUT_FORMATS, OutputClass, TEXT_INPUT};
use super::{ConfigError, Configurer, Result};
use crate::formats::{BEGIN, END, INPUT_KIND, InputKind};
use crate::records::Class;

const MAX_SPLIT_SIZE: &str = "mapreduce.input.fileinputformat.split.maxsize";
const MIN_SPLIT_SIZE: &str = "mapreduce.input.fileinputformat.split.minsize";
/// The distance between a SequenceFile's sync markers.
const MIN_SEQUENCE_SPLIT: u64 = 100 << 10;
/// Without a maximum, Hadoop's combine formats pack all that they can.
const NO_MAXIMUM: &str = "1p";

/// Of the format's keys and values, unless that is for each file to say.
pub(super) fn classes_of(input: InputClass) -> Option<[Class; 2]> {
    match input.kind {
        InputKind::Lines | InputKind::NLines => Some([Class::Long, Class::Text]),
        InputKind::KeyValue | InputKind::SequenceAsText | InputKind::Xml => Some([Class::Text; 2]),
        InputKind::Sequence | InputKind::Auto => None,
    }
}

impl Configurer<'_> {
    pub(super) fn input(&mut self) -> Result<InputClass> {
        let format = self.options.input_format.as_ref().map(|class| INPUT_FORMATS.find(class)).transpose()?;
        let input = match &self.options.input_reader {
            Some(reader) if format.is_none_or(|format| format.kind == InputKind::KeyValue) => {
                self.reader(reader)?
            }
            Some(_) => {
                self.no_effect("-inputreader", "-inputformat overrides it");
                format.unwrap_or(TEXT_INPUT)
            }
            None => format.unwrap_or(TEXT_INPUT),
        };
        self.add(INPUT_KIND.name(), format_args!("{:?}", input.kind));
        // Folders are always read to any depth.
        self.properties.take("mapreduce.input.fileinputformat.input.dir.recursive");
        if !input.packs_files {
            self.add("mrs.split.per.file", true);
            let why =
                "as in Hadoop, only the combine formats read it; for more maps, raise mapreduce.job.maps";
            self.pass_over(MAX_SPLIT_SIZE, why);
        } else if self.properties.get(MAX_SPLIT_SIZE).is_none_or(|size| size.trim() == "0") {
            self.add(MAX_SPLIT_SIZE, NO_MAXIMUM);
        }
        let asked = self.properties.get(MIN_SPLIT_SIZE).map_or(Ok(0), |size| size.trim().parse());
        if matches!(input.kind, InputKind::Sequence | InputKind::SequenceAsText)
            && !input.packs_files
            && asked.is_ok_and(|size: u64| size < MIN_SEQUENCE_SPLIT)
        {
            self.add(MIN_SPLIT_SIZE, MIN_SEQUENCE_SPLIT);
        }
        if input.kind != InputKind::NLines {
            self.pass_over("mapred.line.input.format.linespermap", "only NLineInputFormat reads it");
        }
        Ok(input)
    }

    /// From `CLASS,NAME=VALUE,…`.
    fn reader(&mut self, given: &str) -> Result<InputClass> {
        let mut pieces = given.split(',');
        let class = pieces.next().unwrap_or_default();
        // The shorter name is the one in Hadoop's manual.
        let reader =
            INPUT_READERS.find(if class == "StreamXmlRecord" { "StreamXmlRecordReader" } else { class })?;
        for (name, value) in pieces.map(|piece| piece.split_once('=').unwrap_or((piece, ""))) {
            self.properties.set(&format!("stream.recordreader.{name}"), value);
        }
        for name in [BEGIN.name(), END.name()] {
            let mark = self.properties.take(name).filter(|mark| !mark.is_empty());
            let missing = || ConfigError::invalid("-inputreader", given, "add ,begin=MARK,end=MARK");
            self.add(name, mark.ok_or_else(missing)?);
        }
        if self.properties.take_as("stream.recordreader.slowmatch")? == Some(true) {
            return Err(ConfigError::Unsupported(
                "mrs has no slowmatch; give marks that are plain text".into(),
            ));
        }
        Ok(reader)
    }

    pub(super) fn output(&mut self, [key, value]: [Class; 2]) -> Result<OutputClass> {
        let format =
            self.options.output_format.as_ref().map(|class| OUTPUT_FORMATS.find(class)).transpose()?;
        self.add(KEY_CLASS.name(), key.name());
        self.add(VALUE_CLASS.name(), value.name());
        self.add(LAZY_OUTPUT.name(), self.options.lazy_output || format == Some(OutputClass::Null));
        let compresses = self.properties.take_as(COMPRESS.name())?;
        self.add(COMPRESS.name(), compresses.unwrap_or(false));
        if compresses.is_none() {
            self.pass_over(CODEC.name(), &format!("add -D {}=true", COMPRESS.name()));
        }
        Ok(format.unwrap_or(OutputClass::Text))
    }
}
