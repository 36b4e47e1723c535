//! The core's figures for monitoring.

use mrs_proto::{Gate, QueueShare};

use super::{Millis, Scheduler};

/// What the core has counted since it started.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// By [`mrs_proto::Locality`].
    pub launched_maps: [u64; 5],
    pub lost_trackers: u64,
}

/// The state of the cluster. Taking it costs a step for each unfinished job, and none for a tracker or task.
pub struct Readings {
    pub totals: Totals,
    pub live_trackers: usize,
    pub usable_trackers: usize,
    pub blacklisted_trackers: usize,
    pub slots: u64,
    pub free_slots: u64,
    /// Of the jobs with a task to start, the longest time since one last got a slot.
    pub longest_wait: Millis,
    pub queues: Vec<QueueShare>,
    pub gate: Gate,
}

impl Scheduler {
    pub fn readings(&self) -> Readings {
        let index = self.trackers.index();
        let waiting = self.jobs.values().filter(|job| job.kind_to_start().is_some());
        let earliest = waiting.map(|job| job.waiting_since).min();
        Readings {
            totals: self.totals,
            live_trackers: index.live,
            usable_trackers: index.usable.len(),
            blacklisted_trackers: index.blacklisted,
            slots: index.usable_slots,
            free_slots: index.free_slots,
            longest_wait: earliest.map_or(0, |since| self.clock.wall.saturating_sub(since)),
            queues: self.queue_shares(),
            gate: self.gate(""),
        }
    }
}
