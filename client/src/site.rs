//! The audit log, leases, and a site's role in a move.

use std::time::Duration;

use mrs_proto::lease_change::Change;
use mrs_proto::transport::random_token;
use mrs_proto::{
    AuditPage, AuditQuery, ChangedPaths, Empty, Holdings, LeaseChange, Site, SiteIdentity, SurveyQuery,
};

use crate::calls::call;
use crate::{Client, Result};

/// Well within the time after which the JobTracker gives a lease up.
const RENEWAL_PERIOD: Duration = Duration::from_secs(3);

impl Client {
    /// Up to `limit` entries after a position, or else the last ones. With none to give, waits for one up
    /// to `wait`.
    pub async fn read_audit(&self, after: Option<u64>, limit: u32, wait: Duration) -> Result<AuditPage> {
        call!(self, site_stub.read_audit, AuditQuery { after, limit, wait_millis: wait.as_millis() as u64 })
    }

    /// Logs that whatever is at or under these absolute paths or URIs has changed.
    pub async fn record_change(&self, paths: Vec<Vec<u8>>) -> Result<()> {
        call!(self, site_stub.record_change, ChangedPaths { purpose: String::new(), paths }).map(drop)
    }

    /// Runs `change`, which alters what is at `paths`, so that they enter the audit log even if this process
    /// or the JobTracker dies meanwhile. Draining waits for it. Refused while the cluster is frozen.
    pub async fn logging_change<T>(
        &self,
        purpose: &str,
        paths: Vec<Vec<u8>>,
        change: impl Future<Output = T>,
    ) -> Result<T> {
        let key = random_token();
        self.change_lease(&key, Change::Open(ChangedPaths { purpose: purpose.into(), paths: paths.clone() }))
            .await?;
        let outcome = self.renewing(&key, change).await;
        // A lease that ran out was logged before the change was over.
        if self.change_lease(&key, Change::Renew(Empty {})).await.is_err() {
            self.record_change(paths).await?;
        }
        self.change_lease(&key, Change::End(Empty {})).await.map(|()| outcome)
    }

    /// Only a courtesy to whoever is draining: the lease would run out by itself.
    pub(crate) async fn end_chain(&self, key: &str) {
        let _ = tokio::time::timeout(RENEWAL_PERIOD, self.change_lease(key, Change::End(Empty {}))).await;
    }

    pub(crate) async fn renewing<T>(&self, key: &str, work: impl Future<Output = T>) -> T {
        let renew = async {
            loop {
                tokio::time::sleep(RENEWAL_PERIOD).await;
                // A chain has no lease before its first job, and the work finds out for itself if the
                // JobTracker is gone.
                let _ = self.change_lease(key, Change::Renew(Empty {})).await;
            }
        };
        tokio::select! {
            outcome = work => outcome,
            never = renew => never,
        }
    }

    async fn change_lease(&self, key: &str, change: Change) -> Result<()> {
        call!(self, site_stub.keep_lease, LeaseChange { key: key.into(), change: Some(change) }).map(drop)
    }

    /// What the JobTracker finds at each of these absolute paths or URIs, counting up to about `max_files`.
    pub async fn survey(&self, paths: Vec<Vec<u8>>, max_files: u64) -> Result<Vec<Holdings>> {
        Ok(call!(self, site_stub.survey, SurveyQuery { paths, max_files })?.holdings)
    }

    /// The site's role, and its warehouse.
    pub async fn site(&self) -> Result<Site> {
        call!(self, site_stub.get_site, Empty {})
    }

    /// Replaces the site's record, unless it has changed since `wanted` was read. `site.proto` has the rules.
    pub async fn change_site(&self, wanted: Site) -> Result<Site> {
        call!(self, site_stub.change_site, wanted)
    }

    /// The cluster's certificates with their keys, its users and its queues, for a replica.
    pub async fn export_identity(&self) -> Result<SiteIdentity> {
        call!(self, site_stub.export_identity, Empty {})
    }

    /// Makes this replica's users and queues those of the site that it follows.
    pub async fn import_identity(&self, identity: SiteIdentity) -> Result<()> {
        call!(self, site_stub.import_identity, identity).map(drop)
    }
}
