//! The file formats that come with `mr-api`, and their options.

mod binary;
mod csv;
mod fixed_length;
pub mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod sequence_file;
mod shape;
#[cfg(test)]
pub(crate) mod testing;
mod text;
mod whole_files;

pub use binary::Binary;
pub use csv::{Csv, Tsv};
pub use fixed_length::FixedLength;
#[cfg(feature = "parquet")]
pub use parquet::Parquet;
pub use sequence_file::{
    AnySequenceFile, CompressionType, SequenceFile, SequenceFileAsText, TextBytes, VInt, VLong, Writable,
    java_float,
};
pub use text::{JsonLines, KeyValue, KeyValueLines, LineBlock, LineBlocks, Lines, NLines, Utf8Lines};
pub use whole_files::WholeFiles;
