//! The executable as a driver: it describes jobs to `mrs submit-job`, and hears how they ended.

use std::ffi::OsString;
use std::marker::PhantomData;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use mrs_proto::counters::Counters;
use mrs_proto::driver_request::Request;
use mrs_proto::text::with_causes;
use mrs_proto::{
    DriverRequest, DriverStart, JobSpec, JobStatus, Shuffle, bytes_to_path, frame, path_to_bytes,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::DriverFunction;
use crate::{Result, Value};

/// A stage that a [`Program`](crate::Program) knows, with settings of type `S`.
pub struct Registered<S> {
    pub(super) name: String,
    pub(super) shuffle: Shuffle,
    pub(super) reads_files: bool,
    pub(super) settings: PhantomData<fn(S)>,
}

impl<S: Serialize + DeserializeOwned + 'static> Registered<S> {
    /// A job that runs this stage with these settings.
    pub fn job(&self, settings: &S) -> Result<Job> {
        Ok(Job {
            stage: self.name.clone(),
            shuffle: self.shuffle,
            settings: S::encode(settings, &mut Vec::new())?.to_vec(),
            generated_maps: (!self.reads_files).then_some(1),
            inputs: None,
            output: None,
            reducers: None,
        })
    }
}

/// A job to run. What it leaves unset comes from the command line.
#[must_use]
pub struct Job {
    stage: String,
    shuffle: Shuffle,
    settings: Vec<u8>,
    generated_maps: Option<u32>,
    inputs: Option<Vec<PathBuf>>,
    output: Option<PathBuf>,
    reducers: Option<u32>,
}

impl Job {
    /// Reads this file, folder or glob instead of `--input`. Call it once for each input.
    pub fn input(mut self, path: impl Into<PathBuf>) -> Self {
        self.inputs.get_or_insert_default().push(path.into());
        self
    }

    /// Writes to this new folder instead of `--output`.
    pub fn output(self, path: impl Into<PathBuf>) -> Self {
        Self { output: Some(path.into()), ..self }
    }

    /// Uses this many reduces, whatever `--reducers` says.
    pub fn reducers(self, count: u32) -> Self {
        Self { reducers: Some(count), ..self }
    }

    /// For a stage that reads [`MapNumber`](crate::MapNumber), how many maps to run. The default is one.
    pub fn maps(self, count: u32) -> Self {
        Self { generated_maps: self.generated_maps.and(Some(count)), ..self }
    }

    fn into_spec(self, defaults: &JobSpec) -> JobSpec {
        let mut spec = JobSpec {
            stage: self.stage,
            settings: self.settings,
            shuffle: self.shuffle.into(),
            generated_maps: self.generated_maps,
            reducers: self.reducers.or(defaults.reducers),
            ..defaults.clone()
        };
        if let Some(inputs) = self.inputs {
            spec.inputs = inputs.iter().map(path_to_bytes).collect();
        }
        if let Some(output) = self.output {
            spec.output = path_to_bytes(output);
        }
        spec
    }
}

/// A job that succeeded.
pub struct Finished {
    counters: Counters,
}

impl Finished {
    /// A counter's total, or 0. The built-in ones are in the groups `task` and `job`.
    pub fn counter(&self, group: &str, name: &str) -> i64 {
        self.counters.get(group, name)
    }
}

/// The command line, and the way to run jobs before the last.
pub struct Driver {
    socket: UnixStream,
    defaults: JobSpec,
    args: Vec<OsString>,
}

impl Driver {
    /// The job's own arguments: those after `--`.
    pub fn args(&self) -> &[OsString] {
        &self.args
    }

    /// Each `--input`.
    pub fn inputs(&self) -> Vec<&Path> {
        self.defaults.inputs.iter().map(|input| bytes_to_path(input)).collect()
    }

    /// The `--output`.
    pub fn output(&self) -> Option<&Path> {
        Some(bytes_to_path(&self.defaults.output)).filter(|_| !self.defaults.output.is_empty())
    }

    /// Runs a job and waits for it. If it fails, `mrs submit-job` says why and stops the driver.
    pub fn run(&mut self, job: Job) -> Result<Finished> {
        self.send(Request::Run(job.into_spec(&self.defaults)))?;
        let status: JobStatus = frame::read(&self.socket)?;
        Ok(Finished { counters: status.counters[..].into() })
    }

    fn send(&self, request: Request) -> Result {
        Ok(frame::write(&self.socket, &DriverRequest { request: Some(request) })?)
    }
}

pub(super) fn serve(socket: UnixStream, function: Option<DriverFunction>) -> Result {
    let start: DriverStart = frame::read(&socket)?;
    let args = start.arguments.into_iter().map(OsString::from_vec).collect();
    let mut driver = Driver { socket, defaults: start.defaults.unwrap_or_default(), args };
    let last_job = match function {
        Some(function) => function(&mut driver),
        None => Err("the program has no driver; give it one with `Program::driver`".into()),
    };
    driver.send(match last_job {
        Ok(job) => Request::Finish(job.into_spec(&driver.defaults)),
        Err(error) => Request::Refuse(with_causes(error.as_ref())),
    })
}
