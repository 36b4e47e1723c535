//! Whether the new site is fit to replicate, and to take over.

use std::time::Duration;

use mrs_client::Client;
use mrs_proto::text::Size;
use mrs_proto::{Holdings, ReplicatedTree, TrackerState};

use super::Sites;
use crate::error::{MoveError, Result};

/// Enough for trackers to find a JobTracker that has just restarted.
const RECONNECTION: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(50);
/// Of a tree's files, how many the samples are picked from.
const SAMPLED_FILES: u64 = 200;

async fn look(client: &Client, path: &[u8], max_files: u64) -> mrs_client::Result<Holdings> {
    Ok(client.survey(vec![path.to_vec()], max_files).await?.pop().unwrap_or_default())
}

impl Sites {
    /// How many files the replica of `tree` has, counting no further than `at_most`.
    pub(crate) async fn count_at_replica(&self, tree: &ReplicatedTree, at_most: u64) -> Result<u64> {
        Ok(look(&self.new, &tree.target, at_most).await?.files)
    }

    pub(crate) async fn check_trackers(&self) -> Result<()> {
        let deadline = tokio::time::Instant::now() + RECONNECTION;
        loop {
            let trackers = self.new.trackers().await?;
            let any_is = |state| trackers.iter().any(|tracker| tracker.state() == state);
            if any_is(TrackerState::Active) {
                return Ok(());
            }
            if !any_is(TrackerState::Disconnected) || tokio::time::Instant::now() > deadline {
                return Err(MoveError::NoTrackers);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// A tree that is not copied yet needs room for that as well.
    pub(crate) async fn check_space(&self, tree: &ReplicatedTree, spare: u64) -> Result<()> {
        let max_files = if tree.is_copied { 0 } else { u64::MAX };
        let target = look(&self.new, &tree.target, max_files).await?;
        let Some(free) = target.free_bytes else { return Ok(()) };
        let to_come = look(&self.old, &tree.source, max_files).await?.bytes.saturating_sub(target.bytes);
        match spare.saturating_add(to_come) {
            needed if needed <= free => Ok(()),
            needed => {
                Err(MoveError::NoSpace { tree: tree.target().into(), free: Size(free), needed: Size(needed) })
            }
        }
    }

    /// What the new site's JobTracker finds in the source. Fails if that is nothing and the old site finds
    /// files, as happens with a mount that is missing.
    pub(crate) async fn check_visible(&self, tree: &ReplicatedTree) -> Result<Holdings> {
        let unreadable = |cause: String| MoveError::Unreadable { tree: tree.source().into(), cause };
        let look_from_new = async || match look(&self.new, &tree.source, SAMPLED_FILES).await {
            Ok(seen) if seen.exists => Ok(seen),
            Ok(_) => Err(unreadable("its JobTracker finds no such folder".into())),
            Err(mrs_client::Error::Refused(cause)) => Err(unreadable(cause)),
            Err(error) => Err(error.into()),
        };
        let seen = look_from_new().await?;
        if seen.files > 0 || look(&self.old, &tree.source, 1).await?.files == 0 {
            return Ok(seen);
        }
        // The first file may have come between the two looks.
        let seen = look_from_new().await?;
        if seen.files > 0 {
            Ok(seen)
        } else {
            Err(unreadable("its JobTracker finds the folder empty".into()))
        }
    }
}
