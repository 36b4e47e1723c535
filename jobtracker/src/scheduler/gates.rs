//! Gates, which refuse new jobs or freeze accepted ones, and the leases that draining waits for.

use mrs_proto::{AcceptedJob, AuditEntry, Gate, GateChange, GateClosure, Lease, Pass};

use super::clock::Timer;
use super::{Millis, Record, Refusal, Scheduler};

const WHOLE_CLUSTER: &str = "";
/// How long a lease outlives its last renewal.
const LEASE_TIME: Millis = 30_000;
const MAX_LEASES: usize = 10_000;

impl Scheduler {
    /// The closure that keeps a new job out of `queue`, if one does.
    pub(super) fn check_gates(&self, queue: &str, pass: &Pass) -> Result<(), Refusal> {
        if !pass.replication_token.is_empty() {
            return self.check_replication_token(&pass.replication_token);
        }
        if self.standing.leases.contains_key(&pass.chain) {
            return Ok(());
        }
        let closure = self.cluster_closure().or_else(|| self.standing.closures.get(queue).cloned());
        closure.map_or(Ok(()), |closure| Err(Refusal::GateClosed(closure)))
    }

    /// A replica's gate is closed whatever anyone has done to it.
    fn cluster_closure(&self) -> Option<GateClosure> {
        let as_replica = || GateClosure {
            by: "mrs".into(),
            at: self.clock.wall,
            reason: "this site is a replica until `mrs switchover` promotes it".into(),
            ..GateClosure::default()
        };
        self.standing.closures.get(WHOLE_CLUSTER).cloned().or_else(|| self.is_replica().then(as_replica))
    }

    pub(super) fn is_frozen(&self, job: &AcceptedJob) -> bool {
        let freezes = |queue| self.standing.closures.get(queue).is_some_and(|closure| closure.frozen);
        !job.is_replication() && (freezes(WHOLE_CLUSTER) || freezes(&job.queue))
    }

    /// Closing a closed gate keeps who closed it and why, and can only add a freeze.
    pub fn on_gate(&mut self, by: &str, change: GateChange) -> Result<(), Refusal> {
        let GateChange { close, reason, queue, freeze, for_switchover } = change;
        let was_frozen = self.standing.closures.get(&queue).map(|closure| closure.frozen);
        if queue != WHOLE_CLUSTER && was_frozen.is_none() {
            self.check_queue(&queue)?;
        }
        let detail = match (close, was_frozen) {
            (false, _) if queue == WHOLE_CLUSTER && self.is_replica() => return Err(Refusal::Replica),
            (false, Some(_)) => "opened",
            (true, None) if freeze => "closed and froze",
            (true, None) => "closed",
            (true, Some(false)) if freeze => "froze",
            (true, Some(_)) | (false, None) => return Ok(()),
        };
        if close {
            let (by, at, reason) = (by.into(), self.clock.wall, reason.clone());
            let closure =
                GateClosure { by, at, reason, frozen: freeze, queue: queue.clone(), for_switchover };
            self.standing.closures.entry(queue.clone()).or_insert(closure).frozen = freeze;
        } else {
            self.standing.closures.remove(&queue);
        }
        let what = if queue == WHOLE_CLUSTER { "the cluster".into() } else { format!("queue {queue}") };
        let reason = if reason.is_empty() { reason } else { format!(": {reason}") };
        self.audit(by, "gate", Vec::new(), format!("{detail} {what}{reason}"));
        self.save_standing();
        if was_frozen.unwrap_or(false) != (close && freeze) {
            self.changed_jobs.extend(self.jobs.keys());
        }
        Ok(())
    }

    /// How the gates stand, and what is left in `queue`, or in the cluster if that is empty.
    pub fn gate(&self, queue: &str) -> Gate {
        let counts = |in_queue: &str| queue == WHOLE_CLUSTER || in_queue == queue;
        let jobs =
            self.jobs.values().filter(|job| !job.accepted.is_replication() && counts(&job.accepted.queue));
        Gate {
            closure: self.cluster_closure(),
            queues: self
                .standing
                .closures
                .values()
                .filter(|closure| closure.queue != WHOLE_CLUSTER)
                .cloned()
                .collect(),
            unfinished_jobs: jobs.clone().count() as u32,
            publishing_jobs: jobs.filter(|job| job.progress.publishing).count() as u32,
            leases: self.standing.leases.values().filter(|lease| counts(&lease.queue)).cloned().collect(),
        }
    }

    /// The lease of a change to files. Asking again under the same key renews it.
    pub fn on_open_lease(&mut self, key: &str, lease: Lease) -> Result<(), Refusal> {
        match self.cluster_closure().filter(|closure| closure.frozen || self.is_replica()) {
            Some(closure) if !self.standing.leases.contains_key(key) => Err(Refusal::GateClosed(closure)),
            _ => self.open_lease(key, lease),
        }
    }

    pub(super) fn open_lease(&mut self, key: &str, lease: Lease) -> Result<(), Refusal> {
        if !self.standing.leases.contains_key(key) {
            if self.standing.leases.len() >= MAX_LEASES {
                return Err(Refusal::TooManyLeases(MAX_LEASES));
            }
            self.standing.leases.insert(key.into(), lease);
            self.save_standing();
        }
        self.on_renew_lease(key);
        Ok(())
    }

    /// Says whether the lease is held.
    pub fn on_renew_lease(&mut self, key: &str) -> bool {
        let is_held = self.standing.leases.contains_key(key);
        if is_held {
            let until = self.clock.awake + LEASE_TIME;
            self.lease_ends.insert(key.into(), until);
            self.clock.set(until.next_multiple_of(1000), Timer::Leases);
        }
        is_held
    }

    pub fn on_end_lease(&mut self, key: &str) {
        self.lease_ends.remove(key);
        let Some(lease) = self.standing.leases.remove(key) else { return };
        if !lease.paths.is_empty() {
            self.audit(&lease.owner, &lease.purpose, lease.paths, String::new());
        }
        self.save_standing();
    }

    pub(super) fn expire_leases(&mut self) {
        let expired = self.lease_ends.iter().filter(|(_, until)| **until <= self.clock.awake);
        expired.map(|(key, _)| key.clone()).collect::<Vec<_>>().iter().for_each(|key| self.on_end_lease(key));
    }

    /// Logs that something at or under `paths` may have changed.
    pub fn audit(&mut self, user: &str, action: &str, paths: Vec<Vec<u8>>, detail: String) {
        let (at, user, action) = (self.clock.wall, user.into(), action.into());
        self.journal(Record::Audit(AuditEntry { at, user, action, paths, detail, ..AuditEntry::default() }));
    }

    pub(super) fn save_standing(&mut self) {
        self.journal(Record::Standing(Box::new(self.standing.clone())));
    }
}
