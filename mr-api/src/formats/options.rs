//! The options of formats. Each is set in code, with [`Reading::option`](crate::Reading::option) for an
//! input and [`Stage::option`](crate::Stage::option) for the output, or else as `-D name=value`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::marker::PhantomData;
use std::rc::Rc;
use std::str::FromStr;

use mrs_proto::formats as names;

use crate::error::TaskError;
use crate::{Codec, CompressionType, Result};

/// The size in bytes of each record of [`FixedLength`](crate::FixedLength).
pub const RECORD_LENGTH: FormatOption<usize> = FormatOption::new(&["fixedlengthinputformat.record.length"]);

/// What ends a line of input, in place of LF, CRLF and CR.
pub const RECORD_DELIMITER: FormatOption<String> = FormatOption::new(&["textinputformat.record.delimiter"]);

/// The encoding of text input that has no byte order mark, such as `windows-1252`. Such files are not split.
pub const ENCODING: FormatOption<String> = FormatOption::new(&["text.encoding"]);

/// What ends the key in the input of [`KeyValueLines`](crate::KeyValueLines). The default is a tab.
pub const KEY_SEPARATOR: FormatOption<String> = FormatOption::new(names::KEY_SEPARATOR);

/// What ends the key in the output of [`KeyValueLines`](crate::KeyValueLines). The default is a tab.
pub const OUTPUT_SEPARATOR: FormatOption<String> = FormatOption::new(names::OUTPUT_SEPARATOR);

/// How many lines [`NLines`](crate::NLines) gives to each map. The default is one.
pub const LINES_PER_MAP: FormatOption<u64> = FormatOption::new(names::LINES_PER_MAP);

/// What parts the cells of [`Csv`](crate::Csv) input: one character, or `tab`. By default the header shows it.
pub const CSV_DELIMITER: FormatOption<String> = FormatOption::new(&["csv.delimiter"]);

/// Whether CSV input has a header. Without one, cells fill fields in order. Must be set to read tuples.
pub const CSV_HEADER: FormatOption<bool> = FormatOption::new(&["csv.header"]);

/// How many lines to pass over at the start of each CSV file.
pub const CSV_SKIP_LINES: FormatOption<u64> = FormatOption::new(&["csv.skip.lines"]);

/// The decimal mark of CSV input: `.` or `,`.
pub const CSV_DECIMAL: FormatOption<char> = FormatOption::new(&["csv.decimal"]);

/// Whether quotes in CSV input enclose cells. The default is true. If false, they are plain text.
pub const CSV_QUOTES: FormatOption<bool> = FormatOption::new(&["csv.quotes"]);

/// Whether a quoted cell may hold a line break. If false, CSV files are split, and such a cell fails the job.
/// Among tabs, it also does unless this is set to true.
pub const CSV_MULTILINE: FormatOption<bool> = FormatOption::new(&["csv.multiline"]);

/// Whether to pass over a CSV file's last row if it starts with `Total`. Unless it is set, that fails the job.
pub const CSV_SKIP_TOTALS: FormatOption<bool> = FormatOption::new(&["csv.skip.totals"]);

/// What parts the cells of CSV output.
pub const CSV_OUTPUT_DELIMITER: FormatOption<String> = FormatOption::new(&["csv.output.delimiter"]);

/// Whether a struct's field names head each file of CSV output that has rows. The default is true.
pub const CSV_OUTPUT_HEADER: FormatOption<bool> = FormatOption::new(&["csv.output.header"]);

/// Whether [`Binary`](crate::Binary) refuses a file whose type or fields have other names. The default is true.
pub const CHECK_TYPE: FormatOption<bool> = FormatOption::new(&["binary.check.type"]);

/// What comes before the number in the name of an output file. It starts with `part-`, which is the default.
pub const PART_PREFIX: FormatOption<String> = FormatOption::new(&["output.part.prefix"]);

/// Whether the output is compressed. The default is true if [`CODEC`] is set.
pub const COMPRESS: FormatOption<bool> = FormatOption::new(names::COMPRESS);

