//! An S3 bucket, or one on a server that speaks S3's protocol.
//!
//! A folder is there while some key starts with its name and a `/`. An empty one is kept by a marker: an
//! object with just that key.

mod bucket;
mod commit;
mod objects;
mod reader;
mod settings;
mod transfer;
mod writer;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bucket::{Bucket, Request, explain, for_each, unusable_key, wait};
use mrs_proto::FileLayout;
use mrs_proto::transport::random_token;
use object_store::ObjectStoreExt;
use object_store::signer::Method;
use objects::{Depth, Page, folder_entry, key, prefix};
use reader::Reader;
use settings::Settings;
pub use settings::SettingsError;
use writer::{Ending, Writer};

use crate::commit::{Committer, PENDING_MARKER, SUCCESS_MARKER, inside};
use crate::listing::is_hidden;
use crate::{Entry, Error, FileSystem, Kind, Listing, Location, NewFile, Result};

/// The most that S3 copies in one request.
const MAX_COPY_BYTES: u64 = 5 << 30;

pub(crate) struct S3 {
    prefix: String,
    bucket: Arc<Bucket>,
}

impl S3 {
    /// Makes no request.
    pub fn connect(bucket: &str) -> Result<Arc<dyn FileSystem>> {
        let opened = Settings::read(bucket, |name| std::env::var(name).ok())
            .and_then(|settings| Bucket::open(bucket, settings))?;
        Ok(Arc::new(Self { prefix: format!("s3://{bucket}"), bucket: Arc::new(opened) }))
    }

    fn check_free(&self, path: &Path) -> io::Result<()> {
        self.stat(path)?.map_or(Ok(()), |_| Err(ErrorKind::AlreadyExists.into()))
    }

    async fn put_folder_marker(&self, folder: &Path) -> io::Result<()> {
        self.bucket
            .send(Request { method: Method::PUT, key: &prefix(folder)?, ..Request::default() })
            .await
            .map(drop)
    }

    /// Copies what is at each of the names under `from` to that name under `to`.
    fn copy(&self, from: &Path, to: &Path, names: &[(String, Entry)]) -> io::Result<()> {
        let (large, small): (Vec<_>, Vec<_>) =
            names.iter().partition(|(_, entry)| entry.size > MAX_COPY_BYTES);
        for (name, entry) in large {
            let mut copy = Writer::open(self.bucket.clone(), to.join(name), random_token(), Ending::Replace)?;
            io::copy(&mut self.read(&from.join(name), 0..entry.size, entry)?, &mut copy)?;
            copy.finish()?;
        }
        wait(for_each(small, async |(name, entry)| match entry.kind {
            Kind::Folder => self.put_folder_marker(&to.join(name)).await,
            _ => {
                self.bucket.store.copy(&key(&from.join(name))?, &key(&to.join(name))?).await.map_err(explain)
            }
        }))
    }

    /// All under `folder`. Made stage by stage, or deleted in reverse, a part of an output never looks whole.
    fn list_in_stages(&self, folder: &Path) -> io::Result<[Page; 4]> {
        let mut stages: [Page; 4] = Default::default();
        for (name, entry) in self.bucket.list(folder, Depth::All)? {
            let stage = match name.rsplit('/').next() {
                _ if entry.kind == Kind::Folder => 0,
                Some(PENDING_MARKER) => 1,
                Some(SUCCESS_MARKER) => 3,
                _ => 2,
            };
            stages[stage].push((name, entry));
        }
        Ok(stages)
    }

    fn delete_stages(&self, folder: &Path, [markers, files @ ..]: &[Page; 4]) -> io::Result<()> {
        let prefix = prefix(folder)?;
        let delete = async |name: &str| self.bucket.delete(&format!("{prefix}{name}"), &[]).await;
        files.iter().rev().try_for_each(|names| wait(for_each(names, |(name, _)| delete(name))))?;
        // The deepest first, as some servers keep the marker of a folder that is not empty.
        markers.iter().rev().try_for_each(|(name, _)| wait(delete(name)))
    }
}

impl FileSystem for S3 {
    fn prefix(&self) -> &str {
        &self.prefix
    }

    fn transferable(&self) -> &dyn crate::transfer::Transferable {
        self
    }

    fn stat(&self, path: &Path) -> io::Result<Option<Entry>> {
        if path.parent().is_none() {
            // Fails if there is no such bucket.
            return self.bucket.holds_anything(path).map(|_| Some(folder_entry()));
        }
        match wait(self.bucket.head(path))?.map(|found| found.entry) {
            Some(file) if file.size > 0 => Ok(Some(file)),
            // Some programs mark a folder with an empty object of its name.
            _ if self.bucket.holds_anything(path)? => Ok(Some(folder_entry())),
            empty_or_none => Ok(empty_or_none),
        }
    }

