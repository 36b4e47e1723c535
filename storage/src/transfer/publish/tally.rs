//! What the winners' results add up to.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use mrs_proto::{
    BatchResult, Finding, FindingKind, ItemOutcome, ItemResult, Message, TransferItem, TransferPlan,
    TransferReport, bytes_to_path,
};

use crate::Result;
use crate::commit::{SUCCESS_MARKER, Winner};
use crate::transfer::storage::add_lost;
use crate::transfer::{TransferError, Trees, note_lost};

/// A file or link to put in place.
pub(super) struct Copy {
    pub item: TransferItem,
    pub origin: Origin,
}

pub(super) enum Origin {
    /// Staged by the winner of this index, with this identity.
    Whole {
        winner: usize,
        identity: u64,
    },
    Pieces(Vec<(usize, TransferItem)>),
    /// A further name of the copy of this index.
    LinkToCopy(usize),
    /// A further name of a file that the target has.
    LinkToTarget(PathBuf),
}

/// A file whose content the target has already.
pub(super) struct Match {
    pub item: TransferItem,
    pub needs_retouch: bool,
}

#[derive(Default)]
pub(super) struct Tally {
    pub report: TransferReport,
    pub copies: Vec<Copy>,
    pub matches: Vec<Match>,
    /// By folder, the first winner that has staged it.
    pub stagers: HashMap<PathBuf, usize>,
    /// What must not appear, because it would make a folder look whole that is not.
    pub withheld: HashSet<PathBuf>,
}

impl Tally {
    pub fn of(plan: &TransferPlan, trees: &Trees, winners: &[Winner], is_dry: bool) -> Result<Self> {
        let mut tally = Self { report: plan.report.clone().unwrap_or_default(), ..Self::default() };
        let mut results = Vec::new();
        for (index, winner) in winners.iter().enumerate() {
            let receipt = winner
                .files
                .first()
                .ok_or_else(|| TransferError::NotStaged(winner.attempt.clone().into()))?;
            let batch = BatchResult::decode(&receipt.receipt[..]).map_err(TransferError::from)?;
            add_lost(&mut tally.report.lost_attributes, batch.lost_attributes);
            results.extend(
                batch.results.into_iter().filter_map(|mut result| Some((index, result.item.take()?, result))),
            );
        }
        for file in results.chunk_by_mut(|a, b| a.1.path == b.1.path) {
            tally.add_file(file, trees, is_dry);
        }
        plan.retouches.iter().for_each(|item| tally.add_match(item.clone(), trees, is_dry));
        tally.add_hard_links(&plan.hard_links, trees);
        if !is_dry {
            tally.withhold(plan);
        }
        let copies = std::mem::take(&mut tally.copies);
        for Copy { item, .. } in &copies {
            if !tally.is_withheld(item.path()) {
                tally.count_copy(item);
                if item.source().hard_link != 0 && !trees.target.storage().abilities().has_links {
                    note_lost(&mut tally.report.lost_attributes, "hard links");
                }
            }
        }
        Ok(Self { copies, ..tally })
    }

    pub fn find(&mut self, kind: FindingKind, path: &Path, detail: impl ToString) {
        self.report.findings.push(Finding::new(kind, path, detail));
    }

    fn count_copy(&mut self, item: &TransferItem) {
        self.report.copied_files += 1;
        self.report.copied_bytes += item.source().size;
        self.report.changed.push(item.path.clone());
    }

    /// Takes the results for all pieces of one file, each with its winner.
    fn add_file(&mut self, pieces: &mut [(usize, TransferItem, ItemResult)], trees: &Trees, is_dry: bool) {
        for (_, piece, result) in &*pieces {
            self.report.resumed_bytes +=
                if result.outcome() == ItemOutcome::Resumed { piece.length() } else { 0 };
            self.report.compared_bytes += if piece.compare_first { piece.length() } else { 0 };
        }
        let (winner, identity, is_in_pieces) = (pieces[0].0, pieces[0].2.identity, pieces[0].1.is_piece());
        let item = if is_in_pieces { pieces[0].1.clone() } else { std::mem::take(&mut pieces[0].1) };
        if !is_in_pieces && !item.compare_first {
            for folder in item.path().ancestors().skip(1) {
                if self.stagers.contains_key(folder) {
                    break;
                }
                self.stagers.insert(folder.into(), winner);
            }
        }
        let with =
            |outcome| pieces.iter().map(|(.., result)| result).find(|result| result.outcome() == outcome);
        if let Some(result) = with(ItemOutcome::SetAside) {
            self.find(FindingKind::SetAside, item.path(), &result.detail);
        } else if with(ItemOutcome::Different).is_some() && item.is_guarded {
            self.find(FindingKind::Conflict, item.path(), "it would be replaced");
        } else if with(ItemOutcome::Different).is_some() {
            self.find(FindingKind::Content, item.path(), "");
            self.count_copy(&item);
        } else if with(ItemOutcome::Same).is_some() {
            self.add_match(item, trees, is_dry);
        } else if is_in_pieces {
            let pieces = pieces.iter().map(|(winner, piece, _)| (*winner, piece.clone())).collect();
            self.copies.push(Copy { item, origin: Origin::Pieces(pieces) });
        } else {
            self.copies.push(Copy { item, origin: Origin::Whole { winner, identity } });
        }
    }

