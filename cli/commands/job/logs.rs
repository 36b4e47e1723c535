//! `mrs job logs`

use std::io::IsTerminal;

use mrs_client::LogHeadings;
use mrs_proto::{AttemptId, LogEntry, LogQuery};
use serde_json::json;

use crate::submit::last_failure;
use crate::{Global, Result, print};

/// How soon the end of a single attempt is noticed. The job's end, and new text, are noticed at once.
const WAIT_MILLIS: u64 = 1000;

#[derive(clap::Args)]
pub struct Arguments {
    /// A job, or one of its attempts
    id: String,
    /// Keep printing until it ends. This is the default
    #[arg(long, short)]
    follow: bool,
    /// Print what there is now, and exit
    #[arg(long, overrides_with = "follow")]
    no_follow: bool,
}

pub async fn run(Arguments { id, no_follow, .. }: Arguments, global: &Global) -> Result<()> {
    let mut headings = LogHeadings::default();
    let mut has_printed = false;
    let mut show = |entries: &[LogEntry], is_last: bool| {
        has_printed |= !entries.is_empty();
        if is_last && !has_printed {
            print::message(format_args!("nothing that {id} printed is on record"));
        }
        print::raw_while_read(&render(global, &mut headings, entries, is_last))
    };
    if global.cluster_file()?.is_none() {
        return show(&last_failure::load(&id)?.log, true).map(drop);
    }
    let client = global.client()?;
    let (job, attempt) = match id.parse::<AttemptId>() {
        Ok(attempt) => (attempt.job().to_string(), id.clone()),
        Err(_) => (id.clone(), String::new()),
    };
    let wait_millis = if no_follow { 0 } else { WAIT_MILLIS };
    let mut query = LogQuery { job, attempt, wait_millis, ..LogQuery::default() };
    loop {
        let page = client.read_logs(&query).await?;
        let is_last = page.is_final || no_follow && page.is_at_end;
        if !show(&page.entries, is_last)? || is_last {
            return Ok(());
        }
        query.offset = page.next_offset;
    }
}

/// Only a file or a pipe gets the bytes as they were printed.
fn render(global: &Global, headings: &mut LogHeadings, entries: &[LogEntry], is_last: bool) -> Vec<u8> {
    if global.json {
        let line = |LogEntry { attempt, host, text }: &LogEntry| {
            format!("{}\n", json!({"attempt": attempt, "host": host, "text": String::from_utf8_lossy(text)}))
        };
        return entries.iter().map(line).collect::<String>().into();
    }
    let mut text = headings.render(entries);
    if is_last {
        text.extend(headings.finish());
    }
    if std::io::stdout().is_terminal() {
        print::harmless(&String::from_utf8_lossy(&text)).into()
    } else {
        text
    }
}
