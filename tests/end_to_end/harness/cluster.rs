//! A JobTracker and TaskTrackers as processes, with their folders in a sandbox.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde_json::Value;

use super::{Finished, Process, Sandbox, wait_until};

pub struct Cluster {
    /// By host name.
    pub trackers: BTreeMap<String, Process>,
    pub jobtracker: Option<Process>,
    options: String,
    sandbox: Sandbox,
}

impl Deref for Cluster {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Cluster {
    /// Trackers named node1, node2 and so on, of one slot each.
    pub fn of(trackers: usize) -> Self {
        let mut cluster = Self::start_in(Sandbox::new(), "");
        (1..=trackers).for_each(|number| cluster.add_tracker(&format!("node{number}"), "--slots 1"));
        cluster
    }

    /// A JobTracker with these options, and no trackers.
    pub fn start_in(sandbox: Sandbox, options: &str) -> Self {
        let mut cluster =
            Self { trackers: BTreeMap::new(), jobtracker: None, options: options.into(), sandbox };
        cluster.restart_jobtracker();
        cluster
    }

    /// Kills the JobTracker if it runs, and starts it on the same state.
    pub fn restart_jobtracker(&mut self) {
        self.jobtracker = None;
        let jobtracker = self.sandbox.start(&format!("jobtracker --state state {}", self.options));
        jobtracker.wait_for_message("listening at");
        self.jobtracker = Some(jobtracker);
    }

    /// Starts a tracker whose work folder is `work-HOST`, and waits until it has joined.
    pub fn add_tracker(&mut self, host: &str, options: &str) {
        let tracker = self.sandbox.start(&format!(
            "tasktracker --cluster state/tracker.toml --work work-{host} --host {host} {options}"
        ));
        tracker.wait_for_message("connected to the JobTracker");
        self.trackers.insert(host.into(), tracker);
    }

    /// Starts `mrs` as the administrator.
    pub fn start(&self, line: &str) -> Process {
        Process::start(self.command(line).env("MRS_CLUSTER", "state/cluster.toml"))
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Finished {
        self.start(line).finish()
    }

    /// What a command that succeeds prints with `--json`.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).succeeds().json()
    }

    /// Submits a job with `--detach`, and returns its id.
    #[track_caller]
    pub fn detach(&self, job: &str) -> String {
        self.run(&format!("submit-job --detach {job}")).succeeds().stdout.trim().into()
    }

    #[track_caller]
    pub fn wait_until_scratch_is_gone(&self) {
        let is_empty = |host: &String| self.names(&format!("work-{host}/mrs-scratch")).is_empty();
        wait_until("the trackers to delete their scratch files", || self.trackers.keys().all(is_empty));
    }
}
