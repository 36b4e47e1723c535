//! Copying and moving a file or a tree, within one process.

use std::collections::HashSet;
use std::io::{self, BufReader, ErrorKind, Write};

use mrs_proto::FileLayout;
use mrs_proto::transport::random_token;

use crate::commit::{SUCCESS_MARKER, staging_beside};
use crate::listing::refuse_pending;
use crate::{Entry, Error, Kind, Location, Result};

const BUFFER_BYTES: usize = 1 << 20;

impl Location {
    /// What this leads to, which must exist.
    pub fn existing(&self) -> Result<Entry> {
        let entry = self.attempt("read", |file_system, path| file_system.stat_target(path))?;
        entry.ok_or_else(|| self.cannot("read")(ErrorKind::NotFound))
    }

    /// The whole of the file that was `listed` here.
    pub fn open(&self, listed: &Entry) -> Result<impl io::BufRead + use<>> {
        if listed.kind != Kind::File {
            return Err(Error::NotAFile(self.uri()));
        }
        let reader =
            self.attempt("read", |file_system, path| file_system.read(path, 0..listed.size, listed))?;
        Ok(BufReader::with_capacity(BUFFER_BYTES, reader))
    }

    /// Makes a durable copy at a path that does not exist. Where the target's storage can rename, the copy
    /// appears all at once; elsewhere each file does, and `_SUCCESS` comes last.
    pub fn copy_to(&self, target: &Location) -> Result<()> {
        let entry = self.check_transfer(target)?;
        self.parent().check_whole()?;
        target.parent().make_folders()?;
        if !target.file_system.renames_at_once() {
            return copy_tree(self, &entry, target, &mut Vec::new());
        }
        let aside = staging_beside(target, &random_token());
        let outcome = copy_tree(self, &entry, &aside, &mut Vec::new()).and_then(|()| aside.rename_to(target));
        outcome.inspect_err(|_| drop(aside.remove()))
    }

    /// Lets `fill` write a hidden file beside this one, for `then` to put in place.
    fn aside(
        &self,
        layout: FileLayout,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
        then: impl FnOnce(&Location) -> Result<()>,
    ) -> Result<()> {
        let aside = staging_beside(self, &random_token());
        let attempt = || {
            let mut file = self.file_system.create(&aside.path, layout).map_err(self.cannot("create"))?;
            fill(&mut file)?;
            file.finish().map_err(self.cannot("write"))?;
            then(&aside)
        };
        attempt().inspect_err(|_| drop(aside.remove()))
    }

    /// Makes a durable file of what `fill` writes, all at once. A file that is here stays unless `replace`.
    pub fn write_file(&self, replace: bool, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.aside(FileLayout::default(), fill, |aside| match replace {
            true => {
                self.attempt("replace", |file_system, path| file_system.replace(&aside.path, path))?;
                self.parent().sync_folder()
            }
            false => aside.rename_to(self),
        })
    }

    /// Adds what `fill` writes to the end of this file, or nothing if it fails.
    pub fn append(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let layout = self.attempt("read", |file_system, path| file_system.attributes(path))?.layout;
        self.aside(layout.unwrap_or_default(), fill, |aside| {
            self.attempt("append to", |file_system, path| file_system.concat(path, &[&aside.path]))
        })
    }

    /// Fails if this folder is in an output that is only partly published.
    pub fn check_whole(&self) -> Result<()> {
        refuse_pending(self, &mut HashSet::new())
    }

    /// Moves this to a path that does not exist: by a rename if it can, and otherwise by copying first.
    pub fn move_to(&self, target: &Location) -> Result<()> {
        self.check_transfer(target)?;
        if self.file_system.prefix() == target.file_system.prefix() {
            target.parent().make_folders()?;
            match self.rename_to(target) {
                Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::CrossesDevices => {}
                outcome => return outcome.and_then(|()| self.parent().sync_folder()),
            }
        }
        self.copy_to(target).and_then(|()| self.remove())
    }

    fn check_transfer(&self, target: &Location) -> Result<Entry> {
        let entry = self.existing()?;
        if target.stat()?.is_some() {
            return Err(Error::TargetExists(target.uri()));
        }
        if target.ancestors().any(|folder| self.is_also(&entry, &folder)) {
            return Err(Error::IntoItself { source_path: self.uri(), target: target.uri() });
        }
        Ok(entry)
    }

    /// Whether `other` is another way to name this location, which holds `entry`.
    fn is_also(&self, entry: &Entry, other: &Location) -> bool {
        let is_same_path = other.path == self.path;
        if other.file_system.prefix() != self.file_system.prefix() {
            // One HDFS has many addresses. Its folders have no identity, but they have a time.
            return is_same_path
                && entry.modified_nanos > 0
                && other.existing().is_ok_and(|found| found == *entry);
        }
        // A link can hide that two paths are one folder.
        let has_identity = entry.kind == Kind::Folder && !entry.version.is_empty();
        is_same_path || has_identity && other.existing().is_ok_and(|found| found.version == entry.version)
    }

    fn rename_to(&self, target: &Location) -> Result<()> {
        target.attempt("create", |file_system, path| file_system.rename(&self.path, path))?;
        target.parent().sync_folder()
    }
}

/// Follows links. `above` has the versions of the folders being copied, to notice a loop of them.
fn copy_tree(source: &Location, entry: &Entry, target: &Location, above: &mut Vec<String>) -> Result<()> {
    if entry.kind != Kind::Folder {
        let mut reader = source.open(entry)?;
        let mut file =
            target.attempt("create", |file_system, path| file_system.create(path, FileLayout::default()))?;
        return io::copy(&mut reader, &mut file)
            .and_then(|_| file.finish())
            .map(drop)
            .map_err(|cause| Error::BrokenCopy { path: source.uri(), cause });
    }
    if !entry.version.is_empty() && above.contains(&entry.version) {
        return Err(Error::LinkLoop(source.uri()));
    }
    above.push(entry.version.clone());
    refuse_pending(source, &mut HashSet::from([source.parent().path]))?;
    let mut children = source.read_folder()?;
    children.sort_by_key(|(name, _)| name == SUCCESS_MARKER);
    target.make_folders()?;
    for (name, child) in children {
        let child = if child.kind == Kind::Link { source.join(&name).existing()? } else { child };
        copy_tree(&source.join(&name), &child, &target.join(&name), above)?;
    }
    above.pop();
    target.sync_folder()
}
