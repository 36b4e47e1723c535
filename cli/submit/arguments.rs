//! The command line of `mrs submit-job`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use mrs_client::JobRequest;
use mrs_examples::{BUILT_IN, BuiltIn};
use mrs_proto::text::Size;
use mrs_proto::{JobSpec, Priority, SKIP_PROPERTY, path_to_bytes};

use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = format!("The path of an executable built on mr-api, or a built-in job: {}", built_in_names()))]
    pub job: PathBuf,
    /// A file, folder or glob to read. Names inside that start with _ or . are skipped
    #[arg(long, value_name = "PATH", num_args = 1..)]
    input: Vec<PathBuf>,
    /// The folder to create. It appears whole or not at all
    #[arg(long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// How many reduces, and so part files [default: by the input's size and the cluster's]
    #[arg(long, value_name = "N")]
    reducers: Option<u32>,
    /// The input of one map, such as 64m [default: by the input's size and the cluster's]
    #[arg(long, value_name = "SIZE", value_parser = positive_size)]
    split_size: Option<u64>,
    /// A task's budget for buffers, beyond which it spills to disk [default: 512m]
    #[arg(long, value_name = "SIZE", value_parser = positive_size)]
    memory: Option<u64>,
    /// A setting under its Hadoop name, or a property for the job's own code
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = property)]
    properties: Vec<(String, String)>,
    /// A file that every task finds in its working folder, under its own name or NAME
    #[arg(long, value_name = "PATH[#NAME]")]
    file: Vec<PathBuf>,
    /// Like --file, for a .tar, .tar.gz, .tgz, .zip or .jar that is unpacked into a folder
    #[arg(long, value_name = "PATH[#NAME]")]
    archive: Vec<PathBuf>,
    /// Pass over up to N bad records, and keep them in the output's _skipped folder
    #[arg(long, value_name = "N")]
    skip_bad_records: Option<u32>,
    /// The queue to run in [default: default]
    #[arg(long, value_name = "Q")]
    queue: Option<String>,
    /// very_high, high, normal, low or very_low [default: normal]
    #[arg(long, value_name = "P")]
    priority: Option<Priority>,
    #[command(flatten)]
    pub manner: Manner,
    /// The job's own arguments
    #[arg(last = true)]
    pub job_arguments: Vec<OsString>,
}

// How to see a job through, whatever the job is.
#[derive(clap::Args, Default)]
pub struct Manner {
    /// Show the splits, and run nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print the job's id and leave it running
    #[arg(long)]
    pub detach: bool,
    /// If the gate is closed, wait for it to open. MRS_WAIT_FOR_GATE=1 does the same
    #[arg(long)]
    pub wait_for_gate: bool,
    /// When the job ends, write what its tasks printed to FILE, or with - to standard error
    #[arg(long, value_name = "FILE", conflicts_with = "detach")]
    pub logs: Option<PathBuf>,
}

pub fn positive_size(text: &str) -> std::result::Result<u64, String> {
    match text.parse() {
        Ok(Size(0)) => Err("expected a size above 0".into()),
        Ok(Size(bytes)) => Ok(bytes),
        Err(error) => Err(error.to_string()),
    }
}

pub fn property(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

impl Arguments {
    /// The program, and what the command line says about its jobs, for the driver to complete.
    pub fn request(&self) -> Result<JobRequest> {
        let mut request = match built_in(&self.job) {
            Ok(built_in) => JobRequest::built_in(built_in.name).mrs(None),
            Err(unknown) if !self.job.is_file() => return Err(unknown),
            Err(_) => JobRequest::executable(&self.job),
        };
        let resolve = |path: &PathBuf| absolute(path).map(path_to_bytes);
        request.defaults = JobSpec {
            inputs: self.input.iter().map(resolve).collect::<Result<_>>()?,
            output: self.output.as_ref().map(resolve).transpose()?.unwrap_or_default(),
            reducers: self.reducers,
            split_size: self.split_size.unwrap_or(0),
            memory: self.memory.unwrap_or(0),
            properties: self.properties.iter().cloned().collect(),
            queue: self.queue.clone().unwrap_or_default(),
            priority: self.priority.map(i32::from),
            ..request.defaults
        };
        if let Some(limit) = self.skip_bad_records {
            request = request.property(SKIP_PROPERTY, limit);
        }
        request = self.file.iter().fold(request, JobRequest::file);
        request = self.archive.iter().try_fold(request, JobRequest::archive)?;
        Ok(self.job_arguments.iter().fold(request, JobRequest::arg))
    }
}

fn built_in_names() -> String {
    BUILT_IN.iter().map(|job| job.name).collect::<Vec<_>>().join(", ")
}

pub fn built_in(name: impl AsRef<Path>) -> Result<&'static BuiltIn> {
    let job = name.as_ref();
    BUILT_IN
        .iter()
        .find(|built_in| job.as_os_str() == built_in.name)
        .ok_or_else(|| Error::UnknownJob { job: job.into(), known: built_in_names() })
}

/// A path that means the same to the JobTracker as it does here.
pub fn absolute(path: &Path) -> Result<PathBuf> {
    Ok(mrs_client::absolute(path)?)
}
