//! One attempt at a batch. It writes nowhere but in the staging.

mod checkpoints;
mod content;
mod item;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use checkpoints::Checkpoints;
use mrs_proto::{BatchResult, ItemOutcome, ItemResult, TransferBatch, TransferItem, TransferSetup};

use super::{Lost, Staging, Trees, try_map};
use crate::{Location, Result};

/// The attempt has been killed.
#[derive(Debug)]
pub struct Stopped;

/// Hears of each step that a task takes, and may hold it back or stop it.
pub trait Meter: Sync {
    /// So many bytes have been read from the source, which are none for a step of another kind.
    fn step(&self, source_bytes: u64) -> std::result::Result<(), Stopped>;
}

struct Task<'a> {
    setup: &'a TransferSetup,
    trees: Trees,
    meter: &'a dyn Meter,
    /// None in a dry run.
    stage: Option<Stage>,
    lost: Mutex<Lost>,
}

/// Where an attempt writes.
struct Stage {
    staging: Staging,
    folder: Location,
    checkpoints: Checkpoints,
    /// Those that are there, and that have to be synced.
    folders: Mutex<BTreeSet<PathBuf>>,
}

/// Once this returns, what it has staged is checked and durable.
pub fn run_task(
    setup: &TransferSetup,
    batch: &TransferBatch,
    attempt: &str,
    meter: &dyn Meter,
) -> Result<BatchResult> {
    let trees = Trees::of(setup)?;
    // On a machine that does not see the trees, no file is to blame.
    trees.source.existing()?;
    if batch.items.iter().any(|item| item.compare_first) {
        trees.target.existing()?;
    }
    let stage =
        Staging::for_setup(setup)?.map(|staging| Stage::begin(staging, attempt, setup)).transpose()?;
    let threads = trees.abilities().iter().map(|it| it.task_threads).max().unwrap_or(1);
    let task = Task { setup, trees, meter, stage, lost: Mutex::default() };
    if let Some(stage) = &task.stage {
        // Before anything can be set aside: publishing counts on the folders of every new file.
        batch.items.iter().filter(|item| !item.compare_first).try_for_each(|item| stage.make_way(item))?;
    }
    // A piece keeps the storage busy by itself.
    let threads = if batch.items.iter().all(TransferItem::is_piece) { threads.min(2) } else { threads };
    let results = try_map(&batch.items, threads, |item| task.settle(item));
    let results = match &task.stage {
        Some(stage) => {
            stage.checkpoints.save(&stage.staging);
            results.and_then(|results| stage.sync(&results).map(|()| results))
        }
        None => results,
    }?;
    Ok(BatchResult {
        results,
        lost_attributes: task.lost.into_inner().unwrap_or_else(PoisonError::into_inner),
    })
}

impl Stage {
    fn begin(staging: Staging, attempt: &str, setup: &TransferSetup) -> Result<Self> {
        let folder = staging.job.join(attempt);
        if folder.file_system.renames_at_once() {
            folder.ensure_folder()?;
        }
        let above = folder.path.ancestors().take_while(|above| above.starts_with(&staging.home.path));
        let folders = Mutex::new(above.map(PathBuf::from).collect());
        Ok(Self { staging, folder, folders, checkpoints: Checkpoints::new(attempt, setup.is_resumable) })
    }

    fn file_of(&self, item: &TransferItem) -> Location {
        self.staging.file_of(item, &self.folder)
    }

    /// Makes the folders that lead to an item's file, where the storage needs them.
    fn make_way(&self, item: &TransferItem) -> Result<()> {
        if !self.folder.file_system.renames_at_once() {
            return Ok(());
        }
        let (file, mut made) =
            (self.file_of(item), self.folders.lock().unwrap_or_else(PoisonError::into_inner));
        let missing: Vec<_> =
            file.path.ancestors().skip(1).take_while(|folder| !made.contains(*folder)).collect();
        for folder in missing.into_iter().rev() {
            file.with_path(folder).ensure_folder()?;
            made.insert(folder.into());
        }
        Ok(())
    }

    fn sync(&self, results: &[ItemResult]) -> Result<()> {
        let is_staged =
            |result: &&ItemResult| matches!(result.outcome(), ItemOutcome::Staged | ItemOutcome::Resumed);
        let items = results.iter().filter(is_staged).filter_map(|result| result.item.as_ref());
        let mut paths: Vec<_> =
            items.filter(|item| item.source().link.is_empty()).map(|item| self.file_of(item).path).collect();
        paths.dedup();
        paths.extend(std::mem::take(&mut *self.folders.lock().unwrap_or_else(PoisonError::into_inner)));
        self.folder.storage().sync(&paths).map_err(self.folder.cannot("sync"))
    }
}
