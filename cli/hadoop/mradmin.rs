//! `hadoop mradmin`. Safe mode is a freeze of the whole cluster.

use mrs_proto::{Gate, GateChange};

use super::error::{BAD_USAGE, Error, Result};
use super::say;
use crate::{Global, print};

const USAGE: &str = "Usage: hadoop mradmin [-safemode enter|leave|get|wait] [-refreshQueues]";

pub async fn run(words: &[String], global: &Global) -> Result<u8> {
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["-safemode", action @ ("enter" | "leave" | "get" | "wait")] => safe_mode(action, global).await?,
        ["-refreshQueues"] => {
            global.client()?.gate().await?;
            print::message(
                "the JobTracker reads its --conf files again by itself, within two seconds of a change",
            );
        }
        ["-refreshNodes"] => {
            return Err(Error::unsupported(
                &words[0],
                "there are no host files; use `mrs tracker drain HOST`",
            ));
        }
        [verb] if verb.starts_with("-refresh") => {
            return Err(Error::unsupported(
                verb,
                "access is given by `mrs access`, and takes effect at once",
            ));
        }
        ["-help", ..] => say(USAGE)?,
        _ => {
            print::message(USAGE);
            return Ok(BAD_USAGE);
        }
    }
    Ok(0)
}

fn is_frozen(gate: &Gate) -> bool {
    gate.closure.as_ref().is_some_and(|closure| closure.frozen)
}

async fn safe_mode(action: &str, global: &Global) -> Result<()> {
    let client = global.client()?;
    let gate = match action {
        "enter" => {
            let reason = "safe mode".into();
            client
                .change_gate(GateChange { close: true, freeze: true, reason, ..GateChange::default() })
                .await?
        }
        "wait" => client.watch_gate("", |gate| !is_frozen(gate)).await?,
        // A gate that is merely closed is someone else's to open.
        _ => match client.gate().await? {
            gate if action == "leave" && is_frozen(&gate) => client.open_gate().await?,
            gate => gate,
        },
    };
    say(if is_frozen(&gate) { "Safe mode is ON" } else { "Safe mode is OFF" })
}
