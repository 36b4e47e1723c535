//! A program's driver, run on this machine: it names one job after another.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use mrs_proto::child::{ChildSocket, describe_exit};
use mrs_proto::driver_request::Request;
use mrs_proto::program::Source;
use mrs_proto::transport::random_token;
use mrs_proto::{
    BUILT_IN_COMMAND, DriverRequest, DriverStart, JobSpec, JobStatus, Program, ROLE_VARIABLE, bytes_to_path,
    path_to_bytes, side_files,
};
use tokio::process::{Child, Command};
use tokio_util::task::AbortOnDropHandle;

use crate::datasets::Datasets;
use crate::request::{JobProgram, absolute, check_executable, make_paths_absolute};
use crate::{Client, Error, JobRequest, Result};

/// A running driver, for a caller that wants a hand in each job. [`Client::start`] is the simple way.
///
/// Take the [next job](Self::next_job), [ship](Self::ship) and submit it, and if it succeeds give its
/// status as the [answer](Self::answer). However that loop ends, [clean up](Self::clean_up).
/// Dropping the driver kills it.
pub struct Driver {
    child: Child,
    socket: ChildSocket,
    program: JobProgram,
    /// Of the driver's `mr-api`.
    version: String,
    is_done: bool,
    datasets: Datasets,
    /// Of a chain: the key that lets its later jobs through a gate that has closed, and what renews it.
    lease: Option<(String, AbortOnDropHandle<()>)>,
    /// The executable's hash.
    uploaded: Option<String>,
}

impl Driver {
    /// Starts the program as a driver, with its standard output going to `printed`. Needs a tokio runtime.
    pub fn start(request: &JobRequest, printed: Stdio) -> Result<Self> {
        let mut defaults = request.defaults.clone();
        make_paths_absolute(&mut defaults)?;
        let datasets = Datasets::beside(&defaults.output);
        let arguments = request.arguments.iter().map(|word| word.as_encoded_bytes().to_vec()).collect();
        let start = DriverStart { defaults: Some(defaults), arguments, dataset_prefix: datasets.prefix() };
        if let JobProgram::Executable(path) = &request.program {
            check_executable(path)?;
        }
        let mut command = command(request).map_err(Error::Driver)?;
        let (mut socket, theirs) = ChildSocket::pair().map_err(Error::Driver)?;
        socket.queue(&start);
        let child =
            command.env(ROLE_VARIABLE, "driver").stdin(theirs).stdout(printed).kill_on_drop(true).spawn();
        let child =
            child.map_err(|cause| Error::Spawn { path: command.as_std().get_program().into(), cause })?;
        let (program, version) = (request.program.clone(), String::new());
        Ok(Self { child, socket, program, version, is_done: false, datasets, lease: None, uploaded: None })
    }

    /// The job that the driver wants run next, or none if it is done.
    pub async fn next_job(&mut self, client: &Client) -> Result<Option<JobSpec>> {
        if self.is_done {
            return Ok(None);
        }
        let Ok(DriverRequest { request: Some(request), discard, version }) = self.socket.receive().await
        else {
            return Err(Error::DriverStopped(describe_exit(self.exit().await?)));
        };
        (self.version, self.is_done) = (version, !matches!(request, Request::Run(_)));
        if self.is_done {
            // It may still have output to flush.
            self.exit().await?;
        }
        let mut spec = match request {
            Request::Run(spec) | Request::Finish(spec) => spec,
            Request::Refuse(reason) => return Err(Error::Refused(reason)),
            Request::Done(_) => return Ok(None),
        };
        make_paths_absolute(&mut spec)?;
        side_files::check_names(&spec.side_files)?;
        if !self.is_done && self.lease.is_none() {
            let (client, key) = (client.clone(), random_token());
            let held = key.clone();
            let renewal = tokio::spawn(async move { client.renewing(&held, std::future::pending()).await });
            self.lease = Some((key, AbortOnDropHandle::new(renewal)));
        }
        if let Some((key, _)) = &self.lease {
            spec.pass.get_or_insert_default().chain = key.clone();
        }
        self.datasets.discard(client, &discard);
        self.datasets.expect(client, &spec.output).await?;
        Ok(Some(spec))
    }

    async fn exit(&mut self) -> Result<ExitStatus> {
        self.child.wait().await.map_err(Error::Driver)
    }

    /// Whether the driver waits to hear how the job that it last named has ended.
    pub fn is_waiting(&self) -> bool {
        !self.is_done
    }

    /// Makes sure that the cluster has the job's program and side files, and names them in `spec`.
    pub async fn ship(&mut self, client: &Client, spec: &mut JobSpec) -> Result<()> {
        let (source, path) = match self.program.clone() {
            JobProgram::BuiltIn(name) => (Source::BuiltIn(name), Vec::new()),
            JobProgram::Executable(path) => {
                (Source::Executable(self.upload_once(client, &path).await?), path_to_bytes(absolute(&path)?))
            }
        };
        let version = Some(&self.version[..]).filter(|told| !told.is_empty()).unwrap_or(mrs_proto::VERSION);
        spec.program = Some(Program {
            source: Some(source),
            platform: mrs_proto::platform(),
            version: version.into(),
            path,
        });
        for file in &mut spec.side_files {
            let path = bytes_to_path(&file.path);
            if !path.is_absolute() || path.metadata().is_ok_and(|found| !found.is_file()) {
                return Err(Error::NotASideFile(path.into()));
            }
            file.hash = client.upload(path).await?;
        }
        Ok(())
    }

    /// Every job of a chain runs the same executable, even if the file is rebuilt meanwhile.
    async fn upload_once(&mut self, client: &Client, path: &Path) -> Result<String> {
        match &self.uploaded {
            Some(hash) if client.has_file(hash).await? => Ok(hash.clone()),
            _ => Ok(self.uploaded.insert(client.upload(path).await?).clone()),
        }
    }

    /// Tells the driver of a job that succeeded.
    pub fn answer(&mut self, status: &JobStatus) {
        self.socket.queue(status);
    }

    /// Deletes the datasets that the jobs made for each other. Call it once no job of the driver runs.
    pub async fn clean_up(&mut self, client: &Client) -> Result<()> {
        let discarded = self.datasets.discard_all(client).await;
        if let Some((key, _)) = self.lease.take() {
            client.end_chain(&key).await;
        }
        discarded
    }

    /// The datasets that are not known to have been deleted.
    pub fn datasets(&self) -> impl Iterator<Item = &Path> {
        self.datasets.remaining()
    }
}

fn command(request: &JobRequest) -> io::Result<Command> {
    match (&request.program, &request.mrs) {
        (JobProgram::Executable(path), _) => Ok(Command::new(std::path::absolute(path)?)),
        (JobProgram::BuiltIn(name), None) => mrs_proto::child::built_in(name),
        (JobProgram::BuiltIn(name), Some(mrs)) => {
            let mut command = Command::new(mrs);
            command.args([BUILT_IN_COMMAND, name]);
            Ok(command)
        }
    }
}
