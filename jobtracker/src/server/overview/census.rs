//! A copy of how all trackers stand. It is taken only while someone looks, and all who look share it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use mrs_proto::text::natural_order;
use mrs_proto::{Page, Rack, RackPage, TrackerLoad, TrackerPage, TrackerSearch, TrackerState, TrackerTotals};
use tokio::sync::Mutex;
use tokio::task::block_in_place;
use tokio::time::Instant;
use tonic::Status;

use super::page_of;
use crate::server::event_loop::Core;

const MAX_AGE: Duration = Duration::from_secs(1);
/// About a millisecond of the scheduler's time.
const TRACKERS_PER_STEP: u32 = 4096;
const MAX_TRACKERS_OF_RACK: usize = 120;

#[derive(Default)]
pub(super) struct LatestCensus(Mutex<Option<(Instant, Arc<Census>)>>);

impl LatestCensus {
    pub async fn get(&self, core: &Core) -> Result<Arc<Census>, Status> {
        let mut latest = self.0.lock().await;
        if let Some((_, census)) = latest.as_ref().filter(|(taken, _)| taken.elapsed() < MAX_AGE) {
            return Ok(census.clone());
        }
        let (mut trackers, mut first) = (Vec::new(), 0);
        while let Some(step) =
            core.ask(move |scheduler| scheduler.tracker_loads(first..first + TRACKERS_PER_STEP)).await?
        {
            trackers.extend(step);
            first += TRACKERS_PER_STEP;
        }
        let census = Arc::new(block_in_place(|| Census::new(trackers)));
        *latest = Some((Instant::now(), census.clone()));
        Ok(census)
    }
}

pub(super) struct Census {
    /// Each with all its trackers.
    racks: Vec<Rack>,
    totals: TrackerTotals,
}

impl Census {
    fn new(trackers: Vec<TrackerLoad>) -> Self {
        let totals = add_up(&trackers);
        let mut by_rack = HashMap::<_, Vec<_>>::new();
        trackers.into_iter().for_each(|load| by_rack.entry(load.rack.clone()).or_default().push(load));
        let rack = |(name, mut trackers): (String, Vec<TrackerLoad>)| {
            trackers.sort_by(|a, b| natural_order(&a.host, &b.host));
            Rack { name, totals: Some(add_up(&trackers)), trackers }
        };
        let mut racks: Vec<_> = by_rack.into_iter().map(rack).collect();
        racks.sort_by(|a, b| natural_order(&a.name, &b.name));
        Self { racks, totals }
    }

    pub fn racks(&self, page: Page) -> RackPage {
        let abridge = |rack: &Rack| {
            let troubled = rack.totals.map_or(0, |totals| totals.trackers - totals.active) as usize;
            let mut places_for_active = troubled..MAX_TRACKERS_OF_RACK;
            let is_shown = |load: &&TrackerLoad| !is_active(load) || places_for_active.next().is_some();
            let trackers =
                rack.trackers.iter().filter(is_shown).take(MAX_TRACKERS_OF_RACK).cloned().collect();
            Rack { name: rack.name.clone(), totals: rack.totals, trackers }
        };
        RackPage {
            totals: Some(self.totals),
            all_racks: self.racks.len() as u32,
            racks: page_of(&self.racks, page).map(abridge).collect(),
        }
    }

    pub fn find(&self, search: &TrackerSearch) -> TrackerPage {
        let text = search.text.trim().to_lowercase();
        let has_text = |name: &str| text.is_empty() || name.to_lowercase().contains(&text);
        let mut found = Vec::new();
        for rack in self.racks.iter().filter(|rack| search.rack.is_empty() || rack.name == search.rack) {
            let rack_has_text = has_text(&rack.name);
            found.extend(rack.trackers.iter().filter(|load| {
                (search.states.is_empty() || search.states.contains(&load.state))
                    && (rack_has_text || has_text(&load.host))
            }));
        }
        TrackerPage {
            matches: found.len() as u32,
            trackers: page_of(found, search.page.unwrap_or_default()).cloned().collect(),
        }
    }
}

fn is_active(load: &TrackerLoad) -> bool {
    load.state() == TrackerState::Active
}

fn add_up(trackers: &[TrackerLoad]) -> TrackerTotals {
    let mut totals = TrackerTotals { trackers: trackers.len() as u32, ..TrackerTotals::default() };
    for load in trackers.iter().filter(|load| is_active(load)) {
        totals.active += 1;
        totals.slots += u64::from(load.slots);
        totals.running += u64::from(load.running);
    }
    totals
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Twelve racks of 200 trackers, of which the last is lost.
    fn census() -> Census {
        let load = |number: u32| TrackerLoad {
            host: format!("Node{number}"),
            rack: format!("/rack{}", number / 200),
            state: if number % 200 == 199 { TrackerState::Lost } else { TrackerState::Active }.into(),
            slots: 4,
            running: 1,
            ..TrackerLoad::default()
        };
        Census::new((0..2400).rev().map(load).collect())
    }

    #[test]
    fn a_large_rack_is_abridged_and_keeps_its_troubled_trackers() {
        let page = census().racks(Page { offset: 9, limit: 2 });
        assert_eq!(
            page.totals,
            Some(TrackerTotals { trackers: 2400, active: 2388, slots: 9552, running: 2388 })
        );
        assert_eq!(page.racks.iter().map(|rack| &rack.name[..]).collect::<Vec<_>>(), ["/rack9", "/rack10"]);
        let trackers = &page.racks[0].trackers;
        assert_eq!(trackers.len(), MAX_TRACKERS_OF_RACK);
        assert_eq!([&trackers[0].host, &trackers[MAX_TRACKERS_OF_RACK - 1].host], ["Node1800", "Node1999"]);
    }

    #[test]
    fn trackers_are_found_by_name_rack_and_state() {
        let page = Some(Page { offset: 0, limit: u32::MAX });
        let find = |text: &str, rack: &str, states: &[TrackerState]| {
            let states = states.iter().map(|&state| state.into()).collect();
            let found = census().find(&TrackerSearch { page, text: text.into(), rack: rack.into(), states });
            (found.matches, found.trackers.len())
        };
        assert_eq!(find("", "", &[]), (2400, 200));
        assert_eq!(find(" nODE239 ", "", &[]), (11, 11));
        assert_eq!(find("rack1", "", &[TrackerState::Lost]), (3, 3));
        assert_eq!(find("", "/rack1", &[TrackerState::Lost]), (1, 1));
    }
}
