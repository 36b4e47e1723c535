//! From a path, a folder or a glob to files.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::PathBuf;

use globset::GlobBuilder;
use mrs_proto::{BlockPlace, path_to_bytes};

use crate::private_folder::MARKER;
use crate::{Block, Entry, Error, Kind, Location, Result};

/// An input file, as it was when listed.
#[derive(Clone, Debug, Default)]
pub struct InputFile {
    /// Its URI.
    pub path: PathBuf,
    pub entry: Entry,
    /// In offset order. Empty if the file's location is not known.
    pub blocks: Vec<Block>,
}

impl InputFile {
    /// Its blocks as messages. A file whose location is not known is one block with no hosts.
    pub fn block_places(&self) -> Vec<BlockPlace> {
        let whole = [Block { length: self.entry.size, ..Block::default() }];
        let place = |Block { offset, length, hosts, racks }| BlockPlace {
            path: path_to_bytes(&self.path),
            offset,
            length,
            hosts,
            racks,
        };
        if self.blocks.is_empty() { &whole[..] } else { &self.blocks }.iter().cloned().map(place).collect()
    }
}

/// What a job's inputs name.
#[derive(Debug)]
pub struct Listing {
    /// Input by input, in name order.
    pub files: Vec<InputFile>,
    /// Files and folders passed over because their names start with `_` or `.`.
    pub skipped: Vec<PathBuf>,
    max_files: usize,
}

impl Listing {
    /// A listing that stops with an error past `max_files`.
    pub fn new(max_files: usize) -> Self {
        Self { files: Vec::new(), skipped: Vec::new(), max_files }
    }

    /// Adds the files that a path, a folder or a glob names.
    pub fn add_input(&mut self, input: &Location) -> Result<()> {
        let mut finished = HashSet::new();
        for (found, entry) in expand(input, Some(&mut self.skipped))? {
            refuse_pending(&found.parent(), &mut finished)?;
            found.file_system.check_public(&found.path)?;
            match if entry.kind == Kind::Link { follow(&found)? } else { entry } {
                entry if entry.kind == Kind::Folder => found.file_system.list_folder(&found, &entry, self)?,
                entry => self.add_file(&found, entry)?,
            }
        }
        Ok(())
    }

    pub(crate) fn add_file(&mut self, file: &Location, entry: Entry) -> Result<()> {
        if entry.kind != Kind::File {
            return Err(Error::NotAFile(file.uri()));
        }
        if self.files.len() >= self.max_files {
            return Err(Error::TooManyFiles(self.max_files));
        }
        self.files.push(InputFile { path: file.uri(), entry, blocks: Vec::new() });
        Ok(())
    }
}

pub(crate) fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'_' | b'.'))
}

impl Location {
    /// What this path stands for as a glob, hidden names included. There is at least one.
    pub fn expand(&self) -> Result<Vec<Location>> {
        Ok(expand(self, None)?.into_iter().map(|(location, _)| location).collect())
    }
}

/// A name that exists is never read as a pattern. Given `skipped`, hidden matches go there.
fn expand(input: &Location, mut skipped: Option<&mut Vec<PathBuf>>) -> Result<Vec<(Location, Entry)>> {
    // Each with its entry if a listing gave that, which saves a remote storage a request for every match.
    let mut found = vec![(input.with_path(""), None)];
    let (mut is_pattern, mut finished) = (false, HashSet::new());
    for name in &input.path {
        let Some(pattern) = name.to_str().filter(|name| name.contains(['*', '?', '[', '{'])) else {
            found.iter_mut().for_each(|found| *found = (found.0.join(name), None));
            continue;
        };
        for (folder, _) in std::mem::take(&mut found) {
            if let Some(entry) = folder.join(name).stat()? {
                found.push((folder.join(name), Some(entry)));
                continue;
            }
            if pattern == "**" {
                return Err(Error::RecursivePattern(input.uri()));
            }
            is_pattern = true;
            let glob = GlobBuilder::new(pattern).backslash_escape(true).empty_alternates(true).build();
            let glob = glob
                .map_err(|error| Error::BadPattern { path: input.uri(), cause: error.kind().clone() })?
                .compile_matcher();
            if target(&folder)?.is_none_or(|entry| entry.kind != Kind::Folder) {
                continue;
            }
            if skipped.is_some() {
                refuse_pending(&folder, &mut finished)?;
            }
            for (name, entry) in folder.read_folder()?.into_iter().filter(|(name, _)| glob.is_match(name)) {
                match &mut skipped {
                    Some(skipped) if is_hidden(&name) => skipped.push(folder.join(name).uri()),
                    _ => found.push((folder.join(name), Some(entry))),
                }
            }
        }
    }
    let existing = found.into_iter().filter_map(|(location, listed)| {
        let entry = listed.map(Ok).or_else(|| location.stat().transpose())?;
        Some(entry.map(|entry| (location, entry)))
    });
    match existing.collect::<Result<Vec<_>>>()? {
        none if none.is_empty() && is_pattern => Err(Error::NoMatch(input.uri())),
        none if none.is_empty() => Err(Error::MissingInput(input.uri())),
        existing => Ok(existing),
    }
}

/// Fails if `folder`, which exists, is in a partly published output. Comes before listing it, because a
/// commit that ends in between would pass unnoticed. `finished` has the folders known not to be.
pub(crate) fn refuse_pending(folder: &Location, finished: &mut HashSet<PathBuf>) -> Result<()> {
    for folder in folder.ancestors().take_while(|folder| finished.insert(folder.path.clone())) {
        if folder.attempt("read", |file_system, path| file_system.is_pending(path))? {
            return Err(Error::Pending(folder.uri()));
        }
    }
    Ok(())
}

fn target(location: &Location) -> Result<Option<Entry>> {
    location.attempt("read", |file_system, path| file_system.stat_target(path))
}

/// What is at a path that may lead anywhere.
fn follow(location: &Location) -> Result<Entry> {
    location.file_system.check_public(&location.path)?;
    target(location)?.ok_or_else(|| location.cannot("follow the link")(ErrorKind::NotFound))
}

/// Lists folder by folder. `above` has the versions of the folders being walked, to notice a loop of links.
pub(crate) fn walk(
    folder: &Location,
    entry: &Entry,
    listing: &mut Listing,
    above: &mut Vec<String>,
) -> Result<()> {
    if !entry.version.is_empty() && above.contains(&entry.version) {
        return Err(Error::LinkLoop(folder.uri()));
    }
    above.push(entry.version.clone());
    for (name, entry) in folder.read_folder()? {
        let child = folder.join(&name);
        if is_hidden(&name) {
            if name == MARKER {
                folder.file_system.check_public(&folder.path)?;
            }
            listing.skipped.push(child.uri());
            continue;
        }
        match if entry.kind == Kind::Link { follow(&child)? } else { entry } {
            entry if entry.kind == Kind::Folder => walk(&child, &entry, listing, above)?,
            entry => listing.add_file(&child, entry)?,
        }
    }
    above.pop();
    Ok(())
}
