//! What is logged to standard error.

use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::print::progress::SCREEN;

/// These warn at length of faults that they get over. The others reach us as errors.
const SILENCED: [&str; 2] = ["hdfs_native", "hadoop_native"];

static IS_JSON: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// A daemon's log.
#[derive(Clone, Copy, clap::Args)]
pub struct Options {
    /// With json, each line on standard error is an object
    #[arg(long, value_name = "FORMAT", env = "MRS_LOG_FORMAT", default_value = "text")]
    log_format: Format,
    /// error, warn, info, or debug, which adds each attempt's start and end
    #[arg(long, value_name = "LEVEL", env = "MRS_LOG_LEVEL", default_value = "info")]
    log_level: LevelFilter,
}

/// A daemon logs what it does, with the time. Any other command only warns.
pub fn start(daemon: Option<Options>) {
    let level = daemon.map_or(LevelFilter::WARN, |options| options.log_level);
    // Libraries would drown our own detail in theirs.
    let targets = Targets::new().with_default(level.min(LevelFilter::INFO)).with_target("mrs", level);
    let targets = targets.with_targets(SILENCED.map(|name| (name, LevelFilter::OFF)));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(|| AboveBars)
        .with_ansi(false)
        .with_target(false)
        .log_internal_errors(false);
    let format = daemon.map(|options| options.log_format);
    IS_JSON.store(format == Some(Format::Json), Relaxed);
    let lines = match format {
        Some(Format::Json) => lines.json().flatten_event(true).with_span_list(false).boxed(),
        Some(Format::Text) => lines.boxed(),
        None => lines.without_time().boxed(),
    };
    tracing_subscriber::registry().with(lines).with(targets).init();
}

/// If so, nothing but the log may write to standard error.
pub fn is_json() -> bool {
    IS_JSON.load(Relaxed)
}

struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        SCREEN.suspend(|| io::stderr().write_all(line)).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
