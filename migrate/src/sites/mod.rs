//! The two sites of a move, their records, and the right to write into the replica.

mod checks;
mod record;
mod trees;

use mrs_client::{Client, ClusterFile};
use mrs_proto::transport::random_token;
use mrs_proto::{JobStatus, MoveProgress, Site};
pub(crate) use record::{Record, update};

use crate::error::{MoveError, Result};

/// The site that takes jobs, and its replica.
#[derive(Clone)]
pub struct Sites {
    pub(crate) old: Client,
    pub(crate) new: Client,
}

/// The right to run transfers at the replica and to change its progress. Taking it shuts out whoever had it.
#[derive(Clone)]
pub(crate) struct Turn {
    pub sites: Sites,
    pub token: String,
}

impl Sites {
    /// Both cluster files must be an admin's.
    pub fn new(old: &ClusterFile, new: &ClusterFile) -> mrs_client::Result<Self> {
        Ok(Self { old: Client::pinned(old)?, new: Client::pinned(new)? })
    }

    /// The old site's record and the new one's, read in that order.
    pub(crate) async fn records(&self) -> Result<(Record, Record)> {
        let (old, new) = (Record::read(&self.old).await?, Record::read(&self.new).await?);
        if old.site.id == new.site.id { Err(MoveError::SameSite) } else { Ok((old, new)) }
    }

    /// Fails unless data may flow from `old` to `new`.
    pub(crate) fn check_direction(&self, old: &Record, new: &Record) -> Result<()> {
        // Once the old site is fenced each follows the other, and only the journal tells them apart.
        let is_fenced = old.site.follows == new.site.id && new.progress.step().is_under_way();
        if old.site.is_replica() && !is_fenced {
            Err(MoveError::FromReplica(self.old.address()))
        } else if new.site.follows != old.site.id {
            Err(MoveError::NotAReplica(self.new.address()))
        } else if old.progress.step().is_finishing() && old.progress.source == new.site.id {
            Err(MoveError::Unfinished)
        } else {
            Ok(())
        }
    }

    /// Makes `change` to the replica's record in the same step, and ends the transfers of earlier turns,
    /// which could overtake ours.
    pub(crate) async fn take_turn(
        &self,
        old: &Record,
        change: impl Fn(&mut Record) -> Result<()>,
    ) -> Result<(Turn, MoveProgress)> {
        let token = random_token();
        let take = |new: &mut Record| {
            self.check_direction(old, new)?;
            if new.progress.source != old.site.id || new.progress.step() >= mrs_proto::SwitchStep::Promoted {
                new.progress = MoveProgress { source: old.site.id.clone(), ..MoveProgress::default() };
            }
            new.site.replication_token.clone_from(&token);
            change(new)
        };
        let progress = update(&self.new, take).await?.progress;
        let turn = Turn { sites: self.clone(), token };
        turn.end_transfers().await?;
        Ok((turn, progress))
    }
}

impl Turn {
    /// Changes the replica's record, if it is still our turn.
    pub async fn update(&self, change: impl Fn(&mut Record)) -> Result<Record> {
        update(&self.sites.new, |new| self.check(&new.site).map(|()| change(new))).await
    }

    fn check(&self, new: &Site) -> Result<()> {
        if new.replication_token == self.token { Ok(()) } else { Err(MoveError::TakenOver) }
    }

    pub async fn end_transfers(&self) -> Result<()> {
        end_jobs(&self.sites.new, |new| self.check(new)).await.map(drop)
    }

    /// A failure that came of losing the turn is reported as that.
    pub async fn explain(&self, error: MoveError) -> MoveError {
        if error.is_temporary() {
            return error;
        }
        self.sites.new.site().await.ok().and_then(|new| self.check(&new).err()).unwrap_or(error)
    }
}

/// Kills the site's jobs and waits for them, provided that its record passes `check` after they have been
/// listed: by then they might have been someone else's. Returns how they ended.
pub(crate) async fn end_jobs(client: &Client, check: impl Fn(&Site) -> Result<()>) -> Result<Vec<JobStatus>> {
    let jobs = client.jobs().await?;
    check(&client.site().await?)?;
    let mut ended = Vec::new();
    for job in jobs.iter().filter(|job| !job.state().has_ended()) {
        client.kill_unless_ended(&job.id).await?;
        ended.push(client.wait(&job.id, |_| ()).await?);
    }
    Ok(ended)
}