    fn read_folder(&self, path: &Path) -> io::Result<Vec<(OsString, Entry)>> {
        let mut children = HashMap::<OsString, Entry>::new();
        for (name, entry) in
            self.bucket.list(path, Depth::Children)?.into_iter().filter(|(name, _)| !name.is_empty())
        {
            let child = inside(name.strip_suffix('/').unwrap_or(&name)).ok_or_else(|| unusable_key(&name))?;
            // One name can be both an object and a folder. An empty object then only marks the folder.
            match children.insert(child.into(), entry.clone()) {
                Some(other) if other.size + entry.size > 0 => {
                    let clash = format!("{child:?} is both a file and a folder in it; move one of them");
                    return Err(io::Error::new(ErrorKind::InvalidFilename, clash));
                }
                Some(_) => drop(children.insert(child.into(), folder_entry())),
                None => {}
            }
        }
        Ok(children.into_iter().collect())
    }

    fn read(&self, path: &Path, range: Range<u64>, listed: &Entry) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(Reader::new(self.bucket.store.clone(), key(path)?, range, listed.clone())))
    }

    fn create(&self, path: &Path, _: FileLayout) -> io::Result<Box<dyn NewFile>> {
        self.check_free(path)?;
        Ok(Writer::open(self.bucket.clone(), path.into(), random_token(), Ending::Create)?)
    }

    fn make_folder(&self, path: &Path, parents: bool) -> io::Result<()> {
        match self.stat(path)? {
            None => wait(self.put_folder_marker(path)),
            Some(found) if parents && found.kind == Kind::Folder => Ok(()),
            Some(_) => Err(ErrorKind::AlreadyExists.into()),
        }
    }

    /// Copies everything, then deletes what it copied.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let source = self.stat(from)?.ok_or(ErrorKind::NotFound)?;
        self.check_free(to)?;
        if source.kind == Kind::File {
            return self.replace(from, to);
        }
        let stages = self.list_in_stages(from)?;
        stages.iter().try_for_each(|names| self.copy(from, to, names))?;
        self.delete_stages(from, &stages)
    }

    fn renames_at_once(&self) -> bool {
        false
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        if self.stat(path)?.is_some_and(|entry| entry.kind == Kind::Folder) {
            self.delete_stages(path, &self.list_in_stages(path)?)?;
        }
        wait(self.bucket.delete(key(path)?.as_ref(), &[]))
    }

    /// `to` changes in one step, and `from` goes in a second.
    fn replace(&self, from: &Path, to: &Path) -> io::Result<()> {
        let source = wait(self.bucket.head(from))?.ok_or(ErrorKind::NotFound)?;
        if from == to {
            return Ok(());
        }
        self.copy(from, to, &[(String::new(), source.entry)])?;
        wait(self.bucket.delete(key(from)?.as_ref(), &[]))
    }

    fn is_pending(&self, folder: &Path) -> io::Result<bool> {
        // The root cannot be an output, and need not be readable.
        Ok(folder.parent().is_some() && wait(self.bucket.head(&folder.join(PENDING_MARKER)))?.is_some())
    }

    /// One flat listing, however deep the folder is.
    fn list_folder(&self, folder: &Location, _: &Entry, listing: &mut Listing) -> Result<()> {
        let start = listing.files.len();
        for page in self.bucket.pages(&folder.path, Depth::All) {
            for (name, entry) in page.map_err(folder.cannot("list"))? {
                let mut steps = name.split('/');
                if let Some(depth) = steps.position(|step| is_hidden(OsStr::new(step))) {
                    let hidden = folder.join(name.split('/').take(depth + 1).collect::<std::path::PathBuf>());
                    if hidden.path.ends_with(PENDING_MARKER) && steps.next().is_none() {
                        return Err(Error::Pending(hidden.parent().uri()));
                    }
                    if listing.skipped.last() != Some(&hidden.uri()) {
                        listing.skipped.push(hidden.uri());
                    }
                } else if entry.kind == Kind::File {
                    let usable = inside(&name).filter(|name| key(name).is_ok());
                    let file = usable.ok_or_else(|| folder.cannot("list")(unusable_key(&name)))?;
                    listing.add_file(&folder.join(file), entry)?;
                }
            }
        }
        listing.files[start..].sort_by(|a, b| a.path.cmp(&b.path));
        Ok(())
    }

    fn committer(&self) -> &dyn Committer {
        self
    }
}
