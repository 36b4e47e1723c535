//! Numbers, times and messages, as people read them.

use maud::{Markup, html};
use mrs_client::proto::text::Time;

pub const SECOND: u64 = 1000;
pub const MINUTE: u64 = 60 * SECOND;
pub const HOUR: u64 = 60 * MINUTE;
pub const DAY: u64 = 24 * HOUR;

/// With commas between the thousands.
pub fn number(value: impl Into<i128>) -> String {
    let value = value.into();
    let mut text = value.to_string();
    let first_digit = usize::from(value < 0);
    for at in (first_digit + 1..=text.len().saturating_sub(3)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// `1 task`, `2 tasks`.
pub fn count(value: impl Into<i128>, noun: &str) -> String {
    let value = value.into();
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

/// In at most two units.
pub fn duration(millis: u64) -> String {
    let in_units = |(large, large_name), (small, small_name)| match millis % large / small {
        0 => format!("{} {large_name}", millis / large),
        rest => format!("{} {large_name} {rest} {small_name}", millis / large),
    };
    match millis {
        0 => "0 s".into(),
        1..SECOND => format!("{millis} ms"),
        SECOND..10_000 => format!("{} s", (millis / 100) as f64 / 10.0),
        10_000..MINUTE => format!("{} s", millis / SECOND),
        MINUTE..HOUR => in_units((MINUTE, "min"), (SECOND, "s")),
        HOUR..DAY => in_units((HOUR, "h"), (MINUTE, "min")),
        DAY.. => in_units((DAY, "d"), (HOUR, "h")),
    }
}

/// Roughly how long ago, with the exact time on hovering.
pub fn ago(at: u64, now: u64) -> Markup {
    let age = now.saturating_sub(at);
    let unit = [DAY, HOUR, MINUTE, SECOND].into_iter().find(|&unit| unit <= age);
    let words = unit.map_or("just now".into(), |unit| format!("{} ago", duration(age / unit * unit)));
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
    fn numbers_and_durations_read_well() {
        let numbers = [0, 999, 1000, -100, -123_456, i64::MIN].map(number);
        assert_eq!(numbers, ["0", "999", "1,000", "-100", "-123,456", "-9,223,372,036,854,775,808"]);
        let durations = [0, 999, 1000, 9999, 59_999, 60_000, 3_599_999, 25 * HOUR].map(duration);
        assert_eq!(durations, ["0 s", "999 ms", "1 s", "9.9 s", "59 s", "1 min", "59 min 59 s", "1 d 1 h"]);
    }

    #[test]
    fn prose_stays_text() {
        assert_eq!(prose("<i> `<b>`").into_string(), "&lt;i&gt; <code>&lt;b&gt;</code>");
        assert_eq!(prose("it`s").into_string(), "it`s");
    }
}
