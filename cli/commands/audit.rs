//! `mrs audit`

use std::path::PathBuf;
use std::time::Duration;

use mrs_proto::text::Time;
use mrs_proto::{AuditEntry, bytes_to_path, path_to_bytes};
use serde_json::{Value, json};

use crate::submit::absolute;
use crate::{Global, Result, print};

const PAGE: u32 = 1000;
const FOLLOW_WAIT: Duration = Duration::from_secs(30);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the latest commits, changes to files and changes to gates, one to a line
    Tail {
        /// How many entries
        #[arg(short = 'n', long, value_name = "N", default_value_t = 100)]
        lines: u64,
        /// Show all entries after this position instead
        #[arg(long, value_name = "POSITION", conflicts_with = "lines")]
        after: Option<u64>,
        /// Keep showing entries as they come
        #[arg(short, long)]
        follow: bool,
    },
    /// Log that something outside mrs has changed these files or folders, so that they are replicated
    Record {
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
}

pub async fn run(command: Command, global: &Global) -> Result<()> {
    let client = global.client()?;
    let (mut position, follow) = match command {
        Command::Record { paths } => {
            let paths = paths
                .iter()
                .map(|path| absolute(path).map(path_to_bytes))
                .collect::<std::result::Result<_, _>>()?;
            return Ok(client.record_change(paths).await?);
        }
        Command::Tail { after: Some(after), follow, .. } => (after, follow),
        Command::Tail { lines, follow, .. } => {
            (client.read_audit(None, 0, Duration::ZERO).await?.last_position.saturating_sub(lines), follow)
        }
    };
    loop {
        let page = client
            .read_audit(Some(position), PAGE, if follow { FOLLOW_WAIT } else { Duration::ZERO })
            .await?;
        position = page.entries.last().map_or(position, |entry| entry.position);
        let lines: String = page.entries.iter().map(|entry| line(global, &to_json(entry)) + "\n").collect();
        if !print::raw_while_read(lines.as_bytes())? || !follow && position >= page.last_position {
            return Ok(());
        }
    }
}

fn to_json(entry: &AuditEntry) -> Value {
    let paths: Value = entry.paths.iter().map(|path| bytes_to_path(path).display().to_string()).collect();
    let time = Time(entry.at).to_string();
    json!({"position": entry.position, "time": time, "user": entry.user, "action": entry.action, "paths": paths, "detail": entry.detail})
}

fn line(global: &Global, entry: &Value) -> String {
    if global.json {
        return entry.to_string();
    }
    let cells = entry.as_object().into_iter().flat_map(|fields| fields.values()).map(print::cell);
    cells.filter(|cell| !cell.is_empty()).collect::<Vec<_>>().join("  ")
}
