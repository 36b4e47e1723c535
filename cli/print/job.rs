//! Jobs, as people and scripts see them.

use std::time::{Duration, Instant};

use mrs_client::Client;
use mrs_proto::counters::{Counters, JOB_GROUP, TASK_GROUP};
use mrs_proto::text::Time;
use mrs_proto::{JobState, JobStatus, TaskCounts, bytes_to_path};
use serde_json::{Value, json};

use super::{cell, columns, message};
use crate::{Error, Global, Result};

const PROGRESS_PERIOD: Duration = Duration::from_secs(2);

fn path(bytes: &[u8]) -> String {
    bytes_to_path(bytes).display().to_string()
}

pub fn to_json(job: &JobStatus) -> Value {
    let counts = |counts: Option<TaskCounts>| {
        let TaskCounts { total, running, done } = counts.unwrap_or_default();
        json!({"total": total, "running": running, "done": done})
    };
    let mut counters = json!({TASK_GROUP: {}, JOB_GROUP: {}});
    job.counters.iter().for_each(|counter| counters[&counter.group][&counter.name] = counter.value.into());
    json!({
        "id": job.id,
        "state": job.state().to_string(),
        "error": job.error,
        "name": job.name,
        "owner": job.owner,
        "queue": job.queue,
        "priority": job.priority().to_string(),
        "submitted": Time(job.submitted_at).to_string(),
        "finished": job.finished_at.map(|at| Time(at).to_string()),
        "output": (!job.output.is_empty()).then(|| path(&job.output)),
        "maps": counts(job.maps),
        "reduces": counts(job.reduces),
        "waiting": job.waiting.as_ref().map(|waiting| json!({"reason": waiting.reason, "since": Time(waiting.since).to_string()})),
        "notes": job.notes,
        "task_statuses": job.task_statuses,
        "counters": counters,
    })
}

/// One field of [`to_json`], for people.
pub fn field(job: &Value, name: &str) -> String {
    match (name, &job[name]) {
        ("maps" | "reduces", counts) => format!("{}/{}", counts["done"], counts["total"]),
        ("waiting", Value::Object(waiting)) => {
            format!("{} (since {})", cell(&waiting["reason"]), cell(&waiting["since"]))
        }
        ("task_statuses", statuses) => {
            let line = |(attempt, status)| format!("{attempt}: {}", cell(status));
            entries(statuses).map(line).collect::<Vec<_>>().join("\n")
        }
        (_, other) => cell(other),
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// All of [`to_json`], for people.
pub fn describe(job: &Value) -> String {
    let facts = entries(job)
        .filter(|(name, _)| *name != "counters")
        .map(|(name, _)| vec![name.clone(), field(job, name)]);
    let counters = entries(&job["counters"]).flat_map(|(group, names)| {
        entries(names)
            .map(|(name, total)| vec![cell(&group.as_str().into()), cell(&name.as_str().into()), cell(total)])
    });
    format!("{}\n\n{}", columns(facts.filter(|row| !row[1].is_empty())), columns(counters))
}

/// Waits for the job to end, with a line now and then when its progress has changed.
pub async fn follow(client: &Client, job: &str) -> Result<JobStatus> {
    let (mut last_line, mut last_time, mut notes_shown) = (String::new(), None::<Instant>, 0);
    let mut show_notes = |status: &JobStatus| {
        status.notes.iter().skip(notes_shown).for_each(|note| message(format_args!("note: {note}")));
        notes_shown = status.notes.len();
    };
    let report = |status: &JobStatus| {
        show_notes(status);
        let fields = to_json(status);
        let waiting = status
            .waiting
            .as_ref()
            .filter(|_| fields["maps"]["running"] == 0 && fields["reduces"]["running"] == 0);
        let waiting = waiting.map(|waiting| format!("  waiting: {}", waiting.reason)).unwrap_or_default();
        let line = format!("maps {}  reduces {}{waiting}", field(&fields, "maps"), field(&fields, "reduces"));
        if line != last_line && last_time.is_none_or(|time| time.elapsed() >= PROGRESS_PERIOD) {
            message(&line);
            (last_line, last_time) = (line, Some(Instant::now()));
        }
    };
    let status = client.wait(job, report).await?;
    show_notes(&status);
    Ok(status)
}

/// Says how a job ended. Anything but success is an error.
pub fn ending(global: &Global, job: &JobStatus) -> Result<()> {
    super::result(global, &to_json(job), |_| String::new())?;
    if job.state() != JobState::Succeeded {
        return Err(Error::JobEnded(Box::new(job.clone())));
    }
    let seconds = job.finished_at().saturating_sub(job.submitted_at) as f64 / 1000.0;
    let counters = Counters::from(&job.counters[..]);
    let has_reduces = job.reduces.is_some_and(|reduces| reduces.total > 0);
    let read = counters.get(TASK_GROUP, "MAP_INPUT_RECORDS");
    let written =
        counters.get(TASK_GROUP, if has_reduces { "REDUCE_OUTPUT_RECORDS" } else { "MAP_OUTPUT_RECORDS" });
    let output = if job.output.is_empty() {
        String::new()
    } else {
        format!(": read {read} records, wrote {written} to {}", path(&job.output))
    };
    message(format_args!("{} succeeded in {seconds:.2} s{output}", job.id));
    Ok(())
}
