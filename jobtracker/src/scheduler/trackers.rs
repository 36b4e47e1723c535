//! The trackers, with indexes of those that can take a task, by place.

use std::collections::BTreeSet;
use std::sync::Arc;

use mrs_proto::{AttemptId, AttemptPlace, JobId, TrackerIdentity};

use super::places::{Level, PlaceId, Waitlists};
use super::vacancies::{Places, Share};
use super::{HashMap, Millis, SessionId};

const STILL_KNOWN: &str = "trackers are forgotten only when nothing refers to them";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct TrackerId(u32);

impl TrackerId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// ```text
/// Awaited ──Hello──▶ Connected ◀──Hello── Disconnected
///    │                 │  ▲  └─stream ends──▶ │
///    └────silence────▶ Lost ◀────silence──────┘      (a Hello brings a lost tracker back)
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    /// In the roster, and not heard from since the JobTracker started.
    Awaited,
    Connected(SessionId),
    Disconnected,
    Lost,
}

pub(super) struct Tracker {
    pub identity: TrackerIdentity,
    /// The host's name in lower case, as splits have it.
    pub host: String,
    pub rack: String,
    /// Its host and rack, for the chronicles of all jobs to share.
    pub whereabouts: Arc<AttemptPlace>,
    /// By level.
    places: [Option<PlaceId>; 3],
    pub link: Link,
    /// When its latest Hello came.
    pub greeted: Millis,
    pub last_heard: Millis,
    /// When its one silence timer is due.
    pub silence_check: Millis,
    /// What fills its slots. A killed attempt stays until the tracker says that it has ended.
    pub running: Vec<AttemptId>,
    /// The jobs that have used it. Finished ones are cleared out only when it is full.
    pub jobs: Vec<JobId>,
    pub unhealthy: Option<String>,
    pub leaving: bool,
    /// When each job that succeeded elsewhere had to bar it.
    pub strikes: Vec<Millis>,
    pub blacklisted_until: Option<Millis>,
}

impl Tracker {
    pub fn session(&self) -> Option<SessionId> {
        match self.link {
            Link::Connected(session) => Some(session),
            _ => None,
        }
    }

    /// Its host, its rack and, if it is in one, its data centre.
    pub fn places(&self) -> impl Iterator<Item = (Level, PlaceId)> {
        Level::NAMED.into_iter().zip(self.places).filter_map(|(level, place)| Some((level, place?)))
    }

    /// Puts it at its identity's host, in this rack.
    pub fn locate(&mut self, rack: String) {
        (self.host, self.rack) = (self.identity.host.to_lowercase(), rack);
        self.whereabouts =
            Arc::new(AttemptPlace { host: self.identity.host.clone(), rack: self.rack.clone() });
        let name = |level| if level == Level::Node { &self.host } else { &self.rack };
        self.places = Level::NAMED.map(|level| PlaceId::new(level, name(level)));
    }
}

/// What a tracker contributes to the indexes.
#[derive(Clone, Copy, Default, PartialEq)]
struct Offer {
    share: Share,
    slots: u32,
    awaited: bool,
    live: bool,
    blacklisted: bool,
    leaving: bool,
}

#[derive(Default, PartialEq, Debug)]
pub(super) struct Indexes {
    pub places: Places,
    pub usable: BTreeSet<TrackerId>,
    pub leaving: BTreeSet<TrackerId>,
    pub usable_slots: u64,
    pub free_slots: u64,
    pub awaited: usize,
    pub live: usize,
    pub blacklisted: usize,
}

impl Indexes {
    pub fn has_vacancy(&self) -> bool {
        self.free_slots > 0
    }

    fn update(&mut self, id: TrackerId, tracker: &Tracker, before: Offer, after: Offer) {
        if before == after {
            return;
        }
        self.places.update(id, tracker.places(), before.share, after.share);
        let list = |set: &mut BTreeSet<_>, was, is| match (was, is) {
            (false, true) => _ = set.insert(id),
            (true, false) => _ = set.remove(&id),
            _ => {}
        };
        list(&mut self.usable, before.share.usable, after.share.usable);
        list(&mut self.leaving, before.leaving, after.leaving);
        self.usable_slots = self.usable_slots + u64::from(after.slots) - u64::from(before.slots);
        self.free_slots = self.free_slots + u64::from(after.share.free) - u64::from(before.share.free);
        self.awaited = self.awaited + usize::from(after.awaited) - usize::from(before.awaited);
        self.live = self.live + usize::from(after.live) - usize::from(before.live);
        self.blacklisted =
            self.blacklisted + usize::from(after.blacklisted) - usize::from(before.blacklisted);
    }
}

pub(super) struct Trackers {
    /// By id. One that is forgotten leaves a gap.
    all: Vec<Option<Box<(Tracker, Offer)>>>,
    by_name: HashMap<String, TrackerId>,
    pub sessions: HashMap<SessionId, TrackerId>,
    drained_hosts: BTreeSet<String>,
    index: Indexes,
    pub waitlists: Waitlists,
    /// Those that had no free slot and have got one, since the scheduler last looked.
    pub newly_vacant: Vec<TrackerId>,
}

impl Trackers {
    pub fn new(drained_hosts: Vec<String>) -> Self {
        Self {
            all: Vec::new(),
            by_name: HashMap::default(),
            sessions: HashMap::default(),
            drained_hosts: drained_hosts.into_iter().collect(),
            index: Indexes::default(),
            waitlists: Waitlists::default(),
            newly_vacant: Vec::new(),
        }
    }

