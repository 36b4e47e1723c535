//! Puts what the winners staged in place. It can start again after a crash at any point.
//!
//! ```text
//! check for conflicts ─▶ join pieces ─▶ assemble new folders ─▶ ready        only the staging changes
//! clear the way ─▶ files and new folders ─▶ _SUCCESS ─▶ delete ─▶ attributes ─▶ sync ─▶ record
//! ```

mod assemble;
mod place;
mod tally;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, PoisonError};

use mrs_proto::{
    Conflicts, Finding, FindingKind, Inode, Message, PlannedFolder, TransferPlace, TransferPlan,
    TransferReport, bytes_to_path, path_to_bytes,
};
use tally::{Copy, Origin, Tally};

use super::storage::add_lost;
use super::trees::{is_folder, topmost};
use super::{Lost, Staging, TransferError, Trees, try_map};
use crate::commit::Winner;
use crate::{Error, Location, Result};

pub struct Published {
    pub report: TransferReport,
    /// Set if there are conflicts, and so nothing has changed.
    pub refusal: Option<Error>,
}

pub fn publish(place: &TransferPlace, winners: &[Winner]) -> Result<Published> {
    let plan = TransferPlan::decode(place.plan.clone()).map_err(TransferError::from)?;
    let setup = plan.setup.clone().unwrap_or_default();
    let (trees, staging) = (Trees::of(&setup)?, Staging::for_setup(&setup)?);
    let mut tally = Tally::of(&plan, &trees, winners, staging.is_none())?;
    if let Some(staging) = staging {
        let is_ready = staging.ready().stat()?.is_some();
        if !is_ready && setup.options.unwrap_or_default().conflicts() != Conflicts::None {
            find_late_conflicts(&plan, &trees, &mut tally)?;
        }
        let conflicts: Vec<_> = tally.report.found(FindingKind::Conflict).cloned().collect();
        if let Some(first) = conflicts.first() {
            let refusal = TransferError::Conflicts {
                count: conflicts.len(),
                first: trees.target.at(first.path()).uri(),
            };
            let report = TransferReport { findings: conflicts, ..TransferReport::default() };
            return Ok(Published { report: tidy(report), refusal: Some(refusal.into()) });
        }
        let trash = staging.home.join("trash").join(&plan.stamp);
        let lost = Publisher::new(&plan, &trees, &staging, winners, &tally).run(is_ready, &trash)?;
        add_lost(&mut tally.report.lost_attributes, lost);
        tally.report.trash = if plan.removals.is_empty() { Vec::new() } else { path_to_bytes(trash.uri()) };
    }
    Ok(Published { report: tidy(tally.report), refusal: None })
}

fn tidy(mut report: TransferReport) -> TransferReport {
    let is_minor = |finding: &Finding| finding.kind() != FindingKind::Type;
    report.findings.sort_by(|a, b| (a.path(), is_minor(a)).cmp(&(b.path(), is_minor(b))));
    // What is of the wrong type is missing too, which goes without saying.
    report.findings.dedup_by(|later, first| {
        later.path == first.path && (first.kind(), later.kind()) == (FindingKind::Type, FindingKind::Missing)
    });
    TransferReport { changed: topmost(report.changed), ..report }
}

/// Finds the files that someone has written since they were listed.
fn find_late_conflicts(plan: &TransferPlan, trees: &Trees, tally: &mut Tally) -> Result<()> {
    let threads = trees.target.storage().abilities().threads;
    let new: Vec<_> =
        plan.folders.iter().filter(|it| it.target.is_none()).map(|it| bytes_to_path(&it.path)).collect();
    // Nothing can have been written in a folder that is still not there.
    let absent = try_map(&new, threads, |&path| {
        trees.target.at(path).stat().map(|found| found.is_none().then_some(path))
    })?;
    let new: HashSet<_> = absent.into_iter().flatten().collect();
    let cleared: HashSet<_> = plan.removals.iter().map(|removal| &removal.path).collect();
    let copies = tally.copies.iter().map(|copy| &copy.item);
    let replaced = copies.filter(|item| {
        !cleared.contains(&item.path) && !item.path().parent().is_some_and(|it| new.contains(it))
    });
    let listed: Vec<_> = replaced
        .map(|item| (item.path(), item.target.as_ref()))
        .chain(plan.removals.iter().map(|it| (bytes_to_path(&it.path), it.target.as_ref())))
        .filter(|(_, listed)| !listed.is_some_and(is_folder))
        .collect();
    let changed = try_map(&listed, threads, |&(path, listed)| {
        // Our own links to a file change its identity.
        let is_changed =
            |found: Inode| listed.is_none_or(|it| it.identity != found.identity && it.hard_link == 0);
        Ok::<_, Error>(trees.target.at(path).inspect()?.is_some_and(is_changed).then(|| path.to_owned()))
    })?;
    for path in changed.into_iter().flatten() {
        tally.find(FindingKind::Conflict, &path, "it was written during the copy");
    }
    Ok(())
}

