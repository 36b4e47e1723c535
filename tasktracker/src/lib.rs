//! The TaskTracker: heartbeats, worker processes, the shuffle service and the file cache.
//!
//! `tracker` owns what the machine holds and obeys the JobTracker, which `link` keeps it connected to.
//! Each `attempt` runs as a task of its own, in a `worker`, and a reduce's first gets its input from the
//! `shuffle`.

mod archives;
mod attempt;
mod disks;
mod health;
mod link;
mod peers;
mod programs;
mod rerun;
mod shuffle;
mod start;
mod tracker;
mod vitals;
mod worker;

pub use rerun::{Rerun, RerunError};
pub use start::{Error, Options, Shutdown, default_slots, run};
pub use vitals::Vitals;
