//! Why a job ended badly, and why its attempts failed.

use maud::{Markup, html};
use mrs_client::proto::JobDetail;
use mrs_client::{JobState, JobStatus};

use super::logs;
use crate::view::format::{count, number};
use crate::view::link;
use crate::view::widgets::card;
use crate::visit::Visit;

pub fn ending(job: &JobStatus, error: &str) -> Markup {
    let has_failed = job.state() == JobState::Failed;
    html! {
        div.notice.failed[has_failed] {
            strong {
                @if !has_failed { "Killed." }
                @else if job.blame.is_some() { "Failed because of " (job.blame().whose()) "." }
                @else { "Failed." }
            }
            @if !job.output.is_empty() { " Nothing was published." }
            pre { (error) }
        }
    }
}

pub fn list(visit: &Visit, job: &JobStatus, detail: &JobDetail) -> Markup {
    let groups = html! {
        @for group in &detail.failures {
            @let (first_line, rest) = group.cause.split_once('\n').unwrap_or((&group.cause, ""));
            details.failure {
                summary {
                    span.badge.failed { (number(group.count)) " ×" }
                    span { (first_line) }
                    span.muted { (group.blame().whose()) }
                }
                @if !rest.is_empty() { pre { (rest) } }
                p.muted {
                    "On " (group.hosts.join(", ")) @if group.has_more_hosts { " and others" } ". Last in " (logs::link_to(visit, job, &group.attempt))
                    @if !group.input.is_empty() { ", reading " code { (group.input) } } "."
                }
            }
        }
        @if detail.other_failures > 0 {
            p.note { (count(detail.other_failures, "more failure")) " had other causes." }
        }
    };
    let all =
        html! { a href=(link("attempts", &[("id", &job.id), ("show", "failed")])) { "All failed attempts" } };
    html! { @if !detail.failures.is_empty() { (card("Errors", all, groups)) } }
}
