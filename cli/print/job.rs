//! Jobs, as people and scripts see them.

use mrs_proto::counters::{Counters, JOB_GROUP, LOCAL_MAPS, TASK_GROUP};
use mrs_proto::text::{Count, Elapsed, Size, Time};
use mrs_proto::{Counter, FailureGroup, JobState, JobStatus, TaskCounts, bytes_to_path};
use serde_json::{Value, json};

pub use super::progress::follow;
use super::{cell, columns, message, one_line};
use crate::{Error, Global, Result};

fn path(bytes: &[u8]) -> String {
    bytes_to_path(bytes).display().to_string()
}

pub fn to_json(job: &JobStatus) -> Value {
    let counts = |counts: Option<TaskCounts>| {
        let TaskCounts { total, running, done } = counts.unwrap_or_default();
        json!({"total": total, "running": running, "done": done})
    };
    let progress = job.progress.unwrap_or_default();
    json!({
        "id": job.id,
        "state": job.state().to_string(),
        "error": job.error,
        "blame": job.blame.map(|_| job.blame().to_string()),
        "failures": failures_to_json(&job.failures),
        "name": job.name,
        "owner": job.owner,
        "queue": job.queue,
        "priority": job.priority().to_string(),
        "submitted": Time(job.submitted_at).to_string(),
        "finished": job.finished_at.map(|at| Time(at).to_string()),
        "output": (!job.output.is_empty()).then(|| path(&job.output)),
        "maps": counts(job.maps),
        "reduces": counts(job.reduces),
        "progress": {"maps": progress.maps, "shuffle": progress.shuffle, "reduces": progress.reduces},
        "waiting": job.waiting.as_ref().map(|waiting| json!({"reason": waiting.reason, "since": Time(waiting.since).to_string()})),
        "notes": job.notes,
        "task_statuses": job.task_statuses,
        "counters": counters_to_json(&job.counters),
    })
}

pub fn counters_to_json(all: &[Counter]) -> Value {
    let mut counters = json!({TASK_GROUP: {}, JOB_GROUP: {}});
    all.iter().for_each(|counter| counters[&counter.group][&counter.name] = counter.value.into());
    counters
}

fn failures_to_json(groups: &[FailureGroup]) -> Value {
    let group = |group: &FailureGroup| {
        let FailureGroup { cause, count, hosts, attempt, input, is_fatal, .. } = group;
        let blame = group.blame().to_string();
        json!({"blame": blame, "cause": cause, "count": count, "hosts": hosts, "attempt": attempt, "input": input, "fatal": is_fatal})
    };
    groups.iter().map(group).collect()
}

/// One field of [`to_json`], for people.
pub fn field(job: &Value, name: &str) -> String {
    match (name, &job[name]) {
        ("maps" | "reduces", counts) => format!("{}/{}", counts["done"], counts["total"]),
        ("progress", _) if job["state"] != "running" => String::new(),
        ("progress", shares) => {
            let percent = |(phase, share): (_, &Value)| {
                format!("{phase} {}%", (100.0 * share.as_f64().unwrap_or(0.0)) as u32)
            };
            let phases = if job["reduces"]["total"] == 0 { 1 } else { 3 };
            entries(shares).take(phases).map(percent).collect::<Vec<_>>().join(", ")
        }
        ("waiting", Value::Object(waiting)) => {
            format!("{} (since {})", cell(&waiting["reason"]), cell(&waiting["since"]))
        }
        ("task_statuses", statuses) => {
            let line = |(attempt, status)| format!("{attempt}: {}", cell(status));
            entries(statuses).map(line).collect::<Vec<_>>().join("\n")
        }
        ("notes", Value::Array(notes)) => notes.iter().map(cell).collect::<Vec<_>>().join("\n"),
        ("output", path @ Value::String(_)) if job["state"] == "failed" || job["state"] == "killed" => {
            format!("{} (nothing was published)", cell(path))
        }
        (_, other) => cell(other),
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Of [`to_json`], what fits on a line each.
pub fn describe_facts(job: &Value) -> String {
    const SECTIONS: [&str; 6] = ["error", "blame", "failures", "running", "skew", "counters"];
    let facts = entries(job)
        .filter(|(name, _)| !SECTIONS.contains(&name.as_str()))
        .map(|(name, _)| vec![name.clone(), field(job, name)]);
    columns(facts.filter(|row| !row[1].is_empty()))
}

pub fn describe_counters(counters: &Value) -> String {
    columns(entries(counters).flat_map(|(group, names)| {
        entries(names).map(|(name, total)| vec![one_line(group), one_line(name), cell(total)])
    }))
}

/// None if none has.
pub fn failed_attempts(job: &JobStatus) -> Option<Count> {
    let is_failure =
        |counter: &&Counter| counter.group == JOB_GROUP && counter.name.starts_with("NUM_FAILED_");
    let count: i64 = job.counters.iter().filter(is_failure).map(|counter| counter.value).sum();
    (count > 0).then_some(Count(count as u64, "attempt"))
}

/// Says how a job ended. Anything but success is an error.
pub fn ending(global: &Global, job: &JobStatus) -> Result<()> {
    super::result(global, &to_json(job), |_| String::new())?;
    if job.state() != JobState::Succeeded {
        return Err(Error::JobEnded(Box::new(job.clone())));
    }
    message(summary(job));
    Ok(())
}

fn summary(job: &JobStatus) -> String {
    let counters = Counters::from(&job.counters[..]);
    let of_tasks = |name| counters.get(TASK_GROUP, name) as u64;
    let [maps, reduces] = [job.maps, job.reduces].map(|tasks| u64::from(tasks.unwrap_or_default().total));
    let time = Elapsed(job.finished_at().saturating_sub(job.submitted_at));
    let mut lines = vec![format!("{} succeeded in {time}", job.id)];
    if !job.output.is_empty() {
        let written = of_tasks(if reduces > 0 { "REDUCE_OUTPUT_RECORDS" } else { "MAP_OUTPUT_RECORDS" });
        lines.push(format!("  output: {} ({})", path(&job.output), Size(of_tasks("BYTES_WRITTEN"))));
        lines.push(format!(
            "  records: read {}, wrote {}",
            Count(of_tasks("MAP_INPUT_RECORDS"), ""),
            Count(written, "")
        ));
    }
    let retried =
        failed_attempts(job).map(|count| format!("; {count} failed on the way")).unwrap_or_default();
    lines.push(format!("  tasks: {}, {}{retried}", Count(maps, "map"), Count(reduces, "reduce")));
    if of_tasks("BYTES_READ") > 0 {
        lines.push(format!("  locality: {}", locality(&counters)));
    }
    lines.join("\n")
}

fn locality(counters: &Counters) -> String {
    let levels = ["node-local", "rack-local", "in the data centre", "remote"];
    let counts = LOCAL_MAPS.map(|name| counters.get(JOB_GROUP, name) as u64).into_iter().zip(levels);
    let counts: Vec<_> = counts
        .filter(|(count, _)| *count > 0)
        .map(|(count, level)| format!("{} {level}", Count(count, "map")))
        .collect();
    if counts.is_empty() { "the input has no block locations".into() } else { counts.join(", ") }
}
