//! `mrs replicate`, and what it shares with `mrs switchover`.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use mrs_client::ClusterFile;
use mrs_migrate::{Event, Lag, Replication, Sites};
use mrs_proto::SwitchStep;
use mrs_proto::metrics::Sheet;
use mrs_proto::text::Size;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::gate::describe_draining;
use super::monitoring::Monitoring;
use crate::signals::Signals;
use crate::submit::absolute;
use crate::{Global, Result, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// An admin's cluster file of the site that takes jobs
    #[arg(long, value_name = "CLUSTER_FILE")]
    from: PathBuf,
    /// An admin's cluster file of its replica
    #[arg(long, value_name = "CLUSTER_FILE")]
    to: PathBuf,
    #[command(flatten)]
    copying: Copying,
    /// The pause between comparisons of the whole trees, which find changes that nobody logged
    #[arg(long, value_name = "D", default_value = "10m", value_parser = humantime::parse_duration)]
    compare_every: Duration,
    /// Stop once the replica has caught up
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    pub monitoring: Monitoring,
}

#[derive(clap::Args)]
pub struct Copying {
    /// A further folder to replicate, and its place at the new site. It is remembered
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"])]
    tree: Vec<PathBuf>,
    /// Bytes a second for each transfer
    #[arg(long, value_name = "SIZE")]
    bandwidth: Option<Size>,
    /// Replace, or move to the trash, what others have written at the new site
    #[arg(long)]
    overwrite: bool,
}

impl Copying {
    pub fn replication(&self) -> Result<Replication> {
        let pairs = self.tree.as_chunks().0.iter().map(|[old, new]| Ok((absolute(old)?, absolute(new)?)));
        Ok(Replication {
            further_trees: pairs.collect::<Result<_>>()?,
            bandwidth: self.bandwidth.map_or(0, |size| size.0),
            overwrite: self.overwrite,
            ..Replication::default()
        })
    }
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let Arguments { from, to, copying, compare_every, once, monitoring } = arguments;
    let sites = Sites::new(&ClusterFile::load(&from)?, &ClusterFile::load(&to)?)?;
    let compare_every = (!once).then_some(compare_every);
    let replication = Replication { compare_every, once, ..copying.replication()? };
    let narrator = Narrator::default();
    let (lags, latest) = watch::channel(None);
    monitoring.listen().await?.serve(move || std::future::ready(Some(to_sheet(latest.borrow().as_ref()))));
    let observe = |event: Event<'_>| {
        if let Event::Lag(lag) = event {
            lags.send_replace(Some((lag.clone(), Instant::now())));
        }
        match event {
            // Replication matters more than whoever reads about it.
            Event::Lag(lag) if global.json => drop(print::result(global, &to_json(lag), |_| String::new())),
            event => narrator.tell(event),
        }
    };
    match Signals::listen()?.or_interrupted(replication.run(&sites, &observe)).await {
        Ok(Ok(())) if !once => print::message("the replica has been promoted, so replication has ended"),
        Ok(outcome) => outcome?,
        Err(interrupted) if once => return Err(interrupted),
        Err(_) => print::message("stopped; the same command resumes"),
    }
    Ok(())
}

/// Nothing is said of the lag until it is known.
fn to_sheet(latest: Option<&(Lag, Instant)>) -> Sheet {
    let mut sheet = Sheet::of("replicator");
    let Some((lag, measured_at)) = latest else { return sheet };
    sheet.gauge(
        "report_age_seconds",
        "Since the other figures were measured",
        measured_at.elapsed().as_secs_f64(),
    );
    sheet.gauge("lag_seconds", "The age of the oldest change that is not applied", lag.time.as_secs_f64());
    sheet.gauge(
        "lag_entries",
        "Entries of the audit log that are not applied",
        lag.source_position.saturating_sub(lag.position) as f64,
    );
    if let Some((files, bytes)) = lag.size {
        sheet.gauge("lag_files", "Files at the paths that have yet to be mirrored", files as f64);
        sheet.gauge("lag_bytes", "Their size", bytes as f64);
    }
    sheet.gauge("bulk_copying", "1 during the first copy of a tree", lag.is_bulk_copying);
    sheet.gauge("set_aside", "Paths that could not be copied, and will be tried again", lag.set_aside as f64);
    sheet.counter("copied_files", "Files copied", lag.copied_files);
    sheet.counter("copied_bytes", "Bytes copied", lag.copied_bytes);
    sheet
}

fn to_json(lag: &Lag) -> Value {
    json!({
        "state": if lag.is_bulk_copying { "copying" } else { "following" },
        "position": lag.position,
        "source_position": lag.source_position,
        "lag_seconds": lag.time.as_millis() as f64 / 1000.0,
        "lag_files": lag.size.map(|(files, _)| files),
        "lag_bytes": lag.size.map(|(_, bytes)| bytes),
        "copied_files": lag.copied_files,
        "copied_bytes": lag.copied_bytes,
        "set_aside": lag.set_aside,
    })
}

/// Puts events into words, and leaves out reports that say nothing new.
#[derive(Default)]
pub struct Narrator {
    last_lag: Mutex<String>,
    last_drain: Mutex<String>,
}

impl Narrator {
    pub fn tell(&self, event: Event<'_>) {
        let text = match event {
            Event::Lag(lag) => return if_new(&self.last_lag, describe_lag(lag)),
            Event::Draining(gate) => return if_new(&self.last_drain, describe_draining(gate)),
            Event::SetAside { path, cause } => format!("set aside {}: {cause}", path.display()),
            Event::LogGap => "the audit log no longer has the next entry; comparing everything".into(),
            Event::Compared { differences } => format!("compared everything: {differences} differences"),
            Event::ComparisonFailed(error) => format!("warning: the comparison failed: {error}"),
            Event::StandingBy => "standing by: a switchover is under way, until it ends or is aborted".into(),
            Event::Completed(step) => format!("{step}: {}", describe_step(step)),
            Event::Killed(job) => {
                format!("killed {} ({}, of {}) at the old site", job.id, job.name, job.owner)
            }
        };
        print::message(text);
    }
}

fn if_new(last: &Mutex<String>, text: String) {
    let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
    if *last != text {
        print::message(&text);
        *last = text;
    }
}

fn describe_lag(lag: &Lag) -> String {
    let Lag { position, source_position, copied_files, set_aside, .. } = lag;
    let state = if lag.is_bulk_copying { "bulk copy" } else { "following" };
    let size =
        lag.size.map_or("counting files".into(), |(files, bytes)| format!("{files} files, {}", Size(bytes)));
    format!(
        "{state}: lag {:.1} s, {size}; log position {position} of {source_position}; \
         {copied_files} files copied, {set_aside} set aside",
        lag.time.as_secs_f64()
    )
}

fn describe_step(step: SwitchStep) -> &'static str {
    match step {
        SwitchStep::None | SwitchStep::Aborting | SwitchStep::Begun => "nothing has changed for users",
        SwitchStep::Checked => "the new site has trackers and space, and has caught up",
        SwitchStep::Closed => "the old site takes no new job",
        SwitchStep::Drained => "the old site has no job left",
        SwitchStep::Fenced => "the old site can publish nothing",
        SwitchStep::Verified => "both sites hold the same",
        SwitchStep::Promoted => "the new site is no longer a replica",
        SwitchStep::Opened => "the new site takes jobs",
        SwitchStep::Redirected => "the old site sends its clients to the new one",
    }
}
