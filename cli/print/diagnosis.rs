//! What `mrs job status` adds for a slow job: the attempts that it waits for, and the skew of its reducers.

use mrs_proto::text::{Count, Elapsed, Size};
use mrs_proto::{AttemptInfo, AttemptPage, JobDetail, ReducerLoad};
use serde_json::{Value, json};

use super::{cell, columns};

/// People see the largest, and JSON has the rest.
const SHOWN_REDUCERS: usize = 20;
const BAR_WIDTH: u64 = 20;
/// From this many times the median on, a reducer's input is worth a remark.
const SKEWED: f64 = 2.0;

pub fn running_to_json(page: &AttemptPage) -> Value {
    let attempt = |attempt: &AttemptInfo| {
        let millis = page.now.saturating_sub(attempt.started_at);
        json!({"id": attempt.id, "host": attempt.host, "millis": millis, "percent": attempt.percent})
    };
    json!({"count": page.matching, "longest": page.attempts.iter().map(attempt).collect::<Value>()})
}

pub fn skew_to_json(detail: &JobDetail) -> Value {
    let reducer = |load: &ReducerLoad| {
        let group = load.largest_group.clone().unwrap_or_default();
        json!({
            "index": load.index,
            "done": load.is_done,
            "input_bytes": load.input_bytes,
            "input_records": load.is_done.then_some(load.input_records),
            "largest_group": group.records,
            "largest_group_key": Some(group.key).filter(|key| !key.is_empty()),
        })
    };
    let mut reducers: Vec<_> = detail.reducers.iter().collect();
    reducers.sort_by_key(|load| std::cmp::Reverse(load.input_bytes));
    json!({
        "known": detail.known_reducers,
        "median_bytes": detail.median_reducer_bytes,
        "reducers": reducers.into_iter().map(reducer).collect::<Value>(),
    })
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn table(heading: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    columns([heading.iter().map(|&name| name.to_owned()).collect()].into_iter().chain(rows))
}

pub fn describe_running(running: &Value) -> Option<String> {
    let longest = running["longest"].as_array().filter(|longest| !longest.is_empty())?;
    let row = |attempt: &Value| {
        let time = Elapsed(number(&attempt["millis"])).to_string();
        vec![cell(&attempt["id"]), cell(&attempt["host"]), time, format!("{}%", attempt["percent"])]
    };
    let rows = table(&["ATTEMPT", "HOST", "TIME", "READ"], longest.iter().map(row));
    Some(format!(
        "It waits for {}, the longest first:\n{rows}",
        Count(number(&running["count"]), "running attempt")
    ))
}

pub fn describe_skew(skew: &Value) -> Option<String> {
    let reducers = skew["reducers"].as_array()?;
    let (largest, median) = (reducers.first()?, number(&skew["median_bytes"]));
    let most = number(&largest["input_bytes"]);
    let row = |reducer: &Value| {
        let bytes = number(&reducer["input_bytes"]);
        let bar = "#".repeat((bytes.saturating_mul(BAR_WIDTH)).div_ceil(most.max(1)) as usize);
        let records =
            reducer["input_records"].as_u64().map_or("running".into(), |count| Count(count, "").to_string());
        let group = Count(number(&reducer["largest_group"]), "");
        let group = match reducer["largest_group_key"].as_str() {
            Some(key) => format!("{group}, of key \"{key}\""),
            None if reducer["done"] == true => group.to_string(),
            None => format!("{group} so far"),
        };
        vec![cell(&reducer["index"]), Size(bytes).to_string(), bar, records, group]
    };
    let rows = table(
        &["REDUCER", "INPUT", "", "RECORDS", "LARGEST GROUP"],
        reducers.iter().take(SHOWN_REDUCERS).map(row),
    );
    let known = number(&skew["known"]);
    let which = if known > SHOWN_REDUCERS as u64 {
        format!("The {SHOWN_REDUCERS} largest of {known} reducers")
    } else {
        "Reducers".into()
    };
    let ratio = most as f64 / median as f64;
    let verdict = match median {
        0 if most > 0 => "; half of them or more have no input".into(),
        _ if ratio >= SKEWED => format!("; the largest has {ratio:.1} times the median input"),
        _ => String::new(),
    };
    Some(format!("{which}{verdict}:\n{rows}"))
}
