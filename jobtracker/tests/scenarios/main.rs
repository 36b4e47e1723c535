//! Each rule that the scheduler's core decides, played out step by step. A file for each topic.

mod admission;
mod blacklists;
#[path = "../support/builders.rs"]
mod builders;
mod chronicle;
mod cluster;
mod draining;
mod expiry;
mod history;
mod locality;
mod restart;
mod retries;
mod scale;
mod sharing;
mod shuffle;
mod speculation;
mod waiting;
