//! Decides what to do about one path, from the two listings and the records.

use std::path::Path;

use mrs_proto::{
    Conflicts, Finding, FindingKind, Inode, InodeKind, PlannedFolder, PlannedRemoval, TransferItem,
    TransferOptions, TransferReport, path_to_bytes,
};

use super::selection::Selection;
use super::walk::{Visit, list};
use crate::Result;
use crate::commit::SUCCESS_MARKER;
use crate::transfer::records::{Record, Records, key_of};
use crate::transfer::trees::is_folder;
use crate::transfer::{TransferError, Trees};

/// What has been found in a part of the trees.
#[derive(Default)]
pub(super) struct Survey {
    pub report: TransferReport,
    /// For tasks to read.
    pub items: Vec<TransferItem>,
    pub retouches: Vec<TransferItem>,
    pub folders: Vec<PlannedFolder>,
    pub removals: Vec<PlannedRemoval>,
    pub source_files: u64,
    pub target_files: u64,
}

impl Survey {
    pub fn absorb(&mut self, other: Self) {
        let (report, more) = (&mut self.report, other.report);
        report.copied_files += more.copied_files;
        report.copied_bytes += more.copied_bytes;
        report.unchanged_files += more.unchanged_files;
        report.created_folders += more.created_folders;
        report.deleted_files += more.deleted_files;
        report.has_more |= more.has_more;
        report.findings.extend(more.findings);
        report.changed.extend(more.changed);
        self.items.extend(other.items);
        self.retouches.extend(other.retouches);
        self.folders.extend(other.folders);
        self.removals.extend(other.removals);
        self.source_files += other.source_files;
        self.target_files += other.target_files;
    }

    /// What a later listing will not find again, if all goes well.
    pub fn work(&self) -> usize {
        self.items.len() + self.retouches.len() + self.report.created_folders as usize
    }

    /// Only a complete listing may delete.
    pub fn put_off_deletions(&mut self) {
        self.removals.retain(|removal| removal.is_in_the_way);
        self.report.deleted_files = self.removals.iter().map(|removal| removal.files.len() as u64).sum();
    }

    pub fn differences(&self) -> usize {
        self.items.len()
            + self.retouches.len()
            + self.folders.len()
            + self.removals.len()
            + self.report.findings.len()
    }

    pub fn find(&mut self, kind: FindingKind, path: &Path, detail: impl ToString) {
        self.report.findings.push(Finding::new(kind, path, detail));
    }

    /// For a file of our own, which no cap or guard protects.
    pub fn remove_leftover(&mut self, path: &Path, target: Inode, is_dry: bool) {
        if is_dry {
            self.find(FindingKind::Extra, path, "");
        }
        self.removals.push(PlannedRemoval {
            path: path_to_bytes(path),
            target: Some(target),
            ..Default::default()
        });
    }
}

pub(super) struct Surveyor<'a> {
    pub trees: &'a Trees,
    pub options: TransferOptions,
    /// Of copies to the target, and of those that went the other way.
    pub records: Records,
    pub reverse_records: Records,
}

