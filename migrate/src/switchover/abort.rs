//! Giving the old site its role back.

use mrs_proto::SwitchStep;

use crate::error::{MoveError, Result};
use crate::sites::{Record, Sites, update};

/// A running switchover can fence the old site between our reading and our writing, but only once.
const MAX_TRIES: usize = 3;

/// Undoes a switchover that has not promoted the new site, whether or not it is still running. Says
/// whether the old site's gate is open: one that someone else closed stays closed. Can be repeated.
pub async fn abort_switchover(sites: &Sites) -> Result<bool> {
    let mut tries = 1..MAX_TRIES;
    loop {
        match unfence(sites).await {
            Err(MoveError::Client(mrs_client::Error::Refused(_))) if tries.next().is_some() => {}
            outcome => break outcome?,
        }
    }
    let mut gate = sites.old.gate().await?;
    if gate.closure.as_ref().is_some_and(|closure| closure.for_switchover) {
        gate = sites.old.open_gate().await?;
    }
    let forget = |new: &mut Record| {
        if new.progress.step() == SwitchStep::Aborting {
            new.progress.set_step(SwitchStep::None);
        }
        Ok(())
    };
    update(&sites.new, forget).await.map(|_| gate.closure.is_none())
}

async fn unfence(sites: &Sites) -> Result<()> {
    // Read before the turn is ended, so that the write below fails if a later switchover has fenced it.
    let (mut old, _) = sites.records().await?;
    let end_turn = |new: &mut Record| {
        if !new.site.is_replica() && new.progress.source == old.site.id {
            return Err(MoveError::TooLate(new.progress.step()));
        }
        sites.check_direction(&old, new)?;
        if new.progress.step().is_under_way() {
            new.progress.set_step(SwitchStep::Aborting);
            new.site.replication_token.clear();
        }
        Ok(())
    };
    update(&sites.new, end_turn).await?;
    old.site.follows.clear();
    old.write(&sites.old).await.map(drop)
}
