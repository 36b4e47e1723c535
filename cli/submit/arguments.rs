//! The command line of `mrs submit-job`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use mrs_proto::text::Size;
use mrs_proto::{JobSpec, Priority, path_to_bytes};

use crate::{Error, Result};

const EXAMPLES: &str = "Examples:
  mrs submit-job wordcount --input books --output counts
  mrs submit-job grep --input 'logs/*.txt' --output errors -- 'ERROR|FATAL'
  mrs submit-job join --input users --input orders --output joined
  mrs submit-job target/release/my-job --input data --output result";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A built-in job (wordcount, sort, join, grep, sleep), or the path of an executable built on mr-api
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
    /// The queue to run in [default: default]
    #[arg(long, value_name = "Q")]
    queue: Option<String>,
    /// very_high, high, normal, low or very_low [default: normal]
    #[arg(long, value_name = "P")]
    priority: Option<Priority>,
    /// Show the splits, and run nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print the job's id and leave it running
    #[arg(long)]
    pub detach: bool,
    /// If the gate is closed, wait for it to open
    #[arg(long)]
    pub wait_for_gate: bool,
    /// When the job ends, write what its tasks printed to FILE, or with - to standard error
    #[arg(long, value_name = "FILE", conflicts_with = "detach")]
    pub logs: Option<PathBuf>,
    /// The job's own arguments
    #[arg(last = true)]
    pub job_arguments: Vec<OsString>,
}

fn positive_size(text: &str) -> std::result::Result<u64, String> {
    match text.parse() {
        Ok(Size(0)) => Err("expected a size above 0".into()),
        Ok(Size(bytes)) => Ok(bytes),
        Err(error) => Err(error.to_string()),
    }
}

fn property(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

impl Arguments {
    /// What the command line says about the job, for the driver to complete.
    pub fn defaults(&self) -> Result<JobSpec> {
        let resolve = |path: &PathBuf| absolute(path).map(path_to_bytes);
        Ok(JobSpec {
            name: self.job.file_name().unwrap_or_default().to_string_lossy().into(),
            inputs: self.input.iter().map(resolve).collect::<Result<_>>()?,
            output: self.output.as_ref().map(resolve).transpose()?.unwrap_or_default(),
            reducers: self.reducers,
            split_size: self.split_size.unwrap_or(0),
            memory: self.memory.unwrap_or(0),
            properties: self.properties.iter().cloned().collect(),
            queue: self.queue.clone().unwrap_or_default(),
            priority: self.priority.unwrap_or_default().into(),
            ..JobSpec::default()
        })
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
        Some(rest) if rest.starts_with(b"/") => Ok(mrs_proto::bytes_to_path(rest).into()),
        _ if first_name.ends_with(b":") && bytes[first_name.len()..].starts_with(b"//") => Ok(path.into()),
        _ => std::path::absolute(path).map_err(Error::cannot("find", path)),
    }
}
