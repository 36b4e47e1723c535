//! `hadoop job`

use mrs_client::Client;
use mrs_proto::{
    AttemptKind, AttemptOutcome, AttemptQuery, JobState, JobStatus, Priority, TrackerState, TrackerStatus,
};

use super::error::{BAD_USAGE, Error, Result};
use super::flags::BadUsage;
use super::progress::completion;
use super::{counters, say};
use crate::{Global, print};

const USAGE: &str = "Usage: job <command> <args>
\t[-status <job-id>]
\t[-counter <job-id> <group-name> <counter-name>]
\t[-kill <job-id>]
\t[-set-priority <job-id> VERY_HIGH|HIGH|NORMAL|LOW|VERY_LOW]
\t[-list [all]]
\t[-list-active-trackers]
\t[-list-blacklisted-trackers]
\t[-list-attempt-ids <job-id> MAP|REDUCE running|completed]
\t[-logs <job-id>]";
const ATTEMPTS_PER_PAGE: u32 = 10_000;

pub async fn run(words: &[String], global: &Global) -> Result<u8> {
    let unsupported = |instead| Err(Error::unsupported(&words[0], instead));
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["-list"] => list(global.client()?.jobs().await?.iter().filter(|job| !job.state().has_ended()))?,
        ["-list", "all"] => list(global.client()?.jobs().await?.iter())?,
        ["-list-active-trackers"] => list_trackers(&global.client()?, false).await?,
        ["-list-blacklisted-trackers"] => list_trackers(&global.client()?, true).await?,
        [
            verb @ ("-status" | "-counter" | "-kill" | "-set-priority" | "-list-attempt-ids" | "-logs"),
            id,
            ref rest @ ..,
        ] => {
            return act_on(&global.client()?, verb, id, rest).await;
        }
        ["-kill-task" | "-fail-task", ..] => {
            return unsupported("`mrs tracker drain` keeps tasks off a host");
        }
        ["-history" | "-events" | "-config", ..] => return unsupported("use `mrs job status`, or `mrs ui`"),
        ["-submit", ..] => return unsupported("use `hadoop jar`, or `mrs submit-job`"),
        _ => return Ok(usage()),
    }
    Ok(0)
}

fn usage() -> u8 {
    print::message(USAGE);
    BAD_USAGE
}

async fn act_on(client: &Client, verb: &str, id: &str, rest: &[&str]) -> Result<u8> {
    let decline = |reason: String| say(reason).map(|()| BAD_USAGE);
    let job = match client.status(id).await {
        Err(mrs_client::Error::Refused(reason)) => {
            print::message(reason);
            return decline(format!("Could not find job {id}"));
        }
        job => job?,
    };
    match (verb, rest) {
        ("-status", []) => say(describe(&job))?,
        ("-counter", [group, name]) => say(counters::value(&job.counters, group, name))?,
        ("-kill", []) => match job.state() {
            JobState::Succeeded => {
                return decline(format!("Could not kill the job {id}, as it has already succeeded."));
            }
            JobState::Failed => {
                return decline(format!("Could not mark the job {id} as killed, as it has already failed."));
            }
            JobState::Killed => return decline(format!("The job {id} has already been killed.")),
            JobState::Queued | JobState::Running => {
                client.kill(id).await?;
                client.wait(id, |_| ()).await?;
                say(format_args!("Killed job {id}"))?;
            }
        },
        ("-set-priority", [name]) => {
            let priority = name.parse::<Priority>();
            client.set_priority(id, priority.map_err(|_| bad("priority", name))?).await?;
            say("Changed job priority.")?;
        }
        ("-list-attempt-ids", [kind, state]) => list_attempts(client, id, kind, state).await?,
        ("-logs", []) => say(String::from_utf8_lossy(&client.logs(id).await?).trim_end())?,
        _ => return Ok(usage()),
    }
    Ok(0)
}

