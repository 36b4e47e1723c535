//! What to run: a program, and all that `mrs submit-job` would take on its command line.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use mrs_proto::{JOB_SIGNATURE, JobSpec, Priority, SideFile, bytes_to_path, path_to_bytes};
use object::{Object, ObjectSegment, ReadCache};

use crate::{Error, Result};

/// A program to run with [`Client::start`](crate::Client::start), and its options. Relative paths
/// resolve in this process's folder.
///
/// ```
/// let request = mrs_client::JobRequest::built_in("grep").input("logs").output("errors").arg("FATAL");
/// ```
#[derive(Clone)]
#[must_use]
pub struct JobRequest {
    pub(crate) program: JobProgram,
    pub(crate) mrs: Option<PathBuf>,
    pub(crate) arguments: Vec<OsString>,
    /// What each of the program's jobs has unless its driver says otherwise.
    pub defaults: JobSpec,
}

#[derive(Clone)]
pub(crate) enum JobProgram {
    BuiltIn(String),
    Executable(PathBuf),
}

impl JobRequest {
    /// One of the jobs inside `mrs`, such as `wordcount`. Its driver is run by the `mrs` on the `PATH`,
    /// which must be of the cluster's version.
    pub fn built_in(name: &str) -> Self {
        Self::new(JobProgram::BuiltIn(name.into()), name.into())
    }

    /// An executable built on `mr-api`. Its driver runs on this machine.
    pub fn executable(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        Self::new(JobProgram::Executable(path), name)
    }

    fn new(program: JobProgram, name: String) -> Self {
        let defaults = JobSpec { name, ..JobSpec::default() };
        Self { program, mrs: Some("mrs".into()), arguments: Vec::new(), defaults }
    }

    /// Where `mrs` is, for a built-in job. `None` says that this process is `mrs` itself.
    pub fn mrs(self, path: Option<PathBuf>) -> Self {
        Self { mrs: path, ..self }
    }

    /// Adds a file, folder or glob to read.
    pub fn input(mut self, path: impl AsRef<Path>) -> Self {
        self.defaults.inputs.push(path_to_bytes(path));
        self
    }

    /// The folder to create.
    pub fn output(mut self, path: impl AsRef<Path>) -> Self {
        self.defaults.output = path_to_bytes(path);
        self
    }

    /// Adds one of the job's own arguments: those after `--`.
    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// How many reduces to run.
    pub fn reducers(mut self, count: u32) -> Self {
        self.defaults.reducers = Some(count);
        self
    }

    /// The queue to run in, and the priority there.
    pub fn queue(mut self, name: &str, priority: Priority) -> Self {
        (self.defaults.queue, self.defaults.priority) = (name.into(), Some(priority.into()));
        self
    }

    /// As `-D key=value`.
    pub fn property(mut self, key: &str, value: impl ToString) -> Self {
        self.defaults.properties.insert(key.into(), value.to_string());
        self
    }

    /// Ships the file at `PATH` or `PATH#NAME` to every task.
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        self.defaults.side_files.push(SideFile::file(path.as_ref()));
        self
    }

    /// Ships the archive at `PATH` or `PATH#NAME` to every task, unpacked.
    pub fn archive(mut self, path: impl AsRef<Path>) -> Result<Self> {
        self.defaults.side_files.push(SideFile::archive(path.as_ref())?);
        Ok(self)
    }
}

/// A path that means the same to the JobTracker as it does here. Other schemes than `file:` are left to it.
pub fn absolute(path: &Path) -> Result<PathBuf> {
    let bytes = path.as_os_str().as_encoded_bytes();
    let local = ["file://localhost", "file://", "file:"]
        .iter()
        .find_map(|prefix| bytes.strip_prefix(prefix.as_bytes()));
    let first_name = bytes.split(|&byte| byte == b'/').next().unwrap_or_default();
    match local {
        Some(rest) if rest.starts_with(b"/") => Ok(bytes_to_path(rest).into()),
        _ if first_name.ends_with(b":") && bytes[first_name.len()..].starts_with(b"//") => Ok(path.into()),
        _ => std::path::absolute(path).map_err(|cause| Error::Read { path: path.into(), cause }),
    }
}

pub(crate) fn make_paths_absolute(spec: &mut JobSpec) -> Result<()> {
    let side_files = spec.side_files.iter_mut().map(|file| &mut file.path);
    let paths = spec.inputs.iter_mut().chain([&mut spec.output]).chain(side_files);
    for path in paths.filter(|path| !path.is_empty()) {
        *path = path_to_bytes(absolute(bytes_to_path(path))?);
    }
    Ok(())
}

/// The system's own message for a foreign executable would not say what is wrong with it, and one that is no job
/// might do anything, or never answer.
pub(crate) fn check_executable(path: &Path) -> Result<()> {
    let (built, here) = (examine(path, platform)?, examine("/proc/self/exe".as_ref(), platform)?);
    if built != here {
        return Err(Error::ForeignExecutable { path: path.into(), built, here });
    }
    let is_signed = |file: &Executable<'_>| {
        let mut loaded = file.segments().filter_map(|segment| segment.data().ok());
        loaded.any(|bytes| memchr::memmem::find(bytes, JOB_SIGNATURE.as_bytes()).is_some())
    };
    let cause =
        "it never calls `Program::run`; for a script or any other command, use `mrs streaming`".into();
    examine(path, is_signed)?.then_some(()).ok_or_else(|| Error::NotAJob { path: path.into(), cause })
}

type Executable<'a> = object::File<'a, &'a ReadCache<File>>;

/// The processor and executable format, as the file's header gives them.
fn platform(file: &Executable<'_>) -> String {
    format!("{:?} ({:?})", file.architecture(), file.format()).to_lowercase()
}

fn examine<T>(path: &Path, look: impl Fn(&Executable<'_>) -> T) -> Result<T> {
    let contents =
        ReadCache::new(File::open(path).map_err(|cause| Error::Read { path: path.into(), cause })?);
    let file = object::File::parse(&contents)
        .map_err(|error| Error::NotAJob { path: path.into(), cause: error.to_string() })?;
    Ok(look(&file))
}
