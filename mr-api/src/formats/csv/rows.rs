//! From lines to rows of cells. Quoting that could be read in two ways is an error.

use std::fmt::Display;
use std::ops::Range;

use mrs_engine::machine::load_padded;
use wide::u8x16;

use crate::formats::text::{LineReader, not_utf8};
use crate::options::{CSV_MULTILINE, CSV_QUOTES};
use crate::{Error, Options, Result, Source};

/// Each cell takes memory, even an empty one.
const MAX_CELLS: usize = 1_000_000;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    /// Whether spaces around cells are only layout.
    pub is_padded: bool,
    pub has_quotes: bool,
    /// Unless it is said, only where the delimiter is no tab: TSV often has quotes as plain text.
    pub is_multiline: Option<bool>,
}

impl Dialect {
    pub fn new(delimiter: u8, options: &Options) -> Result<Self> {
        let (has_quotes, is_multiline) = (options.get(CSV_QUOTES)?, options.get(CSV_MULTILINE)?);
        Ok(Self { delimiter, is_padded: false, has_quotes: has_quotes != Some(false), is_multiline })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    text: &'a str,
    ranges: &'a [Range<usize>],
}

impl<'a> Cells<'a> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.ranges.len()
    }

    #[inline(always)]
    pub fn get(self, column: usize) -> &'a str {
        &self.text[self.ranges[column].clone()]
    }

    pub fn iter(self) -> impl Iterator<Item = &'a str> {
        (0..self.len()).map(move |column| self.get(column))
    }
}

pub(super) struct Rows {
    pub source: Source,
    lines: LineReader,
    dialect: Dialect,
    /// Lines that start before this are not rows.
    first_start: u64,
    start: u64,
    ranges: Vec<Range<usize>>,
    /// The row as the file has it, if it was copied, as one with quotes is. Or else nothing.
    quoted: Vec<u8>,
    /// The cells of a row that was copied.
    unquoted: Vec<u8>,
}

impl Rows {
    pub fn open(source: Source, dialect: Dialect, first_start: u64) -> Result<Self> {
        let (lines, ranges) = (LineReader::open_text(source.clone())?, Vec::new());
        Ok(Self {
            source,
            lines,
            dialect,
            first_start,
            start: 0,
            ranges,
            quoted: Vec::new(),
            unquoted: Vec::new(),
        })
    }

    /// Moves to the next row that is not blank.
    #[inline(always)]
    pub fn advance(&mut self, offset: &mut u64) -> Result<bool> {
        while self.lines.advance(offset)? {
            let (line, delimiter) = (self.lines.line(), self.dialect.delimiter);
            if *offset < self.first_start || self.is_blank() {
                continue;
            }
            self.start = *offset;
            self.quoted.clear();
            // Only the slow way counts cells.
            if line.len() >= MAX_CELLS || split(line, delimiter, &mut self.ranges) && self.dialect.has_quotes
            {
                self.unquote()?;
                if self.ranges.len() > 1 && self.ranges.iter().all(Range::is_empty) {
                    continue;
                }
            } else if self.dialect.is_padded {
                self.ranges.iter_mut().for_each(|range| trim(line, range));
            }
            return Ok(true);
        }
        Ok(false)
    }

