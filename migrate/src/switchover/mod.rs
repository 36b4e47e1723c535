//! Handing a cluster's work over to its replica.
//!
//! ```text
//! begun ▶ checked ▶ closed ▶ drained ▶ fenced ▶ verified ▶ promoted ▶ opened ▶ redirected
//!   └────────────── can be aborted ────────────────┘
//! ```
//!
//! The journal is in the new site's record, so the promotion and its entry are one write. Every step can be
//! repeated. Two sites never publish at once, because a promotion succeeds only in the turn that saw the old
//! site fenced, and an abort ends that turn before it lifts the fence.

mod abort;
mod finish;
mod force;
mod verify;

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

pub use abort::abort_switchover;
pub use force::{ForcedPromotion, force_promotion};
use mrs_proto::{Gate, GateChange, SwitchStep};

use crate::Replication;
use crate::error::{MoveError, Result};
use crate::event::{Event, Observer};
use crate::replication::Follower;
use crate::sites::{Record, Sites, Turn};

/// How often catching up may take longer than `max_lag`.
const CATCH_UP_ROUNDS: usize = 3;

/// How to switch over.
#[derive(Clone, Debug)]
pub struct Switchover {
    /// The switchover replicates by itself while it runs.
    pub replication: Replication,
    /// The gate is closed only once catching up takes less than this.
    pub max_lag: Duration,
    /// Bytes that must be free in each tree at the new site.
    pub min_free: u64,
    /// Abort if draining takes longer.
    pub timeout: Option<Duration>,
    /// Return after this step, to be resumed or aborted later.
    pub stop_after: Option<SwitchStep>,
}

impl Default for Switchover {
    fn default() -> Self {
        Self {
            replication: Replication::default(),
            max_lag: Duration::from_secs(30),
            min_free: 256 << 20,
            timeout: None,
            stop_after: None,
        }
    }
}

/// How far a switchover came.
#[derive(Clone, Debug, Default)]
pub struct Switched {
    pub step: SwitchStep,
    /// In the old site's audit log.
    pub position: u64,
    /// Of the last verification, if this run made it.
    pub verified_files: Option<u64>,
    /// Changes that only the verification found.
    pub mended_files: u64,
    /// If this run saw both ends.
    pub drained_to_open: Option<Duration>,
}

/// One run of a switchover.
struct Run<'a> {
    options: &'a Switchover,
    sites: &'a Sites,
    observe: Observer<'a>,
    outcome: Switched,
    drained_at: Option<Instant>,
}

fn closing(sites: &Sites, freeze: bool) -> GateChange {
    let reason = format!("the cluster is moving to {}", sites.new.address());
    GateChange { close: true, reason, freeze, for_switchover: true, ..GateChange::default() }
}

impl Switchover {
    /// Starts or resumes the switchover. If it fails for good before the promotion, it aborts itself.
    /// Dropping the future is as safe as a crash.
    pub async fn run(&self, sites: &Sites, observe: Observer<'_>) -> Result<Switched> {
        let (old, new) = sites.records().await?;
        let (step, position) = (new.progress.step(), new.progress.position);
        let outcome = Switched { step, position, ..Switched::default() };
        let mut run = Run { options: self, sites, observe, outcome, drained_at: None };
        let is_promoted = !new.site.is_replica() && new.progress.source == old.site.id;
        if !(is_promoted && (step.is_finishing() || old.site.follows == new.site.id)) {
            run.take_over(&old, &new).await?;
        }
        run.finish().await?;
        Ok(run.outcome)
    }
}

