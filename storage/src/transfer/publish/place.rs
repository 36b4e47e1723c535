//! The steps that change the target.

use std::cmp::Reverse;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use mrs_proto::{Inode, PlannedFolder, PlannedRemoval, TransferItem, bytes_to_path};

use super::Publisher;
use super::assemble::{OWNER_BITS, moved};
use crate::commit::{PENDING_MARKER, SUCCESS_MARKER};
use crate::transfer::records::{self, Record, key_of};
use crate::transfer::trees::is_folder;
use crate::transfer::{Lost, try_map};
use crate::{Error, Kind, Location, Result};

/// Moves a file or folder to `to`, into any folder that is there already. Says whether one rename did it.
fn merge(from: &Location, is_folder: bool, to: &Location) -> Result<bool> {
    if !is_folder {
        return moved(to.file_system.replace(&from.path, &to.path), from, to);
    }
    match to.file_system.rename(&from.path, &to.path) {
        Err(cause)
            if matches!(cause.kind(), ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty)
                && from.stat()?.is_some() =>
        {
            let mut children = from.read_folder()?;
            children.sort_by_key(|(name, _)| name == SUCCESS_MARKER);
            for (name, child) in children {
                merge(&from.join(&name), child.kind == Kind::Folder, &to.join(&name))?;
            }
            to.sync_folder().and_then(|()| from.remove()).map(|()| false)
        }
        outcome => moved(outcome, from, to),
    }
}

/// Runs of paths that are equally deep, the deepest first.
fn by_depth<T>(items: &mut [T], path: impl Fn(&T) -> &Path) -> impl Iterator<Item = &[T]> {
    let depth = move |item: &T| path(item).iter().count();
    items.sort_by_cached_key(|item| Reverse(depth(item)));
    items.chunk_by(move |a, b| depth(a) == depth(b))
}

impl<'a> Publisher<'a> {
    pub(super) fn place(&self, trash: &Location, is_repeat: bool) -> Result<()> {
        let (target, ready) = (&self.trees.target, self.staging.ready());
        for path in &self.tally.withheld {
            let within = self.new_folders.get(&**path).cloned().or_else(|| self.within_new_folder(path));
            within.map(|within| ready.join(within).remove()).transpose()?;
        }
        let folders = self.plan.folders.iter().map(|folder| (bytes_to_path(&folder.path), folder));
        let mut folders: Vec<_> = folders.filter(|(path, _)| !self.tally.is_withheld(path)).collect();
        self.each(&folders, |&(path, folder)| self.unlock(path, folder))?;
        // On a repeat, the marker there may be the new one.
        if !is_repeat {
            self.remove_outdated_markers()?;
        }
        let (early, late): (Vec<_>, Vec<_>) =
            self.plan.removals.iter().partition(|removal| removal.is_in_the_way);
        self.each(&early, |removal| self.remove(removal, trash))?;

        let (is_stale, new) =
            (AtomicBool::new(is_repeat), folders.iter().filter(|(_, it)| it.target.is_none()));
        let tops: Vec<_> = new.filter(|(path, _)| self.within_new_folder(path).is_none()).collect();
        self.each(&tops, |(path, folder)| match self.new_folders.get(path) {
            Some(within) => merge(&ready.join(within), true, &target.at(path))
                .map(|whole| _ = is_stale.fetch_or(!whole, Relaxed)),
            None => self.begin_folder(path, folder),
        })?;
        self.place_files()?;
        self.each(&tops, |(path, folder)| match self.needs_pending_marker(path, folder) {
            true => target.at(path).join(PENDING_MARKER).remove(),
            false => Ok(()),
        })?;
        self.each(&late, |removal| self.remove(removal, trash))?;

        let mut records = self.retouch()?;
        records.extend(self.records_of_copies(is_stale.into_inner())?);
        let retouched =
            self.tally.matches.iter().filter(|it| it.needs_retouch && it.item.source().link.is_empty());
        let mut unsynced: Vec<_> = retouched.map(|it| target.at(it.item.path()).path).collect();
        folders.retain(|(path, folder)| self.is_dressed_in_place(path, folder));
        for level in by_depth(&mut folders, |(path, _)| path) {
            self.each(level, |(path, folder)| {
                self.dress(&target.at(path), &folder.source.clone().unwrap_or_default())
            })?;
        }
        unsynced.extend(folders.iter().map(|(path, _)| target.at(path).path));
        // Where the home is beside the target, the target itself may be new.
        unsynced.push(self.staging.home.parent().path);
        self.sync(&unsynced)?;
        let deleted =
            self.plan.removals.iter().flat_map(|removal| &removal.files).map(|&key| (key, Record::default()));
        records::add(&self.staging.home, deleted.chain(records).collect())
    }

    /// An output has no marker while its files are being replaced, nor afterwards if one was set aside.
    fn remove_outdated_markers(&self) -> Result<()> {
        let items = self.tally.copies.iter().map(|copy| &copy.item);
        let is_outdated = |item: &&TransferItem| {
            item.path().ends_with(SUCCESS_MARKER) && item.target.as_ref().is_some_and(|it| !is_folder(it))
        };
        let markers: Vec<_> =
            items.filter(is_outdated).map(|item| self.trees.target.at(item.path())).collect();
        self.each(&markers, |marker| marker.remove().and_then(|()| marker.parent().sync_folder()))
    }

    /// Otherwise the folder gets its attributes while it is assembled.
    pub(super) fn is_dressed_in_place(&self, path: &Path, folder: &PlannedFolder) -> bool {
        let is_locked =
            folder.source.as_ref().and_then(|it| it.mode).is_some_and(|mode| mode & OWNER_BITS != OWNER_BITS);
        is_locked || self.within_new_folder(path).is_none()
    }

