//! The cluster at a glance.

mod queues;
mod racks;

use axum::extract::Query;
use maud::{Markup, html};
use mrs_client::proto::{JobSearch, RackPage, TrackerSearch};

use super::{jobs, trackers};
use crate::problem::Result;
use crate::view::format::{count, number, percent};
use crate::view::layout::{CLUSTER, Page};
use crate::view::paging::Paging;
use crate::view::widgets::{card, empty, meter, tile};
use crate::visit::Visit;

const RACKS_SHOWN: u32 = 24;
/// Of jobs, and of trackers in trouble. Their own pages have the rest.
const ROWS_SHOWN: u32 = 5;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Parameters {
    page: u32,
}

pub async fn show(visit: Visit, Query(parameters): Query<Parameters>) -> Result<Page> {
    let (paging, page) = (Paging::new(parameters.page, RACKS_SHOWN), Some(Paging::new(1, ROWS_SHOWN).page()));
    let troubled = TrackerSearch { page, states: trackers::states("troubled"), ..TrackerSearch::default() };
    let (racks, troubled, jobs) = tokio::try_join!(
        visit.client.racks(paging.page()),
        visit.client.find_trackers(troubled),
        visit.client.find_jobs(JobSearch { page, ..JobSearch::default() }),
    )?;
    let content = html! {
        (tiles(&visit, &racks))
        (racks::draw(&racks, paging))
        div.optional {
            @if troubled.matches > 0 {
                @let all = html! { a href="trackers?state=troubled" { "All " (number(troubled.matches)) } };
                (card("Trackers that take no tasks", all, trackers::table(&troubled.trackers)))
            }
        }
        (queues::table(&visit))
        (card("Latest jobs", html! { a href="jobs" { "All jobs" } }, match &jobs.jobs[..] {
            [] => empty("No job has run yet. Try `mrs submit-job pi`."),
            jobs => jobs::table(jobs, visit.now),
        }))
    };
    Ok(visit.page(CLUSTER, "Cluster", content))
}

fn tiles(visit: &Visit, racks: &RackPage) -> Markup {
    let totals = racks.totals.unwrap_or_default();
    let troubled = totals.trackers - totals.active;
    let jobs: u32 = visit.summary.queues.iter().map(|queue| queue.jobs).sum();
    let tasks: u32 = visit.summary.queues.iter().map(|queue| queue.running_tasks).sum();
    let closure = visit.closure("");
    let gate = closure.map_or("Open", |closure| if closure.frozen { "Frozen" } else { "Closed" });
    html! {
        div.tiles {
            (tile("Active trackers", number(totals.active), html! {
                "in " (count(racks.all_racks, "rack"))
                @if troubled > 0 {
                    " · " a.warning href="trackers?state=troubled" { (number(troubled)) " out of use" }
                }
            }))
            (tile(
                "Busy slots",
                html! { (number(totals.running)) small { " of " (number(totals.slots)) } },
                meter(percent(totals.running, totals.slots), 0.0, None),
            ))
            (tile("Unfinished jobs", number(jobs), html! { "running " (count(tasks, "task")) }))
            (tile("Gate", gate, html! {
                @if closure.is_some() { "New jobs are refused" }
                @else if visit.is_admin() { a href="close-gate" { "Close the gate…" } }
                @else { "New jobs are accepted" }
            }))
        }
    }
}