impl Run<'_> {
    async fn take_over(&mut self, old: &Record, new: &Record) -> Result<()> {
        let (sites, replication) = (self.sites, &self.options.replication);
        sites.check_direction(old, new)?;
        let trees = sites.trees(old, new, &replication.further_trees).await?;
        sites.check_trackers().await?;
        for tree in &trees {
            sites.check_space(tree, self.options.min_free).await?;
        }
        let begin = |step: SwitchStep| Ok(step.max(SwitchStep::Begun));
        let follower = replication.begin(sites, old, &trees, begin, self.observe).await?;
        let turn = follower.mirror.turn.clone();
        self.outcome.step = SwitchStep::Begun;
        // With the gate closed, a rehearsal would only add to the downtime.
        let is_closed = new.progress.step().is_under_way() && new.progress.step() >= SwitchStep::Closed;
        let Err(error) = self.hand_over(follower, !is_closed).await else { return Ok(()) };
        match turn.explain(error).await {
            error if error.is_temporary() || matches!(error, MoveError::TakenOver) => Err(error),
            error => abort_switchover(sites).await.and(Err(MoveError::Aborted(error.into()))),
        }
    }

    /// The steps up to the promotion.
    async fn hand_over(&mut self, mut follower: Follower<'_>, rehearse: bool) -> Result<()> {
        let (turn, mirror) = (follower.mirror.turn.clone(), follower.mirror.clone());
        if rehearse {
            self.rehearse(&mut follower).await?;
        }
        if !self.complete(&turn, SwitchStep::Checked).await? {
            return Ok(());
        }
        self.sites.old.change_gate(closing(self.sites, false)).await?;
        if !self.complete(&turn, SwitchStep::Closed).await? {
            return Ok(());
        }
        let gate = follower.follow_until(self.drain()).await?;
        self.drained_at = Some(Instant::now());
        // Read within our turn, as the next line proves, so that the fence fails if an abort comes between.
        let mut old = Record::read(&self.sites.old).await?;
        if !self.complete(&turn, SwitchStep::Drained).await? {
            return Ok(());
        }
        // Written even if it is fenced already, to make an abort that is still under way fail.
        old.site.follows = Record::read(&self.sites.new).await?.site.id;
        old.write(&self.sites.old).await?;
        if !self.complete(&turn, SwitchStep::Fenced).await? {
            return Ok(());
        }
        follower.catch_up().await?;
        drop(follower);
        (self.outcome.verified_files, self.outcome.mended_files) =
            verify::mend_until_same(&mirror).await.map(|(same, mended)| (Some(same), mended))?;
        if !self.complete(&turn, SwitchStep::Verified).await? {
            return Ok(());
        }
        self.promote(&turn, gate).await
    }

    /// Does with the gate open what will be done with it closed, so that little is left and nothing blocks.
    async fn rehearse(&self, follower: &mut Follower<'_>) -> Result<()> {
        follower.mirror.check_readable().await?;
        follower.mirror_whole(|is_copied| is_copied);
        follower.catch_up().await?;
        // A file that was deleted or written to while it was copied fares better the second time.
        follower.retry_set_aside();
        let mut lag = Duration::ZERO;
        for _ in 0..CATCH_UP_ROUNDS {
            let started = Instant::now();
            follower.catch_up().await?;
            lag = started.elapsed();
            if lag <= self.options.max_lag {
                return follower.check_nothing_set_aside();
            }
        }
        Err(MoveError::Lagging(lag.as_secs_f64()))
    }

    /// Waits for jobs and chains, then freezes, which keeps new changes to files out, and waits for the rest.
    async fn drain(&self) -> Result<Gate> {
        let (old, last_seen) = (&self.sites.old, Mutex::new(Gate::default()));
        let see = |gate: &Gate| {
            (self.observe)(Event::Draining(gate));
            last_seen.lock().unwrap_or_else(PoisonError::into_inner).clone_from(gate);
        };
        let drain = async {
            let has_no_job = |gate: &Gate| {
                see(gate);
                gate.unfinished_jobs == 0 && gate.leases.iter().all(|lease| !lease.paths.is_empty())
            };
            old.watch_gate("", has_no_job).await?;
            old.change_gate(closing(self.sites, true)).await?;
            old.drain("", see).await
        };
        let drained = tokio::time::timeout(self.options.timeout.unwrap_or(Duration::MAX), drain).await;
        let left = last_seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(drained
            .or(Err(MoveError::NotDrained { jobs: left.unfinished_jobs, leases: left.leases.len() }))??)
    }

    async fn promote(&mut self, turn: &Turn, old_gate: Gate) -> Result<()> {
        let identity = self.sites.old.export_identity().await?;
        let last_job = identity.site.as_ref().map_or(0, |old| old.last_job);
        self.sites.new.import_identity(identity).await?;
        for closure in old_gate.queues {
            let change = GateChange {
                close: true,
                reason: closure.reason,
                queue: closure.queue,
                ..GateChange::default()
            };
            self.sites.new.change_gate(change).await?;
        }
        let promoted = turn.update(|new| {
            new.promote();
            new.site.last_job = last_job;
        });
        self.outcome.position = promoted.await?.progress.position;
        self.reached(SwitchStep::Promoted);
        Ok(())
    }

    /// Journals the step, and says whether to go on.
    async fn complete(&mut self, turn: &Turn, step: SwitchStep) -> Result<bool> {
        let journalled = turn.update(|new| new.progress.set_step(step.max(new.progress.step()))).await?;
        self.outcome.position = journalled.progress.position;
        self.reached(step);
        Ok(self.goes_on())
    }

    fn reached(&mut self, step: SwitchStep) {
        self.outcome.step = step;
        (self.observe)(Event::Completed(step));
    }

    fn goes_on(&self) -> bool {
        self.options.stop_after.is_none_or(|last| self.outcome.step < last)
    }
}
