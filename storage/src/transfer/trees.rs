//! The two ends of a transfer.

use std::path::{Component, Path, PathBuf};

pub(super) use mrs_proto::is_own_name;
use mrs_proto::{Inode, InodeKind, TransferSetup, TransferSpec, bytes_to_path};

use super::{Abilities, Lost, TransferError, Transferable};
use crate::{Error, Location, Result};

pub(super) fn is_folder(inode: &Inode) -> bool {
    inode.kind() == InodeKind::Folder
}

impl Location {
    pub(super) fn storage(&self) -> &dyn Transferable {
        self.file_system.transferable()
    }

    /// Like [`Self::join`], but the empty path is this very file.
    pub(super) fn at(&self, path: &Path) -> Self {
        if path.as_os_str().is_empty() { self.clone() } else { self.join(path) }
    }

    pub(super) fn inspect(&self) -> Result<Option<Inode>> {
        self.storage().inspect(&self.path).map_err(self.cannot("read"))
    }

    pub(super) fn dress(&self, like: &Inode, lost: &mut Lost) -> Result<()> {
        self.storage().dress(&self.path, like, lost).map_err(self.cannot("set the attributes of"))
    }

    /// Makes this folder unless it is there, but never those above: they are gone when a job has ended.
    pub(super) fn ensure_folder(&self) -> Result<()> {
        match self.file_system.make_folder(&self.path, false) {
            Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => Ok(()),
            outcome => outcome.map_err(self.cannot("create")),
        }
    }

    fn resolved(&self) -> Result<Self> {
        let path = self.storage().resolve(&self.path).map_err(self.cannot("find"))?;
        if path.components().any(|step| step == Component::ParentDir) {
            return Err(self.cannot("follow the .. in")(std::io::ErrorKind::NotFound));
        }
        self.file_system.check_public(&path).map(|()| self.with_path(path))
    }

    /// Whether this is `folder` or lies in it, by name or through a second mount.
    fn lies_in(&self, folder: &Location) -> bool {
        let identity = |at: &Location| Some(at.inspect().ok()?.filter(is_folder)?.identity);
        let is_mounted_in = || {
            let wanted = identity(folder);
            wanted.is_some() && self.ancestors().any(|above| identity(&above) == wanted)
        };
        self.file_system.prefix() == folder.file_system.prefix()
            && (self.path.starts_with(&folder.path)
                || self.storage().abilities().has_links && is_mounted_in())
    }
}

pub struct Trees {
    pub source: Location,
    pub target: Location,
}

impl Trees {
    /// Follows links to both trees, and refuses those that overlap.
    pub fn resolve(source: &Location, target: &Location) -> Result<Self> {
        let trees = Self { source: source.resolved()?, target: target.resolved()? };
        if trees.source.lies_in(&trees.target) || trees.target.lies_in(&trees.source) {
            return Err(trees.overlap());
        }
        Ok(trees)
    }

    /// Like [`Self::resolve`]. Of a transfer that gathers paths, only those must not overlap the target.
    pub fn resolve_for(spec: &TransferSpec, source: &Location, target: &Location) -> Result<Self> {
        if !spec.options.unwrap_or_default().gather || spec.paths.is_empty() {
            return Self::resolve(source, target);
        }
        let trees = Self { source: source.resolved()?, target: target.resolved()? };
        for path in spec.paths.iter().map(|path| bytes_to_path(path)) {
            let pair = Self { source: trees.source.at(path), target: trees.target.at(path) };
            if trees.target.lies_in(&pair.source) || pair.source.lies_in(&pair.target) {
                return Err(pair.overlap());
            }
        }
        Ok(trees)
    }

    pub(super) fn of(setup: &TransferSetup) -> Result<Self> {
        let [source, target] = [&setup.source, &setup.target].map(|uri| Location::parse(bytes_to_path(uri)));
        Ok(Self { source: source?, target: target? })
    }

    fn overlap(&self) -> Error {
        TransferError::Overlap { from: self.source.uri(), to: self.target.uri() }.into()
    }

    /// One server can have two names. Then the source also has `fresh`, which was just made on the target.
    pub(super) fn refuse_alias(&self, fresh: &Location) -> Result<()> {
        let (source, target) = (&self.source.path, &self.target.path);
        let may_overlap = source.starts_with(target) || target.starts_with(source);
        let has_two_names = self.source.file_system.prefix() != self.target.file_system.prefix();
        if may_overlap
            && has_two_names
            && self.source.with_path(&fresh.path).stat().is_ok_and(|found| found.is_some())
        {
            return Err(self.overlap());
        }
        Ok(())
    }

