//! A move between two sites. It looks the same from either, because the UI asks both.

mod lag;
mod steps;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use maud::{Markup, html};
use mrs_client::proto::{Message, MoveProgress, MoveStatus, Site};

use crate::problem::Result;
use crate::view::format::{ago, count, number, prose, utc};
use crate::view::layout::{MIGRATION, Page};
use crate::view::widgets::{badge, card, empty};
use crate::visit::{Cluster, Visit};

/// The page is most needed when the other site is in trouble.
const PEER_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Parameters {
    window: String,
}

/// One of the sites.
#[derive(Default)]
struct Side {
    address: String,
    /// Why nothing else is known of it.
    trouble: Option<String>,
    status: MoveStatus,
    site: Site,
    progress: MoveProgress,
}

impl Side {
    fn new(address: String, mut status: MoveStatus) -> Self {
        let site = status.site.take().unwrap_or_default();
        let progress = MoveProgress::decode(&site.progress[..]).unwrap_or_default();
        Self { address, trouble: None, status, site, progress }
    }

    async fn ask(cluster: &Cluster, address: String) -> Self {
        let ask = async { cluster.peer(&address)?.move_status(Duration::ZERO).await };
        let trouble = match tokio::time::timeout(PEER_PATIENCE, ask).await {
            Ok(Ok(status)) => return Self::new(address, status),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it does not answer".into(),
        };
        Self { address, trouble: Some(trouble), ..Self::default() }
    }

    /// Higher for the site that data flows to. During a switchover, both or neither may be a replica.
    fn receives(&self) -> (bool, bool, bool) {
        let step = self.progress.step();
        (step.is_under_way() || step.is_finishing(), self.site.is_replica(), self.trouble.is_some())
    }
}

pub async fn show(
    visit: Visit,
    State(cluster): State<Arc<Cluster>>,
    Query(parameters): Query<Parameters>,
) -> Result<Page> {
    let window = lag::Window::named(&parameters.window);
    let status = visit.client.move_status(Duration::from_millis(window.millis)).await?;
    let here = Side::new(visit.client.address(), status);
    let peer = match &here.status.latest {
        Some(report) => Some(Side::ask(&cluster, report.peer.clone()).await),
        None => None,
    };
    let mut sides: Vec<_> = [&here].into_iter().chain(&peer).collect();
    sides.sort_by_key(|side| side.receives());
    let target = sides[sides.len() - 1];
    let switched_to = sides.iter().max_by_key(|side| side.progress.steps.last().map(|step| step.at));
    let receiver = peer.as_ref().filter(|_| here.status.latest.as_ref().is_some_and(|it| it.peer_receives));
    let content = html! {
        @if peer.is_some() || here.site.is_replica() || !here.progress.source.is_empty() {
            div.sites { @for side in &sides { (site(&visit, side, side.address == here.address)) } }
            (lag::chart(&here.status, receiver.unwrap_or(&here), window))
            div.columns {
                (steps::list(switched_to.unwrap_or(&target)))
                div { (trees(target)) (changes(&sides, visit.now)) }
            }
        } @else {
            (card("Replication", "", empty(
                "No replicator has reported here. Start a replica with `mrs jobtracker --replica-of`, \
                 and keep it current with `mrs replicate`."
            )))
            (changes(&sides, visit.now))
        }
    };
    Ok(visit.page(MIGRATION, "Migration", content))
}

fn site(visit: &Visit, side: &Side, is_here: bool) -> Markup {
    let gate = side.status.gate.clone().unwrap_or_default();
    let (role, state) = match (&side.trouble, &gate.closure) {
        (Some(_), _) => ("Other site", "unreachable"),
        _ if side.site.is_replica() => ("Replica", "closed"),
        (_, Some(closure)) => ("Primary", if closure.frozen { "frozen" } else { "closed" }),
        (_, None) => ("Primary", "open"),
    };
    html! {
        div.tile {
            h2 { (role) @if is_here { " · this site" } }
            p.figure { (side.address) " " (badge(state)) }
            div.muted {
                @if let Some(trouble) = &side.trouble { (trouble) }
                @else if !side.site.redirect.is_empty() { "Sends its clients to " (side.site.redirect) }
                @else if let Some(closure) = &gate.closure { (visit.describe_closure(closure)) }
                @else { (count(gate.unfinished_jobs, "unfinished job")) }
            }
        }
    }
}

fn trees(target: &Side) -> Markup {
    let MoveProgress { trees, position, set_aside, .. } = &target.progress;
    let aside = html! {
        @if *set_aside > 0 { span.warning { (count(*set_aside, "file")) " set aside" } }
        @if *position > 0 { "log applied up to " (number(*position)) }
    };
    let table = html! {
        div.scroll { table {
            thead { tr { th { "From" } th { "To" } th { "Bulk copy" } } }
            tbody {
                @for tree in trees {
                    tr {
                        td.text { code { (tree.source().display()) } }
                        td.text { code { (tree.target().display()) } }
                        td { (badge(if tree.is_copied { "done" } else { "pending" })) }
                    }
                }
            }
        } }
    };
    html! { @if !trees.is_empty() { (card("Replicated trees", aside, table)) } }
}

fn changes(sides: &[&Side], now: u64) -> Markup {
    let mut changes: Vec<_> =
        sides.iter().flat_map(|side| side.status.changes.iter().map(move |entry| (entry, side))).collect();
    changes.sort_by_key(|(entry, _)| std::cmp::Reverse(entry.at));
    let table = html! {
        div.scroll { table {
            thead {
                tr {
                    th { "When" } th { "Who" } th.wide { "What" } @if sides.len() > 1 { th.minor { "Site" } }
                }
            }
            tbody {
                @for (entry, side) in &changes {
                    tr {
                        td.tight title=(utc(entry.at)) { (ago(entry.at, now)) }
                        td.tight { (entry.user) }
                        td.text { (prose(&entry.detail)) }
                        @if sides.len() > 1 { td.minor.tight.muted { (side.address) } }
                    }
                }
            }
        } }
    };
    card("Who closed what", "", if changes.is_empty() { empty("No gate has been closed.") } else { table })
}
