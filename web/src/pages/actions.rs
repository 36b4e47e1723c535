//! What changes the cluster. Getting one of these pages only asks; its form posts to the same address.

use axum::extract::{Form, Query};
use axum::response::Redirect;
use maud::{Markup, html};
use mrs_client::proto::GateChange;
use serde::Deserialize;

use crate::problem::Result;
use crate::view::format::{ago, count};
use crate::view::layout::{CLUSTER, JOBS, Page};
use crate::view::link;
use crate::visit::Visit;

#[derive(Deserialize)]
pub struct Job {
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Gate {
    /// Empty for the cluster's.
    queue: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Closing {
    reason: String,
}

impl Gate {
    fn name(&self) -> String {
        if self.queue.is_empty() {
            "the cluster's gate".into()
        } else {
            format!("the gate of queue {}", self.queue)
        }
    }
}

fn buttons(verb: &str, way_back: &str) -> Markup {
    html! { div.buttons { a.button href=(way_back) { "Cancel" } button.danger { (verb) } } }
}

pub async fn ask_to_kill(visit: Visit, Query(Job { id }): Query<Job>) -> Result<Page> {
    let job = visit.job(&id).await?;
    let form = html! {
        form method="post" {
            p { strong { bdi { (job.name) } } br; code { (job.id) } }
            p { "Submitted by " (job.owner) ", " (ago(job.submitted_at, visit.now)) ". "
                "Its tasks stop and it publishes nothing. This cannot be undone." }
            (buttons("Kill the job", &link("job", &[("id", &id)])))
        }
    };
    Ok(visit.dialog(JOBS, "Kill this job?", form))
}

pub async fn kill(visit: Visit, Query(Job { id }): Query<Job>) -> Result<Redirect> {
    visit.client.kill(&id).await?;
    Ok(Redirect::to(&link("job", &[("id", &id)])))
}

pub async fn ask_to_close(visit: Visit, Query(gate): Query<Gate>) -> Result<Page> {
    let unfinished = visit.client.gate_of(&gate.queue).await?.unfinished_jobs;
    let form = html! {
        form method="post" {
            p { "New jobs are refused until it opens again." }
            @if unfinished > 0 { p { "The " (count(unfinished, "unfinished job")) " will go on." } }
            label {
                "Reason, shown to everyone whose job is refused"
                input name="reason" maxlength="250" autocomplete="off" autofocus;
            }
            (buttons("Close the gate", "cluster"))
        }
    };
    Ok(visit.dialog(CLUSTER, &format!("Close {}?", gate.name()), form))
}

pub async fn close(
    visit: Visit,
    Query(Gate { queue }): Query<Gate>,
    Form(Closing { reason }): Form<Closing>,
) -> Result<Redirect> {
    visit.client.change_gate(GateChange { close: true, reason, queue, ..GateChange::default() }).await?;
    Ok(Redirect::to("cluster"))
}

pub async fn ask_to_open(visit: Visit, Query(gate): Query<Gate>) -> Page {
    let form = html! {
        form method="post" {
            @match visit.closure(&gate.queue) {
                Some(closure) => {
                    p { "It is closed. " (visit.describe_closure(closure)) }
                    p {
                        "Once it opens, new jobs are accepted"
                        @if closure.frozen { " and frozen ones go on" } "."
                    }
                    @if closure.for_switchover {
                        p.notice {
                            strong { "A switchover closed it." } " To call that off, run "
                            code { "mrs switchover --abort" } ", which opens the gate too."
                        }
                    }
                }
                None => p { "It is open already." },
            }
            (buttons("Open the gate", "cluster"))
        }
    };
    visit.dialog(CLUSTER, &format!("Open {}?", gate.name()), form)
}

pub async fn open(visit: Visit, Query(Gate { queue }): Query<Gate>) -> Result<Redirect> {
    visit.client.change_gate(GateChange { queue, ..GateChange::default() }).await?;
    Ok(Redirect::to("cluster"))
}
