//! How far from its data a job will go just now.
//!
//! This is delay scheduling. A job that finds no free slot near its data lets others have the slots, and
//! goes one level further for each `locality_wait` that passes. Levels with no usable tracker are skipped,
//! so nobody waits for what cannot come. A launch starts the wait again, from the level that it reached.
//!
//! By that rule alone, a job whose data sits on a few machines would keep to them for ever while the rest
//! stand idle. So a job that is [cramped](Backlog::is_cramped) goes on counting its wait, and once it has
//! gone further, stays there until its last wave of maps.

use std::collections::BTreeSet;

use mrs_proto::{JobId, Split};

use super::detours::Detours;
use super::pending::{LOOK_AHEAD, MapsByPlace, homes};
use crate::scheduler::Millis;
use crate::scheduler::places::{Level, PlaceId, Waitlists};
use crate::scheduler::trackers::{Indexes, Tracker, TrackerId, Trackers};

/// How near `tracker` is to the split's data, if the data has a location.
pub(super) fn level(split: &Split, tracker: &Tracker) -> Option<Level> {
    let is_home = |&(level, place): &(Level, PlaceId)| homes(split, level).any(|home| home == place);
    (!split.hosts.is_empty())
        .then(|| tracker.places().find(is_home).map_or(Level::Anywhere, |(level, _)| level))
}

/// The allowed free tracker that is nearest to the split's data, if one is within `reach`.
pub(super) fn nearest_vacancy(
    split: Option<&Split>,
    trackers: &Indexes,
    reach: Level,
    allowed: impl Fn(TrackerId) -> bool,
) -> Option<(Level, TrackerId)> {
    let at = |level| {
        let mut vacant = homes(split?, level).flat_map(|home| trackers.places.vacant_at(home));
        Some((level, vacant.find(|&tracker| allowed(tracker))?))
    };
    Level::NAMED.into_iter().filter(|&level| level <= reach).find_map(at).or_else(|| {
        let anywhere =
            trackers.places.vacant().take_while(|_| reach == Level::Anywhere).find(|&id| allowed(id));
        Some((Level::Anywhere, anywhere?))
    })
}

/// The levels, short of anywhere, at which a usable tracker is near the split.
fn attainable(split: Option<&Split>, trackers: &Indexes) -> impl Iterator<Item = Level> {
    Level::NAMED.into_iter().filter(move |&level| {
        split.is_some_and(|split| homes(split, level).any(|home| trackers.places.has_usable(home)))
    })
}

/// The maps that a job has yet to finish.
pub(super) struct Backlog<'a> {
    pub pending: &'a BTreeSet<u32>,
    pub splits: &'a [Split],
    pub running: usize,
}

impl Backlog<'_> {
    fn is_at_last_wave(&self) -> bool {
        self.pending.len() <= self.running
    }

    /// Whether the job has the maps, and the cluster the free slots, for it to go over twice as fast.
    fn is_cramped(&self, trackers: &Indexes) -> bool {
        !self.is_at_last_wave() && trackers.free_slots > self.running as u64
    }
}

#[derive(Default)]
pub(in crate::scheduler) struct Locality {
    /// By map.
    pending: Vec<bool>,
    maps: [MapsByPlace; 3],
    detours: Detours,
    /// How many attainable levels the last launch went past.
    skipped: usize,
    /// Whether it went past them because the job was cramped.
    has_spread: bool,
    /// Since when the job has been passing up free slots.
    pub(super) passing_since: Option<Millis>,
}

impl Locality {
    /// With every map pending.
    pub(super) fn new(splits: &[Split]) -> Self {
        let pending = vec![true; splits.len()];
        let maps = Level::NAMED.map(|level| MapsByPlace::new(level, splits));
        Self { detours: Detours::of(splits, &pending), pending, maps, ..Self::default() }
    }

    pub(super) fn set_pending(&mut self, map: u32, split: &Split, is_pending: bool) {
        if std::mem::replace(&mut self.pending[map as usize], is_pending) == is_pending {
            return;
        }
        if is_pending {
            Level::NAMED.into_iter().for_each(|level| self.maps[level as usize].put_back(level, map, split));
        }
        self.detours.set_pending(map, split, is_pending);
    }

