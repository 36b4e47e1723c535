//! Streams between trackers and the JobTracker. Like TCP, one delivers in order until it breaks, and then
//! loses an unknown tail.

use std::collections::{BTreeMap, BTreeSet};

use mrs_jobtracker::scheduler::{Millis, SessionId};

use crate::faults::{EXPIRY, Fault};
use crate::shell::{Input, Message};
use crate::tracker::Happening;
use crate::world::{Event, World};

struct Stream {
    tracker: usize,
    /// Of the JobTracker that it leads to.
    run: u32,
    /// When the last message in each direction arrives.
    up: Millis,
    down: Millis,
    /// Nothing reaches the JobTracker after this.
    lost_after: Millis,
}

#[derive(Default)]
pub struct Network {
    streams: BTreeMap<SessionId, Stream>,
    /// The first tracker of each pair cannot fetch from the second.
    pub cut_links: BTreeSet<(usize, usize)>,
}

impl Network {
    pub fn tracker_on(&self, session: SessionId) -> usize {
        self.streams[&session].tracker
    }

    pub fn delivers(&self, session: SessionId, now: Millis) -> bool {
        now <= self.streams[&session].lost_after
    }

    fn stream(&mut self, session: SessionId) -> &mut Stream {
        self.streams.get_mut(&session).expect("the scheduler names only streams that were opened")
    }
}

impl World {
    pub fn open_stream(&mut self, tracker: usize) -> SessionId {
        let session = SessionId(self.network.streams.len() as u64);
        let stream = Stream { tracker, run: self.shell.run, up: 0, down: 0, lost_after: Millis::MAX };
        self.network.streams.insert(session, stream);
        session
    }

    fn arrival(&mut self) -> Millis {
        let longest = if self.suffers(Fault::LateMessage, 40) { 3 * EXPIRY / 2 } else { 5 };
        self.agenda.now + self.rng.u64(..longest)
    }

    pub fn send_up(&mut self, at: usize, message: Message) {
        let Some(session) = self.trackers[at].stream else { return };
        let is_repeated =
            matches!(message, Message::Heartbeat(_)) && self.suffers(Fault::RepeatedMessage, 10);
        for message in std::iter::repeat_n(message, 1 + usize::from(is_repeated)) {
            let (arrival, stream) = (self.arrival(), self.network.stream(session));
            stream.up = stream.up.max(arrival);
            self.agenda.after(
                stream.up - self.agenda.now,
                Event::Input(stream.run, Input::Stream(session, message)),
            );
        }
    }

    pub fn send_down(&mut self, session: SessionId, happening: Happening) {
        let (arrival, stream) = (self.arrival(), self.network.stream(session));
        stream.down = stream.down.max(arrival);
        self.agenda.after(stream.down - self.agenda.now, Event::Tracker(stream.tracker, happening));
    }

    /// Breaks a tracker's stream at its end. The JobTracker may notice late, or never.
    pub fn break_stream(&mut self, at: usize) {
        let Some(session) = self.trackers[at].stream.take() else { return };
        let (now, stream) = (self.agenda.now, self.network.stream(session));
        stream.lost_after = self.rng.u64(now..=stream.up.max(now));
        if self.rng.u32(..4) > 0 {
            let delay = stream.lost_after - now + self.rng.u64(..200);
            self.agenda.after(delay, Event::Input(stream.run, Input::StreamEnded(session)));
        }
        self.tell_tracker(at, 10..100, Happening::Connects);
    }
}
