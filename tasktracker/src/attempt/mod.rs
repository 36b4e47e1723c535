//! One attempt, from its launch to its outcome.

mod handle;
mod side_files;
mod storage;
mod supervise;
mod transfer;
mod uploads;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use handle::Handle;
use mrs_proto::attempt_result::Outcome;
use mrs_proto::{
    AttemptId, Blame, Empty, Failure, InputLost, JobBrief, Part, Task, TaskDone, TaskKind, TrackerIdentity,
    path_to_bytes,
};
use mrs_storage::commit::Output;
pub(crate) use storage::{StorageSocket, listen_privately};
use tokio::task::block_in_place;
use uploads::UploadRecorder;

use crate::disks::{Disks, Scratch};
use crate::peers::Peers;
use crate::programs::{ProgramError, Programs};
use crate::shuffle::{self, GatherError, MapOutputs};
use crate::vitals::Meters;
use crate::worker::{MemoryWatch, Pool, Worker};

/// What all attempts on a tracker share.
pub(crate) struct Machine {
    pub identity: TrackerIdentity,
    pub disks: Disks,
    pub programs: Arc<Programs>,
    pub outputs: Arc<MapOutputs>,
    pub peers: Arc<Peers>,
    pub workers: Pool,
    pub memory: MemoryWatch,
    pub inherit_environment: bool,
    pub meters: Arc<Meters>,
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
    #[error("{0}; the output must be where every tracker can write it, at the same path as the JobTracker")]
    Output(#[from] mrs_storage::Error),
    #[error("cannot open a socket for the task's files: {0}")]
    Socket(io::Error),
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
    if brief.is_transfer() {
        return transfer::run(&machine, &brief, id, parts, handle).await;
    }
    let scratch = match machine.disks.scratch_for(id) {
        Ok(scratch) => scratch,
        Err((path, cause)) => return Stop::Scratch { path, cause }.into(),
    };
    let attempt = Attempt { machine: &machine, brief: &brief, id, scratch: &scratch, handle: &handle };
    let outcome = attempt.run(parts).await;
    match outcome {
        Ok(done) => {
            let output = done.output.unwrap_or_default();
            if id.task.kind == TaskKind::Map && !attempt.writes_output() {
                machine.outputs.insert(id, scratch, output.digest, done.extents);
            } else {
                machine.disks.give_back(id.job(), scratch);
            }
            Outcome::Succeeded(output)
        }
        Err(stop) => {
            let outcome = Outcome::from(stop);
            if matches!(&outcome, Outcome::Failed(failure) if failure.blame() == Blame::Machine) {
                machine.disks.distrust(&scratch);
            }
            block_in_place(|| attempt.abandon_output());
            block_in_place(|| drop(scratch));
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

    /// Blocks.
    fn output(&self) -> mrs_storage::Result<Option<Output>> {
        self.brief.output.as_ref().filter(|_| self.writes_output()).map(Output::of).transpose()
    }

    /// Only frees space early: the JobTracker cleans up after every attempt. Blocks.
    fn abandon_output(&self) {
        if let Ok(Some(output)) = self.output()
            && let Err(error) = output.committer().abandon_attempt(&output, &self.id.to_string())
        {
            tracing::warn!("{error}");
        }
    }

    async fn run(&self, parts: Vec<Part>) -> Result<TaskDone, Stop> {
        let prepare = async {
            Ok::<_, Stop>((self.link_side_files().await?, self.task(parts).await?, self.worker().await?))
        };
        let (_side_files, (task, _storage), mut worker) =
            self.handle.cancel.run_until_cancelled(prepare).await.ok_or(Stop::Killed)??;
        let outcome = self.supervise(&mut worker, &task).await;
        match outcome {
            Ok(_) => self.machine.workers.put_back(self.id.job(), worker),
            Err(_) => worker.stop().await,
        }
        outcome
    }

    /// What to tell the worker, and what serves its files if it cannot open them itself.
    async fn task(&self, parts: Vec<Part>) -> Result<(Task, Option<StorageSocket>), Stop> {
        let attempt = self.id.to_string();
        let begin = || {
            let output = self.output()?;
            output.iter().try_for_each(|output| output.committer().begin_attempt(output, &attempt))?;
            Ok::<_, Stop>(output)
        };
        let output =
            if self.brief.output.is_some() && self.writes_output() { block_in_place(begin)? } else { None };
        let (has_output, output_folder) =
            (output.is_some(), output.as_ref().and_then(|output| output.plain_folder(&attempt)));
        let (jobtracker, over) = (self.machine.programs.jobtracker.clone(), self.handle.cancel.child_token());
        let uploads = UploadRecorder { jobtracker, job: self.id.job(), over };
        let storage = StorageSocket::open_if_needed(
            &attempt,
            &parts,
            output.filter(|_| output_folder.is_none()).map(|output| (output, uploads)),
        )
        .map_err(Stop::Socket)?;
        let mut shares = Vec::new();
        if self.id.task.kind == TaskKind::Reduce {
            shares = shuffle::gather(self.machine, self.brief, self.id, self.handle, &self.scratch.path)
                .await
                .map_err(|error| match error {
                    GatherError::Lost(lost) => Stop::InputLost(lost),
                    GatherError::Holders(error) => error.into(),
                    GatherError::Disk(cause) => Stop::Scratch { path: self.scratch.path.clone(), cause },
                })?;
        }
        let task = Task {
            attempt,
            host: self.machine.identity.host.clone(),
            scratch: path_to_bytes(&self.scratch.path),
            working_folder: path_to_bytes(self.scratch.working_folder()),
            has_output,
            output_folder: output_folder.map(path_to_bytes).unwrap_or_default(),
            storage_socket: storage.as_ref().map(|socket| socket.name.clone()).unwrap_or_default(),
            parts,
            plan: self.brief.plan.clone(),
            shares,
        };
        Ok((task, storage))
    }

    async fn worker(&self) -> Result<Worker, Stop> {
        if let Some(worker) = self.machine.workers.take(self.id.job()) {
            return Ok(worker);
        }
        let command = self.machine.programs.command(self.brief).await?;
        let folder = self.machine.disks.folder_for_job(self.id.job(), self.scratch);
        Worker::start(command, &folder, self.machine.inherit_environment).await.map_err(Stop::Spawn)
    }
}