    /// The nearest pair of a pending map and a free tracker that is within the job's reach, or else the
    /// time at which its reach widens.
    pub(super) fn choose(
        &mut self,
        backlog: &Backlog<'_>,
        (trackers, allowed): (&Trackers, impl Fn(TrackerId) -> bool),
        now: Millis,
        wait: Millis,
    ) -> Result<(Level, u32, TrackerId), Option<Millis>> {
        let index = trackers.index();
        index.places.vacant().find(|&tracker| allowed(tracker)).ok_or(None)?;
        let waited = self.passing_since.map_or(0, |since| now - since);
        let waits = waited.checked_div(wait).unwrap_or(Level::NAMED.len() as u64);
        let Some((level, map, tracker)) = self.nearest(backlog, index, allowed, waits as usize) else {
            return Err(Some(*self.passing_since.get_or_insert(now) + (waits + 1) * wait));
        };
        let cheaper =
            (level > Level::Rack).then(|| self.cheaper_map(backlog.splits, map, &trackers[tracker], index));
        let map = cheaper.flatten().unwrap_or(map);
        let mut levels = attainable(backlog.splits.get(map as usize), index).peekable();
        // A map that no tracker is near says nothing about how long the others should wait.
        if level == Level::Node || levels.peek().is_some() {
            let skipped =
                if level == Level::Node { 0 } else { levels.take_while(|&nearer| nearer < level).count() };
            let is_cramped = backlog.is_cramped(index);
            self.has_spread = !backlog.is_at_last_wave() && (self.has_spread || is_cramped && skipped > 0);
            if skipped > self.skipped || !is_cramped {
                self.passing_since = None;
            }
            self.skipped = if self.has_spread { self.skipped.max(skipped) } else { skipped };
        }
        if backlog.pending.len() == 1 {
            // A map that has to run again starts with a clean slate.
            (self.skipped, self.has_spread, self.passing_since) = (0, false, None);
        }
        Ok((level, map, tracker))
    }

    /// If `chosen` is to leave its rack for `tracker`, the map that loses least by going in its place.
    fn cheaper_map(
        &self,
        splits: &[Split],
        chosen: u32,
        tracker: &Tracker,
        trackers: &Indexes,
    ) -> Option<u32> {
        let split = splits.get(chosen as usize)?;
        let distance = level(split, tracker).filter(|&level| level > Level::Rack)?;
        // A map that no tracker is near has waited for nothing, so it opens the way for no other.
        attainable(Some(split), trackers).next()?;
        let (_, rack) = tracker.places().find(|&(level, _)| level == Level::Rack)?;
        let mut cheapest = self.detours.maps_at(rack).take(LOOK_AHEAD);
        cheapest.find(|&map| level(&splits[map as usize], tracker) <= Some(distance))
    }

    fn nearest(
        &mut self,
        backlog: &Backlog<'_>,
        trackers: &Indexes,
        allowed: impl Fn(TrackerId) -> bool,
        waits: usize,
    ) -> Option<(Level, u32, TrackerId)> {
        let (split, skips) = (|map: u32| backlog.splits.get(map as usize), self.skipped + waits);
        let reach = |map| attainable(split(map), trackers).nth(skips).unwrap_or(Level::Anywhere);
        let mut pair_at = |level: Level| {
            let wanted = |map| level == Level::Node || level <= reach(map);
            let (map, tracker) =
                self.maps[level as usize].pair(&trackers.places, &self.pending, wanted, &allowed)?;
            Some((level, map, tracker))
        };
        pair_at(Level::Node).or_else(|| {
            let first_few = backlog.pending.iter().take(LOOK_AHEAD).map(|&map| (reach(map), map));
            let (furthest, map) = first_few.min_by_key(|&(reach, _)| std::cmp::Reverse(reach))?;
            let mut levels = [Level::Rack, Level::DataCentre].into_iter().filter(|&level| level <= furthest);
            levels.find_map(pair_at).or_else(|| {
                let (level, tracker) = nearest_vacancy(split(map), trackers, furthest, &allowed)?;
                Some((level, map, tracker))
            })
        })
    }

    /// Says whether the job still has a map at this place, where a slot has come free.
    pub fn reopen(&mut self, place: PlaceId) -> bool {
        self.maps.iter_mut().any(|maps| maps.reopen(place, &self.pending))
    }

    pub fn join_waitlists(&mut self, job: JobId, waitlists: &mut Waitlists) {
        let found_full = self.maps.iter_mut().flat_map(|maps| maps.found_full.drain(..));
        found_full.for_each(|place| waitlists.join(place, job));
    }

    pub fn waitlisted(&self) -> impl Iterator<Item = PlaceId> {
        self.maps.iter().flat_map(MapsByPlace::waitlisted)
    }

    pub(super) fn check_invariants(&self, splits: &[Split], pending: &BTreeSet<u32>) {
        assert!((0..).zip(&self.pending).all(|(map, &is_pending)| pending.contains(&map) == is_pending));
        for level in Level::NAMED {
            self.maps[level as usize].check_invariants(&MapsByPlace::new(level, splits), &self.pending);
        }
        assert!(self.detours == Detours::of(splits, &self.pending));
    }
}
