//! The shell around the scheduler: start-up, the event loop and the gRPC services.

mod arrivals;
mod callers;
mod chores;
mod client_api;
mod detail_api;
mod event_loop;
mod job_files;
mod monitoring;
mod overview;
mod reload;
mod scribe;
mod shipping;
mod site_api;
mod submission;
mod survey;
mod tracker_api;
mod transfers;
mod uploads;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use dashmap::DashMap;
use event_loop::Core;
pub use monitoring::Monitor;
use mrs_proto::frame::MAX_MESSAGE_BYTES;
use mrs_proto::inter_tracker_server::InterTrackerServer;
use mrs_proto::job_details_server::JobDetailsServer;
use mrs_proto::job_tracker_server::JobTrackerServer;
use mrs_proto::overview_server::OverviewServer;
use mrs_proto::site_control_server::SiteControlServer;
use mrs_proto::transport::{self, ClusterFile, TransportError};
use mrs_proto::{JobId, Role, Site, SiteIdentity};
use mrs_storage::commit::{Claim, Lifetime, Output};
use mrs_storage::transfer::Staging;
use mrs_storage::{BlockMap, FileStore, PrivateFolder};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;

use crate::config::{Config, ConfigError};
use crate::planning::Planner;
use crate::scheduler::{Command, Saved, SessionId};
use crate::state::{Access, AccessError, Chronicles, Journal, JournalError, TaskLogs};
use crate::topology::Topology;

/// The largest request from a client. A job's settings and paths fit many times over.
const MAX_REQUEST_BYTES: usize = 64 << 20;
const MAX_JOBS_BEING_PLANNED: usize = 16;

/// How to run a JobTracker.
pub struct Options {
    pub state: PathBuf,
    /// For an embedded cluster: the journal stays in memory, and no cluster file is written.
    pub temporary: bool,
    /// `HOST:PORT`. Port 0 takes a free one, which later starts reuse.
    pub listen: String,
    /// What to put in cluster files, if not the address listened on.
    pub advertise: Option<String>,
    pub conf: Vec<PathBuf>,
    pub topology: Option<PathBuf>,
    pub block_map: Option<String>,
    pub warehouse: Option<PathBuf>,
    /// Makes a new state folder a replica of this site. One that is in use already keeps its role.
    pub original: Option<SiteIdentity>,
}

impl Options {
    /// A durable JobTracker on a free port of the loopback interface.
    pub fn new(state: PathBuf) -> Self {
        let listen = "127.0.0.1:0".into();
        Self {
            state,
            temporary: false,
            listen,
            advertise: None,
            conf: Vec::new(),
            topology: None,
            block_map: None,
            warehouse: None,
            original: None,
        }
    }
}

