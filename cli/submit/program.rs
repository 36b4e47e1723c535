//! The job's program: finding it, running its driver here, and shipping it to the cluster.

use std::fs::File;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use mrs_client::Client;
use mrs_examples::{BUILT_IN, BuiltIn};
use mrs_proto::child::{ChildSocket, describe_exit};
use mrs_proto::driver_request::Request;
use mrs_proto::program::Source;
use mrs_proto::{DriverRequest, DriverStart, JobStatus, Program, ROLE_VARIABLE};
use object::{Object, ReadCache};
use tokio::process::{Child, Command};

use super::Arguments;
use crate::{Error, Global, Result};

pub fn built_in(name: impl AsRef<Path>) -> Result<&'static BuiltIn> {
    let job = name.as_ref();
    let known = || BUILT_IN.each_ref().map(|job| job.name).join(", ");
    BUILT_IN
        .iter()
        .find(|built_in| job.as_os_str() == built_in.name)
        .ok_or_else(|| Error::UnknownJob { job: job.into(), known: known() })
}

pub(super) enum JobProgram {
    BuiltIn(&'static str),
    Executable(PathBuf),
}

impl JobProgram {
    pub fn find(job: &Path) -> Result<Self> {
        match built_in(job) {
            Ok(built_in) => Ok(Self::BuiltIn(built_in.name)),
            Err(unknown) if !job.is_file() => Err(unknown),
            Err(_) => {
                let (built, here) =
                    (platform_of(job)?, platform_of(&std::env::current_exe().map_err(Error::Runtime)?)?);
                if built != here {
                    return Err(Error::ForeignExecutable { path: job.into(), built, here });
                }
                Ok(Self::Executable(std::path::absolute(job).map_err(Error::cannot("find", job))?))
            }
        }
    }

    pub fn start_driver(&self, arguments: &Arguments, global: &Global) -> Result<Driver> {
        let job_arguments =
            arguments.job_arguments.iter().map(|argument| argument.as_encoded_bytes().to_vec()).collect();
        let start = DriverStart { defaults: Some(arguments.defaults()?), arguments: job_arguments };
        let spawn = || {
            let mut command = match self {
                Self::BuiltIn(name) => mrs_proto::child::built_in(name)?,
                Self::Executable(path) => Command::new(path),
            };
            if global.json {
                // Standard output is for the JSON alone.
                command.stdout(std::io::stderr().as_fd().try_clone_to_owned()?);
            }
            let (mut socket, theirs) = ChildSocket::pair()?;
            socket.queue(&start);
            Ok(Driver {
                child: command.env(ROLE_VARIABLE, "driver").stdin(theirs).kill_on_drop(true).spawn()?,
                socket,
            })
        };
        spawn().map_err(Error::cannot("run", &arguments.job))
    }

    /// Makes sure that the cluster has the program, and says how it knows it.
    pub async fn ship(&self, client: &Client) -> Result<Program> {
        let source = match self {
            Self::BuiltIn(name) => Source::BuiltIn((*name).into()),
            Self::Executable(path) => Source::Executable(client.upload(path).await?),
        };
        Ok(Program {
            source: Some(source),
            platform: mrs_proto::platform(),
            version: mrs_proto::VERSION.into(),
        })
    }
}

/// The processor and executable format, as the file's header gives them.
fn platform_of(path: &Path) -> Result<String> {
    let contents = ReadCache::new(File::open(path).map_err(Error::cannot("read", path))?);
    let file = object::File::parse(&contents)
        .map_err(|error| Error::NotAJob { path: path.into(), cause: error.to_string() })?;
    Ok(format!("{:?} ({:?})", file.architecture(), file.format()).to_lowercase())
}

/// A running driver. Dropping it kills it.
pub(super) struct Driver {
    child: Child,
    socket: ChildSocket,
}

impl Driver {
    pub async fn next_request(&mut self) -> Result<Request> {
        match self.socket.receive().await {
            Ok(DriverRequest { request: Some(request @ Request::Run(_)) }) => Ok(request),
            // It has said its last, and may still have output to flush.
            Ok(DriverRequest { request: Some(request) }) => {
                self.child.wait().await.map(|_| request).map_err(Error::Runtime)
            }
            _ => Err(Error::DriverStopped(describe_exit(self.child.wait().await.map_err(Error::Runtime)?))),
        }
    }

    pub fn answer(&mut self, status: &JobStatus) {
        self.socket.queue(status);
    }
}
