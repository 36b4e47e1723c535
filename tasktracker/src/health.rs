//! The operator's health script.

use std::time::Duration;

use mrs_proto::child::{describe_failure, run_shell};
use tokio::sync::mpsc;

use crate::Error;
use crate::tracker::Event;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_REPORT_CHARS: usize = 500;

pub(crate) async fn watch(
    command: String,
    period: Duration,
    events: mpsc::Sender<Event>,
) -> Result<(), Error> {
    loop {
        let _ = events.send(Event::Health(check(&command).await)).await;
        tokio::time::sleep(period).await;
    }
}

/// What is wrong, if anything. As in Hadoop, a line that starts with `ERROR` means unhealthy. Unlike in
/// Hadoop, so does a script that fails.
async fn check(command: &str) -> Option<String> {
    let output = match run_shell(command, &[], TIME_LIMIT).await {
        Ok(output) => output,
        Err(error) => return Some(format!("the health script failed: {error}")),
    };
    match String::from_utf8_lossy(&output.stdout).lines().find(|line| line.starts_with("ERROR")) {
        Some(line) => Some(line.chars().take(MAX_REPORT_CHARS).collect()),
        None => {
            (!output.status.success()).then(|| format!("the health script {}", describe_failure(&output)))
        }
    }
}
