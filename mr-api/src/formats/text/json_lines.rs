//! One JSON value on each line.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::LineReader;
use crate::{Error, InputFormat, Options, OutputFormat, Result, Source, Splitting};

/// One `T` on each line, as JSON. Blank lines are passed over, and a line that is no `T` is a
/// [`BadRecord`](crate::BadRecord).
///
/// ```
/// use mr_api::{JsonLines, Output, Stage};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Visit {
///     page: String,
///     seconds: f64,
/// }
///
/// let in_minutes: Stage = Stage::read::<JsonLines<Visit>>()
///     .map(|visit, out: &mut Output<JsonLines<(String, f64)>>| Ok(out.write((visit.page, visit.seconds / 60.0))))
///     .into();
/// ```
pub struct JsonLines<T>(PhantomData<T>);

impl<T: DeserializeOwned + 'static> InputFormat for JsonLines<T> {
    type Record<'a> = T;
    type Reader = LineReader;

    fn splitting(options: &Options) -> Result<Splitting> {
        LineReader::splitting(options)
    }

    fn open(source: Source) -> Result<LineReader> {
        LineReader::open_text(source)
    }

    #[inline(always)]
    fn next_record(lines: &mut LineReader, offset: &mut u64) -> Result<Option<T>> {
        while lines.advance(offset)? {
            // Files that were joined may each have had a byte order mark.
            let line = lines.text()?;
            let text = line.strip_prefix("\u{feff}").unwrap_or(line).trim_ascii();
            if !text.is_empty() {
                return serde_json::from_str(text).map(Some).map_err(|cause| explain(lines, text, &cause));
            }
        }
        Ok(None)
    }

    fn last_record(lines: &LineReader) -> &[u8] {
        lines.line()
    }
}

#[cold]
fn explain(lines: &LineReader, text: &str, cause: &serde_json::Error) -> Error {
    let hint = if text.contains('\0') {
        "; if the file is UTF-16, give -D text.encoding=utf-16le or utf-16be"
    } else if cause.is_eof() || text.starts_with('[') {
        "; JSON Lines has one whole record on each line, as `jq -c .` writes, or `jq -c '.[]'` for an array"
    } else {
        ""
    };
    lines.bad_line(format_args!("{}{hint}", cause.to_string().replace(" at line 1 column ", " at column ")))
}

impl<T: Serialize + 'static> OutputFormat for JsonLines<T> {
    type Record<'a> = T;
    type Writer = ();

    const SUFFIX: &'static str = ".jsonl";

    fn create(_: &Options, _: &mut Vec<u8>) -> Result {
        Ok(())
    }

    fn write((): &mut (), record: &T, file: &mut Vec<u8>) -> Result {
        serde_json::to_writer(&mut *file, record)?;
        file.push(b'\n');
        Ok(())
    }
}
