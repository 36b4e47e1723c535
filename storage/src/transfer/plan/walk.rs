//! Lists both trees side by side, many folders at a time. Only what differs is kept, and a copy stops at one
//! round's worth of that.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mrs_proto::{FindingKind, Inode, PlannedFolder, TransferReport, path_to_bytes};

use super::selection::Selection;
use super::survey::{Survey, Surveyor};
use crate::commit::{PENDING_MARKER, SUCCESS_MARKER};
use crate::private_folder::MARKER as PRIVATE_MARKER;
use crate::transfer::trees::{is_folder, is_own_name};
use crate::transfer::{TransferError, try_map};
use crate::{Error, Location, Result};

/// What one job's journal entry can hold.
const MAX_DIFFERENCES: usize = 5_000_000;
const ROUND_SIZE: usize = 2_000_000;
const VISITS_PER_THREAD: usize = 16;

/// A path that is a folder on the source, or that leads to selected paths on the target.
pub(super) struct Visit<'a> {
    pub path: PathBuf,
    pub source: Option<Inode>,
    pub target: Option<Inode>,
    pub selection: &'a Selection,
    /// A folder above has a success marker, which must not appear before all that it vouches for.
    pub is_in_output: bool,
}

pub(super) type Children = Vec<(OsString, Inode)>;

/// The selected entries of a folder, and whether it has names of `mrs` itself too, which are left out.
pub(super) fn list(folder: &Location, selection: &Selection) -> Result<(Children, bool)> {
    let storage = folder.storage();
    let mut children = match selection {
        Selection::Everything => storage.inspect_folder(&folder.path),
        Selection::Names(names) => {
            let marker = folder.file_system.prefix().is_empty().then(|| OsString::from(PRIVATE_MARKER));
            let inspect =
                |name: &OsString| Ok(storage.inspect(&folder.path.join(name))?.map(|it| (name.clone(), it)));
            let names: Vec<_> = names.keys().chain(&marker).filter(|name| storage.holds_name(name)).collect();
            let found: io::Result<_> =
                try_map(&names, storage.abilities().task_threads, |name| inspect(name));
            found.map(|found| found.into_iter().flatten().collect())
        }
    }
    .map_err(folder.cannot("list"))?;
    if children.iter().any(|(name, _)| name == PRIVATE_MARKER) {
        return Err(Error::Private { path: folder.uri(), folder: folder.uri() });
    }
    let count = children.len();
    children.retain(|(name, _)| !is_own_name(name));
    let has_own_names = children.len() < count;
    Ok((children, has_own_names))
}

