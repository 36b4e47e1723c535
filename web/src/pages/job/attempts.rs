//! A job's attempts as a table.

use axum::extract::Query;
use maud::{Markup, html};
use mrs_client::JobStatus;
use mrs_client::proto::text::Elapsed;
use mrs_client::proto::{AttemptInfo, AttemptOutcome, AttemptQuery, AttemptSelection, Locality};

use super::{frame, logs};
use crate::problem::Result;
use crate::view::format::count;
use crate::view::layout::Page;
use crate::view::link;
use crate::view::paging::Paging;
use crate::view::widgets::{badge, card, empty, switch};
use crate::visit::Visit;

const PAGE_SIZE: u32 = 100;
const VIEWS: [(&str, &str); 4] =
    [("", "In order"), ("longest", "Longest first"), ("running", "Running"), ("failed", "Failed")];

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Parameters {
    id: String,
    host: String,
    show: String,
    page: u32,
}

pub async fn show(
    visit: Visit,
    Query(Parameters { id, host, show, page }): Query<Parameters>,
) -> Result<Page> {
    let (job, paging) = (visit.job(&id).await?, Paging::new(page, PAGE_SIZE));
    let (offset, limit) = (paging.page().offset, PAGE_SIZE);
    let mut query =
        AttemptQuery { job: id.clone(), host: host.clone(), offset, limit, ..AttemptQuery::default() };
    match &show[..] {
        "longest" => query.set_selection(AttemptSelection::LongestFirst),
        "running" => query.set_outcome(AttemptOutcome::Running),
        "failed" => query.set_outcome(AttemptOutcome::Failed),
        _ => {}
    }
    let found = visit.client.attempts(&query).await?;
    let place = if host.is_empty() { String::new() } else { format!(" on {host}") };
    let (id, host, show) = (("id", &id[..]), ("host", &host[..]), ("show", &show[..]));
    let list = html! {
        @if found.matching == 0 { (empty("No attempt matches.")) } @else {
            div.scroll { table {
                thead { tr {
                    th { "Attempt" } th { "Outcome" } th { "Host" } th.minor { "Rack" } th.minor { "Data" }
                    th.number.minor { "Began after" } th.number { "Time" }
                } }
                tbody { @for attempt in &found.attempts { (row(&visit, &job, attempt, found.now)) } }
            } }
        }
        (paging.links(found.matching, "attempts", &[id, host, show]))
    };
    let views = switch("attempts", &[id, host], show, &VIEWS);
    Ok(frame(&visit, &job, "attempts", card(&(count(found.matching, "attempt") + &place), views, list)))
}

fn row(visit: &Visit, job: &JobStatus, attempt: &AttemptInfo, now: u64) -> Markup {
    html! {
        tr {
            td {
                (logs::link_to(visit, job, &attempt.id))
                @if let Some(status) = job.task_statuses.get(&attempt.id) { div.muted.text { (status) } }
            }
            td.tight {
                (badge(attempt.outcome()))
                @if attempt.ended_at.is_none() { span.muted { " " (attempt.percent) "%" } }
            }
            td.tight {
                a href=(link("attempts", &[("id", &job.id), ("host", &attempt.host)])) { (attempt.host) }
            }
            td.minor.tight { (attempt.rack) }
            td.minor.tight.muted { (locality_name(attempt.locality())) }
            td.number.minor { (Elapsed(attempt.started_at.saturating_sub(job.submitted_at))) }
            td.number { (Elapsed(time_taken(attempt, now))) }
        }
    }
}

pub fn time_taken(attempt: &AttemptInfo, now: u64) -> u64 {
    attempt.ended_at.unwrap_or(now).saturating_sub(attempt.started_at)
}

pub fn locality_name(locality: Locality) -> &'static str {
    match locality {
        Locality::None => "",
        Locality::Node => "on the node",
        Locality::Rack => "in the rack",
        Locality::DataCentre => "in the data centre",
        Locality::Remote => "remote",
    }
}
