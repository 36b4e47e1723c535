//! Time as the core sees it, and the one queue of deadlines.

use std::collections::BTreeSet;
use std::time::Duration;

use mrs_proto::JobId;

use super::trackers::TrackerId;

/// Milliseconds: since 1970 where the core's owner gives them, otherwise of the time that it has been awake.
pub type Millis = u64;

/// The core asks to be woken at least this often, so a much longer gap means that it was paused.
const PULSE: Millis = 200;
const LONGEST_STEP: Millis = 2 * PULSE;
/// Little, so that pauses and jumps of the clock do not add up to a silence. Not nothing, so that deadlines
/// still come when every batch is slow.
const PAUSE_COUNTS_AS: Millis = PULSE / 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    Silence(TrackerId),
    Leases,
    Pardon(TrackerId),
    Speculate(JobId),
    /// A job that waits for a slot near its data may now go further, or one that rests may look again.
    Widen(JobId),
}

pub(super) struct Clock {
    /// For what people are shown.
    pub wall: Millis,
    /// Stands still while the JobTracker is paused, so that it does not take its own deafness for the
    /// trackers' silence. Every deadline is in this time.
    pub awake: Millis,
    timers: BTreeSet<(Millis, Timer)>,
}

impl Clock {
    pub fn new(wall: Millis) -> Self {
        Self { wall, awake: 0, timers: BTreeSet::new() }
    }

    pub fn advance(&mut self, wall: Millis) {
        let gap = wall.saturating_sub(self.wall);
        self.awake += if gap > LONGEST_STEP { PAUSE_COUNTS_AS } else { gap };
        self.wall = wall;
    }

    pub fn set(&mut self, at: Millis, timer: Timer) {
        self.timers.insert((at, timer));
    }

    pub fn cancel(&mut self, at: Millis, timer: Timer) {
        self.timers.remove(&(at, timer));
    }

    pub fn pop_due(&mut self) -> Option<Timer> {
        self.timers.first().filter(|(at, _)| *at <= self.awake)?;
        self.timers.pop_first().map(|(_, timer)| timer)
    }

    pub fn next_deadline(&self) -> Millis {
        self.wall + self.timers.first().map_or(PULSE, |(at, _)| at.saturating_sub(self.awake).min(PULSE))
    }
}

pub(super) fn millis(duration: Duration) -> Millis {
    duration.as_millis() as Millis
}
