//! The executable as a driver: it describes jobs to `mrs submit-job`, and hears how they ended.

use std::ffi::OsString;
use std::marker::PhantomData;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mrs_proto::counters::Counters;
use mrs_proto::driver_request::Request;
use mrs_proto::text::with_causes;
use mrs_proto::{DriverRequest, DriverStart, Empty, JobSpec, JobStatus, bytes_to_path, frame, path_to_bytes};

use super::DriverFunction;
use crate::{Dataset, Files, Job, Result};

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

/// What a driver ends with: the program's last [`Job`], or `()` if there is no more to run.
pub trait Ending {
    #[doc(hidden)]
    fn last_job(self) -> Option<Job>;
}

impl Ending for Job {
    fn last_job(self) -> Option<Job> {
        Some(self)
    }
}

impl Ending for () {
    fn last_job(self) -> Option<Job> {
        None
    }
}

/// Delivers a request. What it returns matters only for [`Request::Run`].
pub(crate) type Link = Box<dyn FnMut(DriverRequest) -> Result<JobStatus>>;

/// The command line, and the way to run jobs before the last.
pub struct Driver {
    link: Link,
    defaults: JobSpec,
    args: Vec<OsString>,
    dataset_prefix: Vec<u8>,
    /// Those that have not been discarded.
    datasets: Vec<Rc<PathBuf>>,
    datasets_made: u64,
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

    /// The value given as `-D key=value`.
    pub fn property(&self, key: &str) -> Option<&str> {
        self.defaults.properties.get(key).map(String::as_str)
    }

    /// Runs a job and waits for it. If it fails, `mrs submit-job` says why and stops the driver.
    pub fn run(&mut self, job: Job) -> Result<Finished> {
        self.run_spec(job.spec(&self.defaults)?)
    }

    /// Like [`run`](Self::run), for a job whose output is a [`Dataset`].
    ///
    /// If the job skips bad records, the dataset's `_skipped` folder outlasts it.
    pub fn produce<T>(&mut self, job: Job<Files, Dataset<T>>) -> Result<Dataset<T>> {
        if self.dataset_prefix.is_empty() {
            return Err("--output is required: the data between this program's jobs is kept beside it".into());
        }
        self.datasets_made += 1;
        let output = [&self.dataset_prefix[..], self.datasets_made.to_string().as_bytes()].concat();
        let path = Rc::new(bytes_to_path(&output).to_owned());
        let maker = self.run_spec(JobSpec { output, ..job.spec(&self.defaults)? })?;
        self.datasets.push(path.clone());
        Ok(Dataset { path, maker, records: PhantomData })
    }

    fn run_spec(&mut self, spec: JobSpec) -> Result<Finished> {
        let is_unused = |path: &mut Rc<PathBuf>| {
            Rc::strong_count(path) == 1 && !spec.inputs.contains(&path_to_bytes(&**path))
        };
        let discard = self.datasets.extract_if(.., is_unused).map(|path| path_to_bytes(&*path)).collect();
        Ok(Finished { counters: self.send(Request::Run(spec), discard)?.counters[..].into() })
    }

    fn send(&mut self, request: Request, discard: Vec<Vec<u8>>) -> Result<JobStatus> {
        (self.link)(DriverRequest { request: Some(request), discard, version: mrs_proto::VERSION.into() })
    }
}

pub(super) fn serve(socket: UnixStream, function: Option<DriverFunction>) -> Result {
    let start = frame::read(&socket)?;
    let link = move |request: DriverRequest| {
        frame::write(&socket, &request)?;
        let is_answered = matches!(request.request, Some(Request::Run(_)));
        Ok(if is_answered { frame::read(&socket)? } else { JobStatus::default() })
    };
    drive(start, function, Box::new(link))
}

pub(crate) fn drive(start: DriverStart, function: Option<DriverFunction>, link: Link) -> Result {
    let mut driver = Driver {
        link,
        defaults: start.defaults.unwrap_or_default(),
        args: start.arguments.into_iter().map(OsString::from_vec).collect(),
        dataset_prefix: start.dataset_prefix,
        datasets: Vec::new(),
        datasets_made: 0,
    };
    let last_job = match function {
        Some(function) => function(&mut driver),
        None => Err("the program has no driver; give it one with `Program::driver`".into()),
    };
    let request = match last_job.and_then(|job| job.map(|job| job.spec(&driver.defaults)).transpose()) {
        Ok(Some(spec)) => Request::Finish(spec),
        Ok(None) => Request::Done(Empty {}),
        Err(error) => Request::Refuse(with_causes(error.as_ref())),
    };
    driver.send(request, Vec::new()).map(drop)
}
