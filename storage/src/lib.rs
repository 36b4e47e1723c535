//! Where jobs' data lives: listing and reading input, finding its blocks, and publishing output all at
//! once. Also the daemons' own folders and settings files.
//!
//! A [`Location`] is a path on one [`FileSystem`]. Every call blocks, and must be made on a thread of a
//! tokio runtime that may block.

mod aliases;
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
mod settings_file;
mod site_file;
pub mod transfer;

pub use block_map::{BlockMap, BlockMapError};
pub use error::{Error, Result};
pub use file_store::{FileStore, IncomingFile};
pub use file_system::{Attributes, Block, Entry, FileSystem, Kind, NewFile};
pub use listing::{InputFile, Listing};
pub use location::Location;
pub use private_folder::PrivateFolder;
pub use settings_file::{SettingsFileError, read_text};
pub use site_file::SiteProperties;
