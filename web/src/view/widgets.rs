//! Small parts that several pages use.

use std::fmt::Display;

use maud::{Markup, Render, html};

use super::chart::Percent;
use super::link;

/// A state's name, in the colour that the style sheet gives it.
pub fn badge(state: impl Display) -> Markup {
    html! { span class={ "badge " (state) } { (state) } }
}

/// A bar that is filled to `done` percent, and more faintly for a further `begun`.
pub fn meter(done: f64, begun: f64, mark: Option<f64>) -> Markup {
    html! {
        svg.meter aria-hidden="true" {
            @if begun > 0.0 { rect.begun width=(Percent(done + begun)) height="100%" {} }
            rect width=(Percent(done)) height="100%" {}
            @if let Some(mark) = mark { line x1=(Percent(mark)) x2=(Percent(mark)) y2="100%" {} }
        }
    }
}

/// One headline figure.
pub fn tile(label: &str, figure: impl Render, below: impl Render) -> Markup {
    html! { div.tile { h2 { (label) } p.figure { (figure) } div.muted { (below) } } }
}

pub fn card(title: &str, aside: impl Render, content: Markup) -> Markup {
    html! { section.card { header { h2 { (title) } div.aside { (aside) } } (content) } }
}

pub fn empty(text: &str) -> Markup {
    html! { p.empty { (super::format::prose(text)) } }
}

/// Links that each set one parameter of a page, from `choices` of a value and its label.
pub fn switch(
    page: &str,
    kept: &[(&str, &str)],
    (name, current): (&str, &str),
    choices: &[(&str, &str)],
) -> Markup {
    html! {
        nav.switch aria-label=(name) {
            @for &(value, label) in choices {
                a href=(link(page, &[kept, &[(name, value)]].concat()))
                    aria-current=[(value == current).then_some("true")] { (label) }
            }
        }
    }
}

pub fn search_box(page: &str, kept: &[(&str, &str)], text: &str, hint: &str) -> Markup {
    html! {
        form.search action=(page) role="search" {
            input type="search" name="q" value=(text) placeholder=(hint) aria-label=(hint) maxlength="200";
            @for (name, value) in kept.iter().filter(|(_, value)| !value.is_empty()) {
                input type="hidden" name=(name) value=(value);
            }
            button { "Search" }
        }
    }
}

/// What each colour means, by class.
pub fn legend<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> Markup {
    html! { ul.legend { @for (class, meaning) in entries { li { i class=(class) {} (meaning) } } } }
}
