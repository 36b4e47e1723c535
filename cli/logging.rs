//! What is logged to standard error.

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// These warn at length of faults that they get over. The others reach us as errors.
const SILENCED: [&str; 2] = ["hdfs_native", "hadoop_native"];

/// A daemon logs what it does, with the time. Any other command only warns.
pub fn start(is_daemon: bool) {
    let level = if is_daemon { LevelFilter::INFO } else { LevelFilter::WARN };
    let targets =
        Targets::new().with_default(level).with_targets(SILENCED.map(|name| (name, LevelFilter::OFF)));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(false)
        .with_target(false)
        .log_internal_errors(false);
    let lines = if is_daemon { lines.boxed() } else { lines.without_time().boxed() };
    tracing_subscriber::registry().with(lines).with(targets).init();
}
