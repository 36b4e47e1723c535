//! Parquet, a row at a time, to and from serde types.

mod reader;
mod schema;
#[cfg(test)]
mod tests;
mod writer;

use std::marker::PhantomData;

use reader::Reader;
use serde::Serialize;
use serde::de::DeserializeOwned;
use writer::Writer;

use super::shape::Shape;
use crate::{InputFormat, Options, OutputFormat, Result, Source};

/// One `T` for each row of a Parquet file. Needs the feature `parquet`.
///
/// A row group is read by the map whose range holds its middle, and only in the columns that `T` names. To be
/// written, `T` must be a flat struct of booleans, numbers, strings and options of them.
///
/// ```
/// use mr_api::{Csv, Output, Parquet, Stage};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Sale {
///     region: String,
///     cents: Option<u64>,
/// }
///
/// let convert: Stage =
///     Stage::read::<Csv<Sale>>().map(|sale, out: &mut Output<Parquet<Sale>>| Ok(out.write(sale))).into();
/// ```
pub struct Parquet<T>(PhantomData<T>);

impl<T: DeserializeOwned + 'static> InputFormat for Parquet<T> {
    type Record<'a> = T;
    type Reader = Option<Reader>;

    fn open(source: Source) -> Result<Option<Reader>> {
        Reader::open(source, Shape::of::<T>())
    }

    fn next_record(reader: &mut Option<Reader>, offset: &mut u64) -> Result<Option<T>> {
        reader.as_mut().map_or(Ok(None), |reader| reader.next(offset))
    }
}

impl<T: Serialize + DeserializeOwned + 'static> OutputFormat for Parquet<T> {
    type Record<'a> = T;
    type Writer = Writer;

    const SUFFIX: &'static str = ".parquet";
    const COMPRESSES_ITSELF: bool = true;

    fn create(options: &Options, _: &mut Vec<u8>) -> Result<Writer> {
        Writer::create(schema::of::<T>()?, options)
    }

    fn write(writer: &mut Writer, record: &T, file: &mut Vec<u8>) -> Result {
        writer.write(serde_value::to_value(record)?, file)
    }

    fn held_bytes(writer: &Writer) -> usize {
        writer.held_bytes
    }

    fn release(writer: &mut Writer, file: &mut Vec<u8>) -> Result {
        writer.end_row_group(file)
    }

    fn finish(writer: Writer, file: &mut Vec<u8>) -> Result {
        writer.finish(file)
    }
}
