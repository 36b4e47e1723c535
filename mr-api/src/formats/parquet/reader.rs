//! The rows of the row groups in one range.

use std::io::{Cursor, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mrs_proto::Bytes;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::record::reader::{ReaderIter, TreeBuilder};
use parquet::record::{Field, Row};
use parquet::schema::types::{SchemaDescriptor, Type};
use serde::de::DeserializeOwned;
use serde_value::Value;

use crate::formats::shape::{Shape, match_columns};
use crate::{Result, Source};

/// The footer's length, then `PAR1`.
const TRAILER_SIZE: u64 = 8;

/// The pieces of the file that are in memory, by offset. A [`Source`] cannot itself be shared with the crate.
#[derive(Clone)]
struct Fetched {
    file_size: u64,
    pieces: Arc<Mutex<Vec<(u64, Bytes)>>>,
}

impl Fetched {
    fn pieces(&self) -> MutexGuard<'_, Vec<(u64, Bytes)>> {
        self.pieces.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fetch(&self, source: &Source, offset: u64, length: u64) -> Result<Bytes> {
        if offset.saturating_add(length) > self.file_size {
            return Err(source.malformed("it is truncated or damaged"));
        }
        // Half of the task's memory, or more where that is small.
        let held: u64 = self.pieces().iter().map(|(_, piece)| piece.len() as u64).sum();
        if held + length > 4 * source.record_limit as u64 {
            return Err(
                source.malformed("the job's columns of one row group need more memory; raise --memory")
            );
        }
        let mut piece = vec![0; length as usize];
        source.read_from(offset)?.read_exact(&mut piece).map_err(|cause| source.unreadable(cause))?;
        let piece = Bytes::from(piece);
        self.pieces().push((offset, piece.clone()));
        Ok(piece)
    }

    fn slice(&self, start: u64, at_least: usize) -> parquet::errors::Result<Bytes> {
        let from_start = |(offset, piece): &(u64, Bytes)| {
            let skip = usize::try_from(start.checked_sub(*offset)?).ok()?;
            (piece.len().checked_sub(skip)? >= at_least).then(|| piece.slice(skip..))
        };
        self.pieces().iter().find_map(from_start).ok_or_else(|| ParquetError::EOF(format!("at byte {start}")))
    }
}

impl Length for Fetched {
    fn len(&self) -> u64 {
        self.file_size
    }
}

impl ChunkReader for Fetched {
    type T = Cursor<Bytes>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Cursor<Bytes>> {
        self.slice(start, 1).map(Cursor::new)
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        self.slice(start, length).map(|rest| rest.slice(..length))
    }
}

pub struct Reader {
    source: Source,
    fetched: Fetched,
    file: SerializedFileReader<Fetched>,
    wanted: Arc<SchemaDescriptor>,
    /// For each wanted column, the name that serde knows it by.
    keys: Vec<String>,
    next_group: usize,
    /// The current row group's offset and rows.
    rows: Option<(u64, ReaderIter)>,
}

fn start_of(column: &ColumnChunkMetaData) -> u64 {
    let data = column.data_page_offset();
    column.dictionary_page_offset().filter(|&at| 0 < at && at < data).unwrap_or(data) as u64
}

impl Reader {
    /// None for a file of no bytes.
    pub(super) fn open(source: Source, shape: Shape) -> Result<Option<Self>> {
        let file_size = source
            .file_size()
            .ok_or_else(|| source.malformed("Parquet cannot be read while compressed as a whole"))?;
        if file_size == 0 {
            return Ok(None);
        }
        let fetched = Fetched { file_size, pieces: Arc::default() };
        let trailer = fetched.fetch(&source, file_size.saturating_sub(TRAILER_SIZE), TRAILER_SIZE)?;
        if !trailer.ends_with(b"PAR1") {
            return Err(source.malformed("it is truncated, or not Parquet"));
        }
        let footer_size = u64::from(u32::from_le_bytes(trailer[..4].try_into()?)) + TRAILER_SIZE;
        fetched.fetch(&source, file_size.saturating_sub(footer_size), footer_size)?;
        let file = SerializedFileReader::new(fetched.clone()).map_err(|cause| source.malformed(cause))?;
        let schema = file.metadata().file_metadata().schema();
        let names: Vec<_> = schema.get_fields().iter().map(|field| field.name()).collect();
        let (keys, columns): (Vec<_>, Vec<_>) = match shape {
            Shape::Struct(fields) => {
                let mut pairs = match_columns(fields, &names);
                pairs.dedup_by_key(|(field, _)| *field);
                pairs.into_iter().map(|(field, at)| (field.to_owned(), at)).unzip()
            }
            _ => names.iter().map(|&name| name.to_owned()).zip(0..).unzip(),
        };
        if columns.is_empty() {
            return Err(source.malformed(format_args!("it has none of the job's columns, only {names:?}")));
        }
        let fields = columns.into_iter().map(|at| schema.get_fields()[at].clone()).collect();
        let wanted = Type::group_type_builder(schema.name()).with_fields(fields).build()?;
        let wanted = Arc::new(SchemaDescriptor::new(Arc::new(wanted)));
        Ok(Some(Self { source, fetched, file, wanted, keys, next_group: 0, rows: None }))
    }

    pub(super) fn next<T: DeserializeOwned>(&mut self, offset: &mut u64) -> Result<Option<T>> {
        loop {
            if let Some((start, rows)) = &mut self.rows
                && let Some(row) = rows.next()
            {
                *offset = *start;
                let cells = row.map_err(|cause| self.source.malformed(cause))?.into_columns();
                let entries = self
                    .keys
                    .iter()
                    .zip(&cells)
                    .map(|(key, (_, cell))| (Value::String(key.clone()), value(cell)));
                return Value::Map(entries.collect()).deserialize_into().map(Some).map_err(|cause| {
                    self.source.bad_record(*offset, Row::new(cells).to_string().as_bytes(), cause)
                });
            }
            if self.next_group == self.file.num_row_groups() {
                return Ok(None);
            }
            self.start_group()?;
        }
    }

    /// Passes to the next row group, and fetches it if it is this range's.
    fn start_group(&mut self) -> Result {
        let (index, source) = (self.next_group, &self.source);
        (self.next_group, self.rows) = (index + 1, None);
        let group = self.file.metadata().row_group(index);
        let start = group.columns().iter().map(start_of).min().unwrap_or(0);
        let middle = start.saturating_add(group.compressed_size() as u64 / 2).min(self.fetched.file_size - 1);
        if group.num_rows() == 0 || !source.range().contains(&middle) {
            return Ok(());
        }
        self.fetched.pieces().clear();
        for column in group.columns() {
            if self.wanted.columns().iter().any(|wanted| wanted.path() == column.column_path()) {
                self.fetched.fetch(source, start_of(column), column.compressed_size() as u64)?;
            }
        }
        let group = self.file.get_row_group(index);
        let rows = group.and_then(|group| TreeBuilder::new().as_iter(self.wanted.clone(), &*group));
        self.rows = Some((start, rows.map_err(|cause| source.malformed(cause))?));
        Ok(())
    }
}

fn value(field: &Field) -> Value {
    match field {
        Field::Null => Value::Option(None),
        Field::Bool(truth) => Value::Bool(*truth),
        Field::Byte(number) => Value::I8(*number),
        Field::Short(number) => Value::I16(*number),
        Field::Int(number) | Field::TimeMillis(number) => Value::I32(*number),
        Field::Long(number) | Field::TimeMicros(number) => Value::I64(*number),
        Field::TimestampMillis(number) | Field::TimestampMicros(number) => Value::I64(*number),
        Field::UByte(number) => Value::U8(*number),
        Field::UShort(number) => Value::U16(*number),
        Field::UInt(number) => Value::U32(*number),
        Field::ULong(number) => Value::U64(*number),
        Field::Float16(number) => Value::F32(number.to_f32()),
        Field::Float(number) => Value::F32(*number),
        Field::Double(number) => Value::F64(*number),
        Field::Str(text) => Value::String(text.clone()),
        Field::Bytes(bytes) => Value::Bytes(bytes.data().into()),
        Field::Decimal(_) | Field::Date(_) => Value::String(field.to_string()),
        Field::Group(row) => Value::Map(
            row.get_column_iter().map(|(name, field)| (Value::String(name.clone()), value(field))).collect(),
        ),
        Field::ListInternal(list) => Value::Seq(list.elements().iter().map(value).collect()),
        Field::MapInternal(map) => {
            Value::Map(map.entries().iter().map(|(key, field)| (value(key), value(field))).collect())
        }
    }
}
