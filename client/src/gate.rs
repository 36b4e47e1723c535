//! Closing, draining, freezing and opening gates. `queue` is a queue's name, or empty for the whole cluster.

use std::time::Duration;

use mrs_proto::{Gate, GateChange, GateQuery};

use crate::calls::call;
use crate::{Client, Result};

/// Downtime in a move includes one of these.
const POLL: Duration = Duration::from_millis(50);

impl Client {
    /// How the gates stand, and what is left in the cluster.
    pub async fn gate(&self) -> Result<Gate> {
        self.gate_of("").await
    }

    /// How the gates stand, and what is left in `queue`.
    pub async fn gate_of(&self, queue: &str) -> Result<Gate> {
        call!(self, get_gate, GateQuery { queue: queue.into() })
    }

    /// Once this returns, the cluster accepts no job. Those already accepted go on.
    pub async fn close_gate(&self, reason: &str) -> Result<Gate> {
        self.change_gate(GateChange { close: true, reason: reason.into(), ..GateChange::default() }).await
    }

    /// Undoes [`Self::close_gate`], and a freeze of the cluster.
    pub async fn open_gate(&self) -> Result<Gate> {
        self.change_gate(GateChange::default()).await
    }

    /// Closes, freezes or opens any gate. Once a freeze returns, nothing is being published.
    pub async fn change_gate(&self, change: GateChange) -> Result<Gate> {
        let gate = call!(self, set_gate, change)?;
        if !change.freeze {
            return Ok(gate);
        }
        self.watch_gate(&change.queue, |gate| gate.publishing_jobs == 0).await
    }

    /// Waits until no job, chain or change to files is left, and shows `report` each look.
    pub async fn drain(&self, queue: &str, mut report: impl FnMut(&Gate)) -> Result<Gate> {
        self.watch_gate(queue, |gate| {
            report(gate);
            gate.unfinished_jobs == 0 && gate.leases.is_empty()
        })
        .await
    }

    /// Waits for as long as the cluster's gate, or the queue's, is closed.
    pub async fn wait_for_gate(&self, queue: &str) -> Result<()> {
        let is_open =
            |gate: &Gate| gate.closure.is_none() && gate.queues.iter().all(|closure| closure.queue != queue);
        self.watch_gate(queue, is_open).await.map(drop)
    }

    /// Waits until `is_awaited` holds of the gates and of what is left in `queue`.
    pub async fn watch_gate(&self, queue: &str, mut is_awaited: impl FnMut(&Gate) -> bool) -> Result<Gate> {
        loop {
            match self.gate_of(queue).await? {
                gate if is_awaited(&gate) => return Ok(gate),
                _ => tokio::time::sleep(POLL).await,
            }
        }
    }
}
