//! Unfinished jobs and the history, to search and page through.

use axum::extract::Query;
use maud::{Markup, html};
use mrs_client::proto::text::Elapsed;
use mrs_client::proto::{JobSearch, TaskCounts};
use mrs_client::{JobState, JobStatus};

use crate::problem::Result;
use crate::view::format::{ago, count, number, percent};
use crate::view::layout::{JOBS, Page};
use crate::view::link;
use crate::view::paging::Paging;
use crate::view::widgets::{badge, card, empty, meter, search_box, switch};
use crate::visit::Visit;

const PAGE_SIZE: u32 = 25;
const FILTERS: [(&str, &str); 6] = [
    ("", "All"),
    ("running", "Running"),
    ("queued", "Queued"),
    ("succeeded", "Succeeded"),
    ("failed", "Failed"),
    ("killed", "Killed"),
];

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Parameters {
    q: String,
    state: String,
    page: u32,
}

pub async fn show(visit: Visit, Query(Parameters { q, state, page }): Query<Parameters>) -> Result<Page> {
    let paging = Paging::new(page, PAGE_SIZE);
    let states = state.parse::<JobState>().into_iter().map(i32::from).collect();
    let found =
        visit.client.find_jobs(JobSearch { page: Some(paging.page()), text: q.clone(), states }).await?;
    let (q, state) = (("q", &q[..]), ("state", &state[..]));
    let controls = html! {
        (switch("jobs", &[q], state, &FILTERS))
        (search_box("jobs", &[state], q.1, "Name, id, owner or queue"))
    };
    let list = html! {
        @if found.matches == 0 { (empty("No job matches.")) } @else { (table(&found.jobs, visit.now)) }
        (paging.links(found.matches, "jobs", &[q, state]))
    };
    Ok(visit.page(JOBS, "Jobs", card(&count(found.matches, "job"), controls, list)))
}

pub fn table(jobs: &[JobStatus], now: u64) -> Markup {
    html! {
        div.scroll { table {
            thead { tr {
                th.wide { "Job" } th { "State" } th.minor { "Maps" } th.minor { "Reduces" }
                th.minor { "Owner" } th.minor { "Queue" } th.number.minor { "Submitted" } th.number { "Time" }
            } }
            tbody { @for job in jobs { (row(job, now)) } }
        } }
    }
}

fn row(job: &JobStatus, now: u64) -> Markup {
    let is_waiting = job.state() == JobState::Queued;
    let remark =
        job.error.as_ref().or(job.waiting.as_ref().filter(|_| is_waiting).map(|waiting| &waiting.reason));
    html! {
        tr {
            td.clipped {
                a.strong href=(link("job", &[("id", &job.id)])) { (name(job)) }
                div.muted {
                    code { (job.id) }
                    @if let Some(remark) = remark.and_then(|remark| remark.lines().next()) {
                        " · " span title=(remark) { (remark) }
                    }
                }
            }
            td { (badge(job.state())) }
            @for counts in [job.maps, job.reduces] {
                td class={ "bar minor " (job.state()) } { (tasks(counts.unwrap_or_default())) }
            }
            td.minor.tight { (job.owner) }
            td.minor.tight { (job.queue) }
            td.number.minor { (ago(job.submitted_at, now)) }
            td.number { (Elapsed(elapsed(job, now))) }
        }
    }
}

fn tasks(TaskCounts { total, running, done }: TaskCounts) -> Markup {
    html! {
        @if total == 0 { span.muted { "–" } } @else {
            small.muted { (number(done)) " / " (number(total)) }
            (meter(percent(done, total), percent(running, total), None))
        }
    }
}

/// Something to click on, even if the job has no name.
pub fn name(job: &JobStatus) -> &str {
    if job.name.trim().is_empty() { &job.id } else { &job.name }
}

pub fn elapsed(job: &JobStatus, now: u64) -> u64 {
    job.finished_at.unwrap_or(now).saturating_sub(job.submitted_at)
}
