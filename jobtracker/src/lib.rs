//! The JobTracker: admission and the gate, scheduling, the journal and job commit.
//!
//! [`scheduler`] is the core, free of I/O. `planning` turns a submission into splits away from it, and
//! `detail` answers questions about one job. `state` is what lives in the state folder, and `server` is the thin shell of gRPC and tokio around them.

pub mod config;
mod detail;
mod planning;
pub mod scheduler;
mod server;
mod state;
mod topology;

pub use config::Config;
pub use server::{Error, JobTracker, Monitor, Options};
pub use state::{Journal, JournalError};
