//! `mrs job`

use std::io::IsTerminal;

use mrs_proto::Priority;
use serde_json::{Value, json};

use crate::print::{self, job as view};
use crate::{Global, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the jobs that the cluster remembers
    List,
    /// Show a job's state, what it waits for, and its counters
    Status { id: String },
    /// Wait for a job to end, and exit as submit-job would
    Wait { id: String },
    /// Kill a job. It publishes nothing
    Kill { id: String },
    /// Change a job's priority: very_high, high, normal, low or very_low
    SetPriority { id: String, priority: Priority },
    /// Show what a job's tasks have printed
    Logs { id: String },
}

pub async fn run(command: Command, global: &Global) -> Result<()> {
    let client = global.client()?;
    match command {
        Command::List => {
            const FIELDS: [&str; 9] =
                ["id", "state", "name", "owner", "queue", "priority", "maps", "reduces", "waiting"];
            let jobs: Vec<_> = client.jobs().await?.iter().map(view::to_json).collect();
            print::table_with(global, jobs, &FIELDS, view::field)
        }
        Command::Status { id } => {
            print::result(global, &view::to_json(&client.status(&id).await?), view::describe)
        }
        Command::Wait { id } => {
            client.expect_jobtracker();
            view::ending(global, &view::follow(&client, &id).await?)
        }
        Command::Kill { id } => {
            client.kill(&id).await?;
            print::result(global, &view::to_json(&client.wait(&id, |_| ()).await?), |_| {
                format!("killed {id}")
            })
        }
        Command::SetPriority { id, priority } => {
            client.set_priority(&id, priority).await?;
            print::result(global, &view::to_json(&client.status(&id).await?), |_| {
                format!("{id} has priority {priority}")
            })
        }
        Command::Logs { id } => {
            let log = client.logs(&id).await?;
            if !global.json && !std::io::stdout().is_terminal() {
                return print::raw(&log);
            }
            let text = |value: &Value| value["log"].as_str().unwrap_or_default().trim_end().to_owned();
            print::result(global, &json!({"id": id, "log": String::from_utf8_lossy(&log)}), text)
        }
    }
}