impl Surveyor<'_> {
    pub fn walk<'a>(&self, source: Inode, target: Option<Inode>, selection: &'a Selection) -> Result<Survey> {
        let threads = self.trees.abilities().iter().map(|it| it.threads).max().unwrap_or(1);
        let mut survey = Survey::default();
        let root =
            Visit { path: PathBuf::new(), source: Some(source), target, selection, is_in_output: false };
        let round_size = match self.options.round_size {
            // These leave no trace by which a later round could tell what is done.
            _ if self.options.dry_run || self.options.reread => usize::MAX,
            0 => ROUND_SIZE,
            asked => asked as usize,
        };
        let work = AtomicUsize::new(0);
        let visit = |visit: &Visit<'a>| {
            if work.load(Relaxed) >= round_size && !visit.is_in_output {
                let report = TransferReport { has_more: true, ..TransferReport::default() };
                return Ok((Survey { report, ..Survey::default() }, Vec::new()));
            }
            self.visit(visit).inspect(|(found, _)| _ = work.fetch_add(found.work(), Relaxed))
        };
        // Depth first, so that an output which has been begun is counted before many others are.
        let mut unseen = Vec::from_iter(self.judge(root, &mut survey)?);
        while !unseen.is_empty() {
            let visits = unseen.split_off(unseen.len().saturating_sub(VISITS_PER_THREAD * threads));
            for (found, below) in try_map(&visits, threads, visit)? {
                survey.absorb(found);
                unseen.extend(below);
            }
            if survey.differences() > MAX_DIFFERENCES {
                return Err(TransferError::TooLarge(MAX_DIFFERENCES).into());
            }
        }
        if survey.report.has_more {
            survey.put_off_deletions();
        }
        Ok(survey)
    }

    fn visit<'a>(&self, visit: &Visit<'a>) -> Result<(Survey, Vec<Visit<'a>>)> {
        let (mut survey, mut below) = (Survey::default(), Vec::new());
        let (selection, sources) = match self.list_source(visit) {
            // Nothing under it is copied, and nothing is deleted.
            Err(error) if self.options.set_aside && !visit.path.as_os_str().is_empty() => {
                survey.find(FindingKind::SetAside, &visit.path, error);
                return Ok((survey, below));
            }
            listed => listed?,
        };
        let is_marked = sources.iter().any(|(name, _)| name == SUCCESS_MARKER);
        let mut pairs: BTreeMap<_, _> =
            sources.into_iter().map(|(name, it)| (name, (Some(it), None))).collect();
        if visit.target.is_some() {
            for (name, inode) in list(&self.trees.target.at(&visit.path), selection)?.0 {
                pairs.entry(name).or_default().1 = Some(inode);
            }
        }
        for (name, (source, target)) in pairs {
            let selection = match selection {
                Selection::Names(names) => &names[&name],
                everything => everything,
            };
            let path = visit.path.join(&name);
            match (source, target) {
                // A copy that stopped half way has left it.
                (None, Some(marker))
                    if is_marked
                        && name == PENDING_MARKER
                        && !self.trees.target.file_system.renames_at_once() =>
                {
                    survey.remove_leftover(&path, marker, self.options.dry_run)
                }
                (source, target) => {
                    let is_in_output = visit.is_in_output || is_marked;
                    below.extend(
                        self.judge(Visit { path, source, target, selection, is_in_output }, &mut survey)?,
                    )
                }
            }
        }
        if let Some(source) = &visit.source {
            let holds_change = survey.differences() > 0 || below.iter().any(|child| child.target.is_none());
            if self.judge_folder(&visit.path, source, visit.target.as_ref(), &mut survey) || holds_change {
                let (path, source, target) =
                    (path_to_bytes(&visit.path), visit.source.clone(), visit.target.clone());
                survey.folders.push(PlannedFolder { path, source, target, is_marked });
            }
        }
        Ok((survey, below))
    }

    fn list_source<'a>(&self, visit: &Visit<'a>) -> Result<(&'a Selection, Children)> {
        if visit.source.is_none() {
            return Ok((visit.selection, Vec::new()));
        }
        let folder = self.trees.source.at(&visit.path);
        // A job's output arrives whole, even if only a part of it was asked for.
        let is_new_output = visit.target.is_none()
            && !visit.selection.is_everything()
            && folder.join(SUCCESS_MARKER).stat()?.is_some();
        let selection = if is_new_output { &Selection::Everything } else { visit.selection };
        Ok((selection, list(&folder, selection)?.0))
    }

    /// Says whether the folder's own attributes have to be set.
    fn judge_folder(&self, path: &Path, source: &Inode, target: Option<&Inode>, survey: &mut Survey) -> bool {
        let Some(target) = target.filter(|target| is_folder(target)) else {
            survey.report.created_folders += 1;
            self.differs(FindingKind::Missing, path, "folder", survey);
            survey.report.changed.push(path_to_bytes(path));
            return true;
        };
        if let Some(difference) = self.trees.attribute_difference(source, target, false) {
            self.differs(FindingKind::Attributes, path, difference, survey);
            survey.report.changed.push(path_to_bytes(path));
            return true;
        }
        !self.trees.have_same_time(source, target)
    }
}
