//! A cluster moves to another site.

mod disaster;
mod interruptions;
mod replication;
mod switchover;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::harness::{Cluster, Finished, Process, Sandbox, wait_for, wait_until};

/// Two sites, each with its warehouse in the folder `store` of its own sandbox.
pub struct Pair {
    pub old: Cluster,
    pub new: Cluster,
}

impl Pair {
    /// The old warehouse holds `in` and `table/day1/part`.
    pub fn new() -> Self {
        let mut pair = Self::without_new_tracker();
        pair.new.add_tracker("new1", "--slots 2");
        pair
    }

    fn without_new_tracker() -> Self {
        let mut old = Cluster::start_in(Sandbox::new(), "--warehouse store");
        old.add_tracker("old1", "--slots 2");
        old.write("store/in", "a b a\n");
        old.write("store/table/day1/part", "rows\n");
        let options = format!("--warehouse store --replica-of {}", admin_file(&old));
        Self { old, new: Cluster::start_in(Sandbox::new(), &options) }
    }

    /// Starts `replicate` or `switchover`, with any options, from the old site to the new.
    fn start(&self, line: &str) -> Process {
        self.new.start(&format!("{line} --from {} --to {}", admin_file(&self.old), admin_file(&self.new)))
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Finished {
        self.start(line).finish()
    }

    /// Starts a replicator that reports in JSON, and waits until it has caught up.
    #[track_caller]
    pub fn replicate(&self, options: &str) -> Process {
        let replicator = self.start(&format!("replicate --json {options}"));
        wait_for_report(&replicator, |lag| lag["state"] == "following" && lag["lag_seconds"] == 0.0);
        replicator
    }

    fn swap(&mut self) {
        std::mem::swap(&mut self.old, &mut self.new);
    }

    fn is_same(&self) -> bool {
        contents(&self.old.path("store")) == contents(&self.new.path("store"))
    }

    #[track_caller]
    fn wait_until_same(&self) {
        wait_until("the warehouses to be the same", || self.is_same());
    }
}

fn admin_file(cluster: &Cluster) -> String {
    cluster.path("state/cluster.toml").display().to_string()
}

/// Word count of `warehouse:///in`.
fn count_into(output: &str) -> String {
    format!("submit-job wordcount --input warehouse:///in --output warehouse:///{output}")
}

/// Waits until the replicator's latest report is such a one.
#[track_caller]
fn wait_for_report(replicator: &Process, is_wanted: impl Fn(&Value) -> bool) -> Value {
    wait_for("the replicator's report", || {
        assert!(!replicator.stderr().contains("error:"), "{}", replicator.stderr());
        serde_json::from_str(replicator.stdout().lines().last()?).ok().filter(&is_wanted)
    })
}

/// By path, each file's or folder's mode, a file's time, and its bytes or where it leads.
fn contents(top: &Path) -> BTreeMap<PathBuf, (u32, i64, Vec<u8>)> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if path.file_name().is_some_and(mrs_proto::is_own_name) {
                continue;
            }
            let Ok(about) = path.symlink_metadata() else { continue };
            let link = fs::read_link(&path).map(|to| to.into_os_string().into_encoded_bytes());
            let bytes = link.or_else(|_| fs::read(&path)).unwrap_or_default();
            let time = if about.is_file() { about.mtime() } else { 0 };
            found.insert(path.strip_prefix(top).unwrap().to_owned(), (about.mode(), time, bytes));
            folders.extend(about.is_dir().then_some(path));
        }
    }
    found
}

/// Starts a tracker at the new site that is kept out of `folder`, even if the test runs as root: it sees an
/// empty folder there, as if a mount were missing.
fn add_blind_tracker(pair: &mut Pair, folder: &str) {
    let script = "mount -t tmpfs none \"$1\" && exec \"$0\" tasktracker --cluster state/tracker.toml --work work-blind";
    let mut command = std::process::Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_mrs")]);
    let tracker = Process::start(command.arg(pair.old.path(folder)).current_dir(pair.new.path(".")));
    tracker.wait_for_message("connected to the JobTracker");
    pair.new.trackers.insert("blind".into(), tracker);
}
