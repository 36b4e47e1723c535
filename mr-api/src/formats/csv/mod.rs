//! CSV and TSV, to and from serde types.

mod decode;
mod header;
mod rows;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::io::{self, Write};
use std::marker::PhantomData;
use std::rc::Rc;

use decode::{DecodeError, Row};
use header::Header;
use rows::{Dialect, Rows};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::shape::Shape;
use super::text::LineReader;
use crate::options::{
    CSV_DECIMAL, CSV_DELIMITER, CSV_HEADER, CSV_MULTILINE, CSV_OUTPUT_DELIMITER, CSV_OUTPUT_HEADER,
    CSV_SKIP_LINES, CSV_SKIP_TOTALS,
};
use crate::{Error, FormatOption, InputFormat, Options, OutputFormat, Result, Source, Splitting};

const TOTALS: [&str; 4] = ["total", "total:", "totals", "grand total"];

/// One `T` for each row.
///
/// A struct's fields are found in the header by name, in any case and spacing, and other columns are left
/// alone. The header also shows the delimiter, and where a title above it ends. An empty cell is `None`. Blank
/// rows and repeats of the header are passed over. A row that is no `T` is a [`BadRecord`](crate::BadRecord).
/// A struct with `#[serde(flatten)]` hides its fields, so its header must be the first row, with their very names.
///
/// A quoted cell may hold a line break, so a file is read by one map, unless [`CSV_MULTILINE`] is false. The
/// other [options](crate::options) start with `CSV_` too.
///
/// ```
/// use mr_api::{Csv, Emitter, Stage};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Sale {
///     region: String,
///     cents: u64,
/// }
///
/// let totals: Stage = Stage::read::<Csv<Sale>>()
///     .map(|sale, out: &mut Emitter<str, u64>| Ok(out.emit(&sale.region, sale.cents)))
///     .output::<Csv<Sale>>()
///     .reduce(|region, cents, out| Ok(out.write(Sale { region: region.into(), cents: cents.sum() })));
/// ```
pub struct Csv<T, const DELIMITER: u8 = b','>(PhantomData<T>);

/// [`Csv`] with tabs.
pub type Tsv<T> = Csv<T, b'\t'>;

fn delimiter(options: &Options, option: FormatOption<String>) -> Result<Option<u8>> {
    let invalid = option.must_be("one ASCII character other than a quote, or the word tab");
    match options.get(option)?.as_deref().map(str::as_bytes) {
        None => Ok(None),
        Some(b"tab" | b"\\t") => Ok(Some(b'\t')),
        Some(&[byte]) if !b"\"\r\n\0".contains(&byte) => Ok(Some(byte)),
        Some(_) => Err(invalid),
    }
}

fn has_header(options: &Options, shape: Shape) -> Result<bool> {
    match (options.get(CSV_HEADER)?, shape) {
        (None, Shape::Sequence) => {
            Err(CSV_HEADER.must_be("set to true or false: a tuple has no names to find a header by"))
        }
        (said, _) => Ok(said.unwrap_or(true)),
    }
}

fn decimal_mark(options: &Options) -> Result<Option<char>> {
    match options.get(CSV_DECIMAL)? {
        mark @ (None | Some('.' | ',')) => Ok(mark),
        Some(_) => Err(CSV_DECIMAL.must_be("a point or a comma")),
    }
}

pub struct Reader {
    rows: Rows,
    header: Header,
    decimal_mark: Option<char>,
    skips_totals: Option<bool>,
}

