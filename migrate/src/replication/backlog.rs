//! The changes that are not applied yet, and which of them may be applied at the same time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};

use mrs_proto::is_own_name;
use tokio::time::Instant;

/// A batch takes no further change once it has this many paths.
const BATCH_PATHS: usize = 1000;

/// What one entry of the log, or one comparison, asks of one tree.
pub(super) struct Change {
    pub tree: usize,
    /// Relative to the tree. The empty path is all of it.
    pub paths: Vec<PathBuf>,
    /// In the log, if it is from there.
    pub position: Option<u64>,
    pub since: Instant,
    /// The files and bytes at its paths, once they have been counted.
    pub size: Option<(u64, u64)>,
    /// It failed in company, and now gets a transfer of its own.
    pub goes_alone: bool,
    is_running: bool,
}

impl Change {
    pub fn new(tree: usize, paths: Vec<PathBuf>, position: Option<u64>, since: Instant) -> Self {
        Self { tree, paths, position, since, size: None, goes_alone: false, is_running: false }
    }
}

/// The work of one transfer.
pub(super) struct Batch {
    pub tree: usize,
    /// Keys in the backlog.
    pub changes: Vec<u64>,
    pub paths: PathSet,
    pub is_logged: bool,
}

/// What a change at `path` may have touched in `tree`.
pub(super) fn within(tree: &Path, path: &Path) -> Option<PathBuf> {
    let climbs = path.components().any(|step| step == Component::ParentDir);
    match path.strip_prefix(tree) {
        // A chain's datasets are logged as commits, but are not for keeping.
        Ok(inside) if !climbs => (!inside.iter().any(is_own_name)).then(|| inside.into()),
        _ => (climbs || tree.starts_with(path)).then(PathBuf::new),
    }
}

#[derive(Default)]
pub(super) struct PathSet(BTreeSet<PathBuf>);

impl PathSet {
    /// Whether `path` is, or is under, one of the set.
    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.0.contains(above))
    }

    fn overlaps(&self, path: &Path) -> bool {
        let mut later = self.0.range::<Path, _>((Bound::Excluded(path), Bound::Unbounded));
        self.covers(path) || later.next().is_some_and(|next| next.starts_with(path))
    }

    /// Those that are under no other.
    pub fn tops(&self) -> Vec<PathBuf> {
        self.0.iter().filter(|path| !path.parent().is_some_and(|above| self.covers(above))).cloned().collect()
    }
}

#[derive(Default)]
pub(super) struct Backlog {
    /// In the order of their coming.
    pub changes: BTreeMap<u64, Change>,
    next_key: u64,
}

impl Backlog {
    pub fn add(&mut self, change: Change) {
        self.changes.insert(self.next_key, change);
        self.next_key += 1;
    }

    /// Up to where the log has been applied, given up to where it has been read.
    pub fn applied(&self, read: u64) -> u64 {
        self.changes.values().find_map(|change| change.position).map_or(read, |first| first - 1)
    }

    /// Starts the changes of one tree that touch no path which is being mirrored, or which an earlier
    /// change is waiting for.
    pub fn start_batch(&mut self) -> Option<Batch> {
        let mut taken = BTreeMap::<usize, PathSet>::new();
        for change in self.changes.values().filter(|change| change.is_running) {
            taken.entry(change.tree).or_default().0.extend(change.paths.iter().cloned());
        }
        let mut batch: Option<Batch> = None;
        for (&key, change) in self.changes.iter_mut().filter(|(_, change)| !change.is_running) {
            let (tree, taken) = (change.tree, taken.entry(change.tree).or_default());
            // A logged change may delete anything, and must not lend that right to one that is not.
            let is_logged = change.position.is_some();
            let fits = batch
                .as_ref()
                .is_none_or(|batch| (batch.tree, batch.is_logged) == (tree, is_logged) && !change.goes_alone);
            if !fits || change.paths.iter().any(|path| taken.overlaps(path)) {
                taken.0.extend(change.paths.iter().cloned());
                continue;
            }
            let empty = || Batch { tree, changes: Vec::new(), paths: PathSet::default(), is_logged };
            let batch = batch.get_or_insert_with(empty);
            batch.changes.push(key);
            batch.paths.0.extend(change.paths.iter().cloned());

            change.is_running = true;
            if change.goes_alone || batch.paths.0.len() >= BATCH_PATHS {
                break;
            }
        }
        batch
    }

    pub fn finish(&mut self, batch: &Batch) {
        batch.changes.iter().for_each(|key| drop(self.changes.remove(key)));
    }

    /// Puts the changes of a batch that failed back in their places, to be tried one by one.
    pub fn split(&mut self, batch: &Batch) {
        for key in &batch.changes {
            self.changes
                .entry(*key)
                .and_modify(|change| (change.is_running, change.goes_alone) = (false, true));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log(backlog: &mut Backlog, paths: &[&str]) {
        let position = Some(backlog.next_key + 1);
        backlog.add(Change::new(0, paths.iter().map(PathBuf::from).collect(), position, Instant::now()));
    }

    #[test]
    fn related_paths_wait_in_order_while_others_pass() {
        let mut backlog = Backlog::default();
        log(&mut backlog, &["a/b"]);
        let first = backlog.start_batch().unwrap();
        [&["a", "c"][..], &["a/d"], &["a.b"], &["c/e"], &["f"]]
            .iter()
            .for_each(|paths| log(&mut backlog, paths));
        let passing = backlog.start_batch().unwrap();
        assert_eq!(passing.paths.tops(), ["a.b", "f"].map(PathBuf::from));
        backlog.finish(&passing);
        assert_eq!((backlog.start_batch().is_none(), backlog.applied(6)), (true, 0));

        backlog.finish(&first);
        let rest = backlog.start_batch().unwrap();
        assert_eq!((rest.paths.tops(), backlog.applied(6)), (["a", "c"].map(PathBuf::from).to_vec(), 1));
        backlog.split(&rest);
        assert_eq!(backlog.start_batch().unwrap().changes, [1]);
        assert!(backlog.start_batch().is_none());
    }

    #[test]
    fn a_change_above_a_tree_touches_all_of_it() {
        let inside = |path: &str| within("hdfs://old/w".as_ref(), path.as_ref());
        assert_eq!(inside("hdfs://old/w/a"), Some("a".into()));
        assert_eq!(
            [inside("hdfs://old/"), inside("hdfs://old/x/../w/a")],
            [Some("".into()), Some("".into())]
        );
        assert_eq!([inside("hdfs://old/wa"), inside("/w/a")], [None, None]);
    }
}
