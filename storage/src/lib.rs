//! Where jobs' data lives: listing input, finding its blocks, and publishing output all at once.
//! Also the daemons' own folders.

mod block_map;
mod error;
mod file_store;
mod local;
mod private_folder;

use std::path::{Path, PathBuf};

pub use block_map::{BlockMap, BlockMapError};
pub use error::{Error, Result};
pub use file_store::{FileStore, IncomingFile};
use mrs_proto::{OutputFile, OutputPlace};
pub use private_folder::PrivateFolder;

/// An input file, as it was when listed.
#[derive(Clone, Debug, Default)]
pub struct InputFile {
    pub path: PathBuf,
    pub size: u64,
    pub modified_nanos: i64,
    /// In offset order. Empty if the file's location is not known.
    pub blocks: Vec<Block>,
}

/// A stretch of a file, and the hosts that store it.
#[derive(Clone, Debug)]
pub struct Block {
    pub offset: u64,
    pub length: u64,
    pub hosts: Vec<String>,
}

/// What one input names.
#[derive(Debug, Default)]
pub struct Listing {
    /// In name order.
    pub files: Vec<InputFile>,
    /// Files and folders passed over because their names start with `_` or `.`.
    pub skipped: Vec<PathBuf>,
}

/// The attempt whose files stand for a task in the job's output.
#[derive(Clone, Debug)]
pub struct Winner {
    pub attempt: String,
    pub files: Vec<OutputFile>,
}

/// Keeps other jobs, of any cluster, from taking an output path until it is dropped.
pub type Claim = Box<dyn Send + Sync>;

/// How long the record of a job outlives the process that claims its output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// The job is journalled, and goes on after a crash.
    Durable,
    /// The job dies with the process, so the next claimant may delete what it staged.
    Temporary,
}

/// A file system. Calls block.
pub trait Storage: Sync {
    /// The files that a path, a folder or a glob names. Stops with an error past `max_files`.
    fn list(&self, input: &Path, max_files: usize) -> Result<Listing>;

    /// Fails if `output` cannot be a job's output. Changes nothing.
    fn check_output(&self, output: &Path) -> Result<()>;

    /// Reserves `output`, and makes a hidden place beside it to stage in, named after `unique`.
    fn prepare_output(&self, output: &Path, unique: &str, lifetime: Lifetime)
    -> Result<(OutputPlace, Claim)>;

    /// Reserves a prepared output again, after a restart.
    fn reclaim_output(&self, place: &OutputPlace) -> Result<Claim>;

    /// The folder in which each attempt makes a folder of its own, named by its id.
    fn attempts_folder(&self, place: &OutputPlace) -> PathBuf;

    /// Checks the winners' files and makes them, with `_SUCCESS`, appear durably and all at once.
    /// Replaces nothing. Can be called again after a crash at any point.
    fn publish(&self, place: &OutputPlace, winners: &[Winner]) -> Result<()>;

    /// Deletes whatever is still staged.
    fn clean_up(&self, place: &OutputPlace) -> Result<()>;
}

/// The file system that holds `path`.
pub fn for_path(path: &Path) -> Result<&'static dyn Storage> {
    if path.is_absolute() { Ok(&local::Local) } else { Err(Error::Unsupported(path.into())) }
}

/// The file system that holds a prepared output.
pub fn for_place(place: &OutputPlace) -> Result<&'static dyn Storage> {
    for_path(mrs_proto::bytes_to_path(&place.path))
}