struct Publisher<'a> {
    plan: &'a TransferPlan,
    trees: &'a Trees,
    staging: &'a Staging,
    winners: &'a [Winner],
    tally: &'a Tally,
    threads: usize,
    /// By new folder that appears in one rename, with all under it: its path within `assembling` or `ready`.
    new_folders: HashMap<&'a Path, PathBuf>,
    /// Of each copy where it is now. Zero if that is not known.
    identities: Vec<AtomicU64>,
    lost: Mutex<Lost>,
}

impl<'a> Publisher<'a> {
    fn new(
        plan: &'a TransferPlan,
        trees: &'a Trees,
        staging: &'a Staging,
        winners: &'a [Winner],
        tally: &'a Tally,
    ) -> Self {
        let mut new_folders = HashMap::<&Path, PathBuf>::new();
        let is_assembled =
            |folder: &PlannedFolder| folder.target.is_none() && trees.target.file_system.renames_at_once();
        for (index, folder) in plan.folders.iter().enumerate().filter(|(_, folder)| is_assembled(folder)) {
            let path = bytes_to_path(&folder.path);
            let within =
                path.parent().and_then(|parent| Some(new_folders.get(parent)?.join(path.file_name()?)));
            new_folders.insert(path, within.unwrap_or_else(|| index.to_string().into()));
        }
        let staged_identity = |copy: &Copy| match copy.origin {
            Origin::Whole { identity, .. } => identity.into(),
            _ => AtomicU64::new(0),
        };
        let (identities, threads) =
            (tally.copies.iter().map(staged_identity).collect(), trees.target.storage().abilities().threads);
        Self {
            plan,
            trees,
            staging,
            winners,
            tally,
            threads,
            new_folders,
            identities,
            lost: Mutex::default(),
        }
    }

    fn run(self, is_ready: bool, trash: &Location) -> Result<Lost> {
        if !is_ready {
            self.assemble()?;
        }
        self.place(trash, is_ready)?;
        Ok(self.lost.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    fn attempt_folder(&self, winner: usize) -> Location {
        self.staging.job.join(&self.winners[winner].attempt)
    }

    /// Where a copy is before it is moved anywhere.
    fn staged(&self, index: usize) -> Location {
        let copy = &self.tally.copies[index];
        match copy.origin {
            Origin::Whole { winner, .. } => self.staging.file_of(&copy.item, &self.attempt_folder(winner)),
            _ => self.staging.job.join(format!("file-{index}")),
        }
    }

    /// The path within `assembling` or `ready` of what arrives inside a new folder.
    fn within_new_folder(&self, path: &Path) -> Option<PathBuf> {
        Some(self.new_folders.get(path.parent()?)?.join(path.file_name()?))
    }

    /// The indexes of the copies that are to appear.
    fn copies(&self) -> impl Iterator<Item = (usize, &'a Path)> {
        let paths = self.tally.copies.iter().map(|copy| copy.item.path()).enumerate();
        paths.filter(|(_, path)| !self.tally.is_withheld(path))
    }

    fn dress(&self, location: &Location, like: &Inode) -> Result<()> {
        let mut lost = Lost::new();
        location.dress(like, &mut lost)?;
        add_lost(&mut self.lost.lock().unwrap_or_else(PoisonError::into_inner), lost);
        Ok(())
    }

    fn each<T: Sync>(&self, items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
        try_map(items, self.threads, work).map(drop)
    }

    fn sync(&self, paths: &[PathBuf]) -> Result<()> {
        self.trees.target.storage().sync(paths).map_err(self.trees.target.cannot("sync"))
    }
}
