//! From a path, a folder or a glob to files.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use crate::error::cannot;
use crate::private_folder::{MARKER, refuse_private};
use crate::{Error, InputFile, Listing, Result};

pub(super) fn list(input: &Path, max_files: usize) -> Result<Listing> {
    let mut walk = Walk { listing: Listing::default(), max_files, folders: Vec::new() };
    for path in expand(input, &mut walk.listing.skipped)? {
        walk.follow(path)?;
    }
    Ok(walk.listing)
}

fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'_' | b'.'))
}

/// A folder's entries in name order.
fn entries(folder: &Path) -> Result<Vec<(OsString, DirEntry)>> {
    let named = |entry: std::io::Result<DirEntry>| entry.map(|entry| (entry.file_name(), entry));
    let entries =
        fs::read_dir(folder).and_then(|entries| entries.map(named).collect::<std::io::Result<Vec<_>>>());
    let mut entries = entries.map_err(cannot("list", folder))?;
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

/// The paths that `input` stands for. A name that exists is never read as a pattern.
fn expand(input: &Path, skipped: &mut Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut paths = vec![PathBuf::new()];
    let mut is_pattern = false;
    for name in input {
        let pattern = name.to_str().filter(|name| name.contains(['*', '?', '[', '{']));
        for folder in std::mem::take(&mut paths) {
            let literal = folder.join(name);
            match (literal.symlink_metadata(), pattern) {
                (Ok(_), _) => paths.push(literal),
                (Err(cause), _)
                    if !matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
                {
                    return Err(cannot("read", &literal)(cause));
                }
                (Err(_), Some(pattern)) if folder.is_dir() => {
                    is_pattern = true;
                    let glob =
                        GlobBuilder::new(pattern).backslash_escape(true).empty_alternates(true).build();
                    let glob = glob.map_err(|error| Error::BadPattern {
                        path: input.into(),
                        cause: error.kind().clone(),
                    })?;
                    let glob = glob.compile_matcher();
                    for (name, entry) in entries(&folder)?.into_iter().filter(|(name, _)| glob.is_match(name))
                    {
                        if is_hidden(&name) { &mut *skipped } else { &mut paths }.push(entry.path());
                    }
                }
                (Err(_), _) => {}
            }
        }
    }
    match paths.is_empty() {
        true if is_pattern => Err(Error::NoMatch(input.into())),
        true => Err(Error::MissingInput(input.into())),
        false => Ok(paths),
    }
}

struct Walk {
    listing: Listing,
    max_files: usize,
    /// The device and inode of each folder being walked, to notice a loop of links.
    folders: Vec<(u64, u64)>,
}

impl Walk {
    /// Visits a path that may lead anywhere.
    fn follow(&mut self, path: PathBuf) -> Result<()> {
        refuse_private(&path)?;
        let metadata = path.metadata().map_err(cannot("read", &path))?;
        self.visit(path, &metadata)
    }

    fn visit(&mut self, path: PathBuf, metadata: &Metadata) -> Result<()> {
        if metadata.is_dir() {
            return self.visit_folder(path, (metadata.dev(), metadata.ino()));
        }
        if !metadata.is_file() {
            return Err(Error::NotAFile(path));
        }
        if self.listing.files.len() >= self.max_files {
            return Err(Error::TooManyFiles(self.max_files));
        }
        let modified_nanos = mrs_proto::modified_nanos(metadata);
        self.listing.files.push(InputFile { path, size: metadata.len(), modified_nanos, blocks: Vec::new() });
        Ok(())
    }

    fn visit_folder(&mut self, folder: PathBuf, identity: (u64, u64)) -> Result<()> {
        if self.folders.contains(&identity) {
            return Err(Error::LinkLoop(folder));
        }
        self.folders.push(identity);
        for (name, entry) in entries(&folder)? {
            let path = entry.path();
            if name == MARKER {
                return Err(Error::Private { path: folder.clone(), folder });
            } else if is_hidden(&name) {
                self.listing.skipped.push(path);
            } else {
                match entry.metadata().map_err(cannot("read", &path))? {
                    link if link.is_symlink() => self.follow(path)?,
                    metadata => self.visit(path, &metadata)?,
                }
            }
        }
        self.folders.pop();
        Ok(())
    }
}
