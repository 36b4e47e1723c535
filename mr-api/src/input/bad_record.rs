//! The one error after which reading can go on.

use std::path::PathBuf;

/// A record that its format cannot make sense of, in a file that can be read on past it.
#[derive(Debug, thiserror::Error)]
#[error("the record at byte {offset} of {} is bad: {cause}", path.display())]
#[non_exhaustive]
pub struct BadRecord {
    /// The file that holds it.
    pub path: PathBuf,
    /// Where it starts. In a compressed file, this counts unpacked bytes.
    pub offset: u64,
    /// The record as the file has it.
    pub bytes: Vec<u8>,
    /// What is wrong with it.
    pub cause: String,
}
