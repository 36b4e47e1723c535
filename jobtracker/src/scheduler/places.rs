//! Hosts, racks and data centres, and which jobs wait for a free slot there.

use std::hash::BuildHasher;

use mrs_proto::JobId;

use super::HashMap;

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
