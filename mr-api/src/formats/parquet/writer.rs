//! Gathers rows into columns, and writes them a row group at a time.

use std::sync::Arc;

use parquet::basic::{Compression, Repetition};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::DataType;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;
use serde_value::Value;

use super::schema::Column;
use crate::options::{CODEC, COMPRESS};
use crate::{Codec, Options, Result};

/// Of values in memory.
const ROW_GROUP_BYTES: usize = 32 << 20;

pub struct Writer {
    file: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Gathered>,
    pub(super) held_bytes: usize,
}

struct Gathered {
    key: Value,
    is_optional: bool,
    /// For each row, 1 if it has a value.
    levels: Vec<i16>,
    values: Vec<Value>,
}

impl Writer {
    pub(super) fn create(columns: Vec<Column>, options: &Options) -> Result<Self> {
        let compression = match options.get(CODEC)? {
            _ if options.get(COMPRESS)? == Some(false) => Compression::UNCOMPRESSED,
            None | Some(Codec::Snappy) => Compression::SNAPPY,
            Some(Codec::Gzip) => Compression::GZIP(Default::default()),
            Some(Codec::Lz4) => Compression::LZ4_RAW,
            // Its packer names the feature, if that is off.
            Some(Codec::Zstd) => {
                crate::codecs::packer(Codec::Zstd).map(|_| Compression::ZSTD(Default::default()))?
            }
            Some(_) => return Err(CODEC.must_be("snappy, gzip, lz4 or zstd for Parquet")),
        };
        let field = |column: &Column| {
            Type::primitive_type_builder(column.name, column.physical)
                .with_converted_type(column.converted)
                .with_repetition(if column.is_optional { Repetition::OPTIONAL } else { Repetition::REQUIRED })
                .build()
                .map(Arc::new)
        };
        let fields = columns.iter().map(field).collect::<parquet::errors::Result<_>>()?;
        let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
        let properties = WriterProperties::builder().set_compression(compression).build();
        let gathered = |Column { name, is_optional, .. }| Gathered {
            key: Value::String(name.into()),
            is_optional,
            levels: Vec::new(),
            values: Vec::new(),
        };
        Ok(Self {
            file: SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?,
            columns: columns.into_iter().map(gathered).collect(),
            held_bytes: 0,
        })
    }

    pub(super) fn write(&mut self, row: Value, file: &mut Vec<u8>) -> Result {
        let Value::Map(mut row) = row else { return Err("a Parquet row must be a struct".into()) };
        for column in &mut self.columns {
            let cell = match row.remove(&column.key) {
                Some(Value::Option(cell)) => cell.map(|cell| *cell),
                None if !column.is_optional => {
                    return Err(format!("a row lacks the column {:?}", column.key).into());
                }
                cell => cell,
            };
            self.held_bytes +=
                size_of::<Value>() + if let Some(Value::String(text)) = &cell { text.len() } else { 0 };
            column.levels.push(cell.is_some().into());
            // Parquet keeps unsigned numbers in the bits of signed ones.
            column.values.extend(
                cell.map(|cell| if let Value::U64(number) = cell { Value::I64(number as i64) } else { cell }),
            );
        }
        if let Some(extra) = row.keys().next() {
            return Err(format!(
                "the field {extra:?} is serialized but not deserialized, so it has no column"
            )
            .into());
        }
        if self.held_bytes >= ROW_GROUP_BYTES { self.end_row_group(file) } else { Ok(()) }
    }

    pub(super) fn end_row_group(&mut self, file: &mut Vec<u8>) -> Result {
        if std::mem::take(&mut self.held_bytes) == 0 {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for column in &mut self.columns {
            let mut writer = group.next_column()?.ok_or("the schema lacks a column")?;
            match writer.untyped() {
                ColumnWriter::BoolColumnWriter(writer) => column.write(writer, |truth: bool| truth),
                ColumnWriter::Int32ColumnWriter(writer) => column.write(writer, |number: i64| number as i32),
                ColumnWriter::Int64ColumnWriter(writer) => column.write(writer, |number: i64| number),
                ColumnWriter::FloatColumnWriter(writer) => column.write(writer, |number: f32| number),
                ColumnWriter::DoubleColumnWriter(writer) => column.write(writer, |number: f64| number),
                ColumnWriter::ByteArrayColumnWriter(writer) => {
                    column.write(writer, |text: String| text.into_bytes().into())
                }
                _ => Err("the schema has a column of an unknown type".into()),
            }?;
            writer.close()?;
        }
        group.close()?;
        self.file.flush()?;
        file.append(self.file.inner_mut());
        Ok(())
    }

    pub(super) fn finish(mut self, file: &mut Vec<u8>) -> Result {
        self.end_row_group(file)?;
        file.append(&mut self.file.into_inner()?);
        Ok(())
    }
}

impl Gathered {
    fn write<T: DataType, Cell: serde::de::DeserializeOwned>(
        &mut self,
        writer: &mut ColumnWriterImpl<'_, T>,
        convert: impl Fn(Cell) -> T::T,
    ) -> Result {
        let cells =
            std::mem::take(&mut self.values).into_iter().map(|value| Ok(convert(value.deserialize_into()?)));
        let levels = std::mem::take(&mut self.levels);
        writer.write_batch(&cells.collect::<Result<Vec<_>>>()?, self.is_optional.then_some(&levels), None)?;
        Ok(())
    }
}
