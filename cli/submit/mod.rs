//! `mrs submit-job`: runs a program's driver, and each job that it describes.

mod arguments;
pub mod embedded;
pub mod gate;
mod interruptible;
pub mod last_failure;
mod temporary;

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

pub use arguments::{Arguments, Manner, absolute, built_in, positive_size, property};
pub use interruptible::{see_through, submit};
use mrs_client::{Client, Driver, JobRequest};
use mrs_proto::counters::{Counters, SKIPPED_RECORDS, TASK_GROUP};
use mrs_proto::{Accepted, JobSpec, JobStatus, bytes_to_path};
pub use temporary::TemporaryFolder;

use crate::print::{self, job as view};
use crate::signals::Signals;
use crate::{Error, Global, Result};

/// How long to try cleaning up when the user wants to leave, or the JobTracker is out of reach.
const HASTY_CLEAN_UP: Duration = Duration::from_secs(5);

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    run_request(&arguments.request()?, &arguments.manner, global).await
}

pub async fn run_request(request: &JobRequest, arguments: &Manner, global: &Global) -> Result<()> {
    let cluster = global.cluster_file()?;
    if arguments.detach && cluster.is_none() {
        return Err(Error::DetachWithoutCluster);
    }
    // A job on a cluster outlives the terminal.
    let signals = if cluster.is_some() { Signals::listen() } else { Signals::listen_with_hang_up() }?;
    let logs = arguments.logs.as_deref().filter(|path| *path != Path::new("-"));
    let logs = logs.map(|path| File::create(path).map_err(Error::cannot("create", path))).transpose()?;
    // With --json, standard output is for the JSON alone.
    let driver =
        Driver::start(request, if global.json { std::io::stderr().into() } else { Stdio::inherit() })?;
    let mut session =
        Session { arguments, global, signals, logs, is_embedded: cluster.is_none(), has_run: false };
    let outcome = match cluster {
        Some(cluster) => session.drive(driver, &Client::new(&cluster)?).await,
        None => embedded::run(async |client| session.drive(driver, client).await).await,
    };
    outcome.map_err(|error| if session.has_run { Error::midway(error) } else { error })
}

struct Session<'a> {
    arguments: &'a Manner,
    global: &'a Global,
    signals: Signals,
    /// Of `--logs`, unless that is standard error.
    logs: Option<File>,
    is_embedded: bool,
    has_run: bool,
}

impl Session<'_> {
    async fn drive(&mut self, mut driver: Driver, client: &Client) -> Result<()> {
        let outcome = self.run_jobs(&mut driver, client).await;
        let patience = match &outcome {
            Err(Error::Interrupted | Error::Client(mrs_client::Error::Unreachable { .. })) => HASTY_CLEAN_UP,
            _ => Duration::MAX,
        };
        let cleaning = tokio::time::timeout(patience, driver.clean_up(client));
        if let Ok(Ok(Err(error))) = self.signals.or_interrupted(cleaning).await {
            print::message(format_args!("warning: {error}"));
        }
        for path in driver.datasets() {
            print::message(format_args!("warning: delete {}, which is left from this run", path.display()));
        }
        outcome
    }

    async fn run_jobs(&mut self, driver: &mut Driver, client: &Client) -> Result<()> {
        while let Some(spec) = self.signals.or_interrupted(driver.next_job(client)).await?? {
            if self.arguments.detach && driver.is_waiting() {
                return Err(Error::DetachWithDriver);
            }
            if self.arguments.dry_run {
                return print::plan::show(
                    self.global,
                    &self.signals.or_interrupted(client.plan(&spec)).await??,
                );
            }
            let Some(status) = self.run_job(driver, client, spec).await? else { break };
            let logs = self.pass_on_logs(client, &status).await;
            view::ending(self.global, &status).and(logs)?;
            mention_skipped_records(&status);
            crate::streaming::notes(&status)
                .iter()
                .for_each(|note| print::message(format_args!("warning: {note}")));
            driver.answer(&status);
        }
        Ok(())
    }

    /// The job's final status, or none if it is left to run.
    async fn run_job(
        &mut self,
        driver: &mut Driver,
        client: &Client,
        mut spec: JobSpec,
    ) -> Result<Option<JobStatus>> {
        let ship = async || driver.ship(client, &mut spec).await.map(|()| spec.clone());
        let (accepted, interrupted) =
            submit(&mut self.signals, client, ship, self.arguments.wait_for_gate).await?;
        self.has_run = true;
        announce(&accepted);
        let id = &accepted.job;
        if !interrupted && self.arguments.detach {
            print::result(self.global, &view::to_json(&client.status(id).await?), |_| id.clone())?;
            return Ok(None);
        }
        see_through(&mut self.signals, client, id, interrupted).await.map(Some)
    }

    async fn pass_on_logs(&mut self, client: &Client, job: &JobStatus) -> Result<()> {
        // `mrs job logs` has those on a cluster, and that of an attempt which failed its job.
        if self.arguments.logs.is_none() && (!self.is_embedded || job.fatal_attempt().is_some()) {
            return Ok(());
        }
        let log = client.logs(&job.id).await?;
        match (&self.arguments.logs, &mut self.logs) {
            _ if log.is_empty() => {}
            (Some(path), Some(file)) => file.write_all(&log).map_err(Error::cannot("write", path))?,
            (Some(_), None) => print::message(String::from_utf8_lossy(&log).trim_end()),
            (None, _) => print::message(
                "note: tasks wrote to their logs; `--logs FILE` keeps them, and `--logs -` shows them",
            ),
        }
        Ok(())
    }
}

fn mention_skipped_records(job: &JobStatus) {
    let count = Counters::from(&job.counters[..]).get(TASK_GROUP, SKIPPED_RECORDS);
    if count > 0 {
        let folder = bytes_to_path(&job.output).join(mrs_proto::SKIPPED_FOLDER);
        print::message(format_args!(
            "warning: skipped {count} bad records, which are in {}",
            folder.display()
        ));
    }
}

fn announce(accepted: &Accepted) {
    accepted.warnings.iter().for_each(|warning| print::message(format_args!("warning: {warning}")));
    if accepted.skipped_count > 0 {
        let names: Vec<_> =
            accepted.skipped.iter().map(|path| bytes_to_path(path).display().to_string()).collect();
        let unnamed = accepted.skipped_count - names.len() as u64;
        let more =
            if unnamed > 0 { format!(" and {unnamed} more (--dry-run lists them)") } else { String::new() };
        print::message(format_args!(
            "skipped, because their names start with _ or .: {}{more}",
            names.join(", ")
        ));
    }
    print::message(format_args!("submitted {}", accepted.job));
}