    fn add_match(&mut self, item: TransferItem, trees: &Trees, is_dry: bool) {
        let difference = item
            .target
            .as_ref()
            .and_then(|target| trees.attribute_difference(item.source(), target, !is_dry));
        match &difference {
            Some(difference) => {
                self.report.retouched_files += 1;
                self.report.changed.push(item.path.clone());
                if is_dry {
                    self.find(FindingKind::Attributes, item.path(), difference);
                }
            }
            None => self.report.unchanged_files += 1,
        }
        self.matches.push(Match { item, needs_retouch: difference.is_some() });
    }

    /// Each follows the first name of its file.
    fn add_hard_links(&mut self, links: &[TransferItem], trees: &Trees) {
        fn index<'a>(items: impl Iterator<Item = &'a TransferItem>) -> HashMap<u64, usize> {
            let keys = items.map(|item| item.source().hard_link).zip(0..);
            keys.filter(|(key, _)| *key != 0).collect()
        }
        let copies = index(self.copies.iter().map(|copy| &copy.item));
        let matches = index(self.matches.iter().map(|found| &found.item));
        for link in links {
            let key = link.source().hard_link;
            let like = |first: &TransferItem| TransferItem { source: first.source.clone(), ..link.clone() };
            let target_key =
                |item: &TransferItem| item.target.as_ref().map(|it| it.hard_link).filter(|&key| key != 0);
            match (copies.get(&key), matches.get(&key).map(|&first| &self.matches[first].item)) {
                (Some(&first), _) => self
                    .copies
                    .push(Copy { item: like(&self.copies[first].item), origin: Origin::LinkToCopy(first) }),
                (_, Some(first)) if target_key(first).is_some() && target_key(first) == target_key(link) => {
                    self.add_match(like(first), trees, false)
                }
                (_, Some(first)) => self
                    .copies
                    .push(Copy { item: like(first), origin: Origin::LinkToTarget(first.path().into()) }),
                _ => self.find(FindingKind::SetAside, link.path(), "another name of this file was set aside"),
            }
        }
    }

    fn withhold(&mut self, plan: &TransferPlan) {
        let bad = self.report.found(FindingKind::SetAside);
        let lacking: HashSet<PathBuf> =
            bad.flat_map(|it| it.path().ancestors().skip(1)).map(PathBuf::from).collect();
        let markers =
            self.copies.iter().map(|copy| copy.item.path()).filter(|path| path.ends_with(SUCCESS_MARKER));
        let markers: Vec<_> = markers
            .filter(|path| path.parent().is_some_and(|it| lacking.contains(it)))
            .map(PathBuf::from)
            .collect();
        let new = || plan.folders.iter().filter(|folder| folder.target.is_none());
        let outputs =
            new().filter(|folder| folder.is_marked).map(|folder| bytes_to_path(&folder.path).to_owned());
        for path in outputs.filter(|folder| lacking.contains(folder)).chain(markers) {
            if !self.is_withheld(&path) {
                self.find(FindingKind::SetAside, &path, "held back until all of the output can be copied");
                self.withheld.insert(path);
            }
        }
        let unmade = new().filter(|folder| self.is_withheld(bytes_to_path(&folder.path))).count();
        self.report.created_folders = self.report.created_folders.saturating_sub(unmade as u64);
    }

    pub fn is_withheld(&self, path: &Path) -> bool {
        !self.withheld.is_empty() && path.ancestors().any(|above| self.withheld.contains(above))
    }
}
