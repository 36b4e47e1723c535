//! Hosts, racks and data centres: which have a free slot, and which jobs wait for one there.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::BuildHasher;

use mrs_proto::JobId;

use super::HashMap;
use super::trackers::TrackerId;

/// How near a tracker is to some data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Node,
    Rack,
    DataCentre,
    Anywhere,
}

impl Level {
    /// The levels at which places have names, nearest first.
    pub const NAMED: [Self; 3] = [Self::Node, Self::Rack, Self::DataCentre];
}

/// A hash of a place's level and name, so that the indexes neither copy nor compare text. Were two to
/// collide, a map would at worst run far from its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PlaceId(u64);

impl PlaceId {
    /// `name` is a host's at the level of nodes, and otherwise a rack's. `/dc1/rack2` is in the data centre
    /// `dc1`, and a rack with a name of one component is in none.
    pub fn new(level: Level, name: &str) -> Option<Self> {
        let name = if level == Level::DataCentre { name.trim_matches('/').split_once('/')?.0 } else { name };
        Some(Self(foldhash::quality::FixedState::default().hash_one((level as u8, name))))
    }
}

/// Sorts the tracker with the most free slots first, then the one that was given a task longest ago.
pub(super) type Vacancy = (Reverse<u32>, u64, TrackerId);

#[derive(Default, PartialEq, Debug)]
struct Place {
    usable: u32,
    vacancies: BTreeSet<Vacancy>,
}

/// The usable trackers at each place.
#[derive(Default, PartialEq, Debug)]
pub(super) struct Places(HashMap<PlaceId, Place>);

impl Places {
    pub fn has_usable(&self, id: PlaceId) -> bool {
        self.0.contains_key(&id)
    }

    /// The trackers with a free slot there, freest first.
    pub fn vacant_at(&self, id: PlaceId) -> impl Iterator<Item = TrackerId> {
        self.0.get(&id).into_iter().flat_map(|place| &place.vacancies).map(|vacancy| vacancy.2)
    }

    /// Replaces what one tracker contributes: whether it is usable, and its vacancy.
    pub fn update(&mut self, id: PlaceId, before: (bool, Option<Vacancy>), after: (bool, Option<Vacancy>)) {
        let place = self.0.entry(id).or_default();
        place.usable = place.usable + u32::from(after.0) - u32::from(before.0);
        swap(&mut place.vacancies, before.1, after.1);
        if place.usable == 0 {
            self.0.remove(&id);
        }
    }
}

pub(super) fn swap<T: Ord>(set: &mut BTreeSet<T>, before: Option<T>, after: Option<T>) {
    if before != after {
        before.map(|item| set.remove(&item));
        set.extend(after);
    }
}

/// The jobs that found a place full. They do not look there again until they are called.
#[derive(Default)]
pub(super) struct Waitlists {
    lists: HashMap<PlaceId, Vec<JobId>>,
    /// The lists of places where a slot has come free.
    pub called: Vec<(PlaceId, Vec<JobId>)>,
}

impl Waitlists {
    pub fn join(&mut self, place: PlaceId, job: JobId) {
        self.lists.entry(place).or_default().push(job);
    }

    pub fn leave(&mut self, place: PlaceId, job: JobId) {
        let Some(jobs) = self.lists.get_mut(&place) else { return };
        jobs.retain(|&other| other != job);
        if jobs.is_empty() {
            self.lists.remove(&place);
        }
    }

    pub fn call(&mut self, place: PlaceId) {
        self.called.extend(self.lists.remove_entry(&place));
    }

    pub fn entries(&self) -> impl Iterator<Item = (PlaceId, JobId)> {
        self.lists.iter().flat_map(|(&place, jobs)| jobs.iter().map(move |&job| (place, job)))
    }
}
