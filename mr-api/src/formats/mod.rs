//! The file formats that come with `mr-api`, and their options.

mod binary;
mod fixed_length;
pub mod options;
#[cfg(test)]
pub(crate) mod testing;
mod text;
mod whole_files;

pub use binary::Binary;
pub use fixed_length::FixedLength;
pub use text::{JsonLines, KeyValue, KeyValueLines, Lines, NLines, Utf8Lines};
pub use whole_files::WholeFiles;
