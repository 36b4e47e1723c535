//! `mrs tasktracker`

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use mrs_tasktracker::{Options, Shutdown, Vitals, default_slots};

use super::Parent;
use super::monitoring::Monitoring;
use crate::signals::{Signals, Stop};
use crate::{Error, Global, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder for scratch files and cached programs. Give one on each local disk
    #[arg(long, value_name = "DIR", required = true)]
    work: Vec<PathBuf>,
    /// The name by which the topology and block locations know this machine [default: its host name]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// How many tasks to run at once [default: the cores, within the memory]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    slots: Option<u32>,
    /// For the shuffle [default: a free port at the address by which the JobTracker is reached]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// The HOST or HOST:PORT that other trackers reach the shuffle at, if not the address listened on
    #[arg(long, value_name = "ADDR")]
    advertise: Option<String>,
    /// While this command fails, or prints a line that starts with ERROR, the tracker gets no tasks
    #[arg(long, value_name = "COMMAND")]
    health_script: Option<String>,
    /// How often to run the health script
    #[arg(long, value_name = "D", default_value = "10s", value_parser = humantime::parse_duration)]
    health_interval: Duration,
    /// After SIGTERM, how long to stay for the jobs that depend on this tracker
    #[arg(long, value_name = "D", default_value = "60s", value_parser = humantime::parse_duration)]
    drain_timeout: Duration,
    #[command(flatten)]
    parent: Parent,
    #[command(flatten)]
    pub monitoring: Monitoring,
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let Arguments {
        work,
        host,
        slots,
        listen,
        advertise,
        health_script,
        health_interval,
        drain_timeout,
        parent,
        monitoring,
    } = arguments;
    let mut signals = Signals::listen()?;
    parent.watch()?;
    let metrics = monitoring.listen().await?;
    let options = Options {
        cluster: global.cluster_file()?.ok_or(Error::NoCluster)?,
        work,
        host: host.unwrap_or_else(mrs_proto::transport::host_name),
        slots: slots.unwrap_or_else(default_slots),
        listen,
        advertise,
        health_check: health_script.map(|command| (command, health_interval)),
        embedded: false,
        vitals: Vitals::default(),
    };
    let vitals = options.vitals.clone();
    metrics.serve(move || std::future::ready(Some(vitals.read())));
    let shutdown = Shutdown::default();
    let Shutdown { retire, now } = shutdown.clone();
    tokio::spawn(async move {
        if signals.next().await == Stop::Terminate {
            tracing::info!(
                "retiring: waiting up to {drain_timeout:?} for the jobs that depend on this tracker"
            );
            retire.cancel();
            let _ = tokio::time::timeout(drain_timeout, signals.next()).await;
        }
        now.cancel();
    });
    // On the runtime's own threads, where its tasks wake it without a system call.
    let tracker = tokio::spawn(mrs_tasktracker::run(options, shutdown));
    Ok(tracker.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))?)
}
