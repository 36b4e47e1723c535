//! The service for leases, the audit log and the site's role.

use std::sync::Arc;
use std::time::Duration;

use mrs_proto::lease_change::Change;
use mrs_proto::{
    AuditPage, AuditQuery, ChangedPaths, Empty, Lease, LeaseChange, Role, Site, SiteIdentity, SurveyQuery,
    SurveyReply, bytes_to_path, path_to_bytes, site_control_server,
};
use mrs_storage::Location;
use tokio::task::block_in_place;
use tonic::{Request, Status};

use super::Shared;
use super::callers::{Redirect, caller, key_of};
use super::client_api::Reply;
use super::event_loop::wall_clock;
use super::survey::survey;
use crate::planning::PlanError;
use crate::scheduler::Refusal;
use crate::state::JournalError;

const MAX_WAIT: Duration = Duration::from_secs(60);
const MAX_PAGE: u32 = 10_000;
const MAX_PATHS: usize = 100_000;
const MAX_PURPOSE_BYTES: usize = 64;

pub(super) struct SiteApi(pub Arc<Shared>);

impl From<JournalError> for Status {
    fn from(error: JournalError) -> Self {
        Self::internal(error.to_string())
    }
}

fn locations(uris: &[Vec<u8>]) -> Vec<Location> {
    uris.iter().filter_map(|uri| Location::parse(bytes_to_path(uri)).ok()).collect()
}

impl Shared {
    pub(super) fn site(&self) -> Arc<Site> {
        self.site.borrow().clone()
    }

    /// Fails if `target` is in another site's folders, or holds one. Blocks.
    pub(super) fn check_not_foreign(&self, target: &Location) -> Result<(), Status> {
        let mut trees = locations(&self.site().foreign_trees).into_iter();
        trees.find(|tree| target.is_within(tree) || tree.is_within(target)).map_or(Ok(()), |tree| {
            Err(Status::failed_precondition(format!(
                "{target} would write into {tree}, which belongs to the other site; use a warehouse:/// path"
            )))
        })
    }

    /// The paths as the audit log has them. Blocks.
    fn resolve_changed(
        &self,
        ChangedPaths { purpose, paths }: &ChangedPaths,
    ) -> Result<Vec<Vec<u8>>, Status> {
        if paths.len() > MAX_PATHS || purpose.len() > MAX_PURPOSE_BYTES {
            return Err(Status::invalid_argument(format!(
                "one change is limited to {MAX_PATHS} paths; name their folder instead"
            )));
        }
        let resolve = |path: &Vec<u8>| {
            let location = self.planner.resolve(path)?;
            self.check_not_foreign(&location).map(|()| path_to_bytes(location.uri()))
        };
        paths.iter().map(resolve).collect()
    }

    /// Blocks.
    fn read_audit(&self, after: Option<u64>, limit: u32) -> Result<AuditPage, JournalError> {
        let mut page = self.journal.read_audit(after, limit, wall_clock())?;
        let trees = locations(&self.site().logged_trees);
        for entry in &mut page.entries {
            for changed in locations(&entry.paths) {
                for tree in &trees {
                    let mut names = changed.names_within(tree);
                    names.extend((names.is_empty() && tree.is_within(&changed)).then(|| tree.clone()));
                    let names = names.iter().map(Location::uri).filter(|name| *name != changed.uri());
                    entry.aliases.extend(names.map(path_to_bytes));
                }
            }
        }
        Ok(page)
    }

    fn with_warehouse(&self, site: Site) -> Site {
        Site { warehouse: self.planner.warehouse.as_ref().map(path_to_bytes).unwrap_or_default(), ..site }
    }
}

