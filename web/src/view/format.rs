//! Numbers, times and messages, as people read them.

use maud::{Markup, html};
use mrs_client::proto::text::{Count, Time};

pub const SECOND: u64 = 1000;
pub const MINUTE: u64 = 60 * SECOND;
pub const HOUR: u64 = 60 * MINUTE;
pub const DAY: u64 = 24 * HOUR;
const UNITS: [(u64, &str); 5] = [(DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (SECOND, "s"), (1, "ms")];

pub fn number(value: impl Into<u64>) -> String {
    count(value, "")
}

pub fn count(value: impl Into<u64>, noun: &'static str) -> String {
    Count(value.into(), noun).to_string()
}

/// In the largest unit that it is a whole number of.
pub fn round_duration(millis: u64) -> String {
    let unit = UNITS.into_iter().find(|&(unit, _)| unit <= millis && millis.is_multiple_of(unit));
    unit.map_or("0 s".into(), |(unit, name)| format!("{} {name}", millis / unit))
}

/// Roughly how long ago, with the exact time on hovering.
pub fn ago(at: u64, now: u64) -> Markup {
    let age = now.saturating_sub(at);
    let unit = UNITS.into_iter().find(|(unit, _)| (SECOND..=age).contains(unit));
    let words = unit.map_or("just now".into(), |(unit, name)| format!("{} {name} ago", age / unit));
    html! { time datetime=(Time(at)) title=(utc(at)) { (words) } }
}

/// `2027-01-02 15:30:00 UTC`
pub fn utc(at: u64) -> String {
    Time(at).to_string().replace('T', " ").replace('Z', " UTC")
}

/// `15:30:00`, in UTC.
pub fn clock(at: u64) -> String {
    format!("{:02}:{:02}:{:02}", at % DAY / HOUR, at % HOUR / MINUTE, at % MINUTE / SECOND)
}

/// From 0 to 100. Nothing is 0% of nothing.
pub fn percent(part: impl Into<u64>, whole: impl Into<u64>) -> f64 {
    (100.0 * part.into() as f64 / whole.into().max(1) as f64).min(100.0)
}

/// A message, with what it has between backquotes shown as code.
pub fn prose(text: &str) -> Markup {
    if text.matches('`').count() % 2 == 1 {
        return html! { (text) };
    }
    html! {
        @for (index, piece) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_rounded_down_to_one_unit() {
        for (age, words) in
            [(999, "just now"), (59_999, "59 s ago"), (HOUR, "1 h ago"), (50 * HOUR, "2 d ago")]
        {
            assert!(ago(0, age).into_string().ends_with(&format!(">{words}</time>")), "{age}");
        }
    }

    #[test]
    fn prose_stays_text() {
        assert_eq!(prose("<i> `<b>`").into_string(), "&lt;i&gt; <code>&lt;b&gt;</code>");
        assert_eq!(prose("it`s").into_string(), "it`s");
    }
}
