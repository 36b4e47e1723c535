//! `mrs tracker`

use mrs_proto::{DEFAULT_RACK, TrackerStatus};
use serde_json::{Value, json};

use crate::{Global, Result, print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the trackers
    List,
    /// Give a host no more tasks. Its state becomes "drained" once no job depends on it
    Drain { host: String },
    /// Give a drained or blacklisted host tasks again
    Resume { host: String },
}

pub async fn run(command: Command, global: &Global) -> Result<()> {
    let client = global.client()?;
    let host = match &command {
        Command::List => None,
        Command::Drain { host } | Command::Resume { host } => {
            client.set_drained(host, matches!(command, Command::Drain { .. })).await?;
            Some(host.to_lowercase())
        }
    };
    let mut trackers: Vec<_> = client.trackers().await?.into_iter().map(to_json).collect();
    trackers.retain(|tracker| {
        host.as_ref().is_none_or(|host| print::cell(&tracker["host"]).to_lowercase() == *host)
    });
    print::table(global, trackers, &["host", "rack", "slots", "running", "state", "address", "detail"])
}

fn to_json(tracker: TrackerStatus) -> Value {
    let state = tracker.state().to_string();
    let is_unmapped = tracker.rack == DEFAULT_RACK;
    let detail = if is_unmapped && tracker.detail.is_empty() {
        "unmapped in the topology".into()
    } else {
        tracker.detail
    };
    let identity = tracker.identity.unwrap_or_default();
    json!({
        "host": identity.host,
        "rack": tracker.rack,
        "slots": identity.slots,
        "state": state,
        "running": tracker.running,
        "address": identity.shuffle_address,
        "platform": identity.platform,
        "version": identity.version,
        "unmapped": is_unmapped,
        "detail": detail,
    })
}