/// Why a JobTracker cannot start, or has stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),

    #[error(transparent)]
    Storage(#[from] mrs_storage::Error),
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error(transparent)]
    Transport(#[from] TransportError),
    #[error("cannot write the cluster file {}: {cause}", path.display())]
    ClusterFile { path: PathBuf, cause: std::io::Error },
    #[error("the JobTracker's server stopped: {0}")]
    Server(#[from] tonic::transport::Error),
    #[error("the JobTracker met a fault in itself: {0}")]
    Panic(#[from] tokio::task::JoinError),
}

/// What the services and the event loop share.
struct Shared {
    core: Core,
    config: watch::Sender<Arc<Config>>,
    site: watch::Sender<Arc<Site>>,
    audit_growth: watch::Sender<()>,
    journal: Arc<Journal>,
    planner: Planner,
    access: Access,
    files: FileStore,
    shipping: shipping::Shipping,
    arrivals: arrivals::Arrivals,
    logs: TaskLogs,
    meters: monitoring::Meters,
    chronicles: Chronicles,
    transfers: transfers::Transfers,
    sessions: DashMap<SessionId, mpsc::Sender<Command>>,
    next_session: AtomicU64,
    /// Cancelled when the job ends.
    endings: DashMap<JobId, CancellationToken>,
    /// By the output's unique name.
    claims: DashMap<String, Claim>,
    /// By key, the submissions under way. Cancelled when one is over.
    submissions: DashMap<String, CancellationToken>,
    planning: Semaphore,
    _state: PrivateFolder,
}

/// A running JobTracker. Dropping it stops it, which is as safe as a crash.
pub struct JobTracker {
    pub admin_file: ClusterFile,
    pub tracker_file: ClusterFile,
    pub monitor: Monitor,
    tasks: JoinSet<Result<(), Error>>,
}

impl JobTracker {
    /// The administrator's cluster file, in the state folder.
    pub const ADMIN_FILE: &str = "cluster.toml";
    /// The trackers' cluster file, in the state folder.
    pub const TRACKER_FILE: &str = "tracker.toml";

    /// Returns once it is listening. Needs tokio's multi-threaded runtime.
    pub async fn start(options: Options) -> Result<Self, Error> {
        let files = reload::SettingsFiles {
            conf: options.conf,
            topology: options.topology,
            is_embedded: options.temporary,
        };

        let planner = Planner {
            topology: Topology::default(),
            racks_changed: AtomicBool::new(false),
            block_map: options.block_map.map(|command| BlockMap { command }),
            warehouse: options.warehouse,
            lifetime: if options.temporary { Lifetime::Temporary } else { Lifetime::Durable },
        };
        let state = PrivateFolder::lock(&options.state)?;
        let journal = Arc::new(if options.temporary {
            Journal::in_memory()
        } else {
            Journal::open(&state.path().join("journal.db"))
        }?);
        journal.found_site(options.original.as_ref(), event_loop::wall_clock())?;
        let loaded = files.load(&journal)?;
        let (incoming, bound) = listen(&options.listen, &journal).await?;
        let access = Access::load(journal.clone(), public_address(options.advertise.as_deref(), bound))?;
        let (admin_file, tracker_file) =
            (access.standing_file(Role::Admin)?, access.standing_file(Role::Tracker)?);
        let saved = journal.start()?;
        let (core, events) = Core::new();
        let (arrivals, arrived) = arrivals::Arrivals::new();
        let shared = Arc::new(Shared {
            core,
            config: watch::Sender::default(),
            site: watch::Sender::new(Arc::new(saved.standing.site.clone().unwrap_or_default())),
            audit_growth: watch::Sender::default(),
            journal,
            planner,
            access,
            files: FileStore::new(state.subfolder("uploads")?),
            shipping: shipping::Shipping::new(),
            arrivals,
            logs: TaskLogs::new(state.subfolder("logs")?),
            meters: monitoring::Meters::new(),
            chronicles: Chronicles::new(state.subfolder("chronicles")?),
            transfers: transfers::Transfers::new(state.subfolder("reports")?),
            sessions: DashMap::new(),
            next_session: AtomicU64::new(0),
            endings: DashMap::new(),
            claims: tokio::task::block_in_place(|| reclaim_outputs(&saved)),
            submissions: DashMap::new(),
            planning: Semaphore::new(MAX_JOBS_BEING_PLANNED),
            _state: state,
        });

        shared.use_settings(&loaded);
        let mut tasks = JoinSet::new();
        tasks.spawn(event_loop::run(shared.clone(), events, loaded.config.clone(), saved));
        tasks.spawn(serve(shared.clone(), incoming));
        tasks.spawn(arrivals::look_up_racks(shared.clone(), arrived));
        tasks.spawn(chores::sweep_uploads(shared.clone()));
        tasks.spawn(chores::prune_winners(shared.clone()));
        tasks.spawn(uploads::retry_clean_ups(shared.clone()));
        tasks.spawn(monitoring::take_pulse(shared.clone()));
        let monitor = Monitor(Arc::downgrade(&shared));
        tasks.spawn(reload::watch(shared, files, loaded));
        if !options.temporary {
            for (name, file) in [(Self::TRACKER_FILE, &tracker_file), (Self::ADMIN_FILE, &admin_file)] {
                let path = options.state.join(name);
                transport::write_private(&path, &file.to_text())
                    .map_err(|cause| Error::ClusterFile { path, cause })?;
            }
        }
        Ok(Self { admin_file, tracker_file, monitor, tasks })
    }

    /// Waits for an error that the JobTracker cannot go on after.
    pub async fn failure(&mut self) -> Error {
        while let Some(outcome) = self.tasks.join_next().await {
            if let Err(error) = outcome.unwrap_or_else(|panic| Err(panic.into())) {
                return error;
            }
        }
        std::future::pending().await
    }
}

/// Cluster files hold the port, so one that the system chose must be chosen again.
async fn listen(address: &str, journal: &Journal) -> Result<(TcpIncoming, SocketAddr), Error> {
    let address = match (address.strip_suffix(":0"), journal.fact::<u16>("port")?) {
        (Some(host), Some(port)) => format!("{host}:{port}"),
        _ => address.to_owned(),
    };
    let (incoming, bound) = transport::listen(&address).await?;
    journal.set_fact("port", bound.port())?;
    Ok((incoming, bound))
}

fn public_address(advertise: Option<&str>, bound: SocketAddr) -> String {
    match advertise {
        Some(given) => transport::advertised(given, bound.port()),
        None if bound.ip().is_unspecified() => transport::advertised(&transport::host_name(), bound.port()),
        None => bound.to_string(),
    }
}

fn reclaim_outputs(saved: &Saved) -> DashMap<String, Claim> {
    let reclaim = |place: &mrs_proto::OutputPlace| {
        let claim = match &place.transfer {
            Some(transfer) => Staging::of(transfer).transpose()?.and_then(|staging| staging.claim()),
            None => Output::of(place).and_then(|output| output.claim(Lifetime::Durable)),
        };
        // The job goes on without its claim: publishing replaces nothing in any case.
        claim.inspect_err(|error| tracing::warn!("{error}")).ok().map(|claim| (place.unique.clone(), claim))
    };
    saved.jobs.iter().filter_map(|job| job.accepted.output.as_ref()).filter_map(reclaim).collect()
}

async fn serve(shared: Arc<Shared>, incoming: TcpIncoming) -> Result<(), Error> {
    let clients = JobTrackerServer::new(client_api::ClientApi(shared.clone()))
        .max_decoding_message_size(MAX_REQUEST_BYTES);
    let trackers = InterTrackerServer::new(tracker_api::TrackerApi(shared.clone()))
        .max_decoding_message_size(MAX_MESSAGE_BYTES);
    let site = SiteControlServer::new(site_api::SiteApi(shared.clone()))
        .max_decoding_message_size(MAX_REQUEST_BYTES);
    let overview = OverviewServer::new(overview::OverviewApi::new(shared.clone()))
        .max_decoding_message_size(overview::MAX_REQUEST_BYTES);
    let details = JobDetailsServer::new(detail_api::DetailApi(client_api::ClientApi(shared.clone())));
    let authenticate = callers::Authenticate(shared.clone());
    // Load balancers and probes have no credential.
    let mut routes = Routes::new(transport::health(shared.meters.is_fit.subscribe()).await)
        .add_service(InterceptedService::new(clients, authenticate.clone()))
        .add_service(InterceptedService::new(overview, authenticate.clone()))
        .add_service(InterceptedService::new(details, authenticate.clone()))
        .add_service(InterceptedService::new(site, authenticate.clone()))
        .add_service(InterceptedService::new(trackers, authenticate.clone()));
    // It takes a moment to set up, and nobody else can reach an embedded cluster.
    if shared.planner.lifetime == Lifetime::Durable {
        let (reflection, older) = transport::reflection(&[
            mrs_proto::job_tracker_server::SERVICE_NAME,
            mrs_proto::job_details_server::SERVICE_NAME,
            mrs_proto::overview_server::SERVICE_NAME,
            mrs_proto::site_control_server::SERVICE_NAME,
            mrs_proto::inter_tracker_server::SERVICE_NAME,
        ]);
        routes = routes
            .add_service(InterceptedService::new(reflection, authenticate.clone()))
            .add_service(InterceptedService::new(older, authenticate));
    }
    let router =
        transport::server(shared.access.server_keys())?.add_routes(transport::stating_version(routes));
    Ok(router.serve_with_incoming(incoming).await?)
}
