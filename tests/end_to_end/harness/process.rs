//! A process that a test started, and that does not outlive it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::{wait_for, wait_until};

pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

#[derive(Debug)]
pub struct Finished {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

fn text(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap()).into()
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn stdout(&self) -> String {
        text(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        text(&self.stderr)
    }

    #[track_caller]
    pub fn wait_for_message(&self, wanted: &str) {
        wait_until(wanted, || text(&self.stderr).contains(wanted));
    }

    /// Of a daemon that was given `--metrics-listen 0`.
    pub fn metrics_address(&self) -> String {
        wait_for("the metrics' port", || {
            Some(self.stderr().split_once("http://")?.1.split_once("/metrics")?.0.into())
        })
    }

    /// Scrapes the daemon for one sample, named with its labels.
    #[track_caller]
    pub fn metric(&self, name: &str) -> f64 {
        let (mut stream, mut page) = (TcpStream::connect(self.metrics_address()).unwrap(), String::new());
        stream
            .write_all(b"GET /metrics HTTP/1.0\r\n\r\n")
            .and_then(|()| stream.read_to_string(&mut page))
            .unwrap();
        let value = page.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok());
        value.unwrap_or_else(|| panic!("{name} is not in:\n{page}"))
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let status = wait_for("a process to exit", || self.child.try_wait().unwrap());
        Finished { code: status.code(), stdout: self.stdout(), stderr: text(&self.stderr) }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- process {} wrote:\n{}", self.id(), text(&self.stderr));
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Checks that standard error holds `wanted`.
    #[track_caller]
    pub fn says(self, wanted: &str) -> Self {
        assert!(self.stderr.contains(wanted), "expected {wanted:?} in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// A process that has died and that nobody has waited for is not alive.
pub fn is_alive(id: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// Signals a worker, or another descendant of a process that the test started. Says whether it was there.
pub fn signal(id: u32, signal: Signal) -> bool {
    kill_process(Pid::from_raw(id as i32).unwrap(), signal).is_ok()
}

#[track_caller]
pub fn wait_until_dead(id: u32) {
    wait_until("a process to die", || !is_alive(id));
}