impl<T: DeserializeOwned + 'static, const DELIMITER: u8> InputFormat for Csv<T, DELIMITER> {
    type Record<'a> = T;
    type Reader = Reader;

    fn splitting(options: &Options) -> Result<Splitting> {
        delimiter(options, CSV_DELIMITER)
            .and(decimal_mark(options))
            .and(has_header(options, Shape::of::<T>()))?;
        let by_lines = LineReader::splitting(options)?;
        Ok(if options.get(CSV_MULTILINE)? == Some(false) { by_lines } else { Splitting::Never })
    }

    fn open(source: Source) -> Result<Reader> {
        let (options, shape) = (source.options(), Shape::of::<T>());
        let said = delimiter(options, CSV_DELIMITER)?;
        let dialect = Dialect::new(said.unwrap_or(DELIMITER), options)?;
        let header = match has_header(options, shape)? {
            true => Header::find(&source, dialect, said.is_none(), shape)?,
            false => Header::absent(&source, dialect)?,
        };
        let (decimal_mark, skips_totals) = (decimal_mark(options)?, options.get(CSV_SKIP_TOTALS)?);
        Ok(Reader {
            rows: Rows::open(source, header.dialect, header.end)?,
            header,
            decimal_mark,
            skips_totals,
        })
    }

    #[inline(always)]
    fn next_record(reader: &mut Reader, offset: &mut u64) -> Result<Option<T>> {
        while reader.rows.advance(offset)? {
            let mut cells = reader.rows.cells()?;
            if reader.header.is_repeated_in(cells) {
                reader.check_repeat(*offset)?;
                continue;
            }
            if TOTALS.iter().any(|word| cells.get(0).eq_ignore_ascii_case(word)) {
                if reader.skips_as_total()? {
                    continue;
                }
                cells = reader.rows.cells()?;
            }
            let row = Row { cells, header: &reader.header, decimal_mark: reader.decimal_mark };
            let record = reader.header.check_width(cells).and_then(|()| T::deserialize(row));
            return record.map(Some).map_err(|error| reader.explain(error));
        }
        Ok(None)
    }

    fn last_record(reader: &Reader) -> &[u8] {
        reader.rows.raw()
    }
}

impl Reader {
    /// With one column, a repeat of the header cannot be told from data.
    #[cold]
    fn check_repeat(&self, offset: u64) -> Result {
        if self.header.names.len() > 1 {
            return Ok(());
        }
        Err(self.rows.source.malformed(format_args!(
            "the row at byte {offset} repeats the header of its only column; remove it or, if it is data, give -D {}=false and -D {}=1",
            CSV_HEADER.name(),
            CSV_SKIP_LINES.name()
        )))
    }

    /// For a row that starts like a total.
    #[cold]
    fn skips_as_total(&mut self) -> Result<bool> {
        if self.skips_totals == Some(false) || !self.rows.is_last()? {
            return Ok(false);
        }
        self.skips_totals.ok_or_else(|| {
            self.rows.source.malformed(format_args!(
                "its last row looks like a total of the others; give -D {}=true to pass over it, or false if it is data",
                CSV_SKIP_TOTALS.name()
            ))
        })
    }

    #[cold]
    fn explain(&self, error: DecodeError) -> Error {
        match error {
            DecodeError::MissingColumn(name) => self.rows.source.malformed(format_args!(
                "it has no column {name:?}, only {:?}; rename the column, or the field with #[serde(alias)]",
                self.header.names
            )),
            DecodeError::Unfit(cause) => self.rows.bad_row(cause),
        }
    }
}

/// The `csv` crate keeps its sink to itself.
#[derive(Clone, Default)]
struct Sink(Rc<RefCell<Vec<u8>>>);

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Writer(csv::Writer<Sink>);

impl<T: Serialize + 'static, const DELIMITER: u8> OutputFormat for Csv<T, DELIMITER> {
    type Record<'a> = T;
    type Writer = Writer;

    const SUFFIX: &'static str = if DELIMITER == b'\t' { ".tsv" } else { ".csv" };

    fn create(options: &Options, _: &mut Vec<u8>) -> Result<Writer> {
        let mut builder = csv::WriterBuilder::new();
        builder.delimiter(delimiter(options, CSV_OUTPUT_DELIMITER)?.unwrap_or(DELIMITER));
        builder.has_headers(options.get(CSV_OUTPUT_HEADER)?.unwrap_or(true)).buffer_capacity(512);
        Ok(Writer(builder.from_writer(Sink::default())))
    }

    fn write(Writer(writer): &mut Writer, record: &T, file: &mut Vec<u8>) -> Result {
        writer.serialize(record)?;
        writer.flush()?;
        file.append(&mut writer.get_ref().0.borrow_mut());
        Ok(())
    }
}