    #[inline(always)]
    pub fn cells(&self) -> Result<Cells<'_>> {
        let text = if self.quoted.is_empty() { self.lines.line() } else { &self.unquoted };
        Ok(Cells {
            text: simdutf8::basic::from_utf8(text).map_err(|_| self.bad_row(not_utf8()))?,
            ranges: &self.ranges,
        })
    }

    pub fn raw(&self) -> &[u8] {
        if self.quoted.is_empty() { self.lines.line() } else { &self.quoted }
    }

    /// Whether only blank rows follow this one in the file.
    #[cold]
    pub fn is_last(&mut self) -> Result<bool> {
        if self.quoted.is_empty() {
            self.quoted.extend_from_slice(self.lines.line());
            self.unquoted.clone_from(&self.quoted);
        }
        let Dialect { delimiter, has_quotes, .. } = self.dialect;
        while self.lines.advance_past_range()? {
            let line = self.lines.line();
            let is_empty = |cell: &[u8]| matches!(cell.trim_ascii(), b"" | b"\"\"");
            let has_only_empty_cells = has_quotes
                && line.contains(&delimiter)
                && line.split(|&byte| byte == delimiter).all(is_empty);
            if !self.is_blank() && !has_only_empty_cells {
                self.lines.put_back();
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(always)]
    fn is_blank(&self) -> bool {
        self.lines.line().iter().all(|&byte| byte == self.dialect.delimiter || byte.is_ascii_whitespace())
    }

    /// Where the line after this row starts.
    pub fn end(&self) -> u64 {
        self.lines.next_start()
    }

    #[cold]
    pub fn bad_row(&self, cause: impl Display) -> Error {
        self.source.bad_record(self.start, self.raw(), cause)
    }

    fn unquote(&mut self) -> Result {
        let Dialect { delimiter, is_padded, has_quotes, .. } = self.dialect;
        let spaces =
            |bytes: &[u8]| bytes.iter().take_while(|&&byte| byte == b' ' && delimiter != b' ').count();
        self.ranges.clear();
        self.unquoted.clear();
        self.quoted.extend_from_slice(self.lines.line());
        let mut at = 0;
        while at <= self.quoted.len() {
            if self.ranges.len() == MAX_CELLS {
                return Err(self.source.malformed(format_args!(
                    "the row at byte {} has more than the limit of {MAX_CELLS} cells; check the file's line ends",
                    self.start
                )));
            }
            let (start, rest) = (self.unquoted.len(), &self.quoted[at..]);
            if has_quotes && rest.get(spaces(rest)) == Some(&b'"') {
                at = self.take_quoted(at + spaces(rest) + 1)?;
                at += spaces(&self.quoted[at..]);
                if self.quoted.get(at).is_some_and(|&next| next != delimiter) {
                    return Err(self.bad_quotes("text follows a closing quote"));
                }
            } else {
                let cell = &rest[..rest.iter().position(|&byte| byte == delimiter).unwrap_or(rest.len())];
                self.unquoted.extend_from_slice(if is_padded { cell.trim_ascii() } else { cell });
                at += cell.len();
            }
            self.ranges.push(start..self.unquoted.len());
            // Halves of a character in two cells must not join up.
            self.unquoted.push(delimiter);
            at += 1;
        }
        Ok(())
    }

    /// Copies the cell whose text starts at `at`. Returns where its closing quote ends.
    fn take_quoted(&mut self, mut at: usize) -> Result<usize> {
        loop {
            let rest = &self.quoted[at..];
            let Some(quote) = memchr::memchr(b'"', rest) else {
                self.unquoted.extend_from_slice(rest);
                at = self.quoted.len();
                self.add_line()?;
                continue;
            };
            let is_doubled = rest.get(quote + 1) == Some(&b'"');
            self.unquoted.extend_from_slice(&rest[..quote + usize::from(is_doubled)]);
            at += quote + 1 + usize::from(is_doubled);
            if !is_doubled {
                return Ok(at);
            }
        }
    }

    #[cold]
    fn add_line(&mut self) -> Result {
        if !self.dialect.is_multiline.unwrap_or(self.dialect.delimiter != b'\t') {
            // The cell's other lines may pass for rows, so this is no record to skip.
            return Err(self.source.malformed(format_args!(
                "a quote in the row at byte {} is not closed on its line; give -D {}=true if cells hold line breaks, or -D {}=false if quotes are plain text",
                self.start,
                CSV_MULTILINE.name(),
                CSV_QUOTES.name()
            )));
        }
        self.quoted.extend_from_slice(&self.lines.line_with_end()[self.lines.line().len()..]);
        if self.quoted.len() > self.source.record_limit || !self.lines.advance_past_range()? {
            return Err(self.bad_quotes("a quote is never closed"));
        }
        self.quoted.extend_from_slice(self.lines.line());
        Ok(())
    }

    #[cold]
    fn bad_quotes(&self, what: &str) -> Error {
        let cause = format!(
            "{what}; double the quotes inside a quoted cell or, if quotes are plain text here, give -D {}=false",
            CSV_QUOTES.name()
        );
        // Skipping several lines as one record could lose good rows.
        match memchr::memchr2(b'\n', b'\r', &self.quoted) {
            Some(_) => self.source.malformed(format_args!("in the row at byte {}, {cause}", self.start)),
            None => self.bad_row(cause),
        }
    }
}

/// Parts `line` at each delimiter, and returns whether it has a quote.
#[inline(always)]
fn split(line: &[u8], delimiter: u8, ranges: &mut Vec<Range<usize>>) -> bool {
    ranges.clear();
    let (mut start, mut quotes) = (0, 0);
    for (index, chunk) in line.chunks(16).enumerate() {
        let bytes = u8x16::new(load_padded(chunk).to_le_bytes());
        quotes |= bytes.cmp_eq(u8x16::splat(b'"')).move_mask();
        let mut delimiters = bytes.cmp_eq(u8x16::splat(delimiter)).move_mask();
        while delimiters != 0 {
            let end = index * 16 + delimiters.trailing_zeros() as usize;
            ranges.push(start..end);
            start = end + 1;
            delimiters &= delimiters - 1;
        }
    }
    ranges.push(start..line.len());
    quotes != 0
}

fn trim(line: &[u8], range: &mut Range<usize>) {
    range.start = range.end - line[range.clone()].trim_ascii_start().len();
    range.end = range.start + line[range.clone()].trim_ascii_end().len();
}
