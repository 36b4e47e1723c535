//! One map attempt by itself, on a user's machine: no JobTracker, no time limit, and the user's terminal.
//!
//! The worker calls a socket instead of inheriting one, so a debugger can stand in between and start it again
//! and again.

use std::ffi::OsString;
use std::io;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};

use mrs_proto::child::describe_exit;
use mrs_proto::offspring::{MARK_VARIABLE, kill_marked};
use mrs_proto::transport::{host_name, random_token};
use mrs_proto::worker_report::Report;
use mrs_proto::{
    AttemptId, Blame, CLUSTER_VARIABLE, Failure, JobSetup, MapRecipe, Packing, RERUN_VARIABLE, ROLE_VARIABLE,
    SideFile, Task, TaskOutput, WorkerReport, bytes_to_path, frame, path_to_bytes,
};
use tokio::process::Command;

use crate::attempt::{StorageSocket, listen_privately};

/// A map attempt to run again.
pub struct Rerun {
    pub attempt: AttemptId,
    /// The paths of its side files must be on this machine.
    pub recipe: MapRecipe,
    /// What starts the job's executable, and its arguments.
    pub command: Vec<OsString>,
    /// For scratch files, which the caller deletes.
    pub folder: PathBuf,
    /// A new folder for the output of a map-only job. Without one, that is a scratch file too.
    pub output: Option<PathBuf>,
    /// Otherwise what the task prints goes to standard error.
    pub owns_stdout: bool,
}

/// Why a map could not be started.
#[derive(Debug, thiserror::Error)]
pub enum RerunError {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("this job's maps write only to the shuffle, so there is nothing for --output to keep")]
    NoOutput,
    #[error("{} {} without starting the map", .0.display(), .1)]
    NotStarted(PathBuf, String),
}

fn cannot(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> RerunError {
    move |cause| RerunError::Io { action, path: path.into(), cause }
}

/// Kills what the task has left running.
struct Mark(String);

impl Drop for Mark {
    fn drop(&mut self) {
        kill_marked(&self.0);
    }
}

impl Rerun {
    /// Returns when the command has exited, with the outcome of the last run that it made.
    pub async fn run(self) -> Result<Result<TaskOutput, Failure>, RerunError> {
        let MapRecipe { brief, parts } = self.recipe;
        let brief = brief.unwrap_or_default();
        let setup = brief.setup.unwrap_or_default();
        let has_output = setup.reducers == 0 && brief.output.is_some();
        if self.output.is_some() && !has_output {
            return Err(RerunError::NoOutput);
        }
        let (scratch, work) = (self.folder.join("scratch"), self.folder.join("work"));
        let output = self.output.unwrap_or_else(|| self.folder.join("output"));
        for folder in [&scratch, &work, &output] {
            std::fs::create_dir(folder).map_err(cannot("create", folder))?;
        }
        let output = output.canonicalize().map_err(cannot("find", &output))?;
        for file in &brief.side_files {
            link(file, &self.folder, &work)
                .map_err(cannot("use the side file", bytes_to_path(&file.path)))?;
        }
        let attempt = self.attempt.to_string();
        let storage =
            StorageSocket::open_if_needed(&attempt, &parts, None).map_err(cannot("serve", &attempt))?;
        let task = Task {
            attempt,
            host: host_name(),
            scratch: path_to_bytes(scratch),
            working_folder: path_to_bytes(work),
            has_output,
            output_folder: if has_output { path_to_bytes(output) } else { Vec::new() },
            storage_socket: storage.as_ref().map(|socket| socket.name.clone()).unwrap_or_default(),
            parts,
            plan: brief.plan,
            ..Task::default()
        };
        let last = Arc::new(Mutex::new(None));
        let reports = last.clone();
        let (socket, _listening) = listen_privately(move |stream| {
            let mut last = reports.lock().unwrap_or_else(PoisonError::into_inner);
            *last = Some(converse(&stream, &setup, &task));
        })
        .map_err(cannot("serve", self.attempt.to_string()))?;

        let (program, mark) = (self.command.first().cloned().unwrap_or_default(), Mark(random_token()));
        let mut command = Command::new(&program);
        command.args(self.command.iter().skip(1)).kill_on_drop(true).env_remove(CLUSTER_VARIABLE);
        command.env(ROLE_VARIABLE, "rerun").env(RERUN_VARIABLE, socket).env(MARK_VARIABLE, &mark.0);
        command.env("RUST_BACKTRACE", std::env::var_os("RUST_BACKTRACE").unwrap_or("1".into()));
        command.stdout(if self.owns_stdout { Stdio::inherit() } else { io::stderr().into() });
        let status = command.status().await.map_err(cannot("run", &program))?;
        drop(mark);
        let report =
            tokio::task::block_in_place(|| last.lock().unwrap_or_else(PoisonError::into_inner).take());
        Ok(match report.ok_or_else(|| RerunError::NotStarted(program.into(), describe_exit(status)))? {
            Ok(Report::Done(done)) => Ok(done.output.unwrap_or_default()),
            Ok(Report::Failed(failure)) => Err(failure),
            _ => Err(Failure::new(
                Blame::Code,
                format!("the process {} before the map was done", describe_exit(status)),
            )),
        })
    }
}

fn link(file: &SideFile, folder: &Path, work: &Path) -> io::Result<()> {
    let mut target = bytes_to_path(&file.path).canonicalize()?;
    if file.packing() != Packing::None {
        // An archive is unpacked beside the folder that it is in.
        let cached = tempfile::tempdir_in(folder)?.keep().join("archive");
        symlink(target, &cached)?;
        target = crate::archives::unpack(file, &cached, true)?;
    }
    symlink(target, work.join(&file.name))
}

/// Gives the task to a worker, with the folders that it writes to as empty as the first time.
fn converse(stream: &UnixStream, setup: &JobSetup, task: &Task) -> io::Result<Report> {
    for folder in [&task.scratch, &task.output_folder].into_iter().filter(|folder| !folder.is_empty()) {
        std::fs::remove_dir_all(bytes_to_path(folder))?;
        std::fs::create_dir(bytes_to_path(folder))?;
    }
    frame::write(stream, setup)?;
    frame::write(stream, task)?;
    frame::read::<WorkerReport>(stream)?.report.ok_or(io::ErrorKind::InvalidData.into())
}
