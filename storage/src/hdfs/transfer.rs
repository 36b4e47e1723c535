//! Transfers to and from HDFS.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use mrs_proto::{Inode, InodeKind};

use super::protocol::{GetFileInfo, Status, YesOrNo};
use super::{Hdfs, NANOS_PER_MILLI, text};
use crate::transfer::{Abilities, Lost, Transferable, entry_of, identity_of, note_lost, unless_refused};
use crate::{Attributes, Entry, FileSystem, Kind};

const MODE_BITS: u32 = 0o1777;
/// The NameNode's default limit.
const MAX_NAME_BYTES: usize = 255;

fn inode(status: Status) -> Inode {
    let Entry { kind, size, modified_nanos, version } = Entry::from(&status);
    let kind = match kind {
        Kind::File => InodeKind::File,
        Kind::Folder => InodeKind::Folder,
        Kind::Link | Kind::Special => InodeKind::Link,
    };
    Inode {
        kind: kind.into(),
        size,
        identity: identity_of(
            [status.file_id(), modified_nanos as u64].map(u64::to_le_bytes).as_flattened(),
            size,
        ),
        version,
        modified_nanos,
        // Folders have none.
        accessed_nanos: Some(status.accessed_millis.saturating_mul(NANOS_PER_MILLI))
            .filter(|&nanos| nanos != 0),
        mode: Some(status.permission.mode & MODE_BITS),
        block_size: status.block_size(),
        owner: status.owner,
        group: status.group,
        ..Inode::default()
    }
}

impl Transferable for Hdfs {
    fn abilities(&self) -> Abilities {
        Abilities {
            has_links: false,
            mode_bits: MODE_BITS,
            tick_nanos: NANOS_PER_MILLI,
            shares_files: false,
            piece_size: 128 << 20,
            least_piece_size: 1 << 20,
            threads: 16,
            task_threads: 8,
        }
    }

    fn inspect(&self, path: &Path) -> io::Result<Option<Inode>> {
        Ok(self.namenode.status(&text(path)?)?.map(inode))
    }

    fn inspect_folder(&self, path: &Path) -> io::Result<Vec<(OsString, Inode)>> {
        let named = |status: Status| (OsStr::from_bytes(&status.name).to_owned(), inode(status));
        Ok(self.list(path)?.into_iter().map(named).collect())
    }

    fn open(&self, path: &Path, range: Range<u64>, listed: &Inode) -> io::Result<Box<dyn Read + Send>> {
        // The listed length leaves out an open block, and stays the same while that block grows.
        let YesOrNo { yes: is_closed } =
            self.namenode.call("isFileClosed", GetFileInfo { path: text(path)? })?;
        if !is_closed {
            return Err(io::Error::other(
                "it is still being written; wait for its writer, or close it with hdfs debug recoverLease",
            ));
        }
        self.read(path, range, &entry_of(listed))
    }

    fn holds_name(&self, name: &OsStr) -> bool {
        name.to_str()
            .is_some_and(|name| name.len() <= MAX_NAME_BYTES && !name.contains(':') && name != ".snapshot")
    }

    fn dress(&self, path: &Path, like: &Inode, lost: &mut Lost) -> io::Result<()> {
        // Each change costs the NameNode a sync of its log, and a look costs it none.
        let found = self.inspect(path)?.ok_or(ErrorKind::NotFound)?;
        if like.mode() & !MODE_BITS != 0 {
            note_lost(lost, "set-id bits");
        }
        let modified_nanos = Some(like.modified_nanos).filter(|&nanos| nanos != 0 || like.mode.is_some());
        let mode = like.mode.filter(|mode| mode & MODE_BITS != found.mode());
        let other =
            |wanted: &String, found: &String| (!wanted.is_empty() && wanted != found).then(|| wanted.clone());
        let none = Attributes::default;
        // The owner last, since only the owner may set the rest.
        for (name, change) in [
            ("times", Attributes { modified_nanos, accessed_nanos: like.accessed_nanos, ..none() }),
            ("mode", Attributes { mode, ..none() }),
            ("group", Attributes { group: other(&like.group, &found.group), ..none() }),
            ("owner", Attributes { owner: other(&like.owner, &found.owner), ..none() }),
        ] {
            unless_refused(self.set_attributes(path, &change), name, lost)?;
        }
        Ok(())
    }

    fn join(&self, pieces: &[PathBuf], size: u64, whole: &Path) -> io::Result<()> {
        // `concat` takes only files of one folder, and either joins them all or does nothing.
        let beside: Vec<_> = (0..pieces.len()).map(|index| whole.with_extension(index.to_string())).collect();
        let (first, rest) = beside.split_first().ok_or(ErrorKind::InvalidInput)?;
        let is_joined = || Ok::<_, io::Error>(self.stat(first)?.is_some_and(|found| found.size == size));
        if !is_joined()? {
            for (piece, moved) in pieces.iter().zip(&beside) {
                self.rename(piece, moved).or_else(|cause| self.stat(moved)?.map(drop).ok_or(cause))?;
            }
            self.concat(first, &rest.iter().map(PathBuf::as_path).collect::<Vec<_>>())?;
        }
        if is_joined()? { self.rename(first, whole) } else { Err(ErrorKind::UnexpectedEof.into()) }
    }
}
