//! The replicator's loop: reads the log, keeps transfers in flight, and saves how far they have come.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use mrs_proto::{
    AuditPage, FindingKind, Holdings, MoveProgress, SiteIdentity, TransferReport, bytes_to_path,
    path_to_bytes,
};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::Mirror;
use super::backlog::{Backlog, Batch, Change, within};
use crate::error::{MoveError, Result};
use crate::event::{Event, Lag, Observer};

const MAX_TRANSFERS: usize = 8;
/// Beyond this many changes, the rest waits in the log.
const MAX_BACKLOG: usize = 10_000;
const PAGE: u32 = 1000;
const TICK: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_secs(10);

/// How a piece of background work ended.
enum Done {
    Read(mrs_client::Result<AuditPage>),
    Mirrored(Batch, Result<TransferReport>),
    Compared(Result<Vec<Vec<PathBuf>>>),
    /// With the backlog's key for each path.
    Counted(Vec<u64>, mrs_client::Result<Vec<Holdings>>),
    Identity(mrs_client::Result<Box<SiteIdentity>>),
    Tick,
}

pub(crate) struct Follower<'a> {
    pub mirror: Mirror,
    observe: Observer<'a>,
    backlog: Backlog,
    work: JoinSet<Done>,
    transfers: usize,
    is_reading: bool,
    is_counting: bool,
    /// Up to where the log has been read.
    read: u64,
    /// Of each tree, whether its bulk copy is done.
    is_copied: Vec<bool>,
    /// By tree and path, the cause.
    set_aside: BTreeMap<(usize, PathBuf), String>,
    retry_at: Instant,
    compare_every: Option<Duration>,
    identity: SiteIdentity,
    lag: Lag,
}

impl<'a> Follower<'a> {
    pub(super) fn new(
        mirror: Mirror,
        progress: MoveProgress,
        compare_every: Option<Duration>,
        observe: Observer<'a>,
    ) -> Self {
        let mut follower = Self {
            mirror,
            observe,
            backlog: Backlog::default(),
            work: JoinSet::new(),
            transfers: 0,
            is_reading: false,
            is_counting: false,
            read: progress.position,
            is_copied: progress.trees.iter().map(|tree| tree.is_copied).collect(),
            set_aside: BTreeMap::new(),
            retry_at: Instant::now() + RETRY_PAUSE,
            compare_every,
            identity: SiteIdentity::default(),
            lag: Lag::default(),
        };
        // Only the number of files set aside is saved, so they have to be found again.
        follower.mirror_whole(|is_copied| !is_copied || progress.set_aside > 0);
        follower.work.spawn(async { Done::Tick });
        follower.fetch_identity(Duration::ZERO);
        follower.compare_later();
        follower
    }

    /// Replicates until `end` has an outcome.
    pub async fn follow_until<T>(&mut self, end: impl Future<Output = Result<T>>) -> Result<T> {
        let mut end = std::pin::pin!(end);
        loop {
            tokio::select! {
                outcome = &mut end => return outcome,
                done = self.next() => self.on_done(done).await?,
            }
        }
    }

    /// Replicates until all that is logged by now has been applied or set aside, and saves that.
    pub async fn catch_up(&mut self) -> Result<()> {
        let end = self.mirror.turn.sites.old.read_audit(None, 0, Duration::ZERO).await?.last_position;
        if end < self.read {
            self.on_gap(end);
        }
        let is_due = |change: &Change| change.position.is_none_or(|position| position <= end);
        while self.read < end || self.backlog.changes.values().any(is_due) {
            let done = self.next().await;
            self.on_done(done).await?;
        }
        self.report(self.backlog.changes.is_empty());
        self.save().await
    }

    /// Has the trees for whose `is_copied` this holds mirrored whole, after what is waiting now.
    pub fn mirror_whole(&mut self, is_wanted: impl Fn(bool) -> bool) {
        for (tree, _) in self.is_copied.iter().enumerate().filter(|(_, is_copied)| is_wanted(**is_copied)) {
            self.backlog.add(Change::new(tree, vec![PathBuf::new()], None, Instant::now()));
        }
    }

    pub fn check_nothing_set_aside(&self) -> Result<()> {
        let describe = |((tree, path), cause): (&(usize, PathBuf), _)| {
            format!("{}: {cause}", self.mirror.trees[*tree].source().join(path).display())
        };
        let differences: Vec<_> = self.set_aside.iter().map(describe).collect();
        if differences.is_empty() { Ok(()) } else { Err(MoveError::Differences(differences)) }
    }

