//! Axes. Charts are SVG in percentages, so that they fit any width and their text keeps its size.

use std::fmt::Write;

use maud::{Markup, Render, html};
use mrs_client::proto::text::Size;

use super::format::{DAY, HOUR, MINUTE, SECOND, percent, round_duration};

/// Few enough for their labels to fit on a phone.
const MAX_STEPS: u64 = 5;

pub struct Percent(pub f64);

impl Render for Percent {
    fn render_to(&self, page: &mut String) {
        let _ = write!(page, "{:.2}%", self.0);
    }
}

/// From zero to `end`, with a tick at each round `step`.
pub struct Axis {
    end: u64,
    step: u64,
    label: fn(u64) -> String,
}

impl Axis {
    pub fn millis(end: u64) -> Self {
        let multiples = |unit: u64, factors: &'static [u64]| factors.iter().map(move |factor| factor * unit);
        let steps = multiples(10, &[1, 2, 5, 10, 20, 50])
            .chain(multiples(SECOND, &[1, 2, 5, 10, 15, 30]))
            .chain(multiples(MINUTE, &[1, 2, 5, 10, 15, 30]))
            .chain(multiples(HOUR, &[1, 2, 3, 6, 12]))
            .chain((0..30).map(|power| DAY << power));
        Self::new(end, steps, round_duration)
    }

    pub fn bytes(end: u64) -> Self {
        Self::new(end, (0..62).map(|power| 1 << power), |bytes| {
            if bytes == 0 { "0".into() } else { Size(bytes).to_string() }
        })
    }

    fn new(end: u64, mut steps: impl Iterator<Item = u64>, label: fn(u64) -> String) -> Self {
        let end = end.max(1);
        Self { end, step: steps.find(|&step| end.div_ceil(step) <= MAX_STEPS).unwrap_or(end), label }
    }

    /// Lengthens it to end on a tick.
    pub fn rounded(self) -> Self {
        Self { end: self.end.div_ceil(self.step).saturating_mul(self.step), ..self }
    }

    /// In percent of the axis.
    pub fn place(&self, value: u64) -> f64 {
        percent(value, self.end)
    }

    /// Each one's place and label.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        (0..=self.end / self.step).map(|index| index * self.step).map(|at| (self.place(at), (self.label)(at)))
    }
}

/// `marks` over the grid of a vertical axis, with labels at these places below it.
pub fn plot(
    description: &str,
    up: &Axis,
    below: impl Iterator<Item = (f64, String)>,
    marks: Markup,
) -> Markup {
    html! {
        div.plot { svg role="img" aria-label=(description) {
            @for (place, label) in up.ticks() {
                @let y = Percent(100.0 - place);
                line.grid x2="100%" y1=(y) y2=(y) {}
                text.up x="-8" y=(y) { (label) }
            }
            @for (place, label) in below { text x=(Percent(place)) y="100%" dy="18" { (label) } }
            (marks)
        } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_few_and_round_at_any_scale() {
        let labels = |axis: Axis| axis.ticks().map(|(_, label)| label).collect::<Vec<_>>();
        assert_eq!(labels(Axis::millis(47_000)), ["0 s", "10 s", "20 s", "30 s", "40 s"]);
        assert_eq!(labels(Axis::bytes(11 << 20).rounded()), ["0", "4 MiB", "8 MiB", "12 MiB"]);
        for end in (0..64).map(|power| u64::MAX >> power).chain([0]) {
            for axis in [Axis::millis(end), Axis::bytes(end)] {
                assert!((2..=6).contains(&labels(axis.rounded()).len()), "{end}");
            }
        }
    }
}
