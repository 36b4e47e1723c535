//! Who is calling, and whether their role allows the call.

use std::sync::Arc;

use mrs_proto::transport::bearer_token;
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
        request.extensions_mut().insert(user);
        Ok(request)
    }
}

/// The caller, if their role includes `needed`. An admin is also a submitter, and a submitter a viewer.
pub(super) fn caller<T>(request: &Request<T>, needed: Role) -> Result<User, Status> {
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
