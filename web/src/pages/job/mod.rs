//! One job, on three pages: an overview, its attempts and its logs.

pub mod attempts;
mod failures;
pub mod logs;
mod skew;
mod tables;
mod timeline;

use axum::extract::Query;
use maud::{Markup, html};
use mrs_client::proto::counters::{Counters, JOB_GROUP, LOCAL_MAPS};
use mrs_client::proto::text::Elapsed;
use mrs_client::proto::{TaskCounts, bytes_to_path};
use mrs_client::{JobStatus, Priority};

use super::jobs::{elapsed, name};
use crate::problem::Result;
use crate::view::format::{ago, number, percent, prose};
use crate::view::layout::{JOBS, Page};
use crate::view::link;
use crate::view::widgets::{badge, meter, tile};
use crate::visit::Visit;

#[derive(serde::Deserialize)]
pub struct Parameters {
    id: String,
}

pub async fn overview(visit: Visit, Query(Parameters { id }): Query<Parameters>) -> Result<Page> {
    let (job, query) = (visit.job(&id).await?, timeline::query(&id));
    let (detail, attempts) =
        tokio::try_join!(visit.client.job_detail(&id, skew::MAX_BARS), visit.client.attempts(&query))?;
    let counters = Counters::from(&job.counters[..]);
    let content = html! {
        div.optional { (notices(&job, visit.now)) }
        (tiles(&job, &counters, visit.now))
        div.optional { (failures::list(&visit, &job, &detail)) }
        (timeline::draw(&visit, &job, &attempts))
        div.optional { (skew::chart(&detail)) }
        div.columns { (tables::counters(&counters)) (tables::settings(&detail.settings)) }
    };
    Ok(frame(&visit, &job, "job", content))
}

/// The heading and tabs that the three pages share.
fn frame(visit: &Visit, job: &JobStatus, current: &str, content: Markup) -> Page {
    let to = |page| link(page, &[("id", &job.id)]);
    let page = html! {
        header.title {
            div {
                h1 { bdi { (name(job)) } " " (badge(job.state())) }
                p.muted {
                    code { (job.id) } " · by " (job.owner) " in queue " (job.queue)
                    @if job.priority() != Priority::Normal {
                        " · " (job.priority().to_string().replace('_', " ")) " priority"
                    }
                    @if !job.output.is_empty() {
                        " · output " code { (bytes_to_path(&job.output).display()) }
                    }
                }
            }
            nav.switch aria-label="This job" {
                @for (page, label) in [("job", "Overview"), ("attempts", "Attempts"), ("logs", "Logs")] {
                    a href=(to(page)) aria-current=[(page == current).then_some("page")] { (label) }
                }
            }
            @if !job.state().has_ended() && visit.controls(job) {
                a.button.risky href=(to("kill")) { "Kill…" }
            }
        }
        (content)
    };
    visit.page(JOBS, name(job), page)
}

fn notices(job: &JobStatus, now: u64) -> Markup {
    let running = job.maps.iter().chain(&job.reduces).any(|counts| counts.running > 0);
    html! {
        @if let Some(error) = &job.error { (failures::ending(job, error)) }
        @if let Some(waiting) = job.waiting.as_ref().filter(|_| !running) {
            p.notice {
                strong { "Waiting" }
                " for " (Elapsed(now.saturating_sub(waiting.since))) ": " (prose(&waiting.reason))
            }
        }
        @for note in &job.notes { p.notice { (prose(note)) } }
    }
}

fn tiles(job: &JobStatus, counters: &Counters, now: u64) -> Markup {
    let tasks = |label, counts: Option<TaskCounts>, headway: f64| {
        let TaskCounts { total, running, done } = counts.unwrap_or_default();
        if total == 0 {
            return tile(label, "–", "The job has none");
        }
        let figure = html! {
            (number(done))
            small { " of " (number(total)) @if running > 0 { " · " (number(running)) " running" } }
        };
        let filled = percent(done, total).max(100.0 * headway);
        tile(label, figure, meter(filled, percent(done + running, total) - filled, None))
    };
    let [node, rack, centre, other] = LOCAL_MAPS.map(|name| counters.get(JOB_GROUP, name).unsigned_abs());
    let headway = job.progress.unwrap_or_default();
    let placed = node + rack + centre + other;
    let share = |maps| format!("{:.0}%", percent(maps, placed));
    html! {
        div class={ "tiles " (job.state()) } {
            (tasks("Maps", job.maps, headway.maps))
            (tasks("Reduces", job.reduces, headway.reduces))
            @if placed == 0 { (tile("Locality", "–", "No map has run on data with a place")) } @else {
                (tile(
                    "Locality",
                    html! { (share(node)) small { " on the node" } },
                    html! { (share(rack)) " in the rack, " (share(centre + other)) " further" },
                ))
            }
            (tile("Time", Elapsed(elapsed(job, now)).to_string(), html! { "submitted " (ago(job.submitted_at, now)) }))
        }
    }
}
