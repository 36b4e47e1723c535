//! Text, line by line.

mod lines;

pub use lines::{Lines, Utf8Lines};
