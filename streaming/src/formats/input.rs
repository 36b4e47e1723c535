//! The input format that a job named, chosen at run time.

use std::io::Read;
use std::str::FromStr;

use mr_api::{
    AnySequenceFile, FormatOption, InputFormat, KeyValueLines, Lines, NLines, Options, Result,
    SequenceFileAsText, Source, Splitting,
};

use super::java_string::through_string;
use super::xml::XmlReader;
use crate::records::{Class, Pair};

pub const INPUT_KIND: FormatOption<InputKind> = FormatOption::new(&["stream.input.kind"]);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InputKind {
    Lines,
    NLines,
    KeyValue,
    Sequence,
    SequenceAsText,
    /// Lines or a SequenceFile, by each file's first bytes.
    Auto,
    Xml,
}

impl FromStr for InputKind {
    type Err = &'static str;

    /// From what `Debug` writes.
    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        use InputKind::*;
        let mut kinds = [Lines, NLines, KeyValue, Sequence, SequenceAsText, Auto, Xml].into_iter();
        kinds.find(|kind| format!("{kind:?}") == name).ok_or("use -inputformat")
    }
}

pub struct Input;

type ReaderOf<Format> = <Format as InputFormat>::Reader;

pub enum Reader {
    /// A line's key is its offset. That of a file's first line is 0, even after a byte order mark.
    Lines {
        lines: ReaderOf<Lines>,
        key: [u8; 8],
        is_at_start: bool,
    },
    KeyValue(Box<ReaderOf<KeyValueLines>>),
    Sequence {
        pairs: Box<ReaderOf<AnySequenceFile>>,
        classes: Option<[Class; 2]>,
        source: Source,
    },
    SequenceAsText {
        pairs: Box<ReaderOf<SequenceFileAsText>>,
        mended: [Vec<u8>; 2],
    },
    Xml(XmlReader),
}

impl InputFormat for Input {
    type Record<'a> = Pair<'a>;
    type Reader = Reader;

    fn splitting(options: &Options) -> Result<Splitting> {
        match options.require(INPUT_KIND)? {
            InputKind::Lines | InputKind::KeyValue | InputKind::Auto => Lines::splitting(options),
            InputKind::NLines => NLines::splitting(options),
            InputKind::Sequence | InputKind::SequenceAsText | InputKind::Xml => Ok(Splitting::Anywhere),
        }
    }

    fn open(source: Source) -> Result<Reader> {
        let kind = match source.options().require(INPUT_KIND)? {
            InputKind::Auto if is_sequence_file(&source)? => InputKind::Sequence,
            kind => kind,
        };
        Ok(match kind {
            InputKind::Lines | InputKind::NLines | InputKind::Auto => Reader::Lines {
                is_at_start: source.range().start == 0,
                lines: Lines::open(source)?,
                key: [0; 8],
            },
            InputKind::KeyValue => Reader::KeyValue(KeyValueLines::open(source)?.into()),
            InputKind::Sequence => Reader::Sequence {
                pairs: AnySequenceFile::open(source.clone())?.into(),
                classes: None,
                source,
            },
            InputKind::SequenceAsText => Reader::SequenceAsText {
                pairs: SequenceFileAsText::open(source)?.into(),
                mended: Default::default(),
            },
            InputKind::Xml => Reader::Xml(XmlReader::open(source)?),
        })
    }

    #[inline(always)]
    fn next_record<'a>(reader: &'a mut Reader, offset: &mut u64) -> Result<Option<Pair<'a>>> {
        let texts = match reader {
            Reader::Lines { lines, key, is_at_start } => {
                let line = Lines::next_record(lines, offset)?;
                *key = if std::mem::take(is_at_start) { 0 } else { *offset }.to_be_bytes();
                return Ok(line.map(|line| [Class::Long.of(key), Class::Text.of(line)]));
            }
            Reader::Sequence { pairs, classes, source } => {
                let Some((names, key, value)) = AnySequenceFile::next_record(pairs, offset)? else {
                    return Ok(None);
                };
                let [key_class, value_class] = match classes {
                    Some(known) => *known,
                    None => {
                        *classes.insert([class_named(&names[0], source)?, class_named(&names[1], source)?])
                    }
                };
                let pair =
                    key_class.deserialize(key).and_then(|key| Ok([key, value_class.deserialize(value)?]));
                return pair
                    .map(Some)
                    .map_err(|cause| source.bad_record(*offset, &[key, value].concat(), cause));
            }
            Reader::KeyValue(lines) => KeyValueLines::next_record(lines, offset)?,
            Reader::SequenceAsText { pairs, mended: [for_key, for_value] } => {
                SequenceFileAsText::next_record(pairs, offset)?
                    .map(|(key, value)| (through_string(key, for_key), through_string(value, for_value)))
            }
            Reader::Xml(elements) => elements.next(offset)?.map(|element| (element, &[][..])),
        };
        Ok(texts.map(|(key, value)| [Class::Text.of(key), Class::Text.of(value)]))
    }
}

fn is_sequence_file(source: &Source) -> Result<bool> {
    let mut head = Vec::new();
    source.read_from(0)?.take(3).read_to_end(&mut head).map_err(|cause| source.unreadable(cause))?;
    Ok(head == b"SEQ")
}

fn class_named(name: &str, source: &Source) -> Result<Class> {
    let unknown =
        || source.malformed(format_args!("it holds {name}; try -inputformat SequenceFileAsTextInputFormat"));
    Class::named(name).ok_or_else(unknown)
}
