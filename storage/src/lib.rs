//! Where jobs' data lives: listing and reading input, finding its blocks, and publishing output all at
//! once. Also the daemons' own folders.
//!
//! A [`Location`] is a path on one [`FileSystem`]. Every call blocks, and must be made on a thread of a
//! tokio runtime that may block.

mod block_map;
pub mod commit;
mod copy;
mod error;
mod file_store;
mod file_system;
mod hdfs;
mod listing;
mod local;
mod location;
mod private_folder;
mod s3;
pub mod transfer;

pub use block_map::{BlockMap, BlockMapError};
pub use error::{Error, Result};
pub use file_store::{FileStore, IncomingFile};
pub use file_system::{Attributes, Block, Entry, FileSystem, Kind, NewFile};
pub use listing::{InputFile, Listing};
pub use location::Location;
pub use private_folder::PrivateFolder;
