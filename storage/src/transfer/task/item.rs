//! Comparing, copying or resuming one file, link or piece.

use std::io::{self, ErrorKind, Read};
use std::sync::PoisonError;
use std::time::Duration;

use mrs_proto::{FileLayout, Inode, InodeKind, ItemOutcome, ItemResult, TransferItem, bytes_to_path};

use super::content::{Hash, Trouble, hash};
use super::{Stage, Task};
use crate::transfer::storage::add_lost;
use crate::transfer::{Lost, TransferError};
use crate::{Location, Result};

/// For a file that changes while it is read.
const MAX_TRIES: u32 = 3;
/// How long it must then have been left alone.
const QUIET_TIME: Duration = Duration::from_millis(250);

type Tried<T> = std::result::Result<T, Trouble>;

impl Task<'_> {
    pub(super) fn settle(&self, item: &TransferItem) -> Result<ItemResult> {
        let (mut item, mut tries) = (item.clone(), 1);
        let (outcome, identity, detail) = loop {
            let cause = match self.try_item(&item) {
                Ok((outcome, identity)) => break (outcome, identity, String::new()),
                Err(Trouble::Other(error)) => return Err(error),
                Err(Trouble::Unreadable(cause)) => cause,
            };
            if let Some(stage) = self.stage.as_ref().filter(|_| !item.is_piece()) {
                stage.file_of(&item).remove()?;
            }
            // The pieces of a file must all be of the version that was listed.
            let may_try_again = cause.kind() == ErrorKind::NotFound && !item.is_piece() && tries < MAX_TRIES;
            match may_try_again.then(|| self.quiet_version(&item)).flatten() {
                Some(version) => (item.source, item.earlier, tries) = (Some(version), None, tries + 1),
                None if self.setup.options.unwrap_or_default().set_aside => {
                    break (ItemOutcome::SetAside, 0, cause.to_string());
                }
                None => {
                    return Err(TransferError::BadFile {
                        path: self.trees.source.at(item.path()).uri(),
                        cause,
                    }
                    .into());
                }
            }
        };
        item.earlier = None;
        Ok(ItemResult { item: Some(item), outcome: outcome.into(), identity, detail })
    }

    /// The source file as it is now, unless it is gone or still changing.
    fn quiet_version(&self, item: &TransferItem) -> Option<Inode> {
        let inspect =
            || self.trees.source.at(item.path()).inspect().ok()?.filter(|it| it.kind() == InodeKind::File);
        let before = inspect()?;
        std::thread::sleep(QUIET_TIME);
        let after = inspect().filter(|after| after.identity == before.identity)?;
        Some(Inode { hard_link: item.source().hard_link, ..after })
    }

    /// Also returns the identity of what it staged.
    fn try_item(&self, item: &TransferItem) -> Tried<(ItemOutcome, u64)> {
        self.step(0)?;
        if item.compare_first && self.is_same(item)? {
            return Ok((ItemOutcome::Same, 0));
        }
        let Some(stage) = self.stage.as_ref().filter(|_| !item.is_guarded) else {
            return Ok((ItemOutcome::Different, 0));
        };
        if item.compare_first {
            stage.make_way(item)?;
        }
        let (file, mut lost) = (stage.file_of(item), Lost::new());
        let staged = if item.source().kind() == InodeKind::Link {
            let leads_to = bytes_to_path(&item.source().link);
            file.storage().make_link(&file.path, leads_to).map_err(file.cannot("create"))?;
            (ItemOutcome::Staged, dress(&file, item, &mut lost)?)
        } else if self.resume(item, stage, &file)? {
            (ItemOutcome::Resumed, if item.is_piece() { 0 } else { dress(&file, item, &mut lost)? })
        } else {
            (ItemOutcome::Staged, self.copy(item, stage, &file, &mut lost)?)
        };
        add_lost(&mut self.lost.lock().unwrap_or_else(PoisonError::into_inner), lost);
        Ok(staged)
    }

    fn step(&self, source_bytes: usize) -> Tried<()> {
        Ok(self.meter.step(source_bytes as u64).map_err(|_| TransferError::Stopped)?)
    }

    fn open_source(&self, item: &TransferItem) -> Tried<Box<dyn Read + Send>> {
        let source = self.trees.source.at(item.path());
        source.storage().open(&source.path, item.range(), item.source()).map_err(Trouble::Unreadable)
    }

    /// None if it cannot be read, which makes it as good as different.
    fn hash_copy(&self, copy: io::Result<impl Read>, length: u64) -> Tried<Option<Hash>> {
        match copy.map_err(Trouble::Unreadable).and_then(|copy| hash(copy, length, |_| self.step(0))) {
            Err(Trouble::Unreadable(_)) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    fn is_same(&self, item: &TransferItem) -> Tried<bool> {
        let Some(listed) = item.target.as_ref().filter(|it| it.size == item.source().size) else {
            return Ok(false);
        };
        let wanted = hash(self.open_source(item)?, item.length(), |chunk| self.step(chunk.len()))?;
        let target = self.trees.target.at(item.path());
        Ok(self.hash_copy(target.storage().open(&target.path, item.range(), listed), item.length())?
            == Some(wanted))
    }

    fn shared_offset(&self, item: &TransferItem) -> Option<u64> {
        (item.is_piece() && self.trees.target.storage().abilities().shares_files).then_some(item.offset)
    }

    /// Takes over what an interrupted run staged, if that is there and whole.
    fn resume(&self, item: &TransferItem, stage: &Stage, file: &Location) -> Tried<bool> {
        let Some(earlier) = &item.earlier else { return Ok(false) };
        let (old, offset) = (
            stage.staging.file_of(item, &stage.staging.root.join(&earlier.folder)),
            self.shared_offset(item),
        );
        let found = match offset {
            // Other tasks change it all the while, so no listing of it holds.
            Some(_) => {
                let mut shared = old
                    .storage()
                    .draft(&old.path, FileLayout::default(), offset)
                    .map_err(old.cannot("open"))?;
                self.hash_copy(shared.read_back(), item.length())?
            }
            None => match old.inspect()?.filter(|found| found.size == item.length()) {
                Some(found) => {
                    self.hash_copy(old.storage().open(&old.path, 0..found.size, &found), item.length())?
                }
                None => None,
            },
        };
        let Some(hash) = found.filter(|hash| hash[..] == earlier.hash) else { return Ok(false) };
        if offset.is_none() && file.file_system.replace(&old.path, &file.path).is_err() {
            return Ok(file.remove().map(|()| false)?);
        }
        stage.checkpoints.add(item, hash, &stage.staging);
        Ok(true)
    }

    /// Returns the copy's identity, unless it is a piece.
    fn copy(&self, item: &TransferItem, stage: &Stage, file: &Location, lost: &mut Lost) -> Tried<u64> {
        let (source, asked) = (self.open_source(item)?, self.setup.layout.unwrap_or_default());
        let block_size = if asked.block_size > 0 { asked.block_size } else { item.source().block_size };
        let draft =
            file.storage().draft(&file.path, FileLayout { block_size, ..asked }, self.shared_offset(item));
        let mut draft = draft.map_err(file.cannot("create"))?;
        let written = hash(source, item.length(), |chunk| {
            self.step(chunk.len())?;
            Ok(draft.write_all(chunk).map_err(file.cannot("write"))?)
        })?;
        let copy = draft.read_back().map_err(file.cannot("write"))?;
        if self.hash_copy(Ok(copy), item.length())? != Some(written) {
            return Err(TransferError::Damaged(self.trees.source.at(item.path()).uri()).into());
        }
        let identity = if item.is_piece() { Ok(0) } else { draft.dress(item.source(), lost) };
        stage.checkpoints.add(item, written, &stage.staging);
        Ok(identity.map_err(file.cannot("set the attributes of"))?)
    }
}

/// Returns the file's identity.
fn dress(file: &Location, item: &TransferItem, lost: &mut Lost) -> Result<u64> {
    file.dress(item.source(), lost)?;
    Ok(file.inspect()?.map_or(0, |found| found.identity))
}
