//! What a job's tasks have printed.

use axum::extract::Query;
use maud::{Markup, html};
use mrs_client::JobStatus;
use mrs_client::proto::{LogEntry, LogQuery};

use super::frame;
use crate::problem::Result;
use crate::view::layout::Page;
use crate::view::link;
use crate::view::widgets::{card, empty, switch};
use crate::visit::Visit;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Parameters {
    id: String,
    attempt: String,
    /// If absent, a job's log is followed at its end, and an attempt's shown from its start.
    from: Option<u64>,
}

pub fn address(job: &JobStatus, attempt: &str) -> String {
    link("logs", &[("id", &job.id), ("attempt", attempt)])
}

/// An attempt's id, which leads to its log for those who may read that.
pub fn link_to(visit: &Visit, job: &JobStatus, attempt: &str) -> Markup {
    // A narrow window leaves out what all the job's attempts have in common.
    let (common, own) = attempt.split_at(attempt.match_indices('_').nth(2).map_or(0, |(at, _)| at + 1));
    html! {
        a href=[visit.controls(job).then(|| address(job, attempt))] { code { span.minor { (common) } (own) } }
    }
}

pub async fn show(visit: Visit, Query(Parameters { id, attempt, from }): Query<Parameters>) -> Result<Page> {
    let job = visit.job(&id).await?;
    if !visit.controls(&job) {
        let why = empty("Logs can hold a job's data, so only its owner and admins may read them.");
        return Ok(frame(&visit, &job, "logs", card("Logs", "", why)));
    }
    let (offset, tail) = (from.unwrap_or(0), from.is_none() && attempt.is_empty());
    let query = LogQuery { job: id.clone(), attempt: attempt.clone(), offset, tail, ..LogQuery::default() };
    let page = visit.client.read_logs(&query).await?;
    let kept = [("id", &id[..]), ("attempt", &attempt[..])];
    let controls = html! {
        @if attempt.is_empty() {
            @let from = ("from", if tail { "" } else { "0" });
            (switch("logs", &kept, from, &[("0", "From the start"), ("", "Latest")]))
        } @else {
            a href=(address(&job, "")) { "All attempts" }
        }
    };
    let content = html! {
        @if page.entries.is_empty() && page.is_at_end { (empty("Nothing has been printed.")) } @else {
            div.log.following[tail] tabindex="0" { div {
                @for entries in page.entries.chunk_by(|a, b| a.attempt == b.attempt) {
                    (passage(&job, entries))
                }
            } }
        }
        @if !page.is_at_end && !tail {
            @let next = page.next_offset.to_string();
            nav.paging { a.button href=(link("logs", &[kept[0], kept[1], ("from", &next)])) { "Next" } }
        }
    };
    Ok(frame(&visit, &job, "logs", card("Logs", controls, content)))
}

/// Of one attempt.
fn passage(job: &JobStatus, entries: &[LogEntry]) -> Markup {
    let text: Vec<u8> = entries.iter().flat_map(|entry| &entry.text).copied().collect();
    let LogEntry { attempt, host, .. } = &entries[0];
    html! {
        h3 { a href=(address(job, attempt)) { (attempt) } " on " (host) }
        pre { (String::from_utf8_lossy(&text)) }
    }
}
