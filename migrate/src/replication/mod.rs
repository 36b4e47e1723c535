//! Keeping a replica current: a bulk copy, then the old site's audit log.
//!
//! An entry says only that something at or under a path may have changed, and applying it mirrors that path
//! as it is by then. So applying one twice is harmless, and the saved position may trail the work.

mod backlog;
mod follower;
mod lag_report;
mod mirror;

use std::path::PathBuf;
use std::time::Duration;

pub(crate) use follower::Follower;
pub(crate) use mirror::{Mirror, describe};
use mrs_proto::SwitchStep;

use crate::error::{MoveError, Result};
use crate::event::{Event, Observer};
use crate::sites::{Record, Sites, update};

const STANDBY_POLL: Duration = Duration::from_millis(200);

/// How to replicate.
#[derive(Clone, Debug, Default)]
pub struct Replication {
    /// Besides the warehouse: folders at the old site, each with its place at the new. They are remembered.
    pub further_trees: Vec<(PathBuf, PathBuf)>,
    /// The pause between comparisons of the whole trees, which find changes that nobody logged.
    pub compare_every: Option<Duration>,
    /// Bytes a second for each transfer. Zero is no limit.
    pub bandwidth: u64,
    /// Replace what others have written at the replica, where otherwise that stops replication.
    pub overwrite: bool,
    /// Return once all that was logged at the start has been applied.
    pub once: bool,
}

impl Replication {
    /// Returns once the replica has been promoted. Dropping the future is as safe as a crash.
    pub async fn run(&self, sites: &Sites, observe: Observer<'_>) -> Result<()> {
        let (mut has_begun, mut stands_by) = (false, false);
        loop {
            let (old, new) = sites.records().await?;
            if (has_begun || stands_by) && !new.site.is_replica() {
                return Ok(());
            }
            sites.check_direction(&old, &new).or_else(|error| match error {
                // The old site's record was read just before an abort unfenced it.
                MoveError::FromReplica(_) if stands_by && new.progress.step() == SwitchStep::None => Ok(()),
                error => Err(error),
            })?;
            if new.progress.step().is_under_way() || old.site.is_replica() {
                if self.once {
                    return Err(MoveError::TakenOver);
                }
                if !std::mem::replace(&mut stands_by, true) {
                    observe(Event::StandingBy);
                }
                tokio::time::sleep(STANDBY_POLL).await;
                continue;
            }
            if (has_begun || stands_by) && !new.site.replication_token.is_empty() {
                return Err(MoveError::TakenOver);
            }
            (has_begun, stands_by) = (true, false);
            match self.take_over(sites, &old, &new, observe).await {
                Err(MoveError::TakenOver) => {}
                outcome => return outcome,
            }
        }
    }

    async fn take_over(
        &self,
        sites: &Sites,
        old: &Record,
        new: &Record,
        observe: Observer<'_>,
    ) -> Result<()> {
        let trees = sites.trees(old, new, &self.further_trees).await?;
        sites.check_trackers().await?;
        let unless_switching =
            |step: SwitchStep| if step.is_under_way() { Err(MoveError::TakenOver) } else { Ok(step) };
        let mut follower = self.begin(sites, old, &trees, unless_switching, observe).await?;
        let outcome = async {
            follower.mirror.check_readable().await?;
            if !self.once {
                return follower.follow_until(std::future::pending()).await;
            }
            follower.catch_up().await?;
            follower.check_nothing_set_aside()
        };
        match outcome.await {
            Err(error) => Err(follower.mirror.turn.explain(error).await),
            done => done,
        }
    }

    /// Takes the turn at the replica, and moves its switchover to the step that `next_step` gives.
    pub(crate) async fn begin<'a>(
        &self,
        sites: &Sites,
        old: &Record,
        trees: &[mrs_proto::ReplicatedTree],
        next_step: impl Fn(SwitchStep) -> Result<SwitchStep>,
        observe: Observer<'a>,
    ) -> Result<Follower<'a>> {
        for tree in trees {
            sites.check_visible(tree).await?;
        }
        let send = |old: &mut Record| {
            old.send(trees);
            Ok(())
        };
        update(&sites.old, send).await?;
        // Whatever changes from here on, during the bulk copy too, comes after this position.
        let log_end = sites.old.read_audit(None, 0, Duration::ZERO).await?.last_position;
        let receive = |new: &mut Record| {
            new.progress.set_step(next_step(new.progress.step())?);
            if trees.iter().all(|tree| !tree.is_copied) {
                new.progress.position = log_end;
            }
            new.receive(trees);
            Ok(())
        };
        let (turn, progress) = sites.take_turn(old, receive).await?;
        let mirror =
            Mirror { turn, trees: trees.into(), bandwidth: self.bandwidth, overwrite: self.overwrite };
        Ok(Follower::new(mirror, progress, self.compare_every, observe))
    }
}
