//! Each reducer's input, and how much of it is one key's.

use maud::{Markup, html};
use mrs_client::proto::text::Size;
use mrs_client::proto::{JobDetail, ReducerLoad};

use crate::view::chart::{Axis, Percent, plot};
use crate::view::format::{count, number, percent};
use crate::view::widgets::{card, legend};

pub const MAX_BARS: u32 = 200;
const MAX_LABELS: usize = 12;
/// A few bars do not spread over the whole width.
const MIN_PLACES: usize = 8;
/// The largest input is remarked on from this many times the median.
const SKEWED: f64 = 2.0;

pub fn chart(detail: &JobDetail) -> Markup {
    let (reducers, median) = (&detail.reducers, detail.median_reducer_bytes);
    let largest = reducers.iter().max_by_key(|reducer| reducer.input_bytes);
    let Some(largest) = largest.filter(|largest| largest.input_bytes > 0) else { return html! {} };
    let (up, pitch) =
        (Axis::bytes(largest.input_bytes).rounded(), 100.0 / reducers.len().max(MIN_PLACES) as f64);
    let bars = html! {
        @for (at, reducer) in reducers.iter().enumerate() {
            @let (x, width) = (Percent(pitch * (at as f64 + 0.12)), Percent(pitch * 0.76));
            @let height = up.place(reducer.input_bytes);
            @let group = height * group_share(reducer).unwrap_or(0.0) / 100.0;
            g.unfinished[!reducer.is_done] {
                title {
                    "Reducer " (reducer.index) ": " (Size(reducer.input_bytes)) ". " (describe_group(reducer))
                }
                rect.reduce x=(x) width=(width) y=(Percent(100.0 - height)) height=(Percent(height)) {}
                rect.group x=(x) width=(width) y=(Percent(100.0 - group)) height=(Percent(group)) {}
            }
        }
        @let y = Percent(100.0 - up.place(median));
        line.median x2="100%" y1=(y) y2=(y) {}
    };
    let labelled = reducers.iter().enumerate().step_by(reducers.len().div_ceil(MAX_LABELS));
    let labels = labelled.map(|(at, reducer)| (pitch * (at as f64 + 0.5), reducer.index.to_string()));
    let content = html! {
        p.lead { (verdict(largest, detail)) " " (describe_group(largest)) }
        (plot("The input of each reducer", &up, labels, bars))
        @if reducers.len() < detail.known_reducers as usize {
            p.note {
                "Showing the largest " (reducers.len()) " of " (number(detail.known_reducers)) " reducers."
            }
        }
    };
    let key = legend([("reduce", "input"), ("group", "largest group, by records"), ("dashes", "median")]);
    card("Reducer skew", key, content)
}

fn verdict(largest: &ReducerLoad, detail: &JobDetail) -> Markup {
    let median = detail.median_reducer_bytes;
    let (times, size) = (largest.input_bytes as f64 / median as f64, Size(largest.input_bytes));
    html! {
        @if detail.known_reducers == 1 {
            strong { "Reducer " (largest.index) " has " (size) "." }
        } @else if median == 0 {
            strong { "Reducer " (largest.index) " has " (size) ", and most have nothing." }
        } @else if times >= SKEWED {
            strong {
                "Reducer " (largest.index) " has " (size) ", " (format!("{times:.1}")) " times the median."
            }
        } @else {
            strong { "No reducer stands out." } " Reducer " (largest.index) " has the most, " (size) "."
        }
    }
}

/// In percent of the reducer's records, which are known once it is done.
fn group_share(reducer: &ReducerLoad) -> Option<f64> {
    let group = reducer.largest_group.as_ref().filter(|_| reducer.input_records > 0)?;
    Some(percent(group.records, reducer.input_records))
}

fn describe_group(reducer: &ReducerLoad) -> String {
    let Some(group) = reducer.largest_group.as_ref().filter(|group| group.records > 0) else {
        return String::new();
    };
    let key = if group.key.is_empty() { String::new() } else { format!(", {},", group.key) };
    let share = group_share(reducer).map_or(" so far".into(), |share| format!(", {share:.0}% of its input"));
    format!("Its largest group{key} has {}{share}.", count(group.records, "record"))
}
