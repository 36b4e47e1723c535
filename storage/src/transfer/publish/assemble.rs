//! The steps that change only the staging.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use mrs_proto::{Inode, TransferItem, bytes_to_path};

use super::Publisher;
use super::tally::Origin;
use crate::transfer::{Lost, Staging, TransferError};
use crate::{Location, Result};

/// What the owner of a folder needs in order to fill it or move it.
pub(super) const OWNER_BITS: u32 = 0o700;

/// Accepts that a move failed because an earlier try has made it. Says whether this one did.
pub(super) fn moved(outcome: io::Result<()>, from: &Location, to: &Location) -> Result<bool> {
    match outcome {
        Ok(()) => Ok(true),
        Err(cause) if from.stat()?.is_some() => Err(to.cannot("put in place")(cause)),
        Err(_) if to.stat()?.is_some() => Ok(false),
        Err(_) => Err(TransferError::NotStaged(from.uri()).into()),
    }
}

impl Publisher<'_> {
    pub(super) fn assemble(&self) -> Result<()> {
        let (assembling, ready) = (self.staging.job.join("assembling"), self.staging.ready());
        if !ready.file_system.renames_at_once() {
            return ready.make_folders();
        }
        let mut unsynced = Vec::new();
        if assembling.stat()?.is_none() {
            unsynced = self.make_whole_files()?;
            assembling.ensure_folder()?;
        }
        let new = self.plan.folders.iter().map(|folder| (bytes_to_path(&folder.path), folder));
        let new: Vec<_> = new
            .filter_map(|(path, it)| Some((path, it, assembling.join(self.new_folders.get(path)?))))
            .collect();
        for (path, _, folder) in &new {
            self.gather_folder(path, folder)?;
        }
        let strays = self.copies().filter(|&(index, path)| match self.tally.copies[index].origin {
            Origin::Whole { winner, .. } => {
                path.parent().and_then(|it| self.tally.stagers.get(it)) != Some(&winner)
            }
            _ => true,
        });
        let strays: Vec<_> =
            strays.filter_map(|(index, path)| Some((index, self.within_new_folder(path)?))).collect();
        // A folder takes one rename at a time, so threads start far apart.
        let runs: Vec<_> = strays.chunks(strays.len().div_ceil(4 * self.threads).max(1)).collect();
        self.each(&runs, |run| {
            run.iter().try_for_each(|(index, within)| self.move_copy(*index, &assembling.join(within)))
        })?;
        self.each(&new, |(_, planned, folder)| {
            let like = planned.source.clone().unwrap_or_default();
            let open = Inode { mode: like.mode.map(|mode| mode | OWNER_BITS), ..like };
            let path = bytes_to_path(&planned.path);
            // What is dressed again in its place is counted there.
            if self.is_dressed_in_place(path, planned) {
                folder.dress(&open, &mut Lost::new())
            } else {
                self.dress(folder, &open)
            }
        })?;
        unsynced.extend(new.into_iter().map(|(.., folder)| folder.path));
        if !unsynced.is_empty() {
            unsynced.extend([assembling.path.clone(), self.staging.job.path.clone()]);
            self.sync(&unsynced)?;
        }
        assembling.attempt("move", |file_system, path| file_system.rename(path, &ready.path))?;
        self.staging.job.sync_folder()
    }

    /// Joins pieces, and gives files their further names. Returns what has yet to be synced.
    fn make_whole_files(&self) -> Result<Vec<PathBuf>> {
        let copies = self.tally.copies.iter().enumerate();
        let in_pieces: Vec<_> =
            copies.clone().filter(|(_, copy)| matches!(copy.origin, Origin::Pieces(_))).collect();
        self.each(&in_pieces, |&(index, copy)| {
            let whole = self.staged(index);
            if let (Origin::Pieces(pieces), None) = (&copy.origin, whole.stat()?) {
                self.join(&copy.item, pieces, &whole)?;
            }
            self.dress(&whole, copy.item.source())
        })?;
        for (index, copy) in copies {
            let file = match &copy.origin {
                Origin::LinkToCopy(first) => self.staged(*first),
                Origin::LinkToTarget(first) => self.trees.target.at(first),
                _ => continue,
            };
            match file.storage().make_hard_link(&self.staged(index).path, &file.path) {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                outcome => {
                    outcome.map_err(self.trees.target.at(copy.item.path()).cannot("make the hard link"))?
                }
            }
        }
        let joined: Vec<_> = in_pieces.iter().map(|&(index, _)| self.staged(index).path).collect();
        self.sync(&joined)?;
        let has_links = !self.plan.hard_links.is_empty();
        Ok(Vec::from_iter((has_links || !joined.is_empty()).then(|| self.staging.job.path.clone())))
    }

    pub(super) fn join(
        &self,
        item: &TransferItem,
        pieces: &[(usize, TransferItem)],
        whole: &Location,
    ) -> Result<()> {
        let file = |(winner, piece): &(usize, TransferItem)| {
            self.staging.file_of(piece, &self.attempt_folder(*winner)).path
        };
        let files: Vec<_> = pieces.iter().map(file).collect();
        let joined = whole.storage().join(&files, item.source().size, &whole.path);
        joined.map_err(self.trees.target.at(item.path()).cannot("join the pieces of"))
    }

    /// Takes over the folder, with all in it, from the first winner that has staged it.
    fn gather_folder(&self, path: &Path, folder: &Location) -> Result<()> {
        let Some(winner) = self.tally.stagers.get(path) else { return folder.ensure_folder() };
        let parent = path.parent().filter(|parent| self.new_folders.contains_key(parent));
        if parent.is_none_or(|parent| self.tally.stagers.get(parent) != Some(winner)) {
            let staged = Staging::tree_of(&self.attempt_folder(*winner)).at(path);
            moved(folder.file_system.rename(&staged.path, &folder.path), &staged, folder)?;
        }
        Ok(())
    }

    /// Replaces any file at `to`, and notes the identity that the move has left the copy with.
    pub(super) fn move_copy(&self, index: usize, to: &Location) -> Result<()> {
        let (copy, from) = (&self.tally.copies[index], self.staged(index));
        let outcome = match &copy.origin {
            Origin::Pieces(pieces) if !to.file_system.renames_at_once() => {
                return self.join_in_place(index, pieces, to);
            }
            _ => to.file_system.replace(&from.path, &to.path),
        };
        let is_fresh = moved(outcome, &from, to)?;
        self.note_identity(index, to, is_fresh)
    }

    /// The pieces stay until the job is cleaned up, so this can be done twice.
    fn join_in_place(&self, index: usize, pieces: &[(usize, TransferItem)], to: &Location) -> Result<()> {
        let item = &self.tally.copies[index].item;
        self.join(item, pieces, to)?;
        self.dress(to, item.source())?;
        self.note_identity(index, to, true)
    }

    fn note_identity(&self, index: usize, at: &Location, is_fresh: bool) -> Result<()> {
        let source = self.tally.copies[index].item.source();
        match at.inspect()?.filter(|found| found.size == source.size) {
            Some(found) => self.identities[index].store(if is_fresh { found.identity } else { 0 }, Relaxed),
            None => return Err(TransferError::NotStaged(at.uri()).into()),
        }
        Ok(())
    }
}
