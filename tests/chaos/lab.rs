//! A cluster whose trackers each have a network namespace and a small disk.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;

use crate::harness::{Cluster, Process, Sandbox, entries, wait_until};
use crate::isolation::shell;
use crate::network;

pub const HOSTS: [&str; 3] = ["node1", "node2", "node3"];

pub struct Lab {
    pub cluster: Cluster,
    /// Of the daemons that were killed.
    old_logs: String,
}

impl Lab {
    pub fn new(settings: &str) -> Self {
        network::build(&HOSTS);
        let sandbox = Sandbox::new();
        sandbox.write("conf.toml", settings);
        let options = format!("--conf conf.toml --listen {}:0", network::JOBTRACKER);
        let mut lab = Self { cluster: Cluster::start_in(sandbox, &options), old_logs: String::new() };
        for host in HOSTS {
            mount_disk(&lab.cluster, &format!("work-{host}"));
            lab.start_tracker(host);
        }
        lab.wait_until_whole();
        lab
    }

    pub fn start_tracker(&mut self, host: &str) {
        let line =
            format!("tasktracker --cluster state/tracker.toml --work work-{host} --host {host} --slots 2");
        let tracker = Process::start(&mut network::on(host, &self.cluster.command(&line)));
        self.cluster.trackers.insert(host.into(), tracker);
    }

    pub fn kill_tracker(&mut self, host: &str) {
        self.old_logs +=
            &format!("--- {host} wrote:\n{}", self.cluster.trackers.remove(host).unwrap().stderr());
    }

    pub fn kill_jobtracker(&mut self) {
        self.old_logs +=
            &format!("--- the JobTracker wrote:\n{}", self.cluster.jobtracker.take().unwrap().stderr());
    }

    pub fn wait_until_whole(&self) {
        wait_until("every tracker to be active", || {
            let trackers = self.cluster.json("tracker list");
            trackers.as_array().unwrap().iter().filter(|tracker| tracker["state"] == "active").count()
                == HOSTS.len()
        });
    }

    /// How often the trackers, dead or alive, have logged `text`.
    pub fn times_logged(&self, text: &str) -> usize {
        let logs = self.cluster.trackers.values().map(Process::stderr);
        logs.chain([self.old_logs.clone()]).map(|log| log.matches(text).count()).sum()
    }

    /// The folders of the attempts that run on `host`, or whose output it holds.
    pub fn attempts_on(&self, host: &str) -> Vec<PathBuf> {
        entries(self.cluster.path(format!("work-{host}/mrs-scratch"))).flat_map(entries).collect()
    }

    /// The ids of the processes that the tracker on `host` has started.
    pub fn workers_on(&self, host: &str) -> Vec<u32> {
        let threads = entries(format!("/proc/{}/task", self.cluster.trackers[host].id()).into());
        let children: String =
            threads.filter_map(|thread| fs::read_to_string(thread.join("children")).ok()).collect();
        children.split_whitespace().map(|id| id.parse().unwrap()).collect()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprint!("{}", self.old_logs);
        }
    }
}

/// Makes `name` a disk of 32 MiB. It is mounted outside the sandbox, which could not be deleted otherwise.
pub fn mount_disk(sandbox: &Sandbox, name: &str) {
    shell(&format!("mkdir /run/{name}; mount -t tmpfs -o size=32m disk /run/{name}"));
    std::os::unix::fs::symlink(format!("/run/{name}"), sandbox.path(name)).unwrap();
}

pub fn fill_disk(name: &str) {
    let mut ballast = File::create(format!("/run/{name}/ballast")).unwrap();
    let outcome = io::copy(&mut File::open("/dev/zero").unwrap().take(64 << 20), &mut ballast);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::StorageFull);
}

pub fn free_disk(name: &str) {
    fs::remove_file(format!("/run/{name}/ballast")).unwrap();
}