    /// What is at the top of each.
    pub(super) fn roots(&self) -> Result<(Inode, Option<Inode>)> {
        let source = self.source.inspect()?.ok_or_else(|| Error::MissingInput(self.source.uri()))?;
        match self.target.inspect()? {
            _ if !matches!(source.kind(), InodeKind::File | InodeKind::Folder) => {
                Err(Error::NotAFile(self.source.uri()))
            }
            Some(target) if target.kind != source.kind => Err(TransferError::UnlikeRoots {
                from: self.source.uri(),
                from_kind: source.kind(),
                to: self.target.uri(),
                to_kind: target.kind(),
            }
            .into()),
            target => Ok((source, target)),
        }
    }

    pub(super) fn abilities(&self) -> [Abilities; 2] {
        [&self.source, &self.target].map(|tree| tree.storage().abilities())
    }

    /// How the attributes differ, of those that both sides keep. Reading a file changes its access time,
    /// and staging beside one changes its folder's times, so those are no difference.
    ///
    /// Kinds of storage seldom have the same users, so their owners are compared only if `any_owners`.
    pub(super) fn attribute_difference(
        &self,
        source: &Inode,
        target: &Inode,
        any_owners: bool,
    ) -> Option<String> {
        let [from, to] = self.abilities();
        let mut mode_bits = from.mode_bits & to.mode_bits;
        if mode_bits == 0 {
            return None;
        }
        let mut differences = Vec::new();
        if (&source.owner, &source.group) != (&target.owner, &target.group) {
            if (from == to || any_owners) && self.target.storage().can_own(source) {
                let [wanted, found] = [source, target].map(|it| format!("{}:{}", it.owner, it.group));
                differences.push(format!("owner {found}, not {wanted}"));
            }
            // A copy runs as nobody but the owner of the original.
            mode_bits &= 0o1777;
        }
        let [wanted, found] = [source, target].map(|inode| inode.mode() & mode_bits);
        if wanted != found && source.kind() != InodeKind::Link {
            differences.push(format!("mode {found:o}, not {wanted:o}"));
        }
        if !is_folder(source) && !self.have_same_time(source, target) {
            differences.push("modification time".into());
        }
        (!differences.is_empty()).then(|| differences.join("; "))
    }

    pub(super) fn have_same_time(&self, source: &Inode, target: &Inode) -> bool {
        let [from, to] = self.abilities();
        let ticks = |inode: &Inode| inode.modified_nanos.div_euclid(from.tick_nanos.max(to.tick_nanos));
        from.mode_bits & to.mode_bits == 0 || ticks(source) == ticks(target)
    }
}

/// The fewest paths, and at most a thousand, that have all of `paths` at or under them.
pub(super) fn topmost(mut paths: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    const MAX_PATHS: usize = 1000;
    let depth = |path: &[u8]| bytes_to_path(path).iter().count();
    loop {
        paths.sort_by(|a, b| bytes_to_path(a).cmp(bytes_to_path(b)));
        paths.dedup_by(|later, kept| bytes_to_path(later).starts_with(bytes_to_path(kept)));
        if paths.len() <= MAX_PATHS {
            return paths;
        }
        let above_deepest = paths.iter().map(|path| depth(path)).max().unwrap_or(1) - 1;
        for path in &mut paths {
            *path =
                mrs_proto::path_to_bytes(bytes_to_path(path).iter().take(above_deepest).collect::<PathBuf>());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_are_summed_up_by_their_topmost_paths() {
        let bytes = |paths: &[&str]| paths.iter().map(|path| path.as_bytes().to_vec()).collect::<Vec<_>>();
        assert_eq!(topmost(bytes(&["a/b", "a.x", "a", "ab/c", "a/b/c"])), bytes(&["a", "a.x", "ab/c"]));
        assert_eq!(topmost(bytes(&["a", ""])), bytes(&[""]));
        let many = (0..2000).map(|file| format!("big/day/{file}").into_bytes());
        assert_eq!(topmost(many.chain(bytes(&["small/file"])).collect()), bytes(&["big/day", "small/file"]));
    }
}
