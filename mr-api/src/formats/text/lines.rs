//! Lines as they are.

use super::LineReader;
use crate::options::{ENCODING, LINES_PER_MAP, RECORD_DELIMITER};
use crate::{InputFormat, Options, OutputFormat, Result, Source, Splitting, Text};

/// Lines as `&[u8]`, without their ends. LF, CRLF and a lone CR each end a line, unless
/// [`RECORD_DELIMITER`](crate::options::RECORD_DELIMITER) is set, and the last line needs no end. A byte
/// order mark is dropped, and text that has UTF-16's comes as UTF-8. Any other bytes come as they are.
///
/// This is also the default output format, which writes any [`Text`] and then LF.
///
/// ```
/// use mr_api::options::RECORD_DELIMITER;
/// use mr_api::{Lines, Output, Stage};
///
/// let paragraph_sizes: Stage = Stage::read::<Lines>()
///     .option(RECORD_DELIMITER, "\n\n".into())
///     .map(|paragraph, out: &mut Output| Ok(out.write(paragraph.len())))
///     .into();
/// ```
pub struct Lines;

/// The lines of [`Lines`] as `&str`. A line that is not UTF-8 is a [`BadRecord`](crate::BadRecord).
pub struct Utf8Lines;

/// The lines of [`Lines`], with a map for every [`LINES_PER_MAP`] of them: for lines that each name much work.
///
/// ```
/// use mr_api::options::LINES_PER_MAP;
/// use mr_api::{NLines, Output, Stage};
///
/// let in_tens: Stage = Stage::read::<NLines>()
///     .option(LINES_PER_MAP, 10)
///     .map(|line, out: &mut Output| Ok(out.write(line)))
///     .into();
/// ```
pub struct NLines;

macro_rules! line_format {
    ($format:ty, $record:ty, $splitting:expr, $open:ident, |$lines:ident| $read:expr) => {
        impl InputFormat for $format {
            type Record<'a> = &'a $record;
            type Reader = LineReader;

            fn splitting(options: &Options) -> Result<Splitting> {
                $splitting(options)
            }

            fn open(source: Source) -> Result<LineReader> {
                LineReader::$open(source)
            }

            #[inline(always)]
            fn next_record<'a>($lines: &'a mut LineReader, offset: &mut u64) -> Result<Option<&'a $record>> {
                Ok(if $lines.advance(offset)? { Some($read) } else { None })
            }

            fn last_record(lines: &LineReader) -> &[u8] {
                lines.line()
            }
        }
    };
}

line_format!(Lines, [u8], LineReader::splitting, open, |lines| lines.line());
line_format!(Utf8Lines, str, LineReader::splitting, open_text, |lines| lines.text()?);
line_format!(NLines, [u8], every_n_lines, open, |lines| lines.line());

fn every_n_lines(options: &Options) -> Result<Splitting> {
    let lines = options.get(LINES_PER_MAP)?.unwrap_or(1).try_into();
    let lines = lines.map_err(|_| LINES_PER_MAP.must_be("at least 1"))?;
    if LineReader::splitting(options)? == Splitting::Never {
        let cause = format!(
            "left out for NLines, as must a -D {} that can overlap itself: such files cannot be cut",
            RECORD_DELIMITER.name()
        );
        return Err(ENCODING.must_be(&cause));
    }
    Ok(Splitting::EveryLines(lines))
}

impl OutputFormat for Lines {
    type Record<'a> = dyn Text + 'a;
    type Writer = ();

    fn create(_: &Options, _: &mut Vec<u8>) -> Result {
        Ok(())
    }

    #[inline(always)]
    fn write((): &mut (), line: &Self::Record<'_>, file: &mut Vec<u8>) -> Result {
        line.append_to(file);
        file.push(b'\n');
        Ok(())
    }
}
