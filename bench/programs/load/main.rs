//! `bench-load`: a load on a JobTracker, from trackers that speak the real protocol and only pretend to run tasks.

mod figures;
mod jobs;
mod tracker;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use mrs_proto::transport::ClusterFile;
use tracker::{Connections, Tracker};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// As a real tracker has.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(name = "bench-load")]
enum Command {
    /// Run trackers until killed, and print their figures as lines of JSON
    Trackers(Fleet),
    /// Submit jobs for such trackers, and print their ids
    Jobs(jobs::Arguments),
}

#[derive(clap::Args)]
struct Fleet {
    /// The JobTracker's tracker.toml
    tracker_file: PathBuf,
    #[arg(long, default_value_t = 100)]
    trackers: usize,
    #[arg(long, default_value_t = 10)]
    slots: u32,
    /// How many trackers share a connection
    #[arg(long, default_value = "10")]
    sharing: std::num::NonZeroUsize,
    /// How long a task takes on average
    #[arg(long, default_value = "1s", value_parser = humantime::parse_duration)]
    task_time: Duration,
    /// By how many percent a task's time may differ from that, either way
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=100))]
    spread: u8,
    /// Get every file from the JobTracker, as if no peer could be reached
    #[arg(long)]
    no_peers: bool,
}

/// One thread, so that the JobTracker has the other cores.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    match Command::parse() {
        Command::Trackers(fleet) => run_trackers(Arc::new(fleet)).await,
        Command::Jobs(arguments) => jobs::submit(arguments).await,
    }
}

async fn run_trackers(fleet: Arc<Fleet>) -> Result {
    let cluster = ClusterFile::load(&fleet.tracker_file)?;
    for first in (0..fleet.trackers).step_by(fleet.sharing.get()) {
        let connections = Connections::to(&cluster)?;
        for number in first..fleet.trackers.min(first + fleet.sharing.get()) {
            tokio::spawn(Tracker::new(number, fleet.clone(), connections.clone()).run());
        }
    }
    figures::print_for_ever().await
}
