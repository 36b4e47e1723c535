//! Running a test again in namespaces of its own, and the system's tools inside them.

use std::process::Command;

use crate::harness::{Finished, Process};

const INSIDE: &str = "MRS_CHAOS_INSIDE";

/// What [`run_inside`] passed, if it started this process.
pub fn argument() -> Option<String> {
    std::env::var(INSIDE).ok().filter(|_| std::process::id() == 1)
}

/// The name of the test on this thread.
pub fn this_test() -> String {
    std::thread::current().name().expect("tests have named threads").to_owned()
}

pub fn run_inside(test: &str, argument: &str) -> Finished {
    let mut command = Command::new("unshare");
    command.args(["--mount", "--net", "--pid", "--kill-child", "--mount-proc"]);
    command.arg(std::env::current_exe().unwrap()).args([test, "--exact", "--ignored", "--nocapture"]);
    let output = command.env(INSIDE, argument).output().expect("unshare is installed");
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Finished { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Wraps the whole body of a test.
pub fn isolated(body: impl FnOnce()) {
    if argument().is_some() {
        return body();
    }
    let inside = run_inside(&this_test(), "");
    assert!(
        inside.code == Some(0) && inside.stdout.contains("1 passed"),
        "{}{}",
        inside.stdout,
        inside.stderr
    );
}

/// Runs commands that change mounts or the network, and returns what they print.
#[track_caller]
pub fn shell(script: &str) -> String {
    assert!(argument().is_some(), "this would change the machine itself");
    Process::start(Command::new("sh").args(["-ec", script])).finish().succeeds().stdout
}
