//! Attempts as bars in time, a row for each host.

use maud::{Markup, html};
use mrs_client::JobStatus;
use mrs_client::proto::text::{Elapsed, natural_order};
use mrs_client::proto::{
    AttemptInfo, AttemptKind, AttemptOutcome, AttemptPage, AttemptQuery, AttemptSelection, Locality,
};

use super::attempts::{locality_name, time_taken};
use super::logs;
use crate::view::chart::{Axis, Percent};
use crate::view::format::{count, number};
use crate::view::link;
use crate::view::widgets::{card, empty, legend};
use crate::visit::Visit;

const MAX_BARS: u32 = 1500;
const MAX_HOSTS: u32 = 40;
/// In pixels: lanes get thinner to keep the chart near this height.
const HEIGHT: usize = 320;
const ROW_HEIGHTS: (usize, usize) = (14, 120);
const MAX_LANE_HEIGHT: usize = 18;
/// In percent, so that the shortest attempt can still be seen.
const MIN_WIDTH: f64 = 0.2;

/// Each colour's class and meaning.
const COLOURS: [(&str, &str); 9] = [
    ("node", "map on its data's node"),
    ("rack-local", "in its rack"),
    ("centre", "in its data centre"),
    ("remote", "far from it"),
    ("map", "map"),
    ("reduce", "reduce"),
    ("failure", "failed"),
    ("gone", "lost"),
    ("resting", "killed"),
];

pub fn query(job: &str) -> AttemptQuery {
    let selection = AttemptSelection::Timeline.into();
    AttemptQuery {
        job: job.into(),
        selection,
        limit: MAX_BARS,
        max_hosts: MAX_HOSTS,
        ..AttemptQuery::default()
    }
}

struct Row<'a> {
    /// Of one host, each with its lane.
    bars: Vec<(&'a AttemptInfo, usize)>,
    lanes: usize,
}

impl<'a> Row<'a> {
    /// Puts each attempt in the first lane that is free at its start.
    fn new(by_start: &[&'a AttemptInfo]) -> Self {
        let mut free_from = Vec::new();
        let mut place = |attempt: &'a AttemptInfo| {
            let lane =
                free_from.iter().position(|&from| from <= attempt.started_at).unwrap_or(free_from.len());
            free_from.resize(free_from.len().max(lane + 1), 0);
            free_from[lane] = attempt.ended_at.unwrap_or(u64::MAX);
            (attempt, lane)
        };
        Self { bars: by_start.iter().map(|attempt| place(attempt)).collect(), lanes: free_from.len() }
    }
}

pub fn draw(visit: &Visit, job: &JobStatus, page: &AttemptPage) -> Markup {
    let mut attempts: Vec<_> = page.attempts.iter().collect();
    let Some(start) = attempts.iter().map(|attempt| attempt.started_at).min() else {
        return card("Timeline", "", empty("No attempt is on record."));
    };
    let end = attempts.iter().map(|attempt| attempt.ended_at.unwrap_or(page.now)).fold(start, u64::max);
    let axis = Axis::millis(end - start);
    attempts.sort_by(|a, b| {
        natural_order(&a.rack, &b.rack)
            .then(natural_order(&a.host, &b.host))
            .then(a.started_at.cmp(&b.started_at))
    });
    let rows: Vec<_> = attempts.chunk_by(|a, b| a.host == b.host).map(Row::new).collect();
    let lane_height = (HEIGHT / rows.iter().map(|row| row.lanes).sum::<usize>()).clamp(3, MAX_LANE_HEIGHT);
    let bar = |attempt: &AttemptInfo, lane: usize, lanes: usize| {
        let width = axis.place(time_taken(attempt, page.now)).max(MIN_WIDTH);
        let (x, height) = (axis.place(attempt.started_at - start).min(100.0 - width), 100.0 / lanes as f64);
        html! {
            a href=[visit.controls(job).then(|| logs::address(job, &attempt.id))] tabindex="-1" {
                rect class={ (colour(attempt)) @if attempt.ended_at.is_none() { " unfinished" } }
                    x=(Percent(x)) width=(Percent(width))
                    y=(Percent(height * lane as f64)) height=(Percent(height)) {
                    title { (describe(attempt, page.now)) }
                }
            }
        }
    };
    let chart = html! {
        div.timeline {
            svg.grid-lines aria-hidden="true" {
                @for (place, label) in axis.ticks() {
                    line.grid x1=(Percent(place)) x2=(Percent(place)) y2="100%" {}
                    text x=(Percent(place)) y="100%" dy="16" { (label) }
                }
            }
            @for row in &rows {
                @let AttemptInfo { host, rack, .. } = row.bars[0].0;
                a.name href=(link("attempts", &[("id", &job.id), ("host", host)]))
                    title={ (host) " in " (rack) } { (host) }
                svg height=((row.lanes * lane_height).clamp(ROW_HEIGHTS.0, ROW_HEIGHTS.1))
                    role="img" aria-label=(count(row.bars.len() as u64, "attempt")) {
                    @for &(attempt, lane) in &row.bars { (bar(attempt, lane, row.lanes)) }
                }
            }
        }
        (omissions(page, rows.len()))
    };
    let is_used = |(class, _): &(&str, &str)| attempts.iter().any(|attempt| colour(attempt) == *class);
    let running = attempts
        .iter()
        .any(|attempt| attempt.ended_at.is_none())
        .then_some(("map unfinished", "faint: running"));
    card("Timeline", legend(COLOURS.into_iter().filter(is_used).chain(running)), chart)
}

fn colour(attempt: &AttemptInfo) -> &'static str {
    match (attempt.outcome(), attempt.kind(), attempt.locality()) {
        (AttemptOutcome::Failed, ..) => "failure",
        (AttemptOutcome::Lost, ..) => "gone",
        (AttemptOutcome::Killed, ..) => "resting",
        (_, AttemptKind::Reduce, _) => "reduce",
        (.., Locality::Node) => "node",
        (.., Locality::Rack) => "rack-local",
        (.., Locality::DataCentre) => "centre",
        (.., Locality::Remote) => "remote",
        (.., Locality::None) => "map",
    }
}

fn describe(attempt: &AttemptInfo, now: u64) -> String {
    let facts = [
        &attempt.outcome().to_string(),
        &Elapsed(time_taken(attempt, now)).to_string(),
        locality_name(attempt.locality()),
    ];
    format!("{}\n{}", attempt.id, facts.join(", ").trim_end_matches(", "))
}

fn omissions(page: &AttemptPage, hosts: usize) -> Markup {
    html! {
        @if page.attempts.len() < page.matching as usize {
            p.note {
                "Showing " (number(page.attempts.len() as u64)) " of " (count(page.matching, "attempt"))
                " on " (hosts) " of " (count(page.matching_hosts, "host")) ": failures and the longest first."
            }
        }
        @if page.is_partial {
            p.note { "Some attempts are not on record: the job is very large, or the JobTracker restarted." }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attempts_share_a_lane_only_if_they_do_not_overlap() {
        let spans = [(0, Some(10)), (5, None), (10, Some(12)), (11, Some(20)), (30, None)];
        let attempts = spans.map(|(started_at, ended_at)| AttemptInfo {
            started_at,
            ended_at,
            ..AttemptInfo::default()
        });
        let row = Row::new(&attempts.each_ref());
        assert_eq!((row.lanes, row.bars.iter().map(|bar| bar.1).collect()), (3, vec![0, 1, 0, 2, 0]));
    }
}
