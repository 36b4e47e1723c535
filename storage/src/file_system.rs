//! The one trait that each kind of storage implements.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;

use mrs_proto::FileLayout;

use crate::commit::{ByRename, Claim, Committer, Lifetime};
use crate::{InputFile, Listing, Location, Result, listing};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    File,
    Folder,
    Link,
    /// A device, a pipe or a socket.
    Special,
}

/// What is at a path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub kind: Kind,
    pub size: u64,
    pub modified_nanos: i64,
    /// What else tells this file or folder from another of the same size and time, such as an ETag.
    pub version: String,
}

/// A stretch of a file, and the hosts that store it.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub offset: u64,
    pub length: u64,
    pub hosts: Vec<String>,
    /// Each host's rack, where the storage knows it. Otherwise empty.
    pub racks: Vec<String>,
}

/// What a copy may preserve. None is what the storage does not have or, when setting, what is to stay.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    /// HDFS keeps whole milliseconds.
    pub modified_nanos: Option<i64>,
    pub accessed_nanos: Option<i64>,
    pub mode: Option<u32>,
    /// A name, or a number where there is none.
    pub owner: Option<String>,
    pub group: Option<String>,
    /// Chosen when a file is created, and never set later.
    pub layout: Option<FileLayout>,
}

/// A file being written. One that is dropped unfinished may be left in part.
pub trait NewFile: Write + Send {
    /// The storage's name for an upload that takes up space, unseen, until it is completed or aborted.
    fn upload_id(&self) -> Option<&str> {
        None
    }

    /// Makes the file durable. Returns what its [`Committer`] needs to publish it, if anything.
    fn finish(self: Box<Self>) -> io::Result<Vec<u8>>;
}

/// A tree of files. Paths are absolute, and lack the scheme and authority.
pub trait FileSystem: Send + Sync {
    /// What comes before a path in its URI, such as `hdfs://namenode:8020`. Empty for plain paths.
    fn prefix(&self) -> &str;

    /// Where one file system can have several prefixes, the servers that tell it from any other.
    fn servers(&self) -> &[std::net::SocketAddr] {
        &[]
    }

    /// What is at `path`, without following a link there.
    fn stat(&self, path: &Path) -> io::Result<Option<Entry>>;

    /// What `path` leads to.
    fn stat_target(&self, path: &Path) -> io::Result<Option<Entry>> {
        self.stat(path)
    }

    /// A folder's entries, in any order.
    fn read_folder(&self, path: &Path) -> io::Result<Vec<(OsString, Entry)>>;

    /// The bytes in `range`, which lies within the file, as the file was at `listed`. If it has changed or
    /// gone, this or a read fails with [`io::ErrorKind::NotFound`]. Ending early is an error too.
    fn read(&self, path: &Path, range: Range<u64>, listed: &Entry) -> io::Result<Box<dyn Read + Send>>;

    /// Starts a file in a folder that exists. Replaces nothing.
    fn create(&self, path: &Path, layout: FileLayout) -> io::Result<Box<dyn NewFile>>;

    /// Makes a folder. With `parents`, also those above it, and it may exist already.
    fn make_folder(&self, path: &Path, parents: bool) -> io::Result<()>;

    /// Moves a file or folder into a folder that exists. Replaces nothing.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Whether [`Self::rename`] is one cheap step, and not a copy.
    fn renames_at_once(&self) -> bool {
        true
    }

    /// Deletes a file, or a folder with all in it, if it is there.
    fn remove(&self, path: &Path) -> io::Result<()>;

    /// Moves a file into a folder that exists, in one step that replaces any file at `to`.
    fn replace(&self, _from: &Path, _to: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Moves the bytes of `pieces` onto the end of `target`, durably, and deletes them. All are finished
    /// files of one layout in one folder. After a failure `target` may have some of the bytes.
    fn concat(&self, _target: &Path, _pieces: &[&Path]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Of what `path` leads to.
    fn attributes(&self, _path: &Path) -> io::Result<Attributes> {
        Ok(Attributes::default())
    }

    /// Sets those that are given and that the storage has.
    fn set_attributes(&self, _path: &Path, _attributes: &Attributes) -> io::Result<()> {
        Ok(())
    }

    /// Makes a folder's list of entries durable.
    fn sync_folder(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }

    /// How many more bytes can be written at `path`, which need not exist, if the storage says.
    fn free_bytes(&self, _path: &Path) -> io::Result<Option<u64>> {
        Ok(None)
    }

    /// Whether the storage's own tools move what is deleted to a trash folder.
    fn keeps_trash(&self) -> io::Result<bool> {
        Ok(false)
    }

    /// Fails if jobs may not use this path.
    fn check_public(&self, _path: &Path) -> Result<()> {
        Ok(())
    }

    /// Whether `folder` is an output that is only partly published.
    fn is_pending(&self, _folder: &Path) -> io::Result<bool> {
        Ok(false)
    }

    /// Adds the files under `folder` to `listing`, in name order, less the hidden ones.
    fn list_folder(&self, folder: &Location, entry: &Entry, listing: &mut Listing) -> Result<()> {
        listing::walk(folder, entry, listing, &mut Vec::new())
    }

    /// Fills in the blocks of files that were listed here, where the storage knows them.
    fn locate(&self, _files: &mut [&mut InputFile]) -> io::Result<()> {
        Ok(())
    }

    /// Keeps other jobs from `output`, which is staged under the name `unique`. By default, only the jobs
    /// of this process.
    fn claim(&self, output: &Location, _unique: &str, _lifetime: Lifetime) -> Result<Claim> {
        crate::commit::claim_in_process(output)
    }

    fn is_claimed(&self, output: &Location) -> bool {
        crate::commit::is_claimed_in_process(output)
    }

    fn transferable(&self) -> &dyn crate::transfer::Transferable;

    /// How outputs are published here.
    fn committer(&self) -> &dyn Committer {
        &ByRename
    }
}
