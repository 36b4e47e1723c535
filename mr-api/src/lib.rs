//! Write MapReduce jobs for `mrs`.
//!
//! A job is an executable. This one counts words, and runs with
//! `mrs submit-job ./wordcount --input books --output counts`:
//!
//! ```no_run
//! use mr_api::{Emitter, Lines, Program, Stage, words};
//!
//! fn main() -> std::process::ExitCode {
//!     let count = Stage::read::<Lines>()
//!         .map(|line, out: &mut Emitter<[u8], u64>| {
//!             words(line).for_each(|word| out.emit(word, 1));
//!             Ok(())
//!         })
//!         .combine(|total, count| {
//!             *total += count;
//!             Ok(())
//!         })
//!         .reduce(|word, counts, out| {
//!             out.write((word, counts.sum::<u64>()));
//!             Ok(())
//!         });
//!     Program::from(count).run()
//! }
//! ```
//!
//! Start at [`Stage`] for what a job does, and at [`Program`] for arguments and chains of jobs.
//! [`testing`] runs either inside `cargo test`.

#![warn(missing_docs)]

mod codecs;
mod context;
mod data;
mod error;
mod formats;
mod input;
mod output;
mod program;
mod stage;
mod storage;
pub mod testing;
mod worker;

pub use codecs::{Codec, unpacker};
pub use context::Context;
pub use data::{Key, KeyField, KeyReader, Sorted, Sorter, Spool, Tagged, Value};
pub use error::{Error, Result, TaskWide};
pub use formats::options::{FormatOption, Options};
pub use formats::*;
pub use input::{BadRecord, InputFormat, MapNumber, Source, Splitting, read_file, words};
/// ```
/// use std::cmp::Reverse;
///
/// #[derive(mr_api::Key)]
/// struct Sale {
///     shop: String,
///     latest_first: Reverse<u16>,
///     price: f64,
/// }
/// ```
///
/// Each field must be a [`KeyField`]. The type needs no `Ord`, and one written by hand is not consulted.
///
pub use mr_api_derive::Key;
pub use output::{AsRecord, Folder, Output, OutputFormat, Text};
pub use program::{Dataset, Driver, Ending, Files, Finished, Job, Program, Registered};
pub use stage::{Emitter, Joined, MapOutput, Mapped, Mapper, Reading, Reducer, Shuffled, Stage, Values};