    /// Lets us write in a read-only folder, until it is dressed.
    fn unlock(&self, path: &Path, folder: &PlannedFolder) -> Result<()> {
        let Some(listed) =
            folder.target.clone().filter(|it| it.mode.is_some_and(|mode| mode & OWNER_BITS != OWNER_BITS))
        else {
            return Ok(());
        };
        self.trees
            .target
            .at(path)
            .dress(&Inode { mode: Some(listed.mode() | OWNER_BITS), ..listed }, &mut Lost::new())
    }

    /// Where a folder cannot appear at once, an output is marked as a job's would be.
    fn needs_pending_marker(&self, path: &Path, folder: &PlannedFolder) -> bool {
        let is_copied =
            || self.copies().any(|(_, copy)| copy.ends_with(PENDING_MARKER) && copy.parent() == Some(path));
        folder.is_marked && !self.new_folders.contains_key(path) && !is_copied()
    }

    fn begin_folder(&self, path: &Path, folder: &PlannedFolder) -> Result<()> {
        let (location, marker) =
            (self.trees.target.at(path), self.trees.target.at(path).join(PENDING_MARKER));
        if self.needs_pending_marker(path, folder) {
            marker.stat()?.map_or_else(|| marker.write_whole(&[]), |_| Ok(()))
        } else if self.tally.stagers.contains_key(path) {
            Ok(())
        } else {
            location.make_folders()
        }
    }

    /// Those that have not arrived with a new folder.
    fn place_files(&self) -> Result<()> {
        let files = self.copies().filter(|(_, path)| self.within_new_folder(path).is_none());
        let (mut markers, files): (Vec<_>, Vec<_>) =
            files.partition(|(_, path)| path.ends_with(SUCCESS_MARKER));
        let place = |&(index, path): &(usize, &Path)| self.move_copy(index, &self.trees.target.at(path));
        self.each(&files, place)?;
        if !markers.is_empty() {
            // Or a power cut could keep a marker and lose what it vouches for.
            let folders = self.plan.folders.iter().filter(|folder| folder.target.is_some());
            self.sync(
                &folders.map(|it| self.trees.target.at(bytes_to_path(&it.path)).path).collect::<Vec<_>>(),
            )?;
        }
        by_depth(&mut markers, |(_, path)| path).try_for_each(|level| self.each(level, place))
    }

    fn remove(&self, removal: &PlannedRemoval, trash: &Location) -> Result<()> {
        let path = bytes_to_path(&removal.path);
        let (doomed, kept) = (self.trees.target.at(path), trash.at(path));
        let is_as_listed =
            |found: &Inode| removal.target.as_ref().is_some_and(|listed| listed.kind == found.kind);
        let Some(found) = doomed.inspect()?.filter(is_as_listed) else { return Ok(()) };
        if kept.file_system.renames_at_once() {
            kept.parent().make_folders()?;
        }
        if is_folder(&found) {
            self.unlock(path, &PlannedFolder { target: Some(found.clone()), ..PlannedFolder::default() })?;
        }
        merge(&doomed, is_folder(&found), &kept)?;
        // Where folders are only prefixes, the last file would take its folder with it.
        if kept.file_system.renames_at_once() { Ok(()) } else { doomed.parent().make_folders() }
    }

    /// Sets the attributes of files whose content is right, and returns the records of all such files.
    fn retouch(&self) -> Result<Vec<(u64, Record)>> {
        let records = try_map(&self.tally.matches, self.threads, |found| {
            let (item, compared) = (&found.item, found.item.target.clone().unwrap_or_default());
            let (file, is_linked) = (self.trees.target.at(item.path()), item.source().hard_link != 0);
            if !found.needs_retouch && !is_linked {
                return Ok(Some(record(item, compared.identity, true)));
            }
            // One that has been written since is left for the next run to find.
            let is_intact =
                |now: &Inode| now.identity == compared.identity || is_linked && now.size == compared.size;
            let Some(before) = file.inspect()?.filter(is_intact) else { return Ok(None) };
            // Our own link to it may be what changed its identity, but so may a write.
            let is_proof = before.identity == compared.identity;
            if found.needs_retouch {
                self.dress(&file, item.source())?;
            }
            Ok::<_, Error>(file.inspect()?.map(|now| record(item, now.identity, is_proof)))
        })?;
        Ok(records.into_iter().flatten().collect())
    }

    /// If `is_stale`, files may have been moved unseen. They are then recorded as ours, but prove nothing.
    fn records_of_copies(&self, is_stale: bool) -> Result<Vec<(u64, Record)>> {
        let known = |identity: &AtomicU64| Some(identity.load(Relaxed)).filter(|&it| it != 0 && !is_stale);
        let records = try_map(&self.copies().collect::<Vec<_>>(), self.threads, |&(index, path)| {
            let (item, known) = (&self.tally.copies[index].item, known(&self.identities[index]));
            // Each name that a file gains, or moves, changes its identity.
            let identity = match known.filter(|_| item.source().hard_link == 0) {
                None => self.trees.target.at(path).inspect()?.map(|found| found.identity),
                known => known,
            };
            Ok::<_, Error>(identity.map(|identity| record(item, identity, known.is_some())))
        })?;
        Ok(records.into_iter().flatten().collect())
    }
}

fn record(item: &TransferItem, target: u64, is_proof: bool) -> (u64, Record) {
    (key_of(&item.path), Record { source: if is_proof { item.source().identity } else { 0 }, target })
}