    /// Starts what can be started, and waits for something to end. Safe to cancel.
    async fn next(&mut self) -> Done {
        if !self.is_reading && self.backlog.changes.len() < MAX_BACKLOG {
            let (old, after) = (self.mirror.turn.sites.old.clone(), Some(self.read));
            self.work.spawn(async move { Done::Read(old.read_audit(after, PAGE, TICK).await) });
            self.is_reading = true;
        }
        while self.transfers < MAX_TRANSFERS
            && let Some(batch) = self.backlog.start_batch()
        {
            let mirror = self.mirror.clone();
            self.work.spawn(async move {
                let outcome = mirror.apply(batch.tree, &batch.paths.tops(), batch.is_logged).await;
                Done::Mirrored(batch, outcome)
            });
            self.transfers += 1;
        }
        let done = self.work.join_next().await.expect("a tick is always to come");
        done.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))
    }

    async fn on_done(&mut self, done: Done) -> Result<()> {
        match done {
            Done::Read(page) => self.on_page(page?),
            Done::Mirrored(batch, outcome) => self.on_mirrored(&batch, outcome).await?,
            Done::Compared(outcome) => self.on_compared(outcome),
            Done::Counted(keys, outcome) => self.on_counted(&keys, outcome.ok()),
            Done::Identity(identity) => self.on_identity(*identity?).await?,
            Done::Tick => self.on_tick().await?,
        }
        Ok(())
    }

    fn on_page(&mut self, AuditPage { entries, last_position, now }: AuditPage) {
        (self.is_reading, self.lag.source_position) = (false, last_position);
        if last_position < self.read || entries.first().is_some_and(|first| first.position != self.read + 1) {
            return self.on_gap(last_position);
        }
        for entry in entries {
            self.read = entry.position;
            let age = Duration::from_millis(now.saturating_sub(entry.at));
            let since = Instant::now().checked_sub(age).unwrap_or_else(Instant::now);
            for (number, tree) in self.mirror.trees.iter().enumerate() {
                let names = entry.paths.iter().chain(&entry.aliases);
                let inside = names.filter_map(|path| within(tree.source(), bytes_to_path(path)));
                let paths: Vec<_> = inside.collect();
                if !paths.is_empty() {
                    self.backlog.add(Change::new(number, paths, Some(entry.position), since));
                }
            }
        }
    }

    /// The log has dropped entries that were not read, or has gone back with a restored backup.
    fn on_gap(&mut self, last_position: u64) {
        (self.observe)(Event::LogGap);
        self.read = last_position;
        self.is_copied.fill(false);
        self.mirror_whole(|_| true);
    }

    async fn on_mirrored(&mut self, batch: &Batch, outcome: Result<TransferReport>) -> Result<()> {
        self.transfers -= 1;
        let is_whole = batch.paths.covers("".as_ref());
        let failures: Vec<(PathBuf, String)> = match outcome {
            Ok(report) => {
                self.lag.copied_files += report.copied_files;
                self.lag.copied_bytes += report.copied_bytes;
                self.is_copied[batch.tree] |= is_whole;
                let found = report.found(FindingKind::SetAside);
                found.map(|finding| (finding.path().into(), finding.detail.clone())).collect()
            }
            Err(error) if error.is_of_one_transfer() && !is_whole => {
                // Fails if the cause is that our turn is over.
                self.save().await?;
                if batch.changes.len() > 1 {
                    self.backlog.split(batch);
                    return Ok(());
                }
                batch.paths.tops().into_iter().map(|path| (path, error.to_string())).collect()
            }
            Err(error) => return Err(error),
        };
        self.backlog.finish(batch);
        let was_tried =
            |(tree, path): &(usize, PathBuf), _: &mut _| *tree == batch.tree && batch.paths.covers(path);
        let earlier: BTreeMap<_, _> = self.set_aside.extract_if(.., was_tried).collect();
        for (path, cause) in failures {
            let (source, key) = (self.mirror.trees[batch.tree].source().join(&path), (batch.tree, path));
            if !earlier.contains_key(&key) {
                (self.observe)(Event::SetAside { path: &source, cause: &cause });
            }
            self.set_aside.insert(key, cause);
        }
        Ok(())
    }

    fn compare_later(&mut self) {
        let (Some(pause), mirror) = (self.compare_every, self.mirror.clone()) else { return };
        let compare = async move {
            sleep(pause).await;
            let mut differences = Vec::new();
            for tree in 0..mirror.trees.len() {
                differences.push(mirror.compare(tree).await?);
            }
            Ok(differences)
        };
        self.work.spawn(async { Done::Compared(compare.await) });
    }

    fn on_compared(&mut self, outcome: Result<Vec<Vec<PathBuf>>>) {
        self.compare_later();
        let found = match outcome {
            Ok(found) => found,
            Err(error) => return (self.observe)(Event::ComparisonFailed(&error)),
        };
        (self.observe)(Event::Compared { differences: found.iter().map(Vec::len).sum() });
        for (tree, paths) in found.into_iter().enumerate() {
            // A bulk copy that is still going on would make nearly everything differ.
            if self.is_copied[tree] && !paths.is_empty() {
                self.add_unlogged(tree, paths);
            }
        }
    }

    fn add_unlogged(&mut self, tree: usize, paths: Vec<PathBuf>) {
        let paths = if paths.len() > MAX_BACKLOG { vec![PathBuf::new()] } else { paths };
        self.backlog.add(Change::new(tree, paths, None, Instant::now()));
    }

    fn fetch_identity(&mut self, pause: Duration) {
        let old = self.mirror.turn.sites.old.clone();
        self.work.spawn(async move {
            sleep(pause).await;
            Done::Identity(old.export_identity().await.map(Box::new))
        });
    }

    /// Users and queues are kept current too, for the day that the old site is lost.
    async fn on_identity(&mut self, identity: SiteIdentity) -> Result<()> {
        if (&identity.users, &identity.queues) != (&self.identity.users, &self.identity.queues) {
            self.mirror.turn.sites.new.import_identity(identity.clone()).await?;
            self.identity = identity;
        }
        self.fetch_identity(TICK);
        Ok(())
    }

    async fn on_tick(&mut self) -> Result<()> {
        self.work.spawn(async {
            sleep(TICK).await;
            Done::Tick
        });
        self.save().await?;
        if self.retry_at <= Instant::now()
            && self.backlog.changes.values().all(|change| change.position.is_some())
        {
            self.retry_set_aside();
        }
        if self.is_counting {
            self.report(false)
        } else {
            self.count()
        }
        Ok(())
    }

    pub fn retry_set_aside(&mut self) {
        self.retry_at = Instant::now() + RETRY_PAUSE;
        let mut by_tree = BTreeMap::<usize, Vec<PathBuf>>::new();
        self.set_aside.keys().for_each(|(tree, path)| by_tree.entry(*tree).or_default().push(path.clone()));
        by_tree.into_iter().for_each(|(tree, paths)| self.add_unlogged(tree, paths));
    }

    async fn save(&self) -> Result<()> {
        let saved = self.mirror.turn.update(|new| {
            new.progress.position = self.backlog.applied(self.read);
            new.progress.set_aside = self.set_aside.len() as u64;
            new.progress
                .trees
                .iter_mut()
                .zip(&self.is_copied)
                .for_each(|(tree, done)| tree.is_copied = *done);
        });
        saved.await.map(drop)
    }

    /// Has the old site count what is at the paths of the changes that are new since the last time.
    fn count(&mut self) {
        let (mut keys, mut paths) = (Vec::new(), Vec::new());
        for (&key, change) in self.backlog.changes.iter().filter(|(_, change)| change.size.is_none()) {
            let source = self.mirror.trees[change.tree].source();
            paths.extend(change.paths.iter().map(|path| path_to_bytes(source.join(path))));
            keys.resize(paths.len(), key);
        }
        let old = self.mirror.turn.sites.old.clone();
        self.work.spawn(async move { Done::Counted(keys, old.survey(paths, u64::MAX).await) });
        self.is_counting = true;
    }

    fn on_counted(&mut self, keys: &[u64], found: Option<Vec<Holdings>>) {
        self.is_counting = false;
        for (key, holdings) in keys.iter().zip(found.iter().flatten()) {
            let Some(change) = self.backlog.changes.get_mut(key) else { continue };
            let (files, bytes) = change.size.unwrap_or_default();
            change.size = Some((files + holdings.files, bytes + holdings.bytes));
        }
        self.report(found.is_some());
    }

    fn report(&mut self, is_counted: bool) {
        let changes = self.backlog.changes.values();
        let sizes = changes.clone().filter_map(|change| change.size);
        self.lag = Lag {
            is_bulk_copying: self.is_copied.contains(&false),
            position: self.backlog.applied(self.read),
            source_position: self.lag.source_position.max(self.read),
            time: changes.map(|change| change.since.elapsed()).max().unwrap_or_default(),
            size: is_counted.then(|| sizes.fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1))),
            set_aside: self.set_aside.len() as u64,
            ..self.lag
        };
        super::lag_report::send(&self.mirror.turn.sites, &self.lag);
        (self.observe)(Event::Lag(&self.lag));
    }
}
