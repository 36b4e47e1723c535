//! All trackers, to search and page through.

use axum::extract::Query;
use maud::{Markup, html};
use mrs_client::proto::{TrackerLoad, TrackerSearch, TrackerState};

use crate::problem::Result;
use crate::view::format::{count, percent};
use crate::view::layout::{Page, TRACKERS};
use crate::view::link;
use crate::view::paging::Paging;
use crate::view::widgets::{badge, card, empty, meter, search_box, switch};
use crate::visit::Visit;

const PAGE_SIZE: u32 = 100;
const FILTERS: [(&str, &str); 3] = [("", "All"), ("active", "Active"), ("troubled", "Out of use")];

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Parameters {
    q: String,
    rack: String,
    state: String,
    page: u32,
}

/// The states that one of [`FILTERS`] lets through.
pub fn states(filter: &str) -> Vec<i32> {
    let (all, active) =
        ((0..).take_while(|&state| TrackerState::is_valid(state)), TrackerState::Active.into());
    match filter {
        "active" => vec![active],
        "troubled" => all.filter(|&state| state != active).collect(),
        _ => Vec::new(),
    }
}

pub async fn show(
    visit: Visit,
    Query(Parameters { q, rack, state, page }): Query<Parameters>,
) -> Result<Page> {
    let paging = Paging::new(page, PAGE_SIZE);
    let search = TrackerSearch {
        page: Some(paging.page()),
        text: q.clone(),
        rack: rack.clone(),
        states: states(&state),
    };
    let found = visit.client.find_trackers(search).await?;
    let place = if rack.is_empty() { String::new() } else { format!(" in {rack}") };
    let (q, rack, state) = (("q", &q[..]), ("rack", &rack[..]), ("state", &state[..]));
    let controls = html! {
        (switch("trackers", &[q, rack], state, &FILTERS))
        (search_box("trackers", &[rack, state], q.1, "Host or rack"))
    };
    let list = html! {
        @if found.matches == 0 { (empty("No tracker matches.")) } @else { (table(&found.trackers)) }
        (paging.links(found.matches, "trackers", &[q, rack, state]))
    };
    Ok(visit.page(TRACKERS, "Trackers", card(&(count(found.matches, "tracker") + &place), controls, list)))
}

pub fn table(trackers: &[TrackerLoad]) -> Markup {
    html! {
        div.scroll { table {
            thead {
                tr {
                    th { "Host" }
                    th.minor { "Rack" }
                    th { "State" }
                    th colspan="2" { "Busy slots" }
                    th.wide { "Why" }
                }
            }
            tbody {
                @for tracker in trackers {
                    tr {
                        td.tight { (tracker.host) }
                        td.minor.tight {
                            a href=(link("trackers", &[("rack", &tracker.rack)])) { (tracker.rack) }
                        }
                        td { (badge(tracker.state())) }
                        td.bar { (meter(percent(tracker.running, tracker.slots), 0.0, None)) }
                        td.number { (tracker.running) "/" (tracker.slots) }
                        td.muted.text { (tracker.detail) }
                    }
                }
            }
        } }
    }
}
