//! `mrs gate`

use std::time::Duration;

use mrs_client::{Client, describe_closure};
use mrs_proto::text::Time;
use mrs_proto::{Gate, GateChange, GateClosure, Lease};
use serde_json::{Value, json};

use crate::{Error, Global, Result, print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Refuse new jobs. Those already accepted go on
    Close(Close),
    /// Accept jobs again, and end a freeze
    Open(Scope),
    /// Show whether jobs are accepted
    Status(Scope),
}

#[derive(clap::Args)]
pub struct Scope {
    /// One queue's gate, and not the cluster's
    #[arg(long, value_name = "Q", default_value = "", hide_default_value = true)]
    queue: String,
}

#[derive(clap::Args)]
pub struct Close {
    #[command(flatten)]
    scope: Scope,
    /// Shown to everyone whose job is refused
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
    /// Wait until no job is left
    #[arg(long)]
    drain: bool,
    /// Also start no task and publish nothing until the gate opens. With --drain, once drained
    #[arg(long)]
    freeze: bool,
    /// Stop draining after this long, and list what remains. The gate stays closed
    #[arg(long, value_name = "D", requires = "drain", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// At the timeout, kill the jobs that remain
    #[arg(long, requires = "timeout")]
    kill: bool,
}

pub async fn run(command: Command, global: &Global) -> Result<()> {
    let client = global.client()?;
    let (queue, (gate, remaining)) = match command {
        Command::Close(arguments) => (arguments.scope.queue.clone(), close(&client, arguments).await?),
        Command::Open(Scope { queue }) => {
            let gate =
                client.change_gate(GateChange { queue: queue.clone(), ..GateChange::default() }).await?;
            (queue, (gate, Vec::new()))
        }
        Command::Status(Scope { queue }) => (queue.clone(), (client.gate_of(&queue).await?, Vec::new())),
    };
    show(global, &gate, &queue, &remaining)?;
    if remaining.is_empty() { Ok(()) } else { Err(Error::NotDrained(remaining)) }
}

/// Returns the gate, and what remains after a drain that timed out.
async fn close(
    client: &Client,
    Close { scope: Scope { queue }, reason, drain, freeze, timeout, kill }: Close,
) -> Result<(Gate, Vec<String>)> {
    let change = |freeze| {
        client.change_gate(GateChange {
            close: true,
            reason: reason.clone(),
            queue: queue.clone(),
            freeze,
            ..GateChange::default()
        })
    };
    let gate = change(freeze && !drain).await?;
    if !drain {
        return Ok((gate, Vec::new()));
    }
    let mut last_line = String::new();
    let mut report = |gate: &Gate| {
        let line = describe_draining(gate);
        if line != last_line {
            print::message(&line);
            last_line = line;
        }
    };
    let mut remaining = Vec::new();
    match tokio::time::timeout(timeout.unwrap_or(Duration::MAX), client.drain(&queue, &mut report)).await {
        Ok(drained) => drop(drained?),
        Err(_) => remaining = list_remaining(client, &queue, kill).await?,
    }
    if freeze {
        change(true).await?;
    }
    Ok((client.gate_of(&queue).await?, remaining))
}

pub fn describe_draining(gate: &Gate) -> String {
    let (jobs, leases) = (gate.unfinished_jobs, gate.leases.len());
    let is_frozen = jobs > 0 && gate.closure.iter().chain(&gate.queues).any(|closure| closure.frozen);
    let frozen = if is_frozen { "; frozen jobs cannot finish until their gate opens" } else { "" };
    format!("draining: {jobs} jobs and {leases} chains or file changes left{frozen}")
}

async fn list_remaining(client: &Client, queue: &str, kill: bool) -> Result<Vec<String>> {
    let mut remaining = Vec::new();
    let jobs = client
        .jobs()
        .await?
        .into_iter()
        .filter(|job| !job.state().has_ended() && (queue.is_empty() || job.queue == queue));
    for job in jobs {
        let description = format!("{} ({}, of {}, {})", job.id, job.name, job.owner, job.state());
        if !kill {
            remaining.push(description);
            continue;
        }
        match client.kill(&job.id).await {
            Ok(()) => print::message(format_args!("killed {description}")),
            // It has ended, or is being published.
            Err(mrs_client::Error::Refused(_)) => {}
            Err(error) => return Err(error.into()),
        }
        client.wait(&job.id, |_| ()).await?;
    }
    let describe = |lease: Lease| format!("a {} of {}", lease.purpose, lease.owner);
    // A chain whose job was killed ends within moments.
    let _ = tokio::time::timeout(Duration::from_secs(kill.into()), client.drain(queue, |_| ())).await;
    remaining.extend(client.gate_of(queue).await?.leases.into_iter().map(describe));
    Ok(remaining)
}

fn to_json(closure: Option<&GateClosure>) -> Value {
    json!({
        "state": if closure.is_some() { "closed" } else { "open" },
        "frozen": closure.is_some_and(|closure| closure.frozen),
        "by": closure.map(|closure| &closure.by),
        "since": closure.map(|closure| Time(closure.at).to_string()),
        "reason": closure.map(|closure| &closure.reason),
    })
}

fn show(global: &Global, gate: &Gate, queue: &str, remaining: &[String]) -> Result<()> {
    let closure = gate.closure.as_ref().or(gate.queues.iter().find(|closure| closure.queue == queue));
    let mut value = to_json(closure);
    value["queues"] =
        gate.queues.iter().map(|closure| (closure.queue.clone(), to_json(Some(closure)))).collect();
    value["unfinished_jobs"] = gate.unfinished_jobs.into();
    value["remaining"] = remaining.into();
    let others = gate.queues.iter().filter(|other| Some(*other) != closure).map(describe_closure);
    let states = [closure.map_or("open".into(), describe_closure)].into_iter().chain(others);
    let lines: String = states.map(|state| format!("the gate is {state}\n")).collect();
    print::result(global, &value, |_| format!("{lines}unfinished jobs: {}", gate.unfinished_jobs))
}
