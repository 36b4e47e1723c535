//! The transfers that replication runs at the replica.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrs_proto::{Conflicts, Finding, FindingKind, Pass, ReplicatedTree, TransferReport, bytes_to_path};

use crate::error::{MoveError, Result};
use crate::sites::Turn;
use crate::{Reread, Transfer, TransferError};

/// A sample may be deleted before it is read, but not every time.
const PROBES: usize = 3;

#[derive(Clone)]
pub(crate) struct Mirror {
    pub turn: Turn,
    /// Methods name a tree by its place here.
    pub trees: Arc<[ReplicatedTree]>,
    pub bandwidth: u64,
    pub overwrite: bool,
}

/// A finding under `tree`, on one line.
pub(crate) fn describe(tree: &Path, finding: &Finding) -> String {
    format!("{}: {}", tree.join(finding.path()).display(), finding.detail)
}

impl Mirror {
    /// Makes `paths` at the replica what they are at the source. Unless the change `is_logged`, a source
    /// that has lost most of its files is taken for one that is not mounted.
    pub async fn apply(&self, tree: usize, paths: &[PathBuf], is_logged: bool) -> Result<TransferReport> {
        let tree = &self.trees[tree];
        let mut transfer = self.mirror(tree).only(paths);
        // Most transfers delete nothing, and so need no look at the source first.
        match self.run(&transfer).await {
            Err(error) if error.is_of_one_transfer() => {}
            outcome => return outcome,
        }
        let is_empty = self.turn.sites.check_visible(tree).await?.files == 0;
        if !is_logged && (is_empty || self.would_lose_most(tree, paths).await?) {
            return Err(MoveError::Emptied(tree.source().into()));
        }
        transfer.options.max_deletes = Some(u64::MAX);
        self.run(&transfer).await
    }

    async fn would_lose_most(&self, tree: &ReplicatedTree, paths: &[PathBuf]) -> Result<bool> {
        let comparison = Transfer::verify(tree.source(), tree.target(), Reread::Unproven).only(paths);
        let doomed = self.run(&comparison).await?.deleted_files;
        Ok(doomed > mrs_proto::usual_delete_cap(self.turn.sites.count_at_replica(tree, 2 * doomed).await?))
    }

    /// The paths that differ. Changes nothing, so other transfers may run meanwhile.
    pub async fn compare(&self, tree: usize) -> Result<Vec<PathBuf>> {
        let tree = &self.trees[tree];
        let report = self.run(&Transfer::verify(tree.source(), tree.target(), Reread::Unproven)).await?;
        let differences = report.findings.iter().filter(|finding| finding.kind() != FindingKind::LeftOut);
        Ok(differences.map(|finding| finding.path().into()).collect())
    }

    /// Has the trackers read a few files of each tree. One bad file among them is no reason to stop.
    pub async fn check_readable(&self) -> Result<()> {
        for tree in self.trees.iter() {
            let mut complaint = None;
            for _ in 0..PROBES {
                complaint = self.probe(tree).await?;
                if complaint.is_none() {
                    break;
                }
            }
            if let Some(cause) = complaint {
                return Err(MoveError::Unreadable { tree: tree.source().into(), cause });
            }
        }
        Ok(())
    }

    /// Why the trackers could read none of a fresh sample, if they could not.
    async fn probe(&self, tree: &ReplicatedTree) -> Result<Option<String>> {
        let samples = self.turn.sites.check_visible(tree).await?.samples;
        if samples.is_empty() {
            return Ok(None);
        }
        let mut probe = self.mirror(tree).only(samples.iter().map(|path| bytes_to_path(path)));
        (probe.options.reread, probe.options.delete) = (true, false);
        let report = match self.run(&probe).await {
            Err(error @ MoveError::Transfer(_)) => return Ok(Some(error.to_string())),
            // It was refused before any tracker ran. The real transfers will tell why.
            Err(error) if error.is_of_one_transfer() => return Ok(None),
            outcome => outcome?,
        };
        let unread: Vec<_> = report.found(FindingKind::SetAside).collect();
        Ok((unread.len() == samples.len())
            .then(|| format!("its trackers fail on {}", describe(tree.source(), unread[0]))))
    }

    fn mirror(&self, tree: &ReplicatedTree) -> Transfer {
        let mut transfer = Transfer::mirror(tree.source(), tree.target());
        transfer.job.name = "replicate".into();
        let options = &mut transfer.options;
        (options.set_aside, options.max_deletes, options.bandwidth) = (true, Some(0), self.bandwidth);
        options.set_conflicts(if self.overwrite { Conflicts::None } else { Conflicts::ChangedOrUnknown });
        transfer
    }

    async fn run(&self, transfer: &Transfer) -> Result<TransferReport> {
        let mut transfer = transfer.clone();
        transfer.job.pass = Some(Pass { replication_token: self.turn.token.clone(), ..Pass::default() });
        transfer.run(&self.turn.sites.new).await.map_err(|error| match error {
            TransferError::Conflict { report, .. } => MoveError::Conflict(
                report.found(FindingKind::Conflict).map(|found| describe(&transfer.target, found)).collect(),
            ),
            error => error.into(),
        })
    }
}
