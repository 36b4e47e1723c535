//! Waiting at a closed gate.

use mrs_client::{Client, describe_closure};
use mrs_proto::GateClosure;

use crate::signals::Signals;
use crate::{Result, print};

/// Stands for `--wait-for-gate`, which a script that calls `hadoop` has no way to pass.
const WAIT_VARIABLE: &str = "MRS_WAIT_FOR_GATE";

pub fn is_always_awaited() -> bool {
    std::env::var(WAIT_VARIABLE).is_ok_and(|value| !matches!(&*value, "" | "0" | "false"))
}

pub async fn await_opening(signals: &mut Signals, client: &Client, closure: &GateClosure) -> Result<()> {
    print::message(format_args!("waiting: the gate is {}", describe_closure(closure)));
    Ok(signals.or_interrupted(client.wait_for_gate(&closure.queue)).await??)
}
