//! A job's pending maps by host, rack and data centre.
//!
//! Finding a map and a free slot at one place takes constant time, amortised. A place that is found full
//! leaves the job's round and puts the job on its waitlist, so it is not looked at again until a slot has
//! come free there.

use std::collections::{BTreeSet, VecDeque};

use mrs_proto::Split;

use crate::scheduler::HashMap;
use crate::scheduler::places::{Level, Places, data_centre};
use crate::scheduler::trackers::TrackerId;

/// How many maps, or places with a free slot, to look through for one that will do.
pub(super) const LOOK_AHEAD: usize = 16;

/// The places of one level that tie for the most of a split's bytes.
pub(super) fn homes(split: &Split, level: Level) -> impl Iterator<Item = &str> {
    let (names, best) = match level {
        Level::Node => (&split.hosts, split.best_hosts),
        _ => (&split.racks, split.best_racks),
    };
    let name_of = move |name| if level == Level::DataCentre { data_centre(name) } else { Some(name) };
    names.iter().take(best as usize).map(String::as_str).filter_map(name_of)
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
    /// Each after its number of homes, so that maps which have a choice are left to even out the end.
    maps: BTreeSet<(u32, u32)>,
    standing: Standing,
}

/// The pending maps at each place of one level.
#[derive(Default)]
pub(super) struct MapsByPlace {
    homes: HashMap<String, Home>,
    /// The places that may have both a pending map and a free slot. They take turns.
    round: VecDeque<String>,
    /// Places whose waitlists the job has yet to join.
    pub found_full: Vec<String>,
}

impl MapsByPlace {
    pub fn set_pending(&mut self, level: Level, map: u32, split: &Split, is_pending: bool) {
        let entry = (homes(split, level).count() as u32, map);
        for name in homes(split, level) {
            if is_pending && !self.homes.contains_key(name) {
                self.homes.insert(name.to_owned(), Home::default());
            }
            let Some(home) = self.homes.get_mut(name) else { continue };
            if !is_pending {
                home.maps.remove(&entry);
            } else if home.maps.insert(entry) && home.standing == Standing::Dropped {
                home.standing = Standing::InRound;
                self.round.push_back(name.to_owned());
            }
        }
    }

    /// A slot has come free at a place whose waitlist the job was on. Says whether it has a map there.
    pub fn reopen(&mut self, name: &str) -> bool {
        let Some(home) = self.homes.get_mut(name) else { return false };
        home.standing = Standing::InRound;
        self.round.push_back(name.to_owned());
        !home.maps.is_empty()
    }

    pub fn waitlisted(&self) -> impl Iterator<Item = &str> {
        self.homes.iter().filter(|(_, home)| home.standing == Standing::Waitlisted).map(|(name, _)| &**name)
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
            let name = self.round.pop_front()?;
            let home = self.homes.get_mut(&name)?;
            if home.maps.is_empty() {
                home.standing = Standing::Dropped;
            } else if places.vacant_at(&name).next().is_none() {
                home.standing = Standing::Waitlisted;
                self.found_full.push(name);
            } else {
                let map = home.maps.iter().map(|&(_, map)| map).take(LOOK_AHEAD).find(|&map| wanted(map));
                let pair = map.zip(places.vacant_at(&name).find(|&tracker| allowed(tracker)));
                self.round.push_back(name);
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
        for (name, home) in listed {
            assert!(home.maps == rebuilt.homes[name].maps && home.standing != Standing::Dropped);
        }
        let in_round = self.homes.values().filter(|home| home.standing == Standing::InRound);
        assert_eq!(in_round.count(), self.round.len());
        assert!(self.round.iter().all(|name| self.homes[name].standing == Standing::InRound));
    }
}
