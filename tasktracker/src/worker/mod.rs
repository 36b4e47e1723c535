//! Worker processes: a job's executable, started once and given one task after another.

mod memory;
mod pool;

use std::io;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

pub(crate) use memory::MemoryWatch;
use mrs_proto::child::{ChildSocket, ProcessGroup};
use mrs_proto::offspring::{MARK_VARIABLE, kill_marked};
use mrs_proto::transport::random_token;
use mrs_proto::worker_report::Report;
use mrs_proto::{CLUSTER_VARIABLE, JobSetup, ROLE_VARIABLE, Task, WorkerReport};
pub(crate) use pool::Pool;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};

/// All that a task on a cluster gets of the tracker's environment.
const BASIC_VARIABLES: [&str; 6] = ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ"];
/// A new executable is busy while a process that forked during its download has yet to exec.
const BUSY_TRIES: u32 = 50;
const BUSY_PAUSE: Duration = Duration::from_millis(5);
/// A killed process can be stuck in the kernel, on a dead disk for one.
const EXIT_TIME: Duration = Duration::from_secs(5);
const READ_SIZE: usize = 16 << 10;
/// A pipe holds less than this, so whatever is left after it was printed later, by a child.
const MAX_PIPE_BYTES: usize = 1 << 20;

pub(crate) enum WorkerEvent {
    Report(Report),
    Exited(ExitStatus),
}

/// A worker and its offspring: the processes in its group or with its mark. Dropping it kills them.
pub(crate) struct Family {
    group: ProcessGroup,
    mark: String,
}

impl Drop for Family {
    fn drop(&mut self) {
        kill_marked(&self.mark);
    }
}

pub(crate) struct Worker {
    child: Child,
    pub family: Family,
    socket: ChildSocket,
    socket_is_open: bool,
    /// Its standard output and error, together.
    printed: pipe::Receiver,
    pipe_is_open: bool,
    /// Room for one read of the pipe.
    text: Box<[u8]>,
    has_setup: bool,
}

impl Worker {
    pub async fn start(mut command: Command, folder: &Path, inherit_environment: bool) -> io::Result<Self> {
        if !inherit_environment {
            let basics = BASIC_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
            command.env_clear().envs(basics).env("TMPDIR", folder);
        }
        let ((socket, their_socket), (printed, their_pipe)) = (ChildSocket::pair()?, io::pipe()?);
        command.env_remove(CLUSTER_VARIABLE).env(ROLE_VARIABLE, "worker").current_dir(folder);
        command.stdin(their_socket).stdout(their_pipe.try_clone()?).stderr(their_pipe);
        let mark = random_token();
        command.env(MARK_VARIABLE, &mark);
        let mut tries_left = BUSY_TRIES;
        let (child, group) = loop {
            match ProcessGroup::spawn(&mut command) {
                Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy && tries_left > 0 => {
                    tries_left -= 1
                }
                outcome => break outcome?,
            }
            tokio::time::sleep(BUSY_PAUSE).await;
        };
        let family = Family { group, mark };
        let printed = pipe::Receiver::from_owned_fd(printed.into())?;
        Ok(Self {
            child,
            family,
            socket,
            socket_is_open: true,
            printed,
            pipe_is_open: true,
            text: vec![0; READ_SIZE].into(),
            has_setup: false,
        })
    }

    fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// The task is sent while [`Self::next_event`] runs, so a worker that does not read cannot block anyone.
    pub fn assign(&mut self, setup: Option<&JobSetup>, task: &Task) {
        if let (false, Some(setup)) = (std::mem::replace(&mut self.has_setup, true), setup) {
            self.socket.queue(setup);
        }
        self.socket.queue(task);
    }

    /// Safe to cancel. Hands `log` all that the worker printed before the event.
    pub async fn next_event(&mut self, mut log: impl FnMut(&[u8])) -> WorkerEvent {
        let text = &mut self.text[..];
        let event = loop {
            tokio::select! {
                biased;
                report = self.socket.receive::<WorkerReport>(), if self.socket_is_open => match report {
                    Ok(WorkerReport { report: Some(report) }) => break WorkerEvent::Report(report),
                    Ok(_) => {}
                    // Its exit, or else the task's timeout, says what became of it.
                    Err(_) => self.socket_is_open = false,
                },
                status = self.child.wait() => break WorkerEvent::Exited(status.unwrap_or_default()),
                read = self.printed.read(text), if self.pipe_is_open => {
                    self.pipe_is_open = matches!(read, Ok(1..));
                    log(&text[..read.unwrap_or(0)]);
                }
            }
        };
        // Asks the pipe itself: tokio may not have noticed yet that it has something.
        for _ in 0..MAX_PIPE_BYTES / READ_SIZE {
            let Ok(length @ 1..) = rustix::io::read(&self.printed, &mut *text) else { break };
            log(&text[..length]);
        }
        event
    }

    /// Kills the process and its children, and waits for it to go.
    pub async fn stop(mut self) {
        drop(self.family);
        let _ = tokio::time::timeout(EXIT_TIME, self.child.wait()).await;
    }
}
