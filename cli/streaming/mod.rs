//! `mrs streaming`: Hadoop Streaming's command line, made into a request for the built-in job.

mod generic;
mod of_mrs;
mod options;
mod side_files;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use generic::GenericOptions;
use mrs_client::JobRequest;
use mrs_proto::counters::Counters;
use mrs_proto::{JobStatus, bytes_to_path, path_to_bytes};
use mrs_storage::SiteProperties;
use mrs_streaming::{COUNTER_GROUP, ConfigError, DROPPED_RECORDS, Properties};
use of_mrs::OptionsOfMrs;
use options::CommandLine;
use side_files::SideFiles;

use crate::submit::{self, absolute};
use crate::{Error, Global, Result, print};

const USAGE: &str = include_str!("usage.txt");
const QUEUE: &str = "mapreduce.job.queuename";

#[derive(clap::Args)]
#[command(after_help = USAGE, override_usage = "mrs streaming -input PATH -output PATH [OPTION]...")]
pub struct Arguments {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

/// A mistake on the command line.
#[derive(Debug, thiserror::Error)]
pub enum StreamingError {
    #[error("{0} is required; -help lists the options")]
    Missing(&'static str),
    #[error("{0} needs a value after it")]
    NoValue(String),
    #[error("{0} is not an option of Streaming; -help lists them")]
    UnknownOption(String),
    #[error("{0:?} belongs to no option; put a command that has arguments in quotes, as in -mapper 'grep x'")]
    StrayWord(OsString),
    #[error("--memory is not valid: {0}")]
    BadMemory(String),
    #[error("the value of {0} is not UTF-8")]
    NotUtf8(String),
    #[error("cannot ship {}, which does not exist", .0.display())]
    NoSideFile(PathBuf),
    #[error(transparent)]
    Conf(#[from] mrs_storage::SettingsFileError),
    #[error(transparent)]
    Config(#[from] ConfigError),
}

/// Gives a path of the job as the JobTracker is to get it.
pub type Resolve<'a> = &'a dyn Fn(&Path, &Properties) -> Result<PathBuf>;

/// A job that is ready to submit. Keep it until then: it holds the copies of some side files.
pub struct Prepared {
    pub request: JobRequest,
    pub warnings: Vec<String>,
    pub background: bool,
    _side_files: SideFiles,
}

pub async fn run(Arguments { words }: Arguments, global: &Global) -> Result<()> {
    let outcome = async {
        let (words, OptionsOfMrs { global, mut manner, memory }) = OptionsOfMrs::take(words, global)?;
        let Some(mut job) = prepare(words, &global, &resolve)? else { return Ok(()) };
        job.request.defaults.memory = memory;
        manner.detach |= job.background && global.cluster_file()?.is_some();
        if job.background && !manner.detach {
            job.warnings
                .push("-background has no effect: without a cluster, the job runs in this process".into());
        }
        job.warnings.iter().for_each(|warning| print::message(format_args!("warning: {warning}")));
        submit::run_request(&job.request, &manner, &global).await
    };
    outcome.await.map_err(|error| Error::StreamingFailed(error.into()))
}

/// Checks a command line and fetches its side files. None if it asked only for help. Needs a tokio runtime.
pub fn prepare(words: Vec<OsString>, global: &Global, resolve: Resolve<'_>) -> Result<Option<Prepared>> {
    let mut line = CommandLine::parse(words)?;
    if line.wants_help {
        return print::raw(USAGE.as_bytes()).map(|()| None);
    }
    let mut request = JobRequest::built_in(mrs_streaming::NAME).mrs(None);
    let properties = &mut line.generic.properties;
    for input in &line.inputs {
        request = request.input(resolve(input, properties)?);
    }
    if line.inputs.is_empty() {
        return Err(StreamingError::Missing("-input").into());
    }
    request = request
        .output(resolve(line.output.as_deref().ok_or(StreamingError::Missing("-output"))?, properties)?);
    inherit_site_properties(properties)?;
    describe_job(&request, properties);
    let mut side_files = SideFiles::default();
    tokio::task::block_in_place(|| side_files.gather(&mut line.generic, global, resolve))?;
    let GenericOptions { mut properties, mut warnings, .. } = line.generic;
    let is_embedded = global.cluster_file()?.is_none();
    if is_embedded && properties.take(QUEUE).is_some() {
        warnings.push(format!("{QUEUE} has no effect: without a cluster there are no queues"));
    }
    if line.is_verbose {
        properties.iter().for_each(|(name, value)| print::message(format_args!("STREAM: {name}={value}")));
    }
    let mut job = mrs_streaming::configure(&line.job, properties).map_err(StreamingError::from)?;
    job.commands_mut().for_each(|command| command.hide_arguments_if(mrs_proto::secrets::holds_secret));
    for (index, script) in job.commands_mut().flat_map(|command| command.scripts_mut().enumerate()) {
        warnings.extend(side_files.lead_to(script, index == 0, is_embedded));
    }
    warnings.append(&mut job.warnings);
    request = request.arg(job.argument());
    (request.defaults.properties, request.defaults.side_files) = (job.properties, side_files.list());
    Ok(Some(Prepared { request, warnings, background: line.background, _side_files: side_files }))
}

/// What the installation's site files say of jobs holds unless the command line says otherwise.
fn inherit_site_properties(properties: &mut Properties) -> Result<()> {
    for (name, value) in SiteProperties::of_installation().map_err(StreamingError::from)?.expanded() {
        let is_of_jobs = ["mapred.", "mapreduce.", "stream."].iter().any(|prefix| name.starts_with(prefix));
        if is_of_jobs && properties.get(&name).is_none() {
            properties.set(&name, &value);
            // Most are for Hadoop's daemons, and would each earn a warning.
            if !mrs_jobtracker::Config::is_job_setting(&name, &value) {
                properties.take(&name);
            }
        }
    }
    Ok(())
}

/// Sets what commands expect to find in their environment, and the cluster knows in other ways.
fn describe_job(request: &JobRequest, properties: &mut Properties) {
    let uri = |path: &Vec<u8>| {
        let path = bytes_to_path(path);
        format!("{}{}", if path.is_absolute() { "file:" } else { "" }, path.display())
    };
    let inputs: Vec<_> = request.defaults.inputs.iter().map(uri).collect();
    let name = properties.get("mapreduce.job.name").unwrap_or(mrs_streaming::NAME).to_owned();
    properties.set("mapreduce.job.name", name);
    for (name, value) in [
        ("mapreduce.input.fileinputformat.inputdir", inputs.join(",")),
        ("mapreduce.output.fileoutputformat.outputdir", uri(&request.defaults.output)),
        ("mapreduce.job.user.name", user_name()),
    ] {
        properties.set(name, value);
        properties.take(name);
    }
}

pub fn user_name() -> String {
    let named = ["HADOOP_USER_NAME", "USER"].into_iter().find_map(|name| std::env::var(name).ok());
    named.or_else(|| uzers::get_current_username()?.into_string().ok()).unwrap_or_default()
}

/// A path without a scheme is on the file system of `-fs`, or else on this machine's.
pub fn resolve(path: &Path, properties: &Properties) -> Result<PathBuf> {
    let bytes = path_to_bytes(path);
    let has_scheme = bytes.split(|&byte| byte == b'/').next().is_some_and(|first| first.ends_with(b":"));
    let Some(default) =
        properties.get("fs.defaultFS").filter(|uri| *uri != "local" && !uri.starts_with("file:"))
    else {
        return absolute(path);
    };
    let inside = match bytes.strip_prefix(b"hdfs://").filter(|rest| rest.starts_with(b"/")) {
        Some(rest) if default.starts_with("hdfs://") => bytes_to_path(rest).to_owned(),
        _ if has_scheme => return absolute(path),
        _ => Path::new("/user").join(user_name()).join(path),
    };
    // Hadoop 1 took a bare host and port.
    let (scheme, authority) = default.split_once("://").unwrap_or(("hdfs", default));
    let mut uri = OsString::from(format!("{scheme}://{}", authority.split('/').next().unwrap_or_default()));
    uri.push(inside);
    Ok(uri.into())
}

/// As Hadoop's, but 75 still says to try later.
pub fn exit_code(error: &Error) -> u8 {
    use mrs_client::Error as Client;
    match error {
        Error::Client(cause) if cause.is_temporary() => error.exit_code(),
        Error::Midway(cause) if matches!(**cause, Error::Interrupted) => 6,
        Error::Midway(_) => error.exit_code(),
        Error::Streaming(_) | Error::Client(Client::SideFile(_)) | Error::DetachWithoutCluster => 1,
        Error::Client(Client::OutputExists(_)) => 4,
        Error::Interrupted => 6,
        Error::JobEnded(_) => 1,
        _ => 5,
    }
}

/// What to mention of a job that has ended.
pub fn notes(job: &JobStatus) -> Vec<String> {
    let dropped = Counters::from(&job.counters[..]).get(COUNTER_GROUP, DROPPED_RECORDS);
    let note = format!(
        "as in Hadoop, what reducers printed without having had any input is dropped; records: {dropped}"
    );
    Vec::from_iter((dropped > 0).then_some(note))
}
