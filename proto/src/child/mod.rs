//! Child processes: drivers and workers on a socket, and an operator's commands under a time limit.

mod socket;

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Output, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
pub use socket::ChildSocket;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};

use crate::text::Size;

/// By an operator's command, on each of its two streams.
const MAX_PRINTED: Size = Size(64 << 20);
const MAX_QUOTED_BYTES: usize = 500;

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
    // Nothing can follow a line that ends in `fi` or `}`.
    let line = if arguments.is_empty() { line.into() } else { format!("{line} \"$@\"") };
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(line).arg("sh").args(arguments);
    let (mut child, _group) =
        ProcessGroup::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let run = async {
        let (status, stdout, stderr) = tokio::try_join!(child.wait(), read_all(stdout), read_all(stderr))?;
        Ok(Output { status, stdout, stderr })
    };
    let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("it ran for longer than {limit:?}"));
    tokio::time::timeout(limit, run).await.map_err(late)?
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut printed = Vec::new();
    pipe.expect("it was piped").take(MAX_PRINTED.0 + 1).read_to_end(&mut printed).await?;
    if printed.len() as u64 > MAX_PRINTED.0 {
        return Err(io::Error::other(format!("it printed more than the limit of {MAX_PRINTED}")));
    }
    Ok(printed)
}

/// How a command ended, and the last that it said on standard error, to follow its name in a sentence.
pub fn describe_failure(output: &Output) -> String {
    let ending = describe_exit(output.status);
    match String::from_utf8_lossy(&output.stderr).trim_end().lines().last() {
        Some(line) => format!("{ending}: {}", &line[..line.floor_char_boundary(MAX_QUOTED_BYTES)]),
        None => ending,
    }
}

/// How a process ended, to follow its name in a sentence.
pub fn describe_exit(status: ExitStatus) -> String {
    match status.signal() {
        Some(_) => format!("was killed by {}", status.to_string().replacen("signal:", "signal", 1)),
        None => format!("exited with status {}", status.code().unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn run(line: &str) -> io::Result<Output> {
        run_shell(line, &[], Duration::from_secs(120)).await
    }

    #[tokio::test]
    async fn a_command_that_prints_without_end_is_stopped() {
        for line in ["yes", "yes >&2"] {
            assert_eq!(run(line).await.unwrap_err().to_string(), "it printed more than the limit of 64 MiB");
        }
    }

    #[tokio::test]
    async fn a_compound_command_runs_and_its_failure_has_its_last_words() {
        let output = run("if true; then echo one >&2; echo two >&2; exit 3; fi").await.unwrap();
        assert_eq!(describe_failure(&output), "exited with status 3: two");
    }
}
