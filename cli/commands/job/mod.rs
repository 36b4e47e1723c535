//! `mrs job`

mod logs;
mod rerun;

use mrs_client::{Client, describe_ending, describe_failures};
use mrs_proto::{AttemptOutcome, AttemptQuery, AttemptSelection, JobState, Priority};
use serde_json::Value;

use crate::print::{self, diagnosis, job as view};
use crate::{Global, Result};

const LISTED_REDUCERS: u32 = 1000;
const LISTED_ATTEMPTS: u32 = 5;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the jobs that the cluster remembers
    List,
    /// Show a job's state, what it waits for, its failures, its reducers' skew and its counters
    Status { id: String },
    /// Wait for a job to end, and exit as submit-job would
    Wait { id: String },
    /// Kill a job. It publishes nothing
    Kill { id: String },
    /// Change a job's priority: very_high, high, normal, low or very_low
    SetPriority { id: String, priority: Priority },
    /// Show what a job's tasks print, until it ends
    Logs(logs::Arguments),
    /// Run one map attempt again on this machine, on the same input. It publishes nothing
    RerunTask(rerun::Arguments),
}

pub async fn run(command: Command, global: &Global) -> Result<()> {
    match command {
        Command::List => {
            const FIELDS: [&str; 9] =
                ["id", "state", "name", "owner", "queue", "priority", "maps", "reduces", "waiting"];
            let jobs: Vec<_> = global.client()?.jobs().await?.iter().map(view::to_json).collect();
            print::table_with(global, jobs, &FIELDS, view::field)
        }
        Command::Status { id } => status(&global.client()?, id, global).await,
        Command::Wait { id } => {
            let client = global.client()?;
            client.expect_jobtracker();
            view::ending(global, &view::follow(&client, &id).await?)
        }
        Command::Kill { id } => {
            let client = global.client()?;
            client.kill(&id).await?;
            print::result(global, &view::to_json(&client.wait(&id, |_| ()).await?), |_| {
                format!("killed {id}")
            })
        }
        Command::SetPriority { id, priority } => {
            let client = global.client()?;
            client.set_priority(&id, priority).await?;
            print::result(global, &view::to_json(&client.status(&id).await?), |_| {
                format!("{id} has priority {priority}")
            })
        }
        Command::Logs(arguments) => logs::run(arguments, global).await,
        Command::RerunTask(arguments) => rerun::run(arguments, global).await,
    }
}

async fn status(client: &Client, id: String, global: &Global) -> Result<()> {
    let (mut job, detail) = (client.status(&id).await?, client.job_detail(&id, LISTED_REDUCERS).await?);
    let running = AttemptQuery {
        job: id,
        outcome: Some(AttemptOutcome::Running.into()),
        selection: AttemptSelection::LongestFirst.into(),
        limit: LISTED_ATTEMPTS,
        ..AttemptQuery::default()
    };
    job.failures.clone_from(&detail.failures);
    let mut value = view::to_json(&job);
    value["running"] = diagnosis::running_to_json(&client.attempts(&running).await?);
    value["skew"] = diagnosis::skew_to_json(&detail);
    print::result(global, &value, |value: &Value| {
        let trouble = match job.state() {
            JobState::Failed | JobState::Killed => describe_ending(&job),
            _ => job.failures.iter().map(describe_failures).collect::<Vec<_>>().join("\n"),
        };
        let sections = [
            view::describe_facts(value),
            trouble,
            diagnosis::describe_running(&value["running"]).unwrap_or_default(),
            diagnosis::describe_skew(&value["skew"]).unwrap_or_default(),
            view::describe_counters(&value["counters"]),
        ];
        sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n")
    })
}
