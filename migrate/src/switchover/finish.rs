//! The steps from the promotion on, which cannot be aborted.

use mrs_client::Client;
use mrs_proto::{JobState, MoveProgress, ReplicatedTree, Site, SwitchStep};

use super::{Run, closing};
use crate::error::{MoveError, Result};
use crate::event::{Event, Observer};
use crate::sites::{Record, Sites, end_jobs, update};

impl Record {
    pub(super) fn promote(&mut self) {
        self.progress.source = std::mem::take(&mut self.site.follows);
        self.progress.set_step(SwitchStep::Promoted);
        self.site.replication_token.clear();
        self.site.redirect.clear();
    }
}

impl Run<'_> {
    pub(super) async fn finish(&mut self) -> Result<()> {
        if self.outcome.step == SwitchStep::Promoted && self.goes_on() {
            open(&self.sites.new).await?;
            self.outcome.drained_to_open = self.drained_at.map(|drained| drained.elapsed());
            self.reached(SwitchStep::Opened);
        }
        if self.outcome.step == SwitchStep::Opened && self.goes_on() {
            retire_old(self.sites, self.observe).await?;
            advance(&self.sites.new, SwitchStep::Opened, SwitchStep::Redirected).await?;
            self.reached(SwitchStep::Redirected);
        }
        Ok(())
    }
}

pub(super) async fn open(new: &Client) -> Result<()> {
    new.open_gate().await?;
    advance(new, SwitchStep::Promoted, SwitchStep::Opened).await
}

async fn advance(new: &Client, from: SwitchStep, to: SwitchStep) -> Result<()> {
    let advance = |new: &mut Record| {
        if new.progress.step() == from {
            new.progress.set_step(to);
        }
        Ok(())
    };
    update(new, advance).await.map(drop)
}

/// Makes the old site a replica of the new one, which sends its clients there.
async fn retire_old(sites: &Sites, observe: Observer<'_>) -> Result<()> {
    let (mut old, new) = sites.records().await?;
    if new.progress.step() != SwitchStep::Opened {
        return Err(MoveError::TakenOver);
    }
    if old.site.follows != new.site.id {
        stop_old(sites, observe).await?;
    }
    let reverse = |tree: &ReplicatedTree| ReplicatedTree {
        source: tree.target.clone(),
        target: tree.source.clone(),
        is_copied: false,
    };
    old.progress = MoveProgress { source: new.site.id.clone(), ..MoveProgress::default() };
    old.receive(&new.progress.trees.iter().map(reverse).collect::<Vec<_>>());
    old.site.last_job = new.site.last_job.saturating_add(Site::JOB_NUMBER_LEAD);
    (old.site.follows, old.site.redirect) = (new.site.id, sites.new.address());
    old.write(&sites.old).await.map(drop)
}

/// For an old site that a promotion was forced past: whatever it published now would be lost.
pub(super) async fn stop_old(sites: &Sites, observe: Observer<'_>) -> Result<()> {
    sites.old.change_gate(closing(sites, true)).await?;
    loop {
        let ended = end_jobs(&sites.old, |_| Ok(())).await?;
        ended
            .iter()
            .filter(|job| job.state() == JobState::Killed)
            .for_each(|job| observe(Event::Killed(job)));
        // A chain may yet submit its next job.
        let is_settled = |gate: &mrs_proto::Gate| {
            observe(Event::Draining(gate));
            gate.unfinished_jobs > 0 || gate.leases.is_empty()
        };
        if sites.old.watch_gate("", is_settled).await?.unfinished_jobs == 0 {
            return Ok(());
        }
    }
}