fn bad(what: &'static str, value: &str) -> Error {
    BadUsage::Value { what, value: value.into() }.into()
}

fn state(job: &JobStatus) -> String {
    if job.state() == JobState::Queued { "PREP".into() } else { job.state().to_string().to_uppercase() }
}

fn describe(job: &JobStatus) -> String {
    let [maps, reduces] = [job.maps, job.reduces].map(|tasks| tasks.unwrap_or_default().total);
    let [maps_done, reduces_done] = completion(job).map(|share| share as f32);
    format!(
        "\nJob: {}\nJob File: \nJob Tracking URL : \nUber job : false\nNumber of maps: {maps}\n\
         Number of reduces: {reduces}\nmap() completion: {maps_done:?}\nreduce() completion: {reduces_done:?}\n\
         Job state: {}\nretired: false\nreason for failure: {}\n{}",
        job.id,
        state(job),
        job.error(),
        counters::describe(&job.counters)
    )
}

/// Hadoop's columns, as far as they mean anything without YARN.
fn list<'a>(jobs: impl Iterator<Item = &'a JobStatus>) -> Result<()> {
    let row = |job: &JobStatus| {
        let (name, started) = (job.name.chars().take(20).collect(), job.submitted_at.to_string());
        let priority = job.priority().to_string().to_uppercase();
        [job.id.clone(), name, state(job), started, job.owner.clone(), job.queue.clone(), priority]
    };
    let rows: Vec<_> = jobs.map(row).collect();
    say(format_args!("Total jobs:{}", rows.len()))?;
    let heading =
        ["JobId", "JobName", "State", "StartTime", "UserName", "Queue", "Priority"].map(String::from);
    [heading].into_iter().chain(rows).try_for_each(|row| {
        let pad = |(cell, width): (String, usize)| format!("{:>width$}", print::cell(&cell.into()));
        say(row.into_iter().zip([23, 20, 10, 14, 12, 12, 10]).map(pad).collect::<Vec<_>>().join("\t"))
    })
}

async fn list_trackers(client: &Client, blacklisted: bool) -> Result<()> {
    let mut trackers = client.trackers().await?;
    trackers.retain(|tracker| match tracker.state() {
        TrackerState::Active => !blacklisted,
        TrackerState::Blacklisted | TrackerState::Unhealthy => blacklisted,
        _ => false,
    });
    if blacklisted && !trackers.is_empty() {
        say("BlackListedNode \t Reason")?;
    }
    trackers.into_iter().try_for_each(|TrackerStatus { identity, detail, .. }| {
        let identity = identity.unwrap_or_default();
        let reason = if blacklisted { format!("\t{}", print::cell(&detail.into())) } else { String::new() };
        say(format_args!("tracker_{}:{}{reason}", identity.host, identity.shuffle_address))
    })
}

async fn list_attempts(client: &Client, job: &str, kind: &str, state: &str) -> Result<()> {
    let kind = match &kind.to_lowercase()[..] {
        "map" => AttemptKind::Map,
        "reduce" => AttemptKind::Reduce,
        _ => return Err(bad("task type (MAP or REDUCE)", kind)),
    };
    let outcome = match &state.to_lowercase()[..] {
        "running" => AttemptOutcome::Running,
        "completed" => AttemptOutcome::Succeeded,
        _ => return Err(bad("task state (running or completed)", state)),
    };
    let (kind, outcome) = (Some(kind.into()), Some(outcome.into()));
    let mut query =
        AttemptQuery { job: job.into(), kind, outcome, limit: ATTEMPTS_PER_PAGE, ..Default::default() };
    loop {
        let page = client.attempts(&query).await?;
        page.attempts.iter().try_for_each(|attempt| say(&attempt.id))?;
        query.offset += ATTEMPTS_PER_PAGE;
        if query.offset >= page.matching {
            if page.is_partial {
                print::message("warning: not every attempt of this job is on record");
            }
            return Ok(());
        }
    }
}
