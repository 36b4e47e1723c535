//! Running the cluster: the gate, trackers and access.

use std::path::PathBuf;
use std::time::Duration;

use mrs_proto::{
    BlockPlaces, DrainChange, Empty, Gate, GateChange, Role, StoragePath, TrackerStatus, User, UserRef,
    bytes_to_path,
};

use crate::calls::call;
use crate::{Client, Result};

const GATE_POLL: Duration = Duration::from_millis(100);

impl Client {
    pub async fn gate(&self) -> Result<Gate> {
        call!(self, get_gate, Empty {})
    }

    /// Once this returns, no job is accepted. Those already accepted go on.
    pub async fn close_gate(&self, reason: &str) -> Result<Gate> {
        call!(self, set_gate, GateChange { close: true, reason: reason.into() })
    }

    pub async fn open_gate(&self) -> Result<Gate> {
        call!(self, set_gate, GateChange::default())
    }

    /// Waits for as long as the gate is closed.
    pub async fn wait_for_gate(&self) -> Result<()> {
        while self.gate().await?.closure.is_some() {
            tokio::time::sleep(GATE_POLL).await;
        }
        Ok(())
    }

    /// What `warehouse:///` stands for, if the JobTracker has a warehouse.
    pub async fn warehouse(&self) -> Result<Option<PathBuf>> {
        let path = call!(self, get_warehouse, Empty {})?.path;
        Ok((!path.is_empty()).then(|| bytes_to_path(&path).into()))
    }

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
