//! All the processes that a worker has started, also those that have left its process group.
//!
//! A worker's environment holds a random mark, which its offspring inherit. Unlike a parent's id, that
//! outlasts the death of the processes in between, the worker included.

use std::collections::HashSet;
use std::fs;

use rustix::process::{Pid, Signal, getpid, kill_process};

/// The variable that holds the mark.
pub const MARK_VARIABLE: &str = "MRS_WORKER";

/// Each sweep finds what was started during the one before.
const MAX_SWEEPS: usize = 100;

/// Every process on this machine.
pub fn processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

/// The mark of the worker that `process` is or descends from.
pub fn mark_of(process: Pid) -> Option<String> {
    let environment = fs::read(format!("/proc/{process}/environ")).ok()?;
    let mut variables = environment.split(|&byte| byte == 0);
    let mark =
        variables.find_map(|entry| entry.strip_prefix(MARK_VARIABLE.as_bytes())?.strip_prefix(b"="))?;
    String::from_utf8(mark.into()).ok()
}

/// Kills every process with this mark, other than the caller.
pub fn kill_marked(mark: &str) {
    let mut seen = HashSet::from([getpid()]);
    for _ in 0..MAX_SWEEPS {
        let mut has_killed = false;
        for process in processes().filter(|&process| seen.insert(process)) {
            if mark_of(process).is_some_and(|found| found == mark) {
                has_killed |= kill_process(process, Signal::KILL).is_ok();
            }
        }
        if !has_killed {
            return;
        }
    }
}
