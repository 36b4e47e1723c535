//! What a replica takes over from the site that it follows: certificates, users and queues.

use std::collections::BTreeMap;

use mrs_proto::transport::random_token;
use mrs_proto::{GateClosure, KnownUser, Message, Role, Site, SiteIdentity, Standing};
use rusqlite::params;

use super::Journal;
use super::journal::{Result, damaged, run, set_fact};
use crate::config::QueueConfig;

pub(super) const CERTIFICATES: &str = "certificates";
pub(super) const STANDING: &str = "standing";
const QUEUES: &str = "inherited_queues";

type Queues = BTreeMap<String, QueueConfig>;

/// The fact that holds the token of the user named after `role`.
pub(super) fn token_fact(role: Role) -> String {
    format!("{role}_token")
}

impl Journal {
    /// All but the site's record, which the scheduler has.
    pub fn export_identity(&self, queues: &Queues) -> Result<SiteIdentity> {
        let mut standing_tokens = BTreeMap::new();
        for role in [Role::Admin, Role::Tracker] {
            standing_tokens.extend(self.fact(&token_fact(role))?.map(|token| (role.to_string(), token)));
        }
        let user = |(name, role, token_hash): (_, Role, _)| KnownUser { name, role: role.into(), token_hash };
        Ok(SiteIdentity {
            site: None,
            certificates: self.fact(CERTIFICATES)?.unwrap_or_default(),
            queues: toml::to_string(queues).map_err(damaged)?,
            users: self.users()?.into_iter().map(user).collect(),
            standing_tokens,
        })
    }

    /// Replaces the users and the inherited queues.
    pub fn import_identity(&self, identity: &SiteIdentity) -> Result<()> {
        toml::from_str::<Queues>(&identity.queues).map_err(damaged)?;
        self.change(true, |connection| {
            run(connection, "DELETE FROM users", [])?;
            for user in &identity.users {
                Role::try_from(user.role).map_err(damaged)?;
                run(
                    connection,
                    "INSERT INTO users VALUES (?, ?, ?)",
                    params![user.name, user.role, user.token_hash],
                )?;
            }
            for role in [Role::Admin, Role::Tracker] {
                set_fact(connection, &token_fact(role), identity.standing_tokens.get(&role.to_string()))?;
            }
            set_fact(connection, QUEUES, &identity.queues)
        })
    }

    /// Gives a new journal its site: one of its own, or a replica of `original`.
    pub fn found_site(&self, original: Option<&SiteIdentity>, now: u64) -> Result<()> {
        if self.fact::<Vec<u8>>(STANDING)?.is_some() {
            return Ok(());
        }
        let mut standing = Standing::default();
        let site = standing.site.insert(Site { id: random_token(), ..Site::default() });
        if let Some(original) = original {
            self.import_identity(original)?;
            self.set_fact(CERTIFICATES, &original.certificates)?;
            let Site { id, warehouse, logged_trees, last_job, .. } =
                original.site.clone().unwrap_or_default();
            (site.follows, site.last_job) = (id, last_job.saturating_add(Site::JOB_NUMBER_LEAD));
            site.foreign_trees =
                logged_trees.into_iter().chain([warehouse]).filter(|tree| !tree.is_empty()).collect();
            let reason = "this site is a replica until `mrs switchover` promotes it".into();
            standing.closures.insert(
                String::new(),
                GateClosure { by: "mrs".into(), at: now, reason, ..GateClosure::default() },
            );
        }
        self.set_fact(STANDING, standing.encode_to_vec())
    }

    pub fn inherited_queues(&self) -> Result<Queues> {
        toml::from_str(&self.fact::<String>(QUEUES)?.unwrap_or_default()).map_err(damaged)
    }
}
