//! A job's pending maps by host, rack and data centre.
//!
//! Finding a map and a free slot at one place takes constant time, amortised. A place that is found full
//! leaves the job's round and puts the job on its waitlist, so it is not looked at again until a slot has
//! come free there.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use mrs_proto::Split;

use super::detours::{Loss, least_loss};
use crate::scheduler::HashMap;
use crate::scheduler::places::{Level, PlaceId, Places};
use crate::scheduler::trackers::TrackerId;

/// How many maps, or places with a free slot, to look through for one that will do.
pub(super) const LOOK_AHEAD: usize = 16;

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

#[derive(Default)]
struct Home {
    /// Each after its number of homes and its loss elsewhere, so that the maps which can best run in
    /// another place are left to even out the end.
    maps: BTreeSet<(u32, Reverse<Loss>, u32)>,
    standing: Standing,
}

/// The pending maps at each place of one level.
#[derive(Default)]
pub(super) struct MapsByPlace {
    homes: HashMap<PlaceId, Home>,
    /// The places that may have both a pending map and a free slot. They take turns.
    round: VecDeque<PlaceId>,
    /// Places whose waitlists the job has yet to join.
    pub found_full: Vec<PlaceId>,
}

impl MapsByPlace {
    pub fn set_pending(&mut self, level: Level, map: u32, split: &Split, is_pending: bool) {
        let choices = if level == Level::Node { split.best_hosts } else { split.best_racks };
        let entry = (choices, Reverse(least_loss(split)), map);
        for place in homes(split, level) {
            let home = self.homes.entry(place).or_default();
            if !is_pending {
                home.maps.remove(&entry);
            } else if home.maps.insert(entry) && home.standing == Standing::Dropped {
                home.standing = Standing::InRound;
                self.round.push_back(place);
            }
        }
    }

    /// A slot has come free at a place whose waitlist the job was on. Says whether it has a map there.
    pub fn reopen(&mut self, place: PlaceId) -> bool {
        let Some(home) = self.homes.get_mut(&place) else { return false };
        home.standing = Standing::InRound;
        self.round.push_back(place);
        !home.maps.is_empty()
    }

    pub fn waitlisted(&self) -> impl Iterator<Item = PlaceId> {
        self.homes.iter().filter(|(_, home)| home.standing == Standing::Waitlisted).map(|(&place, _)| place)
    }

    /// A map and a free tracker at one place.
    pub fn pair(
        &mut self,
        places: &Places,
        wanted: impl Fn(u32) -> bool,
        allowed: impl Fn(TrackerId) -> bool,
    ) -> Option<(u32, TrackerId)> {
        let mut unsuited = 0;
        while unsuited < self.round.len().min(LOOK_AHEAD) {
            let place = self.round.pop_front()?;
            let home = self.homes.get_mut(&place)?;
            if home.maps.is_empty() {
                home.standing = Standing::Dropped;
            } else if places.vacant_at(place).next().is_none() {
                home.standing = Standing::Waitlisted;
                self.found_full.push(place);
            } else {
                let map = home.maps.iter().map(|&(.., map)| map).take(LOOK_AHEAD).find(|&map| wanted(map));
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

    /// `rebuilt` is made afresh from the pending maps.
    pub fn check_invariants(&self, rebuilt: &Self) {
        let listed = self.homes.iter().filter(|(_, home)| !home.maps.is_empty());
        assert_eq!(listed.clone().count(), rebuilt.homes.len());
        for (place, home) in listed {
            assert!(home.maps == rebuilt.homes[place].maps && home.standing != Standing::Dropped);
        }
        let in_round = self.homes.values().filter(|home| home.standing == Standing::InRound);
        assert_eq!(in_round.count(), self.round.len());
        assert!(self.round.iter().all(|place| self.homes[place].standing == Standing::InRound));
    }
}
