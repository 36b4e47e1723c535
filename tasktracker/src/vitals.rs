//! What a tracker tells a monitoring system: its metrics and its health.

use std::sync::Arc;

use mrs_proto::metrics::{Counter, Endings, Sheet};
use tokio::sync::watch;

/// Shared by a tracker, which keeps it current, and whoever reads it.
#[derive(Clone, Default)]
pub struct Vitals(pub(crate) Arc<Meters>);

#[derive(Default)]
pub(crate) struct Meters {
    standing: watch::Sender<Standing>,
    pub is_fit: watch::Sender<bool>,
    pub attempts: Endings,
    pub heartbeats: Counter,
    pub served_bytes: Counter,
    pub fetched_bytes: Counter,
    pub failed_fetches: Counter,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Standing {
    pub slots: u32,
    pub running: u32,
    pub is_connected: bool,
    pub is_healthy: bool,
    pub is_leaving: bool,
}

impl Meters {
    pub fn update(&self, standing: Standing) {
        self.standing.send_replace(standing);
        let now = standing.is_connected && standing.is_healthy && !standing.is_leaving;
        self.is_fit.send_if_modified(|is_fit| std::mem::replace(is_fit, now) != now);
    }
}

impl Vitals {
    pub fn read(&self) -> Sheet {
        let (meters, mut sheet) = (&self.0, Sheet::of("tasktracker"));
        let standing = *meters.standing.borrow();
        sheet.gauge("slots", "How many attempts it may run at once", standing.slots);
        sheet.gauge("running_attempts", "How many it runs", standing.running);
        sheet.gauge("connected", "1 while it has a stream to the JobTracker", standing.is_connected);
        sheet.gauge("healthy", "0 while its health script finds fault", standing.is_healthy);
        sheet.add("heartbeats", "Periodic heartbeats sent", &meters.heartbeats);
        sheet.counters("attempts_ended", "Attempts that have ended", "outcome", meters.attempts.by_outcome());
        sheet.add("shuffle_served_bytes", "Map output sent to other trackers", &meters.served_bytes);
        sheet.add("shuffle_fetched_bytes", "Map output got from other trackers", &meters.fetched_bytes);
        sheet.add(
            "shuffle_failed_fetches",
            "Times that a reduce gave up on another tracker",
            &meters.failed_fetches,
        );
        sheet
    }
}
