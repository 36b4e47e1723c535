//! Running the cluster: trackers and access.

use mrs_proto::{BlockPlaces, DrainChange, Empty, Role, StoragePath, TrackerStatus, User, UserRef};

use crate::calls::call;
use crate::{Client, Result};

impl Client {
    /// The blocks of the files that a job would read at `path`, as the JobTracker places them.
    pub async fn locate(&self, path: Vec<u8>) -> Result<BlockPlaces> {
        call!(self, locate_blocks, StoragePath { path })
    }

    pub async fn trackers(&self) -> Result<Vec<TrackerStatus>> {
        Ok(call!(self, list_trackers, Empty {})?.trackers)
    }

    /// Stops giving tasks to the trackers of `host`, or starts again.
    pub async fn set_drained(&self, host: &str, drain: bool) -> Result<()> {
        call!(self, drain_host, DrainChange { host: host.into(), drain }).map(drop)
    }

    /// Adds a user, and returns the text of their cluster file.
    pub async fn grant(&self, name: &str, role: Role) -> Result<String> {
        Ok(call!(self, grant_access, User { name: name.into(), role: role.into() })?.cluster_file)
    }

    pub async fn revoke(&self, name: &str) -> Result<()> {
        call!(self, revoke_access, UserRef { name: name.into() }).map(drop)
    }

    pub async fn users(&self) -> Result<Vec<User>> {
        Ok(call!(self, list_access, Empty {})?.users)
    }
}