/// The output's codec. The default is [`Codec::Deflate`], as in Hadoop.
pub const CODEC: FormatOption<Codec> = FormatOption::new(names::CODEC);

/// What a compressed [`SequenceFile`](crate::SequenceFile) compresses. The default is each record, as in Hadoop.
pub const COMPRESSION_TYPE: FormatOption<CompressionType> = FormatOption::new(names::COMPRESSION_TYPE);

/// The full name of the keys' class in the output of [`AnySequenceFile`](crate::AnySequenceFile).
pub const KEY_CLASS: FormatOption<String> = FormatOption::new(&["sequencefile.key.class"]);

/// The full name of the values' class in the output of [`AnySequenceFile`](crate::AnySequenceFile).
pub const VALUE_CLASS: FormatOption<String> = FormatOption::new(&["sequencefile.value.class"]);

/// Whether a task that writes no record leaves no part file. The default is false.
pub const LAZY_OUTPUT: FormatOption<bool> = FormatOption::new(&["output.lazy"]);

/// A property that a format reads, with a value of type `T`.
///
/// ```
/// use mr_api::FormatOption;
///
/// const COLUMN_WIDTH: FormatOption<usize> = FormatOption::new(&["ledger.column.width"]);
/// assert_eq!(COLUMN_WIDTH.name(), "ledger.column.width");
/// ```
pub struct FormatOption<T> {
    names: &'static [&'static str],
    value: PhantomData<fn() -> T>,
}

impl<T> FormatOption<T> {
    /// An option that goes by any of these names. The first that is set counts.
    pub const fn new(names: &'static [&'static str]) -> Self {
        assert!(!names.is_empty(), "an option needs a name");
        Self { names, value: PhantomData }
    }

    /// The name to give after `-D`.
    pub const fn name(&self) -> &'static str {
        self.names[0]
    }

    /// The error for a value that parses, but is not `allowed`.
    pub(crate) fn must_be(&self, allowed: &str) -> crate::Error {
        TaskError::BadOption(format!("-D {} must be {allowed}", self.name())).into()
    }
}

/// What the job's code and its `-D` properties say about a format. The code has the last word.
#[derive(Clone, Default)]
pub struct Options(Rc<BTreeMap<String, String>>);

impl Options {
    /// The option's value, if it is set. A value that is no `T` is an error that names the option.
    pub fn get<T: FromStr<Err: Display>>(&self, option: FormatOption<T>) -> Result<Option<T>> {
        let Some((name, value)) = option.names.iter().find_map(|name| self.0.get_key_value(*name)) else {
            return Ok(None);
        };
        let invalid = |cause| TaskError::BadOption(format!("-D {name}={value} is not valid: {cause}")).into();
        // Spaces may be the value, as in a separator.
        value.parse().or_else(|_| value.trim().parse()).map(Some).map_err(invalid)
    }

    /// The value of an option that has no default.
    pub fn require<T: FromStr<Err: Display>>(&self, option: FormatOption<T>) -> Result<T> {
        let name = option.name();
        self.get(option)?
            .ok_or_else(|| TaskError::BadOption(format!("the job's format needs -D {name}")).into())
    }

    /// The codec that [`COMPRESS`] and [`CODEC`] ask for.
    pub fn output_codec(&self) -> Result<Option<Codec>> {
        let codec = self.get(CODEC)?;
        Ok(self.get(COMPRESS)?.unwrap_or(codec.is_some()).then(|| codec.unwrap_or(Codec::Deflate)))
    }

    pub(crate) fn set<T: Display>(&mut self, option: FormatOption<T>, value: T) {
        Rc::make_mut(&mut self.0).insert(option.name().into(), value.to_string());
    }

    /// These options, and the job's properties where they say nothing.
    pub(crate) fn over(&self, properties: &BTreeMap<String, String>) -> Self {
        Self(Rc::new(properties.clone().into_iter().chain((*self.0).clone()).collect()))
    }
}
