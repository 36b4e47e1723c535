//! The steps of the latest switchover.

use maud::{Markup, html};
use mrs_client::proto::SwitchStep;
use mrs_client::proto::text::Elapsed;

use super::Side;
use crate::view::format::{clock, utc};
use crate::view::widgets::{badge, card};

const STEPS: [(SwitchStep, &str); 9] = [
    (SwitchStep::Begun, "The switchover has taken replication over"),
    (SwitchStep::Checked, "The new site is ready, and has caught up"),
    (SwitchStep::Closed, "The old gate is closed"),
    (SwitchStep::Drained, "The old site has no job left"),
    (SwitchStep::Fenced, "The old gate can no longer be opened"),
    (SwitchStep::Verified, "Both sites hold the same files"),
    (SwitchStep::Promoted, "It can no longer be aborted"),
    (SwitchStep::Opened, "The new site takes jobs"),
    (SwitchStep::Redirected, "The old site sends its clients there"),
];

pub fn list(target: &Side) -> Markup {
    let (current, taken) = (target.progress.step(), &target.progress.steps);
    let time_of = |step| taken.iter().rfind(|time| time.step() == step).map(|time| time.at);
    let state = match current {
        _ if target.trouble.is_some() => "unknown",
        SwitchStep::None if taken.is_empty() => "not begun",
        SwitchStep::None => "aborted",
        SwitchStep::Aborting => "aborting",
        SwitchStep::Redirected => "done",
        _ => "under way",
    };
    let next = STEPS.iter().map(|(step, _)| *step).find(|&step| state == "under way" && step > current);
    let steps = html! {
        ol.steps {
            @for (step, meaning) in STEPS {
                @let at = time_of(step);
                li.done[at.is_some() && step <= current].undone[at.is_some() && step > current]
                    .next[next == Some(step)] {
                    div { strong { (step) } div.muted { (meaning) } }
                    @if let Some(at) = at { time.muted title=(utc(at)) { (clock(at)) } }
                }
            }
        }
        @if let Some((closed, opened)) = time_of(SwitchStep::Closed).zip(time_of(SwitchStep::Opened)) {
            p.note {
                "New jobs were refused for " (Elapsed(opened.saturating_sub(closed))) ". Times are in UTC."
            }
        }
    };
    let title =
        if taken.is_empty() { "Switchover".into() } else { format!("Switchover to {}", target.address) };
    card(&title, badge(state), steps)
}
