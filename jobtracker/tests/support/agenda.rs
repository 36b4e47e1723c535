//! A simulation's clock, and what is due when.

use std::collections::BTreeMap;

use mrs_jobtracker::scheduler::Millis;

/// Events that are due at one time come in the order that they were added.
pub struct Agenda<Event> {
    pub now: Millis,
    events: BTreeMap<(Millis, u64), Event>,
    added: u64,
}

impl<Event> Agenda<Event> {
    pub fn new() -> Self {
        Self { now: 0, events: BTreeMap::new(), added: 0 }
    }

    pub fn after(&mut self, delay: Millis, event: Event) {
        self.added += 1;
        self.events.insert((self.now + delay, self.added), event);
    }

    /// Moves the clock to the next event, or to `deadline` if that comes first.
    pub fn next_by(&mut self, deadline: Millis) -> Option<Event> {
        let next = self.events.first_entry().filter(|next| next.key().0 <= deadline);
        self.now = self.now.max(next.as_ref().map_or(deadline, |next| next.key().0));
        Some(next?.remove())
    }
}
