//! Who is calling, and whether their role allows the call.

use std::sync::Arc;

use mrs_proto::transport::{PINNED_HEADER, REDIRECT_HEADER, bearer_token};
use mrs_proto::{Role, User};
use tonic::{Request, Status};

use super::Shared;

/// Turns away a call without a valid token before its body is read.
#[derive(Clone)]
pub(super) struct Authenticate(pub Arc<Shared>);

impl tonic::service::Interceptor for Authenticate {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let user = bearer_token(request.metadata()).and_then(|token| self.0.access.user(token)).ok_or_else(
            || {
                Status::unauthenticated(
                    "the cluster file's credential is not valid, or was revoked; ask an admin for a new file",
                )
            },
        )?;
        let site = self.0.site();
        if !site.redirect.is_empty()
            && user.role() != Role::Tracker
            && !request.metadata().contains_key(PINNED_HEADER)
        {
            request.extensions_mut().insert(Redirect(site.redirect.clone()));
        }
        request.extensions_mut().insert(user);
        Ok(request)
    }
}

/// On a call that belongs to the site which has taken over from this one.
#[derive(Clone)]
pub(super) struct Redirect(String);

impl Redirect {
    /// For a call that may be about what happened here. Its handler redirects it if it is not.
    pub fn postpone<T>(request: &mut Request<T>) -> Option<Self> {
        request.extensions_mut().remove()
    }
}

impl From<Redirect> for Status {
    fn from(Redirect(address): Redirect) -> Self {
        let mut status = Self::failed_precondition(format!("the cluster has moved to {address}"));
        address.parse().map(|address| status.metadata_mut().insert(REDIRECT_HEADER, address)).ok();
        status
    }
}

/// A client's random key, made safe as a name, and one that no other user's key can produce.
pub(super) fn key_of(owner: &str, key: &str) -> String {
    blake3::hash(format!("{owner}/{key}").as_bytes()).to_hex()[..32].to_owned()
}

/// The caller, if their role includes `needed`. An admin is also a submitter, and a submitter a viewer.
pub(super) fn caller<T>(request: &Request<T>, needed: Role) -> Result<User, Status> {
    if let Some(redirect) = request.extensions().get::<Redirect>() {
        return Err(redirect.clone().into());
    }
    let user = request.extensions().get::<User>().ok_or_else(|| Status::unauthenticated("no credential"))?;
    match (user.role(), needed) {
        (Role::Admin, Role::Submitter | Role::Viewer) | (Role::Submitter, Role::Viewer) => Ok(user.clone()),
        (role, needed) if role == needed => Ok(user.clone()),
        (role, _) => Err(Status::permission_denied(format!(
            "this needs the {needed} role, and the cluster file of {} has the {role} role",
            user.name
        ))),
    }
}