#[tonic::async_trait]
impl site_control_server::SiteControl for SiteApi {
    async fn keep_lease(&self, mut request: Request<LeaseChange>) -> Reply<Empty> {
        // A lease is kept where it was opened, and must not draw its holder's other calls away.
        if !matches!(request.get_ref().change, Some(Change::Open(_))) {
            Redirect::postpone(&mut request);
        }
        let owner = caller(&request, Role::Submitter)?.name;
        let key = key_of(&owner, &request.get_ref().key);
        match request.into_inner().change {
            Some(Change::Open(change)) => {
                let paths = block_in_place(|| self.0.resolve_changed(&change))?;
                let lease = Lease { owner, purpose: change.purpose, queue: String::new(), paths };
                self.0.core.ask(move |scheduler| scheduler.on_open_lease(&key, lease)).await??;
            }
            Some(Change::Renew(_)) => {
                let is_held = self.0.core.ask(move |scheduler| scheduler.on_renew_lease(&key)).await?;
                is_held.then_some(()).ok_or_else(|| Status::not_found("the lease is not held"))?;
            }
            Some(Change::End(_)) | None => {
                self.0.core.ask(move |scheduler| scheduler.on_end_lease(&key)).await?
            }
        }
        Ok(Empty {}.into())
    }

    async fn record_change(&self, request: Request<ChangedPaths>) -> Reply<Empty> {
        let user = caller(&request, Role::Submitter)?;
        let paths = block_in_place(|| self.0.resolve_changed(request.get_ref()))?;
        self.0.core.ask(move |scheduler| scheduler.audit(&user.name, "record", paths, String::new())).await?;
        Ok(Empty {}.into())
    }

    async fn read_audit(&self, request: Request<AuditQuery>) -> Reply<AuditPage> {
        caller(&request, Role::Viewer)?;
        let AuditQuery { after, limit, wait_millis } = request.into_inner();
        let read = || block_in_place(|| self.0.read_audit(after, limit.min(MAX_PAGE)));
        let mut growth = self.0.audit_growth.subscribe();
        let page = read()?;
        if !page.entries.is_empty() || wait_millis == 0 {
            return Ok(page.into());
        }
        let _ =
            tokio::time::timeout(Duration::from_millis(wait_millis).min(MAX_WAIT), growth.changed()).await;
        Ok(read()?.into())
    }

    async fn survey(&self, request: Request<SurveyQuery>) -> Reply<SurveyReply> {
        caller(&request, Role::Admin)?;
        let SurveyQuery { paths, max_files } = request.into_inner();
        let _turn = self.0.planning.acquire().await;
        let look = |path: &Vec<u8>| Ok(survey(&self.0.planner.resolve(path)?, max_files)?);
        let holdings = block_in_place(|| paths.iter().map(look).collect::<Result<_, PlanError>>())?;
        Ok(SurveyReply { holdings }.into())
    }

    async fn get_site(&self, request: Request<Empty>) -> Reply<Site> {
        let is_admin = caller(&request, Role::Viewer)?.role() == Role::Admin;
        let mut site = self.0.with_warehouse(self.0.core.ask(|scheduler| scheduler.site()).await?);
        if !is_admin {
            site.replication_token.clear();
        }
        Ok(site.into())
    }

    async fn change_site(&self, request: Request<Site>) -> Reply<Site> {
        let user = caller(&request, Role::Admin)?;
        let wanted = Site { warehouse: Vec::new(), ..request.into_inner() };
        Ok(self
            .0
            .with_warehouse(self.0.core.ask(move |scheduler| scheduler.on_site(&user.name, wanted)).await??)
            .into())
    }

    async fn export_identity(&self, request: Request<Empty>) -> Reply<SiteIdentity> {
        caller(&request, Role::Admin)?;
        let site = Some(self.0.with_warehouse(self.0.core.ask(|scheduler| scheduler.site()).await?));
        Ok(SiteIdentity {
            site,
            ..block_in_place(|| self.0.journal.export_identity(&self.0.config().queues))?
        }
        .into())
    }

    async fn import_identity(&self, request: Request<SiteIdentity>) -> Reply<Empty> {
        caller(&request, Role::Admin)?;
        let (identity, follows) = (request.into_inner(), self.0.site().follows.clone());
        if follows.is_empty() || identity.site.as_ref().is_none_or(|site| site.id != follows) {
            return Err(Refusal::StaleReplicator.into());
        }
        block_in_place(|| self.0.access.import(&identity))?;
        Ok(Empty {}.into())
    }
}
