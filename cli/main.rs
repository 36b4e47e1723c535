//! `mrs`: parses arguments, wires the other crates together, and prints.

mod commands;
mod error;
mod files;
mod hadoop;
mod help;
mod logging;
mod print;
mod signals;
mod streaming;
mod submit;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{FromArgMatches, Parser, Subcommand};
use commands::{access, audit, cluster, fs, gate, job, jobtracker, tasktracker, tracker};
use error::{Error, Result};
use mrs_client::{Client, ClusterFile};

/// Keeps the state of thousands of streams on huge pages, which spares a large JobTracker much of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// MapReduce without the JVM
#[derive(Parser)]
#[command(name = "mrs", version)]
struct Arguments {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Everywhere")]
struct Global {
    /// The cluster file. A job with none runs on a cluster inside this process
    #[arg(long, global = true, value_name = "FILE", env = mrs_proto::CLUSTER_VARIABLE, value_parser = any_path())]
    cluster: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run a job and wait for its result
    SubmitJob(submit::Arguments),
    /// Run a Hadoop Streaming job, with Hadoop's options
    Streaming(streaming::Arguments),
    /// List, inspect and control jobs
    #[command(subcommand)]
    Job(job::Command),
    /// Stop and resume the admission of jobs
    #[command(subcommand)]
    Gate(gate::Command),
    /// Read and add to the log of what has changed
    #[command(subcommand)]
    Audit(audit::Command),
    /// Work with files on any storage
    #[command(subcommand)]
    Fs(fs::Command),
    /// Stand in for Hadoop's own command. A link named hadoop does the same
    Hadoop(hadoop::Arguments),
    /// Make TARGET a copy of SOURCE, on any storage
    Distcp(commands::distcp::Arguments),
    /// List the differences between two trees, and exit with 1 if there are any
    Verify(commands::verify::Arguments),
    /// Keep a replica's warehouse current
    Replicate(commands::replicate::Arguments),
    /// Hand the cluster's work over to its replica
    Switchover(commands::switchover::Arguments),
    /// Serve the web UI on this machine, and print a link to it
    Ui(commands::ui::Arguments),
    /// Run the JobTracker
    Jobtracker(jobtracker::Arguments),
    /// Run a TaskTracker
    Tasktracker(tasktracker::Arguments),
    /// Run a whole cluster on this machine
    #[command(subcommand)]
    Cluster(cluster::Command),
    /// List, drain and resume TaskTrackers
    #[command(subcommand)]
    Tracker(tracker::Command),
    /// Issue and revoke cluster files
    #[command(subcommand)]
    Access(access::Command),
    /// Print the script that completes these commands in a shell
    Completions(help::Completions),
    /// Print the man page, or write one for each command
    Man(help::Manual),
}

/// Takes an empty path too, so that an empty variable means the same as none.
fn any_path() -> impl clap::builder::TypedValueParser<Value = PathBuf> {
    clap::builder::TypedValueParser::map(clap::builder::OsStringValueParser::new(), PathBuf::from)
}

impl Global {
    fn cluster_file(&self) -> Result<Option<ClusterFile>> {
        let path = self.cluster.as_deref().filter(|path| !path.as_os_str().is_empty());
        Ok(path.map(ClusterFile::load).transpose()?)
    }

    fn client(&self) -> Result<Client> {
        Ok(Client::new(&self.cluster_file()?.ok_or(Error::NoCluster)?)?)
    }
}

fn main() -> ExitCode {
    let outcome = match &std::env::args_os().collect::<Vec<_>>()[..] {
        // A driver or a worker, whose start every job waits for: it needs neither a parser nor a runtime.
        [_, command, name] if command == mrs_proto::BUILT_IN_COMMAND => run_built_in(&name.to_string_lossy()),
        _ => run_command().map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        if !matches!(error, Error::Reported(_)) {
            print::error(&error);
        }
        ExitCode::from(error.exit_code())
    })
}

fn run_built_in(name: &str) -> Result<ExitCode> {
    let program = if name == mrs_streaming::NAME {
        mrs_streaming::program()
    } else {
        (submit::built_in(name)?.program)()
    };
    Ok(program.run())
}

fn run_command() -> Result<()> {
    let matches = help::command().get_matches_from(hadoop::command_line());
    let Arguments { global, command } =
        Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let runtime = tokio::runtime::Runtime::new().map_err(Error::Runtime)?;
    let outcome = runtime.block_on(run(command, &global));
    // Whatever had to finish was awaited.
    runtime.shutdown_background();
    outcome
}

async fn run(command: Command, global: &Global) -> Result<()> {
    let is_daemon = matches!(command, Command::Jobtracker(_) | Command::Tasktracker(_));
    logging::start(match &command {
        Command::Jobtracker(arguments) => Some(arguments.monitoring.log),
        Command::Tasktracker(arguments) => Some(arguments.monitoring.log),
        Command::Replicate(arguments) => Some(arguments.monitoring.log),
        _ => None,
    });
    if is_daemon {
        commands::allow_many_open_files();
    }
    match command {
        Command::SubmitJob(arguments) => submit::run(arguments, global).await,
        Command::Streaming(arguments) => streaming::run(arguments, global).await,
        Command::Job(command) => job::run(command, global).await,
        Command::Gate(command) => gate::run(command, global).await,
        Command::Audit(command) => audit::run(command, global).await,
        Command::Fs(command) => fs::run(command, global).await,
        Command::Hadoop(arguments) => hadoop::run(arguments, global).await,
        Command::Distcp(arguments) => commands::distcp::run(arguments, global).await,
        Command::Verify(arguments) => commands::verify::run(arguments, global).await,
        Command::Replicate(arguments) => commands::replicate::run(arguments, global).await,
        Command::Switchover(arguments) => commands::switchover::run(arguments, global).await,
        Command::Ui(arguments) => commands::ui::run(arguments, global).await,
        Command::Jobtracker(arguments) => jobtracker::run(arguments).await,
        Command::Tasktracker(arguments) => tasktracker::run(arguments, global).await,
        Command::Cluster(command) => cluster::run(command, global).await,
        Command::Tracker(command) => tracker::run(command, global).await,
        Command::Access(command) => access::run(command, global).await,
        Command::Completions(arguments) => help::completions(arguments),
        Command::Man(arguments) => help::manual(arguments),
    }
}
