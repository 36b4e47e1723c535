//! Who may use the cluster, and the cluster files that let them.

use std::sync::{Arc, Mutex, PoisonError};

use dashmap::DashMap;
use mrs_proto::transport::{ClusterFile, KeyPair, random_token};
use mrs_proto::{Role, SiteIdentity, User};

use super::authority::Certificates;
use super::identity::{CERTIFICATES, token_fact};
use super::journal::damaged;
use super::{Journal, JournalError};

const MAX_NAME_BYTES: usize = 64;

/// Why access cannot be granted or revoked.
#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error("cannot make the cluster's certificates: {0}")]
    Certificates(#[from] rcgen::Error),
    #[error("a user's name is 1 to {MAX_NAME_BYTES} letters, digits and . _ - @")]
    BadName,
    #[error("{0} already has access; revoke it first to issue a new file")]
    Exists(String),
    #[error("no user is named {0:?}; `mrs access list` shows them")]
    Unknown(String),
}

pub struct Access {
    journal: Arc<Journal>,
    certificates: Certificates,
    address: String,
    /// By the hash of the token, so that a look-up's timing tells nothing about tokens.
    users: DashMap<String, User>,
    changing: Mutex<()>,
}

fn hash(token: &str) -> String {
    blake3::hash(token.as_bytes()).to_string()
}

impl Access {
    /// `address` goes into the cluster files.
    pub fn load(journal: Arc<Journal>, address: String) -> Result<Self, AccessError> {
        let certificates = match journal.fact::<String>(CERTIFICATES)? {
            Some(text) => toml::from_str(&text).map_err(damaged)?,
            None => {
                let certificates = Certificates::generate()?;
                journal.set_fact(CERTIFICATES, toml::to_string(&certificates).map_err(damaged)?)?;
                certificates
            }
        };
        let access = Self { journal, certificates, address, users: DashMap::new(), changing: Mutex::new(()) };
        access.read_users().map(|()| access)
    }

    fn read_users(&self) -> Result<(), AccessError> {
        let user = |(name, role, hash): (_, Role, _)| (hash, User { name, role: role.into() });
        let users: std::collections::HashMap<_, _> = self.journal.users()?.into_iter().map(user).collect();
        self.users.retain(|hash, _| users.contains_key(hash));
        users.into_iter().for_each(|(hash, user)| drop(self.users.insert(hash, user)));
        Ok(())
    }

    /// Takes over the users of the site that this one follows.
    pub fn import(&self, identity: &SiteIdentity) -> Result<(), AccessError> {
        let _turn = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        self.journal.import_identity(identity)?;
        self.read_users()
    }

    pub fn server_keys(&self) -> &KeyPair {
        &self.certificates.jobtracker
    }

    /// The file of the user named after `role`, which the JobTracker writes at each start. If that user
    /// was revoked, it gets a new token.
    pub fn standing_file(&self, role: Role) -> Result<ClusterFile, AccessError> {
        let (name, fact) = (role.to_string(), token_fact(role));
        if let Some(token) = self.journal.fact::<String>(&fact)?.filter(|token| self.user(token).is_some()) {
            return Ok(self.file(role, token));
        }
        if self.has_user(&name) {
            self.revoke(&name)?;
        }
        let file = self.grant(&name, role)?;
        self.journal.set_fact(&fact, &file.token)?;
        Ok(file)
    }

    fn file(&self, role: Role, token: String) -> ClusterFile {
        ClusterFile {
            format: ClusterFile::FORMAT,
            address: self.address.clone(),
            token,
            authority: self.certificates.authority.certificate.clone(),
            shuffle: (role == Role::Tracker).then(|| self.certificates.trackers.clone()),
        }
    }

    pub fn user(&self, token: &str) -> Option<User> {
        self.users.get(&hash(token)).map(|user| user.clone())
    }

    fn has_user(&self, name: &str) -> bool {
        self.users.iter().any(|user| user.name == name)
    }

    pub fn grant(&self, name: &str, role: Role) -> Result<ClusterFile, AccessError> {
        let _turn = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        if !(1..=MAX_NAME_BYTES).contains(&name.len())
            || !name.chars().all(|c| c.is_alphanumeric() || "._-@".contains(c))
        {
            return Err(AccessError::BadName);
        }
        if self.has_user(name) {
            return Err(AccessError::Exists(name.into()));
        }
        let token = random_token();
        self.journal.add_user(name, role, &hash(&token))?;
        self.users.insert(hash(&token), User { name: name.into(), role: role.into() });
        Ok(self.file(role, token))
    }

    pub fn revoke(&self, name: &str) -> Result<(), AccessError> {
        let _turn = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.has_user(name) {
            return Err(AccessError::Unknown(name.into()));
        }
        self.journal.remove_user(name)?;
        self.users.retain(|_, user| user.name != name);
        Ok(())
    }

    pub fn list(&self) -> Vec<User> {
        let mut users: Vec<_> = self.users.iter().map(|user| user.clone()).collect();
        users.sort_by(|a, b| a.name.cmp(&b.name));
        users
    }
}
