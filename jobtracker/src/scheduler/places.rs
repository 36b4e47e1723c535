//! Hosts, racks and data centres: which have a free slot, and which jobs wait for one there.

use std::cmp::Reverse;
use std::collections::BTreeSet;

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

/// `dc1` for `/dc1/rack2`. A rack with a name of one component is in none.
pub(super) fn data_centre(rack: &str) -> Option<&str> {
    rack.trim_matches('/').split_once('/').map(|(first, _)| first)
}

/// Sorts the tracker with the most free slots first, then the one that was given a task longest ago.
pub(super) type Vacancy = (Reverse<u32>, u64, TrackerId);

#[derive(Default, PartialEq, Debug)]
struct Place {
    usable: u32,
    vacancies: BTreeSet<Vacancy>,
}

/// The usable trackers at each place of one level.
#[derive(Default, PartialEq, Debug)]
pub(super) struct Places(HashMap<String, Place>);

impl Places {
    pub fn has_usable(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The trackers with a free slot there, freest first.
    pub fn vacant_at(&self, name: &str) -> impl Iterator<Item = TrackerId> {
        self.0.get(name).into_iter().flat_map(|place| &place.vacancies).map(|vacancy| vacancy.2)
    }

    /// Replaces what one tracker contributes: whether it is usable, and its vacancy.
    pub fn update(&mut self, name: &str, before: (bool, Option<Vacancy>), after: (bool, Option<Vacancy>)) {
        if after.0 && !self.has_usable(name) {
            self.0.insert(name.to_owned(), Place::default());
        }
        let Some(place) = self.0.get_mut(name) else { return };
        place.usable = place.usable + u32::from(after.0) - u32::from(before.0);
        swap(&mut place.vacancies, before.1, after.1);
        if place.usable == 0 {
            self.0.remove(name);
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
    by_level: [HashMap<String, BTreeSet<JobId>>; 3],
    /// The lists of places where a slot has come free.
    pub called: Vec<(Level, String, BTreeSet<JobId>)>,
}

impl Waitlists {
    pub fn join(&mut self, level: Level, name: String, job: JobId) {
        self.by_level[level as usize].entry(name).or_default().insert(job);
    }

    pub fn leave(&mut self, level: Level, name: &str, job: JobId) {
        let lists = &mut self.by_level[level as usize];
        if lists.get_mut(name).is_some_and(|jobs| jobs.remove(&job) && jobs.is_empty()) {
            lists.remove(name);
        }
    }

    pub fn call(&mut self, level: Level, name: &str) {
        let list = self.by_level[level as usize].remove_entry(name);
        self.called.extend(list.map(|(name, jobs)| (level, name, jobs)));
    }

    pub fn entries(&self) -> impl Iterator<Item = (Level, &str, JobId)> {
        let lists = Level::NAMED.into_iter().zip(&self.by_level);
        lists.flat_map(|(level, lists)| {
            lists
                .iter()
                .flat_map(move |(name, jobs)| jobs.iter().map(move |&job| (level, name.as_str(), job)))
        })
    }
}
