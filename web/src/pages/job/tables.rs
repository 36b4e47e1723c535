//! A job's counters and settings.

use maud::{Markup, html};
use mrs_client::proto::Setting;
use mrs_client::proto::counters::{Counters, is_built_in};
use mrs_client::proto::text::Size;

use crate::view::format::number;
use crate::view::widgets::{badge, card, empty};

pub fn counters(counters: &Counters) -> Markup {
    let mut groups: Vec<_> = counters.groups().iter().collect();
    groups.sort_by_key(|(group, _)| is_built_in(group));
    let table = html! {
        table.facts {
            @for (group, totals) in groups {
                tbody {
                    tr { th colspan="2" { (group) } }
                    @for (name, &total) in totals {
                        tr {
                            td.text { (name) }
                            td.number {
                                @if is_built_in(group) && name.contains("BYTES") && total >= 1024 {
                                    span.muted.minor { (Size(total.unsigned_abs())) " · " }
                                }
                                @if total < 0 { "-" } (number(total.unsigned_abs()))
                            }
                        }
                    }
                }
            }
        }
    };
    card("Counters", "", table)
}

/// The JobTracker leaves out the values that look like secrets, so they never reach this program.
pub fn settings(settings: &[Setting]) -> Markup {
    let table = html! {
        table.facts { tbody {
            @for setting in settings {
                tr {
                    td.text { (setting.name) }
                    td.text { @if setting.is_hidden { (badge("hidden")) } @else { code { (setting.value) } } }
                }
            }
        } }
    };
    card("Settings", "", if settings.is_empty() { empty("None are on record.") } else { table })
}
