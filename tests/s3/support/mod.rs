//! A bucket for each test, and `mrs` processes that reach it through a proxy.

mod proxy;
mod server;

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use proxy::{Fault, Proxy};
use server::{KEY_ID, SECRET, SERVER};

use crate::harness::{Finished, Process, Sandbox, manual, sorted};

pub const ALWAYS: usize = usize::MAX;
pub const NONE: [&str; 0] = [];

pub struct Site {
    pub trackers: Vec<Process>,
    jobtracker: Option<Process>,
    pub proxy: Proxy,
    pub sandbox: Sandbox,
    bucket: String,
}

impl Site {
    /// Jobs run embedded until a JobTracker is started.
    pub fn new() -> Self {
        static BUCKETS: AtomicUsize = AtomicUsize::new(0);
        let bucket = format!("bucket-{}", BUCKETS.fetch_add(1, Relaxed));
        SERVER.curl(&bucket, &["-XPUT"]).unwrap();
        Self {
            trackers: Vec::new(),
            jobtracker: None,
            proxy: Proxy::to(SERVER.port),
            sandbox: Sandbox::new(),
            bucket,
        }
    }

    pub fn with_cluster(trackers: usize) -> Self {
        let mut site = Self::new();
        site.restart_jobtracker();
        (0..trackers).for_each(|_| site.add_tracker());
        site
    }

    /// Kills the JobTracker if it runs, and starts it on the same state.
    pub fn restart_jobtracker(&mut self) {
        self.jobtracker = None;
        let jobtracker = self.start("jobtracker --state state");
        self.jobtracker.insert(jobtracker).wait_for_message("listening at");
    }

    /// It has one slot. After the last tracker has been dropped, this one takes over its name and folder.
    pub fn add_tracker(&mut self) {
        let host = format!("node{}", self.trackers.len());
        let line = format!("tasktracker --cluster state/tracker.toml --work {host} --host {host} --slots 1");
        let tracker = self.start(&line);
        tracker.wait_for_message("connected to the JobTracker");
        self.trackers.push(tracker);
    }

    /// `mrs` with the tests' keys and no others. In `line`, `@` stands for the bucket's name.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.sandbox.command(&line.replace('@', &self.bucket));
        for (name, _) in
            std::env::vars().filter(|(name, _)| name.starts_with("AWS_") || name.starts_with("MRS_S3_"))
        {
            command.env_remove(name);
        }
        command.envs([
            ("AWS_ACCESS_KEY_ID", KEY_ID),
            ("AWS_SECRET_ACCESS_KEY", SECRET),
            ("NO_PROXY", "127.0.0.1"),
        ]);
        command.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", self.proxy.port));
        command.envs(self.jobtracker.as_ref().map(|_| ("MRS_CLUSTER", "state/cluster.toml")));
        command
    }

    /// A shell that follows a page of the manual, with the same keys and server as [`Self::command`].
    pub fn follow(&self, page: &str) -> Finished {
        let mut shell = manual::shell(&self.sandbox, page, "s3");
        shell.envs(self.command("").get_envs().filter_map(|(name, value)| Some((name, value?))));
        Process::start(shell.env("TEST_BUCKET", &self.bucket)).finish()
    }

    pub fn start(&self, line: &str) -> Process {
        Process::start(&mut self.command(line))
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Finished {
        self.start(line).finish()
    }

    /// Submits a job, and returns its id.
    #[track_caller]
    pub fn detach(&self, job: &str) -> String {
        self.run(&format!("submit-job --detach {job}")).succeeds().stdout.trim().into()
    }

    /// `key` is escaped as in a URL, and `[1-9]` in it stands for nine keys.
    #[track_caller]
    pub fn put(&self, key: &str, content: &str) {
        self.sandbox.write("body", content);
        let body = format!("@{}", self.sandbox.path("body").display());
        SERVER.curl(&format!("{}/{key}", self.bucket), &["-XPUT", "--data-binary", &body]).unwrap();
    }

    #[track_caller]
    pub fn get(&self, key: &str) -> String {
        SERVER.curl(&format!("{}/{key}", self.bucket), &[]).unwrap()
    }

    fn keys_from(&self, query: &str) -> Vec<String> {
        let answer = SERVER.curl(&format!("{}?{query}", self.bucket), &[]).unwrap();
        sorted(answer.split("<Key>").skip(1).map(|rest| rest.split_once('<').unwrap().0))
    }

    /// The rest of each key in a top-level folder.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let keys = self.keys_from(&format!("list-type=2&prefix={folder}%2F"));
        keys.iter().map(|key| key.split_once('/').unwrap().1.to_owned()).collect()
    }

    pub fn open_uploads(&self) -> Vec<String> {
        self.keys_from("uploads=")
    }

    /// The lines of a published output, which must hold nothing else.
    #[track_caller]
    pub fn lines(&self, folder: &str) -> Vec<String> {
        let names = self.names(folder);
        assert_eq!(names.first().map(String::as_str), Some("_SUCCESS"), "{names:?}");
        assert!(
            names[1..].iter().enumerate().all(|(index, name)| *name == format!("part-{index:05}")),
            "{names:?}"
        );
        let text: String = names.iter().map(|name| self.get(&format!("{folder}/{name}"))).collect();
        text.lines().map(str::to_owned).collect()
    }
}
