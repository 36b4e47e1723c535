//! Transfers to and from S3. An object has bytes and a name, and nothing else that a copy could keep.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use mrs_proto::transport::random_token;
use mrs_proto::{Inode, InodeKind};
use object_store::ObjectStoreExt;

use super::S3;
use super::bucket::{explain, wait};
use super::objects::key;
use super::writer::{Ending, Writer};
use crate::transfer::{Abilities, Lost, Transferable, identity_of, note_lost};
use crate::{Entry, FileSystem, Kind, NewFile};

fn inode(Entry { kind, size, modified_nanos, version }: Entry) -> Inode {
    let kind = if kind == Kind::Folder { InodeKind::Folder } else { InodeKind::File };
    let identity = identity_of(version.as_bytes(), size);
    Inode { kind: kind.into(), size, identity, version, modified_nanos, ..Inode::default() }
}

impl Transferable for S3 {
    fn abilities(&self) -> Abilities {
        Abilities {
            has_links: false,
            mode_bits: 0,
            tick_nanos: 1,
            shares_files: false,
            piece_size: 64 << 20,
            least_piece_size: 5 << 20,
            threads: 32,
            task_threads: 8,
        }
    }

    fn inspect(&self, path: &Path) -> io::Result<Option<Inode>> {
        Ok(self.stat(path)?.map(inode))
    }

    fn inspect_folder(&self, path: &Path) -> io::Result<Vec<(OsString, Inode)>> {
        let mut entries = self.read_folder(path)?;
        entries.sort_by(|a, b| a.0.cmp(&b.0).then((a.1.kind == Kind::File).cmp(&(b.1.kind == Kind::File))));
        // Some programs mark a folder with an empty object of its name.
        entries.dedup_by(|file, folder| file.0 == folder.0 && file.1.size == 0);
        match entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => {
                Err(io::Error::other(format!("{:?} is both an object and a folder; rename one", pair[0].0)))
            }
            None => Ok(entries.into_iter().map(|(name, entry)| (name, inode(entry))).collect()),
        }
    }

    fn holds_name(&self, name: &OsStr) -> bool {
        key(name.as_ref()).is_ok()
    }

    fn dress(&self, _: &Path, like: &Inode, lost: &mut Lost) -> io::Result<()> {
        if like.mode.is_some() {
            note_lost(lost, "times, mode and owners");
        }
        Ok(())
    }

    /// As the parts of one upload, which the server copies by itself.
    fn join(&self, pieces: &[PathBuf], size: u64, whole: &Path) -> io::Result<()> {
        let mut found = 0;
        for piece in pieces {
            found += wait(self.bucket.store.head(&key(piece)?)).map_err(explain)?.size;
        }
        let first = pieces.first().filter(|_| found == size).ok_or(ErrorKind::UnexpectedEof)?;
        // The upload's id is kept beside the pieces, so that one which a crash left open can be aborted.
        let note = key(&first.with_extension("upload"))?;
        if let Ok(left) = wait(async { self.bucket.store.get(&note).await?.bytes().await }) {
            wait(self.bucket.abort(whole, &String::from_utf8_lossy(&left)))?;
        }
        let mut upload = Writer::open(self.bucket.clone(), whole.into(), random_token(), Ending::Replace)?;
        let id = upload.upload_id().unwrap_or_default().to_owned();
        wait(self.bucket.store.put(&note, id.into())).map_err(explain)?;
        upload.copy_parts(pieces)?;
        upload.finish().map(drop)
    }
}