impl Surveyor<'_> {
    /// Only a dry run lists differences.
    pub fn differs(&self, kind: FindingKind, path: &Path, detail: impl ToString, survey: &mut Survey) {
        if self.options.dry_run {
            survey.find(kind, path, detail);
        }
    }

    /// Returns the visit if there is more to find below.
    pub fn judge<'a>(&self, mut visit: Visit<'a>, survey: &mut Survey) -> Result<Option<Visit<'a>>> {
        let path = &visit.path;
        let Some(source) = &visit.source else {
            match &visit.target {
                Some(target) if visit.selection.is_everything() && self.options.delete => {
                    self.doom(path, target, false, survey)?;
                }
                Some(target) if !visit.selection.is_everything() && is_folder(target) => {
                    return Ok(Some(visit));
                }
                _ => {}
            }
            return Ok(None);
        };
        survey.source_files += u64::from(!is_folder(source));
        if let Some((kind, reason)) = self.unfit(path, source) {
            survey.find(kind, path, reason);
            return Ok(None);
        }
        if let Some(target) = visit.target.as_ref().filter(|target| target.kind != source.kind) {
            if self.options.keep_existing {
                return Err(crate::Error::TargetExists(self.trees.target.at(path).uri()));
            }
            self.differs(
                FindingKind::Type,
                path,
                format!("a {}, not a {}", target.kind(), source.kind()),
                survey,
            );
            if !self.doom(path, target, true, survey)? {
                return Err(TransferError::InTheWay(self.trees.target.at(path).uri()).into());
            }
            visit.target = None;
        }
        if is_folder(source) {
            return Ok(Some(visit));
        }
        let (path, source, target) = (path_to_bytes(path), visit.source, visit.target);
        self.judge_file(TransferItem { path, source, target, ..TransferItem::default() }, survey);
        Ok(None)
    }

    /// Why the target cannot hold this, if it cannot.
    fn unfit(&self, path: &Path, source: &Inode) -> Option<(FindingKind, &'static str)> {
        let storage = self.trees.target.storage();
        match source.kind() {
            InodeKind::Special => Some((FindingKind::LeftOut, "a device, pipe or socket")),
            InodeKind::Link if !storage.abilities().has_links || source.link.is_empty() => {
                Some((FindingKind::LeftOut, "a link that the target cannot hold"))
            }
            _ if path.file_name().is_some_and(|name| !storage.holds_name(name)) => {
                Some((FindingKind::SetAside, "the target cannot hold this name; rename it"))
            }
            _ => None,
        }
    }

    fn judge_file(&self, mut item: TransferItem, survey: &mut Survey) {
        let (source, path) = (item.source(), item.path());
        let Some(target) = &item.target else {
            return self.copy(item, FindingKind::Missing, String::new(), survey);
        };
        survey.target_files += 1;
        if self.options.keep_existing {
            survey.report.unchanged_files += 1;
            return;
        }
        let (key, options) = (key_of(&item.path), self.options);
        let is_alike =
            source.link == target.link && (source.size == target.size || source.kind() == InodeKind::Link);
        let now = Record { source: source.identity, target: target.identity };
        let is_proven = source.kind() == InodeKind::Link
            || !options.reread && self.records_of(key).any(|record| record == now);
        let is_guarded = self.is_guarded(key, target);
        let differs_in_attributes = || self.trees.attribute_difference(source, target, false).is_some();
        // Setting the attributes of one name would undo those of the file's other names.
        let must_part = source.hard_link == 0 && target.hard_link != 0 && differs_in_attributes();
        // An output that was made again has a marker like the last, which must not vouch for a mix of the two.
        let is_new_marker = path.ends_with(SUCCESS_MARKER) && !is_proven && !options.reread;
        if is_alike && (must_part || is_new_marker) && !is_guarded && !options.dry_run {
            return survey.items.push(item);
        }
        if is_alike && is_proven && options.update {
            match self.trees.attribute_difference(source, target, false) {
                Some(_) => survey.retouches.push(item),
                None => survey.report.unchanged_files += 1,
            }
            return;
        }
        if is_alike && source.kind() == InodeKind::File && (options.update || is_guarded) {
            (item.compare_first, item.is_guarded) = (true, is_guarded);
            survey.items.push(item);
        } else if is_alike {
            self.copy(item, FindingKind::Overwrite, String::new(), survey);
        } else if is_guarded {
            survey.find(FindingKind::Conflict, path, "it would be replaced");
        } else if source.kind() == InodeKind::Link {
            self.copy(item, FindingKind::Content, "the link leads elsewhere".into(), survey);
        } else {
            let detail = format!("{} bytes, not {}", target.size, source.size);
            self.copy(item, FindingKind::Content, detail, survey);
        }
    }

    fn copy(&self, item: TransferItem, kind: FindingKind, detail: String, survey: &mut Survey) {
        if !self.options.dry_run {
            return survey.items.push(item);
        }
        survey.report.copied_files += 1;
        survey.report.copied_bytes += item.source().size;
        survey.find(kind, item.path(), detail);
        survey.report.changed.push(item.path);
    }

    fn records_of(&self, key: u64) -> impl Iterator<Item = Record> {
        let reverse =
            self.reverse_records.get(&key).map(|it| Record { source: it.target, target: it.source });
        self.records.get(&key).map(|record| *record).into_iter().chain(reverse)
    }

    /// Whether the target's file may be someone else's work.
    fn is_guarded(&self, key: u64, target: &Inode) -> bool {
        let is_suspect = match self.options.conflicts() {
            Conflicts::None => false,
            Conflicts::Changed => self.records_of(key).next().is_some(),
            Conflicts::ChangedOrUnknown => true,
        };
        is_suspect && self.records_of(key).all(|record| record.target != target.identity)
    }

    /// Plans to delete what is at `path`. A folder in which `mrs` has files of its own is only emptied of the
    /// rest, and then this returns false.
    fn doom(&self, path: &Path, target: &Inode, is_in_the_way: bool, survey: &mut Survey) -> Result<bool> {
        let (first, mut files) = (survey.removals.len(), Vec::new());
        if is_folder(target) {
            let (children, mut stays) = list(&self.trees.target.at(path), &Selection::Everything)?;
            for (name, child) in &children {
                stays |= !self.doom(&path.join(name), child, false, survey)?;
            }
            if stays {
                return Ok(false);
            }
            // Some S3 servers go on listing a prefix for a while after its last key has gone.
            if survey.removals.len() == first && self.trees.target.at(path).stat()?.is_none() {
                return Ok(true);
            }
            files.extend(survey.removals.drain(first..).flat_map(|removal| removal.files));
        } else {
            let key = key_of(path.as_os_str().as_encoded_bytes());
            if self.is_guarded(key, target) {
                survey.find(FindingKind::Conflict, path, "it would be deleted");
            }
            survey.target_files += 1;
            survey.report.deleted_files += 1;
            files.push(key);
        }
        if !is_in_the_way {
            self.differs(FindingKind::Extra, path, if is_folder(target) { "folder" } else { "" }, survey);
        }
        let (path, target) = (path_to_bytes(path), Some(target.clone()));
        survey.removals.push(PlannedRemoval { path, target, is_in_the_way, files });
        Ok(true)
    }
}
