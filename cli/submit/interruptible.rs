//! Submitting a job and waiting for it, so that Ctrl-C kills it.

use mrs_client::Client;
use mrs_proto::{Accepted, JobSpec, JobStatus};

use super::gate;
use crate::Result;
use crate::print::{self, job as view};
use crate::signals::Signals;

/// Also says whether a signal came meanwhile. The answer is still needed then, to kill the job.
pub async fn submit(
    signals: &mut Signals,
    client: &Client,
    mut ship: impl AsyncFnMut() -> mrs_client::Result<JobSpec>,
    wait_for_gate: bool,
) -> Result<(Accepted, bool)> {
    let wait_for_gate = wait_for_gate || gate::is_always_awaited();
    loop {
        // Afresh each time, because the cluster may have moved to a site that lacks the job's files.
        let shipped_to = client.address();
        let spec = signals.or_interrupted(ship()).await??;
        let mut submission = std::pin::pin!(client.submit(&spec));
        let (outcome, interrupted) = match signals.or_interrupted(&mut submission).await {
            Ok(outcome) => (outcome, false),
            Err(_) => {
                print::message(
                    "waiting for the JobTracker's answer, to kill the job; interrupt again to leave",
                );
                (signals.or_interrupted(submission).await?, true)
            }
        };
        match outcome {
            Err(mrs_client::Error::GateClosed(closure)) if wait_for_gate && !interrupted => {
                gate::await_opening(signals, client, &closure).await?
            }
            Err(mrs_client::Error::Refused(_)) if client.address() != shipped_to && !interrupted => {}
            outcome => return Ok((outcome?, interrupted)),
        }
    }
}

/// The job's final status.
pub async fn see_through(
    signals: &mut Signals,
    client: &Client,
    id: &str,
    mut interrupted: bool,
) -> Result<JobStatus> {
    loop {
        if interrupted {
            print::message(format_args!("killing {id}; interrupt again to leave without waiting"));
            let killing = async { Ok(signals.or_interrupted(client.kill_unless_ended(id)).await??) };
            let warn = |_: &crate::Error| {
                print::message(format_args!("{id} may still run; `mrs job kill {id}` stops it"));
            };
            killing.await.inspect_err(warn)?;
        }
        match signals.or_interrupted(view::follow(client, id)).await {
            Err(_) if !interrupted => interrupted = true,
            outcome => return outcome?,
        }
    }
}
