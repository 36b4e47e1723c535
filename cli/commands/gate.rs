//! `mrs gate`

use mrs_client::describe_closure;
use mrs_proto::text::Time;
use serde_json::json;

use crate::{Global, Result, print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Refuse new jobs. Those already accepted go on
    Close {
        /// Shown to everyone whose job is refused
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Accept jobs again
    Open,
    /// Show whether jobs are accepted
    Status,
}

pub async fn run(command: Command, global: &Global) -> Result<()> {
    let client = global.client()?;
    let gate = match command {
        Command::Close { reason } => client.close_gate(&reason.unwrap_or_default()).await,
        Command::Open => client.open_gate().await,
        Command::Status => client.gate().await,
    }?;
    let closure = gate.closure.as_ref();
    let value = json!({
        "state": if closure.is_some() { "closed" } else { "open" },
        "by": closure.map(|closure| &closure.by),
        "since": closure.map(|closure| Time(closure.at).to_string()),
        "reason": closure.map(|closure| &closure.reason),
        "unfinished_jobs": gate.unfinished_jobs,
    });
    let state = closure.map_or("open".into(), describe_closure);
    print::result(global, &value, |_| {
        format!("the gate is {state}\nunfinished jobs: {}", gate.unfinished_jobs)
    })
}
