//! Child processes: drivers and workers on a socket, and an operator's commands under a time limit.

mod socket;

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Output, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
pub use socket::ChildSocket;
use tokio::process::{Child, Command};

/// Kills a child that leads a process group, and all in the group, when dropped.
pub struct ProcessGroup(Pid);

impl ProcessGroup {
    /// Starts `command` as the leader of a new group.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let leader =
            child.id().and_then(|id| Pid::from_raw(id as i32)).expect("the child was not waited for");
        Ok((child, Self(leader)))
    }

    pub fn id(&self) -> i32 {
        self.0.as_raw_pid()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // Fails only if the group is already empty.
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

/// The command that makes this very program, which must be `mrs`, act as a built-in job's executable.
pub fn built_in(name: &str) -> io::Result<Command> {
    let mut path = std::env::current_exe()?;
    if !path.exists() {
        // An upgrade has replaced the file. Linux still has the version that is running.
        path = "/proc/self/exe".into();
    }
    let mut command = Command::new(path);
    command.args([crate::BUILT_IN_COMMAND, name]);
    Ok(command)
}

/// Runs a shell command line with `arguments` after it. The shell does not interpret the arguments.
pub async fn run_shell(line: &str, arguments: &[&OsStr], limit: Duration) -> io::Result<Output> {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(format!("{line} \"$@\"")).arg("sh").args(arguments);
    let (child, _group) =
        ProcessGroup::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("it ran for longer than {limit:?}"));
    tokio::time::timeout(limit, child.wait_with_output()).await.map_err(late)?
}

/// How a process ended, to follow its name in a sentence.
pub fn describe_exit(status: ExitStatus) -> String {
    match status.signal() {
        Some(_) => format!("was killed by {}", status.to_string().replacen("signal:", "signal", 1)),
        None => format!("exited with status {}", status.code().unwrap_or_default()),
    }
}
