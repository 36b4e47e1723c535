//! A job's pending maps by host, rack and data centre.
//!
//! Finding a map and a free slot at one place takes constant time, amortised. A place that is found full
//! leaves the job's round and puts the job on its waitlist, so it is not looked at again until a slot has
//! come free there. A map that starts stays in the lists of its places, until it is next met there.

use std::cmp::Reverse;
use std::collections::VecDeque;

use mrs_proto::Split;

use super::detours::{Loss, least_loss};
use crate::scheduler::HashMap;
use crate::scheduler::places::{Level, PlaceId};
use crate::scheduler::trackers::TrackerId;
use crate::scheduler::vacancies::Places;

/// How many maps, or places with a free slot, to look through for one that will do.
pub(super) const LOOK_AHEAD: usize = 16;
/// How many places to make room for at first, at most.
const LIKELY_PLACES: usize = 4096;

/// The places of one level that tie for the most of a split's bytes.
pub(super) fn homes(split: &Split, level: Level) -> impl Iterator<Item = PlaceId> {
    let (names, best) = match level {
        Level::Node => (&split.hosts, split.best_hosts),
        _ => (&split.racks, split.best_racks),
    };
    names.iter().take(best as usize).filter_map(move |name| PlaceId::new(level, name))
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Standing {
    /// It had no pending maps when its turn came.
    #[default]
    Dropped,
    InRound,
    Waitlisted,
}

/// A map, after its number of homes and its loss elsewhere, so that the maps which can best run in another
/// place are left to even out the end.
type Entry = (u16, Reverse<Loss>, u32);

fn entry(level: Level, map: u32, split: &Split) -> Entry {
    let choices = if level == Level::Node { split.best_hosts } else { split.best_racks };
    (choices.try_into().unwrap_or(u16::MAX), Reverse(least_loss(split)), map)
}

/// A place's list is `entries[start..end]`, in order. There is room before it for the maps that have left.
#[derive(Default)]
struct Home {
    start: usize,
    end: usize,
    standing: Standing,
}

impl Home {
    fn insert(&mut self, entries: &mut [Entry], entry: Entry) {
        let Err(earlier) = entries[self.start..self.end].binary_search(&entry) else { return };
        entries.copy_within(self.start..self.start + earlier, self.start - 1);
        self.start -= 1;
        entries[self.start + earlier] = entry;
    }

    /// The first of the next few pending maps that is wanted. Drops the maps on the way that have started.
    fn find(&mut self, entries: &mut [Entry], pending: &[bool], wanted: impl Fn(u32) -> bool) -> Option<u32> {
        let mut at = self.start;
        while at < self.end.min(self.start + LOOK_AHEAD) {
            let (.., map) = entries[at];
            if !pending[map as usize] {
                entries.copy_within(self.start..at, self.start + 1);
                self.start += 1;
            } else if wanted(map) {
                return Some(map);
            }
            at += 1;
        }
        None
    }

    fn has_maps(&mut self, entries: &mut [Entry], pending: &[bool]) -> bool {
        self.find(entries, pending, |_| true).is_some()
    }
}

/// The pending maps at each place of one level. Where a method takes `pending`, that is by map.
#[derive(Default)]
pub(super) struct MapsByPlace {
    homes: HashMap<PlaceId, Home>,
    entries: Vec<Entry>,
    /// The places that may have both a pending map and a free slot. They take turns.
    round: VecDeque<PlaceId>,
    /// Places whose waitlists the job has yet to join.
    pub found_full: Vec<PlaceId>,
}

impl MapsByPlace {
    /// With every map pending.
    pub fn new(level: Level, splits: &[Split]) -> Self {
        let mut listed = Vec::new();
        for (map, split) in (0..).zip(splits) {
            let entry = entry(level, map, split);
            listed.extend(homes(split, level).map(|place| (entry, place)));
        }
        let mut index = Self { entries: vec![Entry::default(); listed.len()], ..Self::default() };
        index.homes.reserve(listed.len().min(LIKELY_PLACES));
        for &(_, place) in &listed {
            let join = || {
                index.round.push_back(place);
                Home { standing: Standing::InRound, ..Home::default() }
            };
            index.homes.entry(place).or_insert_with(join).end += 1;
        }
        let mut taken = 0;
        for home in index.homes.values_mut() {
            taken += home.end;
            (home.start, home.end) = (taken, taken);
        }
        // Last first, so that nothing has to move.
        listed.sort_by_key(|&(entry, _)| entry);
        for (entry, place) in listed.into_iter().rev() {
            index.homes.entry(place).or_default().insert(&mut index.entries, entry);
        }
        index
    }

    /// The map is pending again.
    pub fn put_back(&mut self, level: Level, map: u32, split: &Split) {
        for place in homes(split, level) {
            let home = self.homes.entry(place).or_default();
            home.insert(&mut self.entries, entry(level, map, split));
            if home.standing == Standing::Dropped {
                home.standing = Standing::InRound;
                self.round.push_back(place);
            }
        }
    }

    /// A slot has come free at a place whose waitlist the job was on. Says whether it has a map there.
    pub fn reopen(&mut self, place: PlaceId, pending: &[bool]) -> bool {
        let Some(home) = self.homes.get_mut(&place) else { return false };
        home.standing = Standing::InRound;
        self.round.push_back(place);
        home.has_maps(&mut self.entries, pending)
    }

    pub fn waitlisted(&self) -> impl Iterator<Item = PlaceId> {
        self.homes.iter().filter(|(_, home)| home.standing == Standing::Waitlisted).map(|(&place, _)| place)
    }

    /// A map and a free tracker at one place.
    pub fn pair(
        &mut self,
        places: &Places,
        pending: &[bool],
        wanted: impl Fn(u32) -> bool,
        allowed: impl Fn(TrackerId) -> bool,
    ) -> Option<(u32, TrackerId)> {
        let mut unsuited = 0;
        while unsuited < self.round.len().min(LOOK_AHEAD) {
            let place = self.round.pop_front()?;
            let home = self.homes.get_mut(&place)?;
            if !home.has_maps(&mut self.entries, pending) {
                home.standing = Standing::Dropped;
            } else if places.vacant_at(place).next().is_none() {
                home.standing = Standing::Waitlisted;
                self.found_full.push(place);
            } else {
                let map = home.find(&mut self.entries, pending, &wanted);
                let pair = map.zip(places.vacant_at(place).find(|&tracker| allowed(tracker)));
                self.round.push_back(place);
                if pair.is_some() {
                    return pair;
                }
                unsuited += 1;
            }
        }
        None
    }

    fn pending_at(&self, place: &PlaceId, pending: &[bool]) -> Vec<Entry> {
        let Home { start, end, .. } = self.homes[place];
        self.entries[start..end].iter().copied().filter(|&(.., map)| pending[map as usize]).collect()
    }

    /// `rebuilt` is made afresh from the splits.
    pub fn check_invariants(&self, rebuilt: &Self, pending: &[bool]) {
        assert_eq!(self.homes.len(), rebuilt.homes.len());
        for (place, home) in &self.homes {
            let maps = self.pending_at(place, pending);
            assert_eq!(maps, rebuilt.pending_at(place, pending));
            assert!(maps.is_empty() || home.standing != Standing::Dropped);
        }
        let in_round = self.homes.values().filter(|home| home.standing == Standing::InRound);
        assert_eq!(in_round.count(), self.round.len());
        assert!(self.round.iter().all(|place| self.homes[place].standing == Standing::InRound));
    }
}
