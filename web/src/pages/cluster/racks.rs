//! Trackers drawn by rack: as named servers while they are few, and otherwise as a square each.

use maud::{Markup, html};
use mrs_client::proto::{Rack, RackPage, TrackerLoad, TrackerState};

use crate::view::format::{count, number, percent};
use crate::view::link;
use crate::view::paging::Paging;
use crate::view::widgets::{card, empty, legend, meter};

const MAX_NAMED_IN_RACK: usize = 12;
const MAX_NAMED: u32 = 72;

pub fn draw(page: &RackPage, paging: Paging) -> Markup {
    if page.all_racks == 0 {
        return card("Racks", "", empty("No tracker has connected. Start one with `mrs tasktracker`."));
    }
    let has_names = page.totals.is_some_and(|totals| totals.trackers <= MAX_NAMED)
        && page.racks.iter().all(|rack| rack.trackers.len() <= MAX_NAMED_IN_RACK);
    let loads = [("load0", "idle"), ("load2", "half busy"), ("load4", "full")];
    let health = [("resting", "draining"), ("ailing", "in trouble"), ("gone", "lost")];
    let racks = html! {
        div.racks { @for rack in &page.racks { (draw_rack(rack, has_names)) } }
        (paging.links(page.all_racks, "cluster", &[]))
    };
    card("Racks", legend(loads.into_iter().chain(health)), racks)
}

fn draw_rack(rack: &Rack, has_names: bool) -> Markup {
    let totals = rack.totals.unwrap_or_default();
    let left_out = totals.trackers.saturating_sub(rack.trackers.len() as u32);
    html! {
        a.rack href=(link("trackers", &[("rack", &rack.name)])) {
            h3 {
                span.name { (rack.name) }
                span.muted { (format!("{:.0}%", percent(totals.running, totals.slots))) }
            }
            @if has_names {
                @for tracker in &rack.trackers { (server(tracker)) }
            } @else {
                div.squares {
                    @for tracker in &rack.trackers { i class=(colour(tracker)) title=(describe(tracker)) {} }
                }
                p.muted {
                    (number(totals.active)) " of " (number(totals.trackers)) " active"
                    @if left_out > 0 { ", " (number(left_out)) " not drawn" }
                }
            }
        }
    }
}

fn server(tracker: &TrackerLoad) -> Markup {
    html! {
        div.server title=(describe(tracker)) {
            i class=(colour(tracker)) {}
            span.name { (tracker.host) }
            @if tracker.state() == TrackerState::Active {
                (meter(percent(tracker.running, tracker.slots), 0.0, None))
                span.muted { (tracker.running) "/" (tracker.slots) }
            } @else {
                span.muted { (tracker.state()) }
            }
        }
    }
}

fn colour(tracker: &TrackerLoad) -> &'static str {
    match tracker.state() {
        TrackerState::Active if tracker.running == 0 => "load0",
        TrackerState::Active if tracker.running >= tracker.slots => "load4",
        TrackerState::Active => {
            ["load1", "load2", "load3"][percent(tracker.running, tracker.slots) as usize / 34]
        }
        TrackerState::Draining | TrackerState::Drained => "resting",
        TrackerState::Disconnected | TrackerState::Unhealthy | TrackerState::Blacklisted => "ailing",
        TrackerState::Lost => "gone",
    }
}

fn describe(tracker: &TrackerLoad) -> String {
    let TrackerLoad { host, running, slots, detail, .. } = tracker;
    let text = format!("{host}: {}, {running} of {} busy\n{detail}", tracker.state(), count(*slots, "slot"));
    text.trim_end().into()
}