    pub fn index(&self) -> &Indexes {
        &self.index
    }

    fn entry(&self, id: TrackerId) -> Option<&(Tracker, Offer)> {
        self.all[id.index()].as_deref()
    }

    pub fn get(&self, id: TrackerId) -> Option<&Tracker> {
        self.entry(id).map(|(tracker, _)| tracker)
    }

    pub fn free_slots(&self, id: TrackerId) -> u32 {
        self.entry(id).map_or(0, |(_, offer)| offer.share.free)
    }

    pub fn named(&self, name: &str) -> Option<TrackerId> {
        self.by_name.get(name).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (TrackerId, &Tracker)> {
        self.numbered(0..u32::MAX).into_iter().flatten()
    }

    /// Those with these ids, or None if no tracker has had such a high one.
    pub fn numbered(&self, ids: std::ops::Range<u32>) -> Option<impl Iterator<Item = (TrackerId, &Tracker)>> {
        let ids = ids.start..ids.end.min(self.all.len() as u32);
        (!ids.is_empty()).then(|| ids.map(TrackerId).filter_map(|id| Some((id, self.get(id)?))))
    }

    /// The tracker of this name. One not known before starts out lost.
    pub fn find_or_add(&mut self, identity: &TrackerIdentity) -> TrackerId {
        if let Some(id) = self.named(&identity.name) {
            return id;
        }
        let id = TrackerId(self.all.len() as u32);
        let tracker = Tracker {
            identity: identity.clone(),
            host: identity.host.to_lowercase(),
            rack: String::new(),
            whereabouts: Arc::default(),
            places: [None; 3],
            link: Link::Lost,
            greeted: 0,
            last_heard: 0,
            silence_check: 0,
            running: Vec::new(),
            jobs: Vec::new(),
            unhealthy: None,
            leaving: false,
            strikes: Vec::new(),
            blacklisted_until: None,
        };
        self.by_name.insert(identity.name.clone(), id);
        self.all.push(Some(Box::new((tracker, Offer::default()))));
        id
    }

    /// Forgets a lost tracker.
    pub fn remove(&mut self, id: TrackerId) {
        if let Some(entry) = self.all[id.index()].take() {
            self.by_name.remove(&entry.0.identity.name);
        }
    }

    /// The one way to change a tracker, so that the indexes follow. Its host and rack may change only
    /// while it is not connected, or through [`Self::set_racks`].
    pub fn update<T>(&mut self, id: TrackerId, change: impl FnOnce(&mut Tracker) -> T) -> T {
        let (tracker, listed) = self.all[id.index()].as_deref_mut().expect(STILL_KNOWN);
        let outcome = change(tracker);
        let now = offer(tracker, &self.drained_hosts);
        if listed.share.free == 0 && now.share.free > 0 {
            tracker.places().for_each(|(_, place)| self.waitlists.call(place));
            self.newly_vacant.push(id);
        }
        self.index.update(id, tracker, std::mem::replace(listed, now), now);
        outcome
    }

    pub fn set_racks(&mut self, rack_of: impl Fn(&TrackerIdentity) -> String) {
        for id in (0..self.all.len() as u32).map(TrackerId) {
            let Some((tracker, listed)) = self.all[id.index()].as_deref_mut() else { continue };
            self.index.update(id, tracker, std::mem::take(listed), Offer::default());
            self.update(id, |tracker| tracker.locate(rack_of(&tracker.identity)));
        }
    }

    pub fn is_draining(&self, tracker: &Tracker) -> bool {
        tracker.leaving || self.drained_hosts.contains(&tracker.host)
    }

    /// Says whether the host is known: it has a tracker, or was drained.
    pub fn set_drained(&mut self, host: &str, drained: bool) -> bool {
        let on_host: Vec<_> =
            self.iter().filter(|(_, tracker)| tracker.host == host).map(|(id, _)| id).collect();
        let known = self.drained_hosts.remove(host) || !on_host.is_empty();
        if known && drained {
            self.drained_hosts.insert(host.to_owned());
        }
        on_host.into_iter().for_each(|id| self.update(id, |_| ()));
        known
    }

    /// The indexes as they would be if built from nothing.
    pub fn rebuilt_index(&self) -> Indexes {
        let mut index = Indexes::default();
        for (id, tracker) in self.iter() {
            index.update(id, tracker, Offer::default(), offer(tracker, &self.drained_hosts));
        }
        index
    }
}

impl std::ops::Index<TrackerId> for Trackers {
    type Output = Tracker;

    fn index(&self, id: TrackerId) -> &Tracker {
        self.get(id).expect(STILL_KNOWN)
    }
}

fn offer(tracker: &Tracker, drained_hosts: &BTreeSet<String>) -> Offer {
    let (connected, live) = (tracker.session().is_some(), tracker.link != Link::Lost);
    let blacklisted = live && tracker.blacklisted_until.is_some();
    let draining = tracker.leaving || drained_hosts.contains(&tracker.host);
    let usable = connected && !blacklisted && !draining && tracker.unhealthy.is_none();
    let slots = if usable { tracker.identity.slots } else { 0 };
    let free = slots.saturating_sub(tracker.running.len() as u32);
    Offer {
        share: Share { usable, free },
        slots,
        awaited: tracker.link == Link::Awaited,
        live,
        blacklisted,
        leaving: connected && tracker.leaving,
    }
}
