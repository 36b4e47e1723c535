//! The file formats that come with `mr-api`, and their options.

mod fixed_length;
pub mod options;
#[cfg(test)]
pub(crate) mod testing;
mod text;

pub use fixed_length::FixedLength;
pub use text::{Lines, Utf8Lines};
