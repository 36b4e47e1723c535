//! Options, and putting a tracker together.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use mrs_proto::transport::{self, ClusterFile, TransportError};
use mrs_proto::{DEFAULT_TASK_MEMORY, TrackerIdentity};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::attempt::Machine;
use crate::disks::Disks;
use crate::peers::Peers;
use crate::programs::Programs;
use crate::shuffle::{self, MapOutputs};
use crate::tracker::Tracker;
use crate::worker::{MemoryWatch, Pool};
use crate::{Vitals, health, link};

/// How to run a tracker.
pub struct Options {
    /// A file with the tracker role.
    pub cluster: ClusterFile,
    /// One folder on each disk. There must be at least one.
    pub work: Vec<PathBuf>,
    /// The name by which block locations know this machine.
    pub host: String,
    pub slots: u32,
    /// For the shuffle. By default, a free port at the address by which the JobTracker is reached.
    pub listen: Option<String>,
    pub advertise: Option<String>,
    /// A shell command, and how often to run it.
    pub health_check: Option<(String, Duration)>,
    /// Whether the tracker serves only the user who started it, for one command. Tasks then inherit its
    /// environment, and its cache is not synced.
    pub embedded: bool,
    pub vitals: Vitals,
}

/// The two ways to stop a tracker.
#[derive(Clone, Default)]
pub struct Shutdown {
    /// Take no more tasks, and stop once no job depends on this tracker.
    pub retire: CancellationToken,
    /// Stop now. What was running here runs again elsewhere.
    pub now: CancellationToken,
}

/// Why a tracker cannot start, or has stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this is not a tracker's cluster file; use tracker.toml from the JobTracker's state folder")]
    NotATrackerFile,
    #[error("the JobTracker turned this tracker away: {0}")]
    Rejected(String),
    #[error("cannot find a route to the JobTracker at {address}: {cause}")]
    NoRoute { address: String, cause: io::Error },
    #[error("none of the work folders can be used; the last: {0}")]
    NoDisk(mrs_storage::Error),
    #[error("the work folder {} cannot be used: {cause}", path.display())]
    Work { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Storage(#[from] mrs_storage::Error),
    #[error(transparent)]
    Transport(#[from] TransportError),
    #[error("the shuffle service stopped: {0}")]
    Server(#[from] tonic::transport::Error),
    #[error("the tracker met a fault in itself: {0}")]
    Panic(#[from] tokio::task::JoinError),
}

/// Within a container's limit, if there is one.
fn machine_memory() -> u64 {
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    );
    system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
}

/// Only for locality, which does without them if they cannot be had.
fn interface_addresses() -> Vec<String> {
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    interfaces
        .iter()
        .filter(|interface| !interface.is_loopback())
        .map(|interface| interface.ip().to_string())
        .collect()
}

/// One for each core, as far as three quarters of the memory go at the default `--memory`.
pub fn default_slots() -> u32 {
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
    cores.min(machine_memory() / 4 * 3 / DEFAULT_TASK_MEMORY).max(1) as u32
}

/// Runs a tracker until it is shut down, and leaves no worker or scratch file behind. Needs tokio's
/// multi-threaded runtime.
pub async fn run(options: Options, shutdown: Shutdown) -> Result<(), Error> {
    let keys = options.cluster.shuffle.as_ref().ok_or(Error::NotATrackerFile)?;
    let disks = Disks::open(&options.work)?;
    let route = || local_address_towards(&options.cluster.address);
    let listen = match &options.listen {
        Some(address) => address.clone(),
        None => route()?.to_string(),
    };
    let (incoming, bound) = transport::listen(&listen).await?;
    let shuffle_address = match &options.advertise {
        Some(given) => transport::advertised(given, bound.port()),
        None if bound.ip().is_unspecified() => SocketAddr::new(route()?.ip(), bound.port()).to_string(),
        None => bound.to_string(),
    };
    let identity = TrackerIdentity {
        name: format!("tracker_{}_{}", options.host, disks.tracker_id()?),
        host: options.host,
        slots: options.slots,
        // The smallest machine can still run one task with the defaults.
        memory: machine_memory().max(DEFAULT_TASK_MEMORY),
        shuffle_address,
        platform: mrs_proto::platform(),
        version: mrs_proto::VERSION.into(),
        addresses: interface_addresses(),
    };
    let channel = options.cluster.connect()?;
    let peers = Arc::new(Peers::new(options.cluster.authority.clone()));
    let (caches, address) = (disks.cache_folders(), identity.shuffle_address.clone());
    let machine = Arc::new(Machine {
        programs: Arc::new(Programs::new(
            caches,
            !options.embedded,
            &options.cluster,
            channel.clone(),
            peers.clone(),
            address,
        )?),
        disks,
        outputs: Arc::new(MapOutputs::default()),
        peers,
        workers: Pool::new(options.slots as usize),
        memory: MemoryWatch::default(),
        inherit_environment: options.embedded,
        identity,
        meters: options.vitals.0,
    });

    let mut helpers = JoinSet::new();
    helpers.spawn(shuffle::serve(
        transport::server(keys)?,
        incoming,
        machine.outputs.clone(),
        machine.programs.clone(),
        machine.meters.clone(),
    ));
    let unchecked =
        options.health_check.as_ref().map(|_| "the health script has not answered yet".to_owned());
    let (tracker, events) = Tracker::new(machine, unchecked);
    helpers.spawn(link::maintain(channel, events.clone()));
    options.health_check.map(|(command, period)| helpers.spawn(health::watch(command, period, events)));
    tracker.run(shutdown, helpers).await
}

/// The local address, with port 0, that traffic to `address` would leave from. Sends nothing.
fn local_address_towards(address: &str) -> Result<SocketAddr, Error> {
    let via = |any: &str| {
        let socket = UdpSocket::bind(any)?;
        socket.connect(address)?;
        Ok(SocketAddr::new(socket.local_addr()?.ip(), 0))
    };
    via("0.0.0.0:0")
        .or_else(|_: io::Error| via("[::]:0"))
        .map_err(|cause| Error::NoRoute { address: address.into(), cause })
}
