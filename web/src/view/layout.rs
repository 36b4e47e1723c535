//! The frame around every page.

use axum::response::Html;
use maud::{DOCTYPE, Markup, html};
use mrs_client::proto::GateClosure;

use super::format::ago;
use super::link;
use crate::visit::Visit;

pub type Page = Html<String>;

#[derive(PartialEq)]
pub enum Updates {
    Live,
    Never,
}

/// A part of the UI, by the name of its first page and in words.
#[derive(Clone, Copy, PartialEq)]
pub struct Section(&'static str, &'static str);

pub const CLUSTER: Section = Section("cluster", "Cluster");
pub const TRACKERS: Section = Section("trackers", "Trackers");
pub const JOBS: Section = Section("jobs", "Jobs");
pub const MIGRATION: Section = Section("migration", "Migration");

pub fn document(title: &str, updates: Updates, body: Markup) -> Page {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · mrs" }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/style.css";
                link rel="stylesheet" href="/charts.css";
                script type="module" src="/live.js" {}
            }
            body data-live[updates == Updates::Live] {
                p #stale role="status" {}
                div #page { (body) }
            }
        }
    };
    // Logs and errors may hold a terminal's colour codes.
    Html(page.into_string().replace('\x1b', "␛"))
}

impl Visit {
    pub fn page(&self, section: Section, title: &str, content: Markup) -> Page {
        let body = html! {
            (self.top_bar(section))
            div.banners { @for closure in self.closures() { (self.banner(closure)) } }
            main { (content) }
        };
        document(title, Updates::Live, body)
    }

    /// A page that asks a question, and stays as it is while the user decides.
    pub fn dialog(&self, section: Section, question: &str, content: Markup) -> Page {
        let body = html! {
            (self.top_bar(section))
            main.dialog { section.card { h1 { (question) } (content) } }
        };
        document(question, Updates::Never, body)
    }

    fn top_bar(&self, current: Section) -> Markup {
        html! {
            header.top { div {
                a.brand href="cluster" { img src="/icon.svg" alt="" width="22" height="22"; "mrs" }
                nav aria-label="Sections" {
                    @for section in [CLUSTER, TRACKERS, JOBS, MIGRATION] {
                        a href=(section.0) aria-current=[(section == current).then_some("page")] {
                            (section.1)
                        }
                    }
                }
                span.connection title={ "JobTracker " (self.summary.version) } { (self.client.address()) }
                span.user {
                    (self.user.name)
                    @if self.user.name != self.user.role().to_string() {
                        span.muted { " · " (self.user.role()) }
                    }
                }
            } }
        }
    }

    fn banner(&self, closure: &GateClosure) -> Markup {
        html! {
            div.banner.frozen[closure.frozen] {
                p {
                    strong {
                        @if closure.queue.is_empty() { "The gate" }
                        @else { "The gate of queue " bdi { (closure.queue) } }
                        @if closure.frozen { " is closed and frozen." } @else { " is closed." }
                    }
                    " " (self.describe_closure(closure))
                }
                @if self.is_admin() {
                    a.button href=(link("open-gate", &[("queue", &closure.queue)])) { "Open…" }
                }
            }
        }
    }

    pub fn describe_closure(&self, closure: &GateClosure) -> Markup {
        html! {
            "By " (closure.by) ", " (ago(closure.at, self.now))
            @if closure.reason.is_empty() { "." }
            @else { ": " bdi { (super::format::prose(&closure.reason)) } }
        }
    }
}
