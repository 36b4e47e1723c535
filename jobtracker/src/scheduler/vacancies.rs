//! The trackers with a free slot, at each place and in all.
//!
//! A place has a line for each number of free slots. A tracker whose number changes goes to the back of its
//! new line, so equally free trackers take turns. The lines are linked through one array, and a change costs
//! the same on any size of cluster.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::HashMap;
use super::places::{Level, PlaceId};
use super::trackers::TrackerId;

/// What a tracker gives the places that it is at.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Share {
    pub usable: bool,
    pub free: u32,
}

/// A tracker's neighbours in a line. One beyond either end means nothing.
#[derive(Clone, Copy, Debug)]
struct Link {
    ahead: TrackerId,
    behind: TrackerId,
}

/// By tracker, then by level.
#[derive(Default, Debug)]
struct Links(Vec<[Link; 4]>);

impl Links {
    fn of(&mut self, tracker: TrackerId, level: Level) -> &mut Link {
        &mut self.0[tracker.index()][level as usize]
    }
}

#[derive(Debug)]
struct Line {
    free: u32,
    first: TrackerId,
    last: TrackerId,
}

#[derive(Debug)]
struct Place {
    level: Level,
    usable: u32,
    /// Freest first. None is empty.
    lines: SmallVec<[Line; 1]>,
}

impl Place {
    fn new(level: Level) -> Self {
        Self { level, usable: 0, lines: SmallVec::new() }
    }

    fn line(&self, free: u32) -> Result<usize, usize> {
        self.lines.binary_search_by_key(&Reverse(free), |line| Reverse(line.free))
    }

    fn update(&mut self, links: &mut Links, tracker: TrackerId, before: Share, after: Share) {
        self.usable = self.usable + u32::from(after.usable) - u32::from(before.usable);
        if before.free != after.free {
            self.leave(links, tracker, before.free);
            if after.free > 0 {
                self.join(links, tracker, after.free);
            }
        }
    }

    fn join(&mut self, links: &mut Links, tracker: TrackerId, free: u32) {
        let ahead = match self.line(free) {
            Ok(at) => std::mem::replace(&mut self.lines[at].last, tracker),
            Err(at) => {
                self.lines.insert(at, Line { free, first: tracker, last: tracker });
                tracker
            }
        };
        links.of(ahead, self.level).behind = tracker;
        *links.of(tracker, self.level) = Link { ahead, behind: tracker };
    }

    fn leave(&mut self, links: &mut Links, tracker: TrackerId, free: u32) {
        let Ok(at) = self.line(free) else { return };
        let (line, Link { ahead, behind }) = (&mut self.lines[at], *links.of(tracker, self.level));
        match (line.first == tracker, line.last == tracker) {
            (true, true) => _ = self.lines.remove(at),
            (true, false) => line.first = behind,
            (false, true) => line.last = ahead,
            (false, false) => {
                links.of(ahead, self.level).behind = behind;
                links.of(behind, self.level).ahead = ahead;
            }
        }
    }

    /// Each tracker in line, with its number of free slots.
    fn vacant<'a>(&'a self, links: &'a Links) -> impl Iterator<Item = (TrackerId, u32)> {
        self.lines.iter().flat_map(move |line| {
            let mut previous = None::<TrackerId>;
            std::iter::from_fn(move || {
                let next = match previous {
                    None => line.first,
                    Some(tracker) if tracker == line.last => return None,
                    Some(tracker) => links.0[tracker.index()][self.level as usize].behind,
                };
                previous = Some(next);
                Some((next, line.free))
            })
        })
    }
}

#[derive(Debug)]
pub(super) struct Places {
    /// Those with a usable tracker.
    named: HashMap<PlaceId, Place>,
    anywhere: Place,
    links: Links,
}

impl Default for Places {
    fn default() -> Self {
        let (named, links) = Default::default();
        Self { named, anywhere: Place::new(Level::Anywhere), links }
    }
}

impl Places {
    pub fn has_usable(&self, id: PlaceId) -> bool {
        self.named.contains_key(&id)
    }

    /// The trackers with a free slot there, freest first.
    pub fn vacant_at(&self, id: PlaceId) -> impl Iterator<Item = TrackerId> {
        self.named
            .get(&id)
            .into_iter()
            .flat_map(|place| place.vacant(&self.links))
            .map(|(tracker, _)| tracker)
    }

    /// All trackers with a free slot, freest first.
    pub fn vacant(&self) -> impl Iterator<Item = TrackerId> {
        self.anywhere.vacant(&self.links).map(|(tracker, _)| tracker)
    }

    /// Replaces what one tracker gives its `places`.
    pub fn update(
        &mut self,
        tracker: TrackerId,
        places: impl Iterator<Item = (Level, PlaceId)>,
        before: Share,
        after: Share,
    ) {
        if self.links.0.len() <= tracker.index() {
            self.links.0.resize(tracker.index() + 1, [Link { ahead: tracker, behind: tracker }; 4]);
        }
        for (level, id) in places {
            let place = self.named.entry(id).or_insert_with(|| Place::new(level));
            place.update(&mut self.links, tracker, before, after);
            if place.usable == 0 {
                self.named.remove(&id);
            }
        }
        self.anywhere.update(&mut self.links, tracker, before, after);
    }

    fn contents(&self) -> BTreeMap<Option<PlaceId>, (u32, BTreeMap<TrackerId, u32>)> {
        let places = self.named.iter().map(|(&id, place)| (Some(id), place)).chain([(None, &self.anywhere)]);
        places.map(|(id, place)| (id, (place.usable, place.vacant(&self.links).collect()))).collect()
    }
}

/// Whatever the order within each line.
impl PartialEq for Places {
    fn eq(&self, other: &Self) -> bool {
        self.contents() == other.contents()
    }
}
