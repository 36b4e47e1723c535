//! One attempt, from its launch to its outcome.

mod handle;
mod supervise;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use handle::Handle;
use mrs_proto::attempt_result::Outcome;
use mrs_proto::{
    AttemptId, Blame, Empty, Failure, InputLost, JobBrief, Part, Task, TaskDone, TaskKind, TrackerIdentity,
    bytes_to_path, path_to_bytes,
};
use tokio::task::block_in_place;

use crate::disks::{self, Disks, Scratch};
use crate::programs::{ProgramError, Programs};
use crate::shuffle::{self, GatherError, MapOutputs, Peers};
use crate::worker::{MemoryWatch, Pool, Worker};

/// What all attempts on a tracker share.
pub(crate) struct Machine {
    pub identity: TrackerIdentity,
    pub disks: Disks,
    pub programs: Programs,
    pub outputs: Arc<MapOutputs>,
    pub peers: Peers,
    pub workers: Pool,
    pub memory: MemoryWatch,
    pub inherit_environment: bool,
}

/// Why an attempt did not succeed.
#[derive(Debug, thiserror::Error)]
enum Stop {
    #[error("killed")]
    Killed,
    #[error("its input is lost")]
    InputLost(InputLost),
    #[error("{}", .0.message)]
    Failed(Failure),
    #[error("cannot use the scratch folder {}: {cause}; check that disk's space and health", path.display())]
    Scratch { path: PathBuf, cause: io::Error },
    #[error(
        "cannot create {}: {cause}; the output must be on a file system that every tracker can write to, \
         at the same path as the JobTracker",
        path.display()
    )]
    Output { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Program(#[from] ProgramError),
    #[error(
        "cannot start the job's executable: {0}; was it built for this machine, and do its work folders allow running programs?"
    )]
    Spawn(io::Error),
}

impl From<Stop> for Outcome {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Killed => Self::Killed(Empty {}),
            Stop::InputLost(lost) => Self::InputLost(lost),
            Stop::Failed(failure) => Self::Failed(failure),
            machine => Self::Failed(Failure::new(Blame::Machine, machine)),
        }
    }
}

pub(crate) async fn run(
    machine: Arc<Machine>,
    brief: Arc<JobBrief>,
    id: AttemptId,
    parts: Vec<Part>,
    handle: Arc<Handle>,
) -> Outcome {
    let scratch = match machine.disks.scratch_for(id) {
        Ok(scratch) => scratch,
        Err((path, cause)) => return Stop::Scratch { path, cause }.into(),
    };
    let attempt = Attempt { machine: &machine, brief: &brief, id, scratch: &scratch, handle: &handle };
    let outcome = attempt.run(parts).await;
    let output_folder = attempt.output_folder();
    match outcome {
        Ok(done) => {
            let output = done.output.unwrap_or_default();
            if id.task.kind == TaskKind::Map && !attempt.writes_output() {
                machine.outputs.insert(id, scratch, output.digest, done.extents);
            } else {
                // The next task need not wait for this.
                tokio::task::spawn_blocking(|| drop(scratch));
            }
            Outcome::Succeeded(output)
        }
        Err(stop) => {
            let outcome = Outcome::from(stop);
            if matches!(&outcome, Outcome::Failed(failure) if failure.blame() == Blame::Machine) {
                machine.disks.distrust(&scratch);
            }
            block_in_place(|| {
                drop(scratch);
                output_folder.inspect(|folder| disks::remove(folder));
            });
            outcome
        }
    }
}

struct Attempt<'a> {
    machine: &'a Machine,
    brief: &'a JobBrief,
    id: AttemptId,
    scratch: &'a Scratch,
    handle: &'a Handle,
}

impl Attempt<'_> {
    fn writes_output(&self) -> bool {
        let reducers = self.brief.setup.as_ref().map_or(0, |setup| setup.reducers);
        self.id.task.kind == if reducers == 0 { TaskKind::Map } else { TaskKind::Reduce }
    }

    fn output_folder(&self) -> Option<PathBuf> {
        let attempts =
            Some(&self.brief.attempts_folder).filter(|folder| !folder.is_empty() && self.writes_output())?;
        Some(bytes_to_path(attempts).join(self.id.to_string()))
    }

    async fn run(&self, parts: Vec<Part>) -> Result<TaskDone, Stop> {
        let prepare = async { Ok::<_, Stop>((self.task(parts).await?, self.worker().await?)) };
        let (task, mut worker) =
            self.handle.cancel.run_until_cancelled(prepare).await.ok_or(Stop::Killed)??;
        let outcome = self.supervise(&mut worker, &task).await;
        match outcome {
            Ok(_) => self.machine.workers.put_back(self.id.job(), worker),
            Err(_) => worker.stop().await,
        }
        outcome
    }

    async fn task(&self, parts: Vec<Part>) -> Result<Task, Stop> {
        let output = self.output_folder();
        if let Some(path) = output.clone() {
            // Never its parents: they exist only where the JobTracker made them, and while the job lives.
            block_in_place(|| std::fs::create_dir(&path)).map_err(|cause| Stop::Output { path, cause })?;
        }
        let mut shares = Vec::new();
        if self.id.task.kind == TaskKind::Reduce {
            shares = shuffle::gather(self.machine, self.brief, self.id, &self.scratch.path).await.map_err(
                |error| match error {
                    GatherError::Lost(lost) => Stop::InputLost(lost),
                    GatherError::Disk(cause) => Stop::Scratch { path: self.scratch.path.clone(), cause },
                },
            )?;
        }
        Ok(Task {
            attempt: self.id.to_string(),
            host: self.machine.identity.host.clone(),
            scratch: path_to_bytes(&self.scratch.path),
            output: output.map(path_to_bytes).unwrap_or_default(),
            parts,
            plan: self.brief.plan.clone(),
            shares,
        })
    }

    async fn worker(&self) -> Result<Worker, Stop> {
        if let Some(worker) = self.machine.workers.take(self.id.job()) {
            return Ok(worker);
        }
        let command = self.machine.programs.command(self.brief.program.as_ref()).await?;
        let folder = self.machine.disks.folder_for_job(self.id.job(), self.scratch);
        Worker::start(command, &folder, self.machine.inherit_environment).await.map_err(Stop::Spawn)
    }
}
