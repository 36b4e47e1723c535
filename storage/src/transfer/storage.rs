//! What a transfer needs of a kind of storage, beyond what a job does.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use mrs_proto::{FileLayout, Inode};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Entry, FileSystem, Kind, NewFile};

/// By attribute, how many files and folders did not get it.
pub type Lost = BTreeMap<String, u64>;

/// How kinds of storage differ.
#[derive(Clone, Copy, PartialEq)]
pub struct Abilities {
    /// Symbolic and hard ones.
    pub has_links: bool,
    /// The bits of a mode that it keeps. Zero if it keeps no mode, owner or time.
    pub mode_bits: u32,
    /// How fine its times are.
    pub tick_nanos: i64,
    /// Whether several tasks can write one file. Otherwise each piece is a file, until they are joined.
    pub shares_files: bool,
    pub piece_size: u64,
    pub least_piece_size: u64,
    /// How many calls at a time keep it busy: from the JobTracker, and from one task.
    pub threads: usize,
    pub task_threads: usize,
}

/// A file being staged.
pub trait Draft: Write {
    /// Ends the writing, and reads what was written.
    fn read_back(&mut self) -> io::Result<Box<dyn Read + '_>>;

    /// As [`Transferable::dress`]. Returns the file's identity.
    fn dress(&mut self, like: &Inode, lost: &mut Lost) -> io::Result<u64>;
}

pub trait Transferable: FileSystem {
    fn abilities(&self) -> Abilities;

    /// The one name of `path`, which need not exist.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.into())
    }

    /// What is at `path`, without following a link there.
    fn inspect(&self, path: &Path) -> io::Result<Option<Inode>>;

    /// A folder's entries, in any order.
    fn inspect_folder(&self, path: &Path) -> io::Result<Vec<(OsString, Inode)>>;

    fn holds_name(&self, name: &OsStr) -> bool;

    /// Whether it is worth trying to give a file the owner and group of `like`.
    fn can_own(&self, _like: &Inode) -> bool {
        true
    }

    /// Whether nothing can be renamed to `folder` from beside it.
    fn is_mount_point(&self, folder: &Path) -> bool {
        folder.parent().is_none()
    }

    /// As [`FileSystem::read`]. Hands out no byte of another version than the one `listed`.
    fn open(&self, path: &Path, range: Range<u64>, listed: &Inode) -> io::Result<Box<dyn Read + Send>> {
        self.read(path, range, &entry_of(listed))
    }

    /// Starts a new file or, where files are shared, the piece of one at `shared_offset`.
    fn draft<'a>(
        &'a self,
        path: &'a Path,
        layout: FileLayout,
        _shared_offset: Option<u64>,
    ) -> io::Result<Box<dyn Draft + 'a>> {
        Ok(Box::new(ByPath { storage: self, path, file: Some(self.create(path, layout)?) }))
    }

    /// Makes a symbolic link.
    fn make_link(&self, _path: &Path, _leads_to: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    fn make_hard_link(&self, _path: &Path, _file: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Gives what is at `path` the times, mode and owners of `like`, and notes those that it cannot.
    fn dress(&self, path: &Path, like: &Inode, lost: &mut Lost) -> io::Result<()>;

    /// Makes `whole` of the `pieces`, which have `size` bytes together. Can be repeated until `whole` is there.
    fn join(&self, pieces: &[PathBuf], size: u64, whole: &Path) -> io::Result<()>;

    /// Makes these files and folders durable, which all lie on one device.
    fn sync(&self, _paths: &[PathBuf]) -> io::Result<()> {
        Ok(())
    }
}

/// Sums up what tells one version of a file from any other.
pub(crate) fn identity_of(facts: &[u8], size: u64) -> u64 {
    xxh3_64_with_seed(facts, size).max(1)
}

pub(crate) fn note_lost(lost: &mut Lost, attribute: &str) {
    *lost.entry(attribute.into()).or_default() += 1;
}

pub(super) fn add_lost(lost: &mut Lost, more: Lost) {
    for (attribute, count) in more {
        *lost.entry(attribute).or_default() += count;
    }
}

/// Says whether `attribute` was set. If the storage refused, that is noted and no error.
pub(crate) fn unless_refused(outcome: io::Result<()>, attribute: &str, lost: &mut Lost) -> io::Result<bool> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match outcome {
        Err(cause) if matches!(cause.kind(), PermissionDenied | Unsupported | InvalidInput) => {
            note_lost(lost, attribute);
            Ok(false)
        }
        outcome => outcome.map(|()| true),
    }
}

/// A draft on storage that has no open files to work on.
struct ByPath<'a, S: ?Sized> {
    storage: &'a S,
    path: &'a Path,
    file: Option<Box<dyn NewFile>>,
}

impl<S: Transferable + ?Sized> ByPath<'_, S> {
    fn inode(&self) -> io::Result<Inode> {
        self.storage.inspect(self.path)?.ok_or(ErrorKind::NotFound.into())
    }
}

impl<S: ?Sized> Write for ByPath<'_, S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_mut().ok_or(ErrorKind::BrokenPipe)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<S: Transferable + ?Sized> Draft for ByPath<'_, S> {
    fn read_back(&mut self) -> io::Result<Box<dyn Read + '_>> {
        self.file.take().map(NewFile::finish).transpose()?;
        let written = self.inode()?;
        Ok(self.storage.open(self.path, 0..written.size, &written)?)
    }

    fn dress(&mut self, like: &Inode, lost: &mut Lost) -> io::Result<u64> {
        self.storage.dress(self.path, like, lost)?;
        Ok(self.inode()?.identity)
    }
}

/// A listed file, as [`FileSystem::read`] takes it.
pub(crate) fn entry_of(file: &Inode) -> Entry {
    Entry {
        kind: Kind::File,
        size: file.size,
        modified_nanos: file.modified_nanos,
        version: file.version.clone(),
    }
}
