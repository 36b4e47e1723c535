//! A POSIX file system: a local disk, or a shared one that every machine mounts at the same path.

mod attributes;
mod claim;
mod dress;
mod owners;
mod transfer;

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use claim::ClaimFile;
use mrs_proto::{FileLayout, modified_nanos};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::commit::{Claim, Lifetime};
use crate::{Attributes, Entry, FileSystem, Kind, Location, NewFile, Result};

/// An attempt that is being killed can still add a file to a folder that is being deleted.
const REMOVE_TRIES: usize = 20;
/// Asking about each entry is most of a listing, and on shared storage it is mostly waiting.
const LISTING_THREADS: usize = 8;
const MIN_ENTRIES_FOR_A_THREAD: usize = 500;

pub(crate) struct Local;

fn entry(metadata: Metadata) -> Entry {
    let (kind, version) = match metadata.file_type() {
        kind if kind.is_file() => (Kind::File, String::new()),
        kind if kind.is_dir() => (Kind::Folder, format!("{}:{}", metadata.dev(), metadata.ino())),
        kind if kind.is_symlink() => (Kind::Link, String::new()),
        _ => (Kind::Special, String::new()),
    };
    Entry { kind, size: metadata.len(), modified_nanos: modified_nanos(&metadata), version }
}

fn entry_if_any(metadata: io::Result<Metadata>) -> io::Result<Option<Entry>> {
    match metadata {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        metadata => metadata.map(entry).map(Some),
    }
}

impl FileSystem for Local {
    fn prefix(&self) -> &str {
        ""
    }

    fn transferable(&self) -> &dyn crate::transfer::Transferable {
        self
    }

    fn stat(&self, path: &Path) -> io::Result<Option<Entry>> {
        entry_if_any(path.symlink_metadata())
    }

    fn stat_target(&self, path: &Path) -> io::Result<Option<Entry>> {
        entry_if_any(path.metadata())
    }

    fn read_folder(&self, path: &Path) -> io::Result<Vec<(OsString, Entry)>> {
        let children = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
        // One that has just been deleted is simply not listed.
        let look_at = |child: &fs::DirEntry| {
            Some(entry_if_any(child.metadata()).transpose()?.map(|entry| (child.file_name(), entry)))
        };
        let look_at_all =
            |children: &[fs::DirEntry]| children.iter().filter_map(look_at).collect::<io::Result<Vec<_>>>();
        let mut shares =
            children.chunks(children.len().div_ceil(LISTING_THREADS).max(MIN_ENTRIES_FOR_A_THREAD));
        let own = shares.next().unwrap_or_default();
        std::thread::scope(|scope| {
            let others: Vec<_> = shares.map(|share| scope.spawn(move || look_at_all(share))).collect();
            let mut entries = look_at_all(own)?;
            for other in others {
                entries.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            Ok(entries)
        })
    }

    fn read(&self, path: &Path, range: Range<u64>, listed: &Entry) -> io::Result<Box<dyn Read + Send>> {
        let mut file = File::open(path)?;
        file.seek(io::SeekFrom::Start(range.start))?;
        Ok(Box::new(Unchanged { range: file.take(range.end - range.start), listed: listed.clone() }))
    }

    fn create(&self, path: &Path, _: FileLayout) -> io::Result<Box<dyn NewFile>> {
        Ok(Box::new(File::create_new(path)?))
    }

    fn make_folder(&self, path: &Path, parents: bool) -> io::Result<()> {
        fs::DirBuilder::new().recursive(parents).create(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            // NFS lacks the flag. A plain rename of a folder can replace nothing but an empty folder.
            Err(Errno::INVAL | Errno::NOSYS) if self.stat(to)?.is_some() => {
                Err(ErrorKind::AlreadyExists.into())
            }
            Err(Errno::INVAL | Errno::NOSYS) => fs::rename(from, to),
            outcome => Ok(outcome?),
        }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut tries_left = REMOVE_TRIES;
        loop {
            let is_folder = self.stat(path)?.is_some_and(|entry| entry.kind == Kind::Folder);
            match if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
                Err(cause) if cause.kind() == ErrorKind::DirectoryNotEmpty && tries_left > 0 => {
                    tries_left -= 1
                }
                Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
                outcome => return outcome,
            }
        }
    }

    fn replace(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn concat(&self, target: &Path, pieces: &[&Path]) -> io::Result<()> {
        // Not opened to append, which would keep the kernel from copying by itself.
        let mut whole = File::options().write(true).open(target)?;
        // Two that append at once must not pick the same end. Not every file system has locks.
        let _ = whole.lock();
        whole.seek(io::SeekFrom::End(0))?;
        for piece in pieces {
            io::copy(&mut File::open(piece)?, &mut whole)?;
        }
        whole.sync_data()?;
        pieces.iter().try_for_each(fs::remove_file)
    }

    fn attributes(&self, path: &Path) -> io::Result<Attributes> {
        attributes::get(path)
    }

    fn set_attributes(&self, path: &Path, attributes: &Attributes) -> io::Result<()> {
        attributes::set(path, attributes)
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        match File::open(path) {
            // A drop box can be written but not opened, so only syncing everything reaches it.
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => rustix::fs::sync(),
            folder => folder?.sync_all()?,
        }
        Ok(())
    }

    fn free_bytes(&self, path: &Path) -> io::Result<Option<u64>> {
        let space = path.ancestors().find(|folder| folder.exists()).map(rustix::fs::statvfs).transpose()?;
        Ok(space.map(|space| space.f_bavail.saturating_mul(space.f_frsize)))
    }

    fn check_public(&self, path: &Path) -> Result<()> {
        // The kernel's own files give their size as 0, and would be read as empty.
        if path.canonicalize().is_ok_and(|path| path.starts_with("/proc") || path.starts_with("/sys")) {
            return Err(crate::Error::NotAFile(path.into()));
        }
        crate::private_folder::refuse_private(path)
    }

    fn claim(&self, output: &Location, unique: &str, lifetime: Lifetime) -> Result<Claim> {
        Ok(Box::new(ClaimFile::take(output, (lifetime == Lifetime::Temporary).then_some(unique))?))
    }

    fn is_claimed(&self, output: &Location) -> bool {
        ClaimFile::is_held(output)
    }
}

impl NewFile for File {
    fn finish(self: Box<Self>) -> io::Result<Vec<u8>> {
        // An empty file has nothing to sync but its name, which is its folder's to keep.
        if self.metadata()?.len() > 0 {
            self.sync_data()?;
        }
        Ok(Vec::new())
    }
}

/// Checks at the end of the range that the file is still as it was listed.
struct Unchanged {
    range: io::Take<File>,
    listed: Entry,
}

impl Read for Unchanged {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.range.read(buffer)?;
        let is_at_end = self.range.limit() == 0 || length == 0 && !buffer.is_empty();
        if is_at_end && entry(self.range.get_ref().metadata()?) != self.listed {
            return Err(io::Error::new(ErrorKind::NotFound, "it changed while it was being read"));
        }
        Ok(length)
    }
}
