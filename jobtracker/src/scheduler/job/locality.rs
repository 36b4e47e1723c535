//! Pending maps by host and by rack, and how far from its data a job will go just now.
//!
//! This is delay scheduling. A job that finds no free slot near its data lets others have the slots, and
//! widens its reach by one level for each `locality_wait` that passes. A launch nearer to the data
//! narrows it again.

use std::collections::BTreeSet;

use mrs_proto::Split;

use crate::scheduler::trackers::{Indexes, Places, Tracker, TrackerId};
use crate::scheduler::{HashMap, Millis};

/// How many pending maps to look through for one that no tracker is near. Bounds a placement's cost.
const LOOK_AHEAD: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    #[default]
    Node,
    Rack,
    Anywhere,
}

fn best_hosts(split: &Split) -> impl Iterator<Item = &String> {
    split.hosts.iter().take(split.best_hosts as usize)
}

fn best_racks(split: &Split) -> impl Iterator<Item = &String> {
    split.racks.iter().take(split.best_racks as usize)
}

/// How near `tracker` is to the split's data, if the data has a location.
pub(super) fn level(split: &Split, tracker: &Tracker) -> Option<Level> {
    let level = if best_hosts(split).any(|host| *host == tracker.host) {
        Level::Node
    } else if best_racks(split).any(|rack| *rack == tracker.rack) {
        Level::Rack
    } else {
        Level::Anywhere
    };
    (!split.hosts.is_empty()).then_some(level)
}

/// The nearest that any usable tracker is to the split. Nothing is gained by waiting for better.
fn best_possible(split: Option<&Split>, trackers: &Indexes) -> Level {
    match split {
        Some(split) if best_hosts(split).any(|host| trackers.hosts.has_usable(host)) => Level::Node,
        Some(split) if best_racks(split).any(|rack| trackers.racks.has_usable(rack)) => Level::Rack,
        _ => Level::Anywhere,
    }
}

#[derive(Default, PartialEq)]
struct MapsByPlace(HashMap<String, BTreeSet<u32>>);

impl MapsByPlace {
    fn set(&mut self, place: &str, map: u32, is_pending: bool) {
        match self.0.get_mut(place) {
            Some(maps) if is_pending => drop(maps.insert(map)),
            None if is_pending => drop(self.0.insert(place.to_owned(), BTreeSet::from([map]))),
            Some(maps) => {
                maps.remove(&map);
                if maps.is_empty() {
                    self.0.remove(place);
                }
            }
            None => {}
        }
    }

    /// A map and a free tracker at one place. Walks whichever of the two sides has fewer places.
    fn pair(
        &self,
        places: &Places,
        wanted: impl Fn(u32) -> bool,
        allowed: impl Fn(TrackerId) -> bool,
    ) -> Option<(u32, TrackerId)> {
        let pair_at = |place: &String| {
            let maps = self.0.get(place)?;
            let tracker = places.vacant_at(place).find(|&tracker| allowed(tracker))?;
            Some((maps.iter().copied().take(LOOK_AHEAD).find(|&map| wanted(map))?, tracker))
        };
        if self.0.len() <= places.vacant().len() {
            self.0.keys().find_map(pair_at)
        } else {
            places.vacant().find_map(pair_at)
        }
    }
}

#[derive(Default)]
pub(super) struct LocalityIndex {
    by_host: MapsByPlace,
    by_rack: MapsByPlace,
    /// Of the last launch that had a choice.
    level: Level,
    /// Since when the job has been passing up free slots.
    pub passing_since: Option<Millis>,
}

impl LocalityIndex {
    pub fn new(splits: &[Split]) -> Self {
        let mut index = Self::default();
        (0..).zip(splits).for_each(|(map, split)| index.set_pending(map, split, true));
        index
    }

    pub fn set_pending(&mut self, map: u32, split: &Split, is_pending: bool) {
        best_hosts(split).for_each(|host| self.by_host.set(host, map, is_pending));
        best_racks(split).for_each(|rack| self.by_rack.set(rack, map, is_pending));
    }

    pub fn lists_the_same_as(&self, other: &Self) -> bool {
        self.by_host == other.by_host && self.by_rack == other.by_rack
    }

    /// The nearest pair of a pending map and a free tracker that is within the job's reach, or else the
    /// time at which its reach widens.
    pub fn choose(
        &mut self,
        (pending, splits): (&BTreeSet<u32>, &[Split]),
        (trackers, allowed): (&Indexes, impl Fn(TrackerId) -> bool),
        now: Millis,
        wait: Millis,
    ) -> Result<(u32, TrackerId), Option<Millis>> {
        let anywhere = trackers.vacant().find(|&tracker| allowed(tracker)).ok_or(None)?;
        let waited = self.passing_since.map_or(0, |since| now - since);
        let steps = waited.checked_div(wait).unwrap_or(2);
        let reach = [Level::Node, Level::Rack, Level::Anywhere][(self.level as u64 + steps).min(2) as usize];
        let best = |map: u32| best_possible(splits.get(map as usize), trackers);
        let goes_to = |level: Level| move |map: u32| level <= reach.max(best(map));

        let near =
            |level, maps: &MapsByPlace, places| Some((level, maps.pair(places, goes_to(level), &allowed)?));
        let far = || {
            let map = pending.iter().copied().take(LOOK_AHEAD).find(|&map| goes_to(Level::Anywhere)(map))?;
            Some((Level::Anywhere, (map, anywhere)))
        };
        let found = near(Level::Node, &self.by_host, &trackers.hosts)
            .or_else(|| near(Level::Rack, &self.by_rack, &trackers.racks))
            .or_else(far);
        let Some((level, (map, tracker))) = found else {
            return Err(Some(*self.passing_since.get_or_insert(now) + (steps + 1) * wait));
        };
        // A map that no tracker is near says nothing about how long the others should wait.
        match best(map) {
            Level::Anywhere => {}
            best => (self.level, self.passing_since) = (if level > best { level } else { Level::Node }, None),
        }
        Ok((map, tracker))
    }
}
