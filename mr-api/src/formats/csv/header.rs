//! Finds a file's header: the row and the delimiter that give most of the names which the record's type wants.

use super::decode::DecodeError;
use super::rows::{Cells, Dialect, Rows};
use crate::formats::shape::{Shape, is_same_name, match_columns};
use crate::formats::text::LineReader;
use crate::options::{CSV_DELIMITER, CSV_HEADER, CSV_SKIP_LINES, ENCODING};
use crate::{BadRecord, Result, Source};

const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_TITLE_ROWS: usize = 30;
const MARK: char = '\u{feff}';

pub(super) struct Header {
    pub dialect: Dialect,
    /// Where the rows start.
    pub end: u64,
    /// Empty if the file has no header.
    pub names: Vec<String>,
    /// The keys to hand to serde, each with its column.
    pub fields: Vec<(String, usize)>,
    /// Whether a row above it is as wide, and so may be data.
    follows_data: bool,
}

impl Header {
    pub fn absent(source: &Source, dialect: Dialect) -> Result<Self> {
        let mut end = 0;
        if let Some(count) = source.options().get(CSV_SKIP_LINES)? {
            let (mut lines, mut passed) = (LineReader::open(source.head())?, 0);
            while passed < count && lines.advance(&mut 0)? {
                passed += 1;
            }
            end = lines.next_start();
        }
        Ok(Self { dialect, end, names: Vec::new(), fields: Vec::new(), follows_data: false })
    }

    pub fn find(source: &Source, dialect: Dialect, may_guess_delimiter: bool, shape: Shape) -> Result<Self> {
        let absent = Self::absent(source, dialect)?;
        let others =
            DELIMITERS.into_iter().filter(|&other| may_guess_delimiter && other != dialect.delimiter);
        let (mut best, mut first_error) = (None::<Self>, None);
        for delimiter in [dialect.delimiter].into_iter().chain(others) {
            let mut rows = Rows::open(source.head(), Dialect { delimiter, ..dialect }, absent.end)?;
            if let Err(error) = Self::improve(&mut best, &mut rows, Dialect { delimiter, ..dialect }, shape) {
                first_error.get_or_insert(error);
            }
            if best.as_ref().is_some_and(|best| best.is_complete(shape)) {
                break;
            }
        }
        match (best, first_error) {
            (Some(best), _) if !best.fields.is_empty() => best.checked(source),
            // A header is no record to skip.
            (_, Some(error)) => Err(error
                .downcast::<BadRecord>()
                .map_or_else(|error| error, |bad| source.malformed(bad.cause))),
            (Some(first), None) => Err(source.malformed(first.why_not(shape))),
            (None, None) => Ok(absent),
        }
    }

    /// Replaces `best` by any better header among the first rows.
    fn improve(best: &mut Option<Self>, rows: &mut Rows, dialect: Dialect, shape: Shape) -> Result {
        let (mut widest, mut outcome) = (0, Ok(()));
        for _ in 0..if matches!(shape, Shape::Struct(_)) { MAX_TITLE_ROWS } else { 1 } {
            let cells =
                match rows.advance(&mut 0).and_then(|has_row| has_row.then(|| rows.cells()).transpose()) {
                    Ok(Some(cells)) => cells,
                    Ok(None) => break,
                    // A title need not be CSV.
                    Err(error) if error.is::<BadRecord>() => {
                        outcome = outcome.and(Err(error));
                        continue;
                    }
                    Err(error) => return Err(error),
                };
            let mut header = Self::of(cells, dialect, rows.end(), shape);
            header.follows_data = widest >= header.names.len().max(2);
            widest = widest.max(cells.iter().filter(|cell| !cell.is_empty()).count());
            if best.as_ref().is_none_or(|best| header.fields.len() > best.fields.len())
                && best.insert(header).is_complete(shape)
            {
                break;
            }
        }
        outcome
    }

    fn of(cells: Cells<'_>, mut dialect: Dialect, end: u64, shape: Shape) -> Self {
        dialect.is_padded = cells.len() > 1 && cells.iter().skip(1).all(|cell| cell.trim() != cell);
        let mut names: Vec<_> =
            cells.iter().map(|cell| cell.trim_start_matches(MARK).trim().to_owned()).collect();
        while names.pop_if(|name| name.is_empty()).is_some() {}
        let fields = match shape {
            Shape::Struct(fields) => match_columns(fields, &names)
                .into_iter()
                .map(|(field, column)| (field.to_owned(), column))
                .collect(),
            _ => names.iter().cloned().zip(0..).collect(),
        };
        Self { dialect, end, names, fields, follows_data: false }
    }

    fn is_complete(&self, shape: Shape) -> bool {
        self.fields.len() >= if let Shape::Struct(fields) = shape { fields.len() } else { 2 }
    }

    fn checked(self, source: &Source) -> Result<Self> {
        let mut names: Vec<_> =
            self.fields.iter().map(|(name, _)| name).filter(|name| !name.is_empty()).collect();
        names.sort();
        if let Some(twice) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(
                source.malformed(format_args!("two of its columns are named {:?}; rename one", twice[0]))
            );
        }
        if self.follows_data {
            return Err(source.malformed(format_args!(
                "rows above its header look like data; if they are not, give their number as -D {}=N",
                CSV_SKIP_LINES.name()
            )));
        }
        Ok(self)
    }

    fn why_not(&self, shape: Shape) -> String {
        if self.names.iter().any(|name| name.contains('\0')) {
            return format!(
                "its header has zero bytes; if it is UTF-16, give -D {}=utf-16le or utf-16be",
                ENCODING.name()
            );
        }
        let wanted = if let Shape::Struct(fields) = shape { fields } else { &[] };
        format!(
            "no header with any of {wanted:?} is in its first {MAX_TITLE_ROWS} rows, which start with {:.100}; give -D {}=false if it has none, or -D {}, or -D {}",
            format!("{:?}", self.names),
            CSV_HEADER.name(),
            CSV_DELIMITER.name(),
            CSV_SKIP_LINES.name()
        )
    }

    /// As where files were joined end to end.
    #[inline(always)]
    pub fn is_repeated_in(&self, cells: Cells<'_>) -> bool {
        let repeats = |(cell, name): (&str, &String)| {
            let cell = cell.trim_start_matches(MARK);
            // Loosely, -1 would repeat 1.
            is_same_name(cell, name) && (name.contains(char::is_alphabetic) || cell.trim() == name)
        };
        (1..=cells.len()).contains(&self.names.len()) && cells.iter().zip(&self.names).all(repeats)
    }

    #[inline(always)]
    pub fn check_width(&self, cells: Cells<'_>) -> std::result::Result<(), DecodeError> {
        let width = self.names.len();
        if cells.len() == width
            || width == 0
            || cells.len() > width && cells.iter().skip(width).all(|cell| cell.trim().is_empty())
        {
            return Ok(());
        }
        Err(DecodeError::Unfit(format!(
            "it has {} cells, but the header has {width}; quote a cell that holds {:?}, or give -D {}=N if a title was taken for the header",
            cells.len(),
            char::from(self.dialect.delimiter),
            CSV_SKIP_LINES.name()
        )))
    }
}
