//! Each queue's use of the slots, beside its share.

use maud::{Markup, html};
use mrs_client::proto::QueueShare;

use crate::view::format::{count, number, percent};
use crate::view::link;
use crate::view::widgets::{badge, card, legend, meter};
use crate::visit::Visit;

pub fn table(visit: &Visit) -> Markup {
    let queues = &visit.summary.queues;
    let weights: u64 = queues.iter().map(|queue| u64::from(queue.weight)).sum();
    let table = html! {
        div.scroll { table {
            thead { tr {
                th { "Queue" } th.wide { "Slots in use" } th.number.minor { "Tasks" }
                th.number.minor { "Share" }
                th.number { "Jobs" } th.minor { "Rules" } th { "Gate" }
            } }
            tbody { @for queue in queues { (row(visit, queue, percent(queue.weight, weights))) } }
        } }
    };
    card("Queues", legend([("load4", "in use"), ("mark", "share when all queues are busy")]), table)
}

fn row(visit: &Visit, queue: &QueueShare, share: f64) -> Markup {
    let (gate, change) = match visit.closure(&queue.name) {
        Some(closure) => (if closure.frozen { "frozen" } else { "closed" }, ("open-gate", "Open…")),
        None => ("open", ("close-gate", "Close…")),
    };
    html! {
        tr {
            td { a href=(link("jobs", &[("q", &queue.name)])) { (queue.name) } }
            td { (meter(percent(queue.running_tasks, visit.summary.slots), 0.0, Some(share))) }
            td.number.minor { (number(queue.running_tasks)) }
            td.number.minor title={ "weight " (queue.weight) } { (format!("{share:.0}%")) }
            td.number {
                (number(queue.jobs))
                @if queue.held_jobs > 0 { span.muted { " (" (number(queue.held_jobs)) " held)" } }
            }
            td.minor.muted { (rules(queue)) }
            td.tight {
                (badge(gate))
                @if visit.is_admin() { " " a href=(link(change.0, &[("queue", &queue.name)])) { (change.1) } }
            }
        }
    }
}

fn rules(queue: &QueueShare) -> String {
    let rules = [
        Some(if queue.is_fifo { "FIFO" } else { "fair" }.to_owned()),
        queue.max_slots.map(|limit| format!("at most {}", count(limit, "slot"))),
        queue.max_running_jobs.map(|limit| format!("{} at a time", count(limit, "job"))),
        queue.is_retired.then(|| "no longer in the settings".into()),
    ];
    rules.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
