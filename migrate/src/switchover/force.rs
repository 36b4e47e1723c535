//! Promoting a replica without the site that it follows.

use mrs_client::{Client, ClusterFile};
use mrs_proto::transport::random_token;
use mrs_proto::{Site, SwitchStep};

use super::finish::{open, stop_old};
use crate::error::{MoveError, Result};
use crate::event::Observer;
use crate::sites::{Record, Sites, end_jobs, update};

/// What a replica had when it was promoted by force.
#[derive(Clone, Debug)]
pub struct ForcedPromotion {
    /// The old site's audit log was applied up to here. None if the bulk copy never finished.
    pub position: Option<u64>,
    /// How many paths from before that position are missing or stale.
    pub set_aside: u64,
    /// Otherwise it must stay off until a switchover has fenced it.
    pub old_is_fenced: bool,
}

/// Opens the replica as it is, with no verification. If `old` is named and answers, its jobs are killed
/// first and it is fenced. Can be repeated.
pub async fn force_promotion(
    old: Option<&ClusterFile>,
    new: &ClusterFile,
    observe: Observer<'_>,
) -> Result<ForcedPromotion> {
    let mut sites = old.map(|old| Sites::new(old, new)).transpose()?;
    let new = Client::pinned(new)?;
    let mut record = Record::read(&new).await?;
    if let Some(both) = &sites {
        match both.records().await {
            Err(error) if error.is_temporary() => sites = None,
            Ok((old, new)) if new.site.is_replica() => {
                both.check_direction(&old, &new)?;
                stop_old(both, observe).await?;
            }
            outcome => drop(outcome?),
        }
    }
    if record.site.is_replica() {
        record = promote(&new).await?;
    } else if record.progress.step() < SwitchStep::Promoted {
        return Err(MoveError::NotAReplica(new.address()));
    }
    if record.progress.step() == SwitchStep::Promoted {
        open(&new).await?;
    }
    if let Some(sites) = &sites {
        super::Switchover::default().run(sites, observe).await?;
    }
    let progress = record.progress;
    let is_copied = !progress.trees.is_empty() && progress.trees.iter().all(|tree| tree.is_copied);
    Ok(ForcedPromotion {
        position: is_copied.then_some(progress.position),
        set_aside: progress.set_aside,
        old_is_fenced: sites.is_some() || progress.step() == SwitchStep::Redirected,
    })
}

async fn promote(new: &Client) -> Result<Record> {
    let token = random_token();
    let check = |site: &Site| (site.replication_token == token).then_some(()).ok_or(MoveError::TakenOver);
    let take_turn = |record: &mut Record| {
        if !record.site.is_replica() {
            return Err(MoveError::TakenOver);
        }
        if record.progress.source != record.site.follows {
            record.progress = Default::default();
        }
        record.site.replication_token.clone_from(&token);
        Ok(())
    };
    update(new, take_turn).await?;
    end_jobs(new, check).await?;
    update(new, |record| check(&record.site).map(|()| record.promote())).await
}
