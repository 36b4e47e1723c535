//! The folder that belongs to a target: beside it, or inside where that cannot be.
//!
//! ```text
//! .mrs-copy-<hash of the target's name>/
//!   records/                     identities as of the last copy
//!   trash/<time>/                what a transfer deleted
//!   staged/                      of copies of the whole tree; it stays until one succeeds
//!     shared/<key>               large files that several tasks write
//!     <job>/<attempt>/tree/      laid out as the target is
//!     <job>/checkpoint-*         what attempts have staged, for a later run
//!     <job>/assembling, ready    new folders, while they are put together and once they are whole
//!   staged-<job>/                the same, of a copy of some paths; it goes when the job ends
//! ```

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::PathBuf;

use mrs_proto::{
    FileLayout, Message, StagedItem, TransferCheckpoint, TransferItem, TransferPlace, TransferPlan,
    TransferSetup, bytes_to_path,
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Lost, TransferError, try_map, unless_refused};
use crate::commit::{Claim, Lifetime};
use crate::{Attributes, Error, Kind, Location, Result};

const SHARED: &str = "shared";
const CHECKPOINT: &str = "checkpoint-";

fn inside_and_beside(tree: &Location) -> [Location; 2] {
    let name = tree.path.file_name().unwrap_or_default();
    [tree.join(".mrs-copy"), tree.sibling(format!(".mrs-copy-{:016x}", xxh3_64(name.as_encoded_bytes())))]
}

/// The home of a tree that has been a target, if it can be seen.
pub(super) fn find(tree: &Location) -> Option<Location> {
    let places = if tree.storage().is_mount_point(&tree.path) { 1 } else { 2 };
    let is_there = |home: &Location| matches!(home.stat(), Ok(Some(found)) if found.kind == Kind::Folder);
    inside_and_beside(tree).into_iter().take(places).find(is_there)
}

pub(super) fn make(target: &Location) -> Result<Location> {
    let make = |home: Location| {
        home.make_folders()?;
        // It holds files from folders of any mode.
        let closed = Attributes { mode: Some(0o700), ..Attributes::default() };
        let protected = home.file_system.set_attributes(&home.path, &closed);
        unless_refused(protected, "mode", &mut Lost::new()).map_err(home.cannot("protect"))?;
        home.ancestors().skip(1).for_each(|above| drop(above.sync_folder()));
        Ok(home)
    };
    let [inside, beside] = inside_and_beside(target);
    if target.storage().is_mount_point(&target.path) {
        return make(inside);
    }
    make(beside).or_else(|error| match target.stat() {
        Ok(Some(found)) if found.kind == Kind::Folder => make(inside),
        _ => Err(error),
    })
}

impl Location {
    pub(super) fn read_whole(&self, listed: &crate::Entry) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(listed)?.read_to_end(&mut bytes).map_err(self.cannot("read"))?;
        Ok(bytes)
    }

    pub(super) fn write_whole(&self, bytes: &[u8]) -> Result<()> {
        self.attempt("write", |file_system, path| {
            let mut file = file_system.create(path, FileLayout::default())?;
            file.write_all(bytes)?;
            file.finish().map(drop)
        })
    }
}

/// Stands for one version of a source file.
fn file_key(item: &TransferItem) -> u64 {
    xxh3_64_with_seed(&item.path, item.source().identity)
}

/// Stands for the bytes that an item is to stage.
pub(super) fn item_key(item: &TransferItem) -> u64 {
    xxh3_64_with_seed([item.offset, item.piece_size].map(u64::to_le_bytes).as_flattened(), file_key(item))
}

/// Where one transfer stages.
pub struct Staging {
    pub(super) home: Location,
    pub(super) root: Location,
    pub(super) job: Location,
    unique: String,
    is_resumable: bool,
}

impl Staging {
    /// None for a dry run.
    pub fn of(place: &TransferPlace) -> Result<Option<Self>> {
        let plan = TransferPlan::decode(place.plan.clone()).map_err(TransferError::from)?;
        Self::for_setup(&plan.setup.unwrap_or_default())
    }

    pub(super) fn for_setup(setup: &TransferSetup) -> Result<Option<Self>> {
        if setup.home.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self::new(Location::parse(bytes_to_path(&setup.home))?, setup)))
    }

    pub(super) fn new(home: Location, setup: &TransferSetup) -> Self {
        let (unique, is_resumable) = (setup.unique.clone(), setup.is_resumable);
        let root = home.join(if is_resumable { "staged".into() } else { format!("staged-{unique}") });
        Self { home, job: root.join(&unique), root, unique, is_resumable }
    }

    /// Keeps other copies of the whole tree away.
    pub fn claim(&self) -> Result<Claim> {
        if !self.is_resumable {
            return Ok(Box::new(()));
        }
        self.root.file_system.claim(&self.root, &self.unique, Lifetime::Durable)
    }

    pub(super) fn ready(&self) -> Location {
        self.job.join("ready")
    }

    /// The file that holds an item which the attempt with this folder has staged.
    pub(super) fn file_of(&self, item: &TransferItem, attempt: &Location) -> Location {
        if !item.is_piece() {
            Self::tree_of(attempt).at(item.path())
        } else if self.root.storage().abilities().shares_files {
            self.root.join(SHARED).join(format!("{:016x}", file_key(item)))
        } else {
            attempt.join(format!("{:016x}", item_key(item)))
        }
    }

    pub(super) fn tree_of(attempt: &Location) -> Location {
        attempt.join("tree")
    }

    pub(super) fn checkpoint(&self, attempt: &str, number: u32) -> Location {
        self.job.join(format!("{CHECKPOINT}{attempt}-{number}"))
    }

    /// By key, what interrupted runs have staged. Needs the claim.
    pub(super) fn take_over(&self) -> Result<HashMap<u64, StagedItem>> {
        let mut staged = HashMap::new();
        if !self.is_resumable {
            return Ok(staged);
        }
        let is_earlier = |name: &std::ffi::OsStr| name != SHARED && name != &*self.unique;
        let earlier = self.root.read_folder()?.into_iter().filter(|(name, _)| is_earlier(name));
        for (index, (name, _)) in earlier.enumerate() {
            let mut name = PathBuf::from(name);
            // Claims do not reach across all processes. A job that is still alive must find its files gone
            // altogether, not a few of them.
            if self.root.file_system.renames_at_once() {
                let old =
                    self.root.join(std::mem::replace(&mut name, format!("{}-{index}", self.unique).into()));
                old.attempt("move", |file_system, path| {
                    file_system.rename(path, &self.root.path.join(&name))
                })?;
            }
            let folder = self.root.join(&name);
            let mut files = folder.read_folder()?;
            files.retain(|(file, _)| file.as_encoded_bytes().starts_with(CHECKPOINT.as_bytes()));
            let checkpoints = try_map(&files, folder.storage().abilities().threads, |(file, entry)| {
                // One that was cut short only costs its items.
                let bytes = folder.join(file).read_whole(entry).unwrap_or_default();
                Ok::<_, Error>(TransferCheckpoint::decode(&bytes[..]).unwrap_or_default().items)
            })?;
            for item in checkpoints.into_iter().flatten() {
                let folder = format!("{}/{}", name.display(), item.folder);
                if crate::commit::inside(&folder).is_some() {
                    staged.insert(item.key, StagedItem { folder, ..item });
                }
            }
        }
        Ok(staged)
    }

    /// Deletes what is staged, unless a later run can resume from it.
    pub fn clean_up(&self) -> Result<()> {
        if self.is_resumable && self.ready().stat()?.is_none() { Ok(()) } else { self.root.remove() }
    }
}
