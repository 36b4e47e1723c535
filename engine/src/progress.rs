use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// How far a task has come. Its own thread writes, at the cost of a plain store, and another reads.
#[derive(Debug, Default)]
pub struct Progress {
    ticks: AtomicU64,
    done: AtomicU64,
    total: AtomicU64,
    /// In records, of a reduce: its current group so far, and the largest before that.
    group: AtomicU64,
    largest_group: AtomicU64,
}

impl Progress {
    pub const fn new() -> Self {
        Self {
            ticks: AtomicU64::new(0),
            done: AtomicU64::new(0),
            total: AtomicU64::new(0),
            group: AtomicU64::new(0),
            largest_group: AtomicU64::new(0),
        }
    }

    /// Starts a task that has `total` bytes of input.
    pub fn start(&self, total: u64) {
        self.total.store(total, Relaxed);
        self.set_group(0);
        self.set_largest_group(0);
        self.set_done(0);
    }

    /// Shows that the task is alive.
    #[inline]
    pub fn tick(&self) {
        self.ticks.store(self.ticks.load(Relaxed).wrapping_add(1), Relaxed);
    }

    #[inline]
    pub fn set_done(&self, bytes: u64) {
        self.done.store(bytes, Relaxed);
        self.tick();
    }

    /// Within a group, this serves as a tick.
    #[inline]
    pub fn set_group(&self, records: u64) {
        self.group.store(records, Relaxed);
    }

    pub fn set_largest_group(&self, records: u64) {
        self.largest_group.store(records, Relaxed);
    }

    /// The current one included.
    pub fn largest_group(&self) -> u64 {
        self.largest_group.load(Relaxed).max(self.group.load(Relaxed))
    }

    /// A number that changes whenever the task does anything.
    pub fn ticks(&self) -> u64 {
        self.ticks.load(Relaxed).wrapping_add(self.group.load(Relaxed))
    }

    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    pub fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }
}
