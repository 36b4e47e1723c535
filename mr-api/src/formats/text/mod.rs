//! Text, line by line, and the formats that make one record of each line.

mod decoding;
mod json_lines;
mod key_value;
mod line_blocks;
mod line_reader;
mod lines;

pub use json_lines::JsonLines;
pub use key_value::{KeyValue, KeyValueLines};
pub use line_blocks::{LineBlock, LineBlocks};
pub use line_reader::LineReader;
pub(crate) use line_reader::not_utf8;
pub use lines::{Lines, NLines, Utf8Lines};
