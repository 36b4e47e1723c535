//! `mrs submit-job`: runs a program's driver, and each job that it describes.

mod arguments;
mod embedded;
mod program;
mod temporary;

use std::fs::File;
use std::io::Write;
use std::path::Path;

pub use arguments::{Arguments, absolute};
use mrs_client::Client;
use mrs_proto::driver_request::Request;
use mrs_proto::{Accepted, JobSpec, JobStatus, bytes_to_path, path_to_bytes};
pub use program::built_in;
use program::{Driver, JobProgram};
pub use temporary::TemporaryFolder;

use crate::print::{self, job as view};
use crate::signals::Signals;
use crate::{Error, Global, Result};

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let cluster = global.cluster_file()?;
    if arguments.detach && cluster.is_none() {
        return Err(Error::DetachWithoutCluster);
    }
    let signals = Signals::listen()?;
    let program = JobProgram::find(&arguments.job)?;
    let logs = arguments.logs.as_deref().filter(|path| *path != Path::new("-"));
    let logs = logs.map(|path| File::create(path).map_err(Error::cannot("create", path))).transpose()?;
    let driver = program.start_driver(&arguments, global)?;
    let mut session = Session {
        arguments: &arguments,
        global,
        program,
        signals,
        logs,
        is_embedded: cluster.is_none(),
        has_run: false,
    };
    let outcome = match cluster {
        Some(cluster) => session.drive(driver, &Client::new(&cluster)?).await,
        None => embedded::run(async |client| session.drive(driver, client).await).await,
    };
    outcome.map_err(|error| if session.has_run { Error::midway(error) } else { error })
}

struct Session<'a> {
    arguments: &'a Arguments,
    global: &'a Global,
    program: JobProgram,
    signals: Signals,
    /// Of `--logs`, unless that is standard error.
    logs: Option<File>,
    is_embedded: bool,
    has_run: bool,
}

impl Session<'_> {
    async fn drive(&mut self, mut driver: Driver, client: &Client) -> Result<()> {
        loop {
            let (mut spec, is_last) = match self.signals.or_interrupted(driver.next_request()).await?? {
                Request::Refuse(reason) => return Err(Error::DriverRefused(reason)),
                Request::Run(_) if self.arguments.detach => return Err(Error::DetachWithDriver),
                Request::Run(spec) => (spec, false),
                Request::Finish(spec) => (spec, true),
            };
            // The driver may have named paths of its own.
            for path in spec.inputs.iter_mut().chain([&mut spec.output]).filter(|path| !path.is_empty()) {
                *path = path_to_bytes(absolute(bytes_to_path(path))?);
            }
            if self.arguments.dry_run {
                return print::plan::show(
                    self.global,
                    &self.signals.or_interrupted(client.plan(&spec)).await??,
                );
            }
            spec.program = Some(self.signals.or_interrupted(self.program.ship(client)).await??);
            let Some(status) = self.run_job(client, &spec).await? else { return Ok(()) };
            let logs = self.pass_on_logs(client, &status.id).await;
            view::ending(self.global, &status).and(logs)?;
            if is_last {
                return Ok(());
            }
            driver.answer(&status);
        }
    }

    /// The job's final status, or none if it is left to run.
    async fn run_job(&mut self, client: &Client, spec: &JobSpec) -> Result<Option<JobStatus>> {
        let (accepted, mut interrupted) = self.submit(client, spec).await?;
        self.has_run = true;
        announce(&accepted);
        let id = &accepted.job;
        if !interrupted && self.arguments.detach {
            print::result(self.global, &view::to_json(&client.status(id).await?), |_| id.clone())?;
            return Ok(None);
        }
        loop {
            if interrupted {
                print::message(format_args!("killing {id}; interrupt again to leave without waiting"));
                match self.signals.or_interrupted(client.kill(id)).await? {
                    // Too late: it has ended or is being published, and the status will say how.
                    Ok(()) | Err(mrs_client::Error::Refused(_)) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            match self.signals.or_interrupted(view::follow(client, id)).await {
                Err(_) if !interrupted => interrupted = true,
                outcome => return outcome?.map(Some),
            }
        }
    }

    /// Also says whether a signal came meanwhile. The answer is still needed then, to kill the job.
    async fn submit(&mut self, client: &Client, spec: &JobSpec) -> Result<(Accepted, bool)> {
        loop {
            let mut submission = std::pin::pin!(client.submit(spec));
            let (outcome, interrupted) = match self.signals.or_interrupted(&mut submission).await {
                Ok(outcome) => (outcome, false),
                Err(_) => {
                    print::message(
                        "waiting for the JobTracker's answer, to kill the job; interrupt again to leave",
                    );
                    (self.signals.or_interrupted(submission).await?, true)
                }
            };
            match outcome {
                Err(mrs_client::Error::GateClosed(closure))
                    if self.arguments.wait_for_gate && !interrupted =>
                {
                    print::message(format_args!(
                        "waiting: the gate is {}",
                        mrs_client::describe_closure(&closure)
                    ));
                    self.signals.or_interrupted(client.wait_for_gate(&closure.queue)).await??;
                }
                outcome => return Ok((outcome?, interrupted)),
            }
        }
    }

    async fn pass_on_logs(&mut self, client: &Client, job: &str) -> Result<()> {
        // A cluster keeps them for `mrs job logs`.
        if self.arguments.logs.is_none() && !self.is_embedded {
            return Ok(());
        }
        let log = client.logs(job).await?;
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
