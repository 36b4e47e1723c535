//! Replication's lag over time.

use maud::{Markup, html};
use mrs_client::proto::text::{Elapsed, Size};
use mrs_client::proto::{LagSample, MoveStatus};

use super::Side;
use crate::view::chart::{Axis, plot};
use crate::view::format::{DAY, HOUR, MINUTE, SECOND, ago, count};
use crate::view::widgets::{card, empty, switch};

/// A replicator reports each second, so after this much silence it is not running.
const SILENCE: u64 = 5 * SECOND;

#[derive(Clone, Copy)]
pub struct Window {
    name: &'static str,
    label: &'static str,
    pub millis: u64,
}

impl Window {
    const ALL: [Self; 3] = [
        Self { name: "", label: "5 min", millis: 5 * MINUTE },
        Self { name: "hour", label: "1 hour", millis: HOUR },
        Self { name: "day", label: "1 day", millis: DAY },
    ];

    pub fn named(name: &str) -> Self {
        Self::ALL.into_iter().find(|window| window.name == name).unwrap_or(Self::ALL[0])
    }
}

/// `receiver` is the site that the latest report was about.
pub fn chart(status: &MoveStatus, receiver: &Side, window: Window) -> Markup {
    let choices = Window::ALL.map(|window| (window.name, window.label));
    let content = match status.latest.as_ref().and_then(|report| report.sample) {
        Some(latest) => html! { p.lead { (describe(latest, receiver, status.now)) } (draw(status, window)) },
        None => empty("No replicator has reported since this JobTracker started. Run `mrs replicate`."),
    };
    card("Replication lag", switch("migration", &[], ("window", window.name), &choices), content)
}

fn describe(latest: LagSample, receiver: &Side, now: u64) -> Markup {
    html! {
        @if receiver.trouble.is_none() && !receiver.site.is_replica() {
            strong { "Replication ended when " (receiver.address) " was promoted." }
            " Run " code { "mrs replicate" } " the other way to keep the old site as its replica."
        } @else if latest.at + SILENCE < now {
            strong.warning { "No replicator is reporting." }
            " The last report came " (ago(latest.at, now)) "."
        } @else if latest.millis == 0 && !latest.is_bulk_copying {
            strong { "Caught up." } " Every logged change is at the replica."
        } @else {
            strong {
                @if latest.is_bulk_copying { "In the bulk copy, " } (Elapsed(latest.millis)) " behind."
            }
            @if let Some((files, bytes)) = latest.files.zip(latest.bytes) {
                " The paths still to mirror hold " (count(files, "file")) " and " (Size(bytes)) "."
            }
        }
    }
}

fn draw(status: &MoveStatus, window: Window) -> Markup {
    let worst = status.lag.iter().map(|sample| sample.millis).max().unwrap_or(0);
    let (up, back) = (Axis::millis(worst.max(SECOND)).rounded(), Axis::millis(window.millis));
    let x = |sample: &LagSample| 100.0 - back.place(status.now.saturating_sub(sample.at));
    let point = |sample: &LagSample| format!("{:.2},{:.2} ", x(sample), 100.0 - up.place(sample.millis));
    let is_unbroken = |a: &LagSample, b: &LagSample| b.at <= a.at + SILENCE + 2 * status.period_millis;
    let marks = html! {
        svg viewBox="0 0 100 100" preserveAspectRatio="none" {
            @for run in status.lag.chunk_by(is_unbroken) {
                @let points: String = run.iter().map(point).collect();
                @let (first, last) = (&run[0], &run[run.len() - 1]);
                path.area d=(format!("M{:.2},100 L{points}V100Z", x(first))) {}
                // The last point comes twice, so that a lone one is drawn too.
                path.curve d={ "M" (points) (point(last)) } {}
            }
        }
    };
    let label = |(place, age): (f64, String)| {
        (100.0 - place, if place == 0.0 { "now".into() } else { format!("−{age}") })
    };
    plot(
        &format!("The lag over {}, at worst {}", window.label, Elapsed(worst)),
        &up,
        back.ticks().map(label),
        marks,
    )
}
