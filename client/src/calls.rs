//! The connection, and the one place that decides whether to try a call again.

use std::error::Error as _;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use mrs_proto::frame::MAX_MESSAGE_BYTES;
use mrs_proto::job_details_client::JobDetailsClient;
use mrs_proto::job_tracker_client::JobTrackerClient;
use mrs_proto::overview_client::OverviewClient;
use mrs_proto::site_control_client::SiteControlClient;
use mrs_proto::transport::{
    Authorized, ClusterFile, PINNED_HEADER, REDIRECT_HEADER, describe, other_version,
};
use tokio::time::{Instant, sleep};
use tonic::metadata::{MetadataMap, MetadataValue};
use tonic::{Code, Request, Response, Status};

use crate::{Error, Result};

/// For a JobTracker that has never answered: more likely absent than restarting.
const FIRST_PATIENCE: Duration = Duration::from_secs(3);
/// For one that has, or that is known to have a job, which goes on without it.
const LATER_PATIENCE: Duration = Duration::from_secs(600);
const PAUSE: Duration = Duration::from_millis(100);

/// A site that has moved on twice is rare, and two that point at each other must not hold a client.
const MAX_REDIRECTS: usize = 4;

pub(crate) type Stub = JobTrackerClient<Authorized>;

/// A connection to one JobTracker, and to its successor once the cluster has moved. Clones share it.
#[derive(Clone)]
pub struct Client {
    connection: Arc<Mutex<(ClusterFile, Authorized)>>,
    is_pinned: bool,
    is_impatient: bool,
    /// Whether there is reason to think that a JobTracker which does not answer will be back.
    is_expected: Arc<AtomicBool>,
}

impl Client {
    /// Connects at the first call. Needs a tokio runtime.
    pub fn new(cluster: &ClusterFile) -> Result<Self> {
        let connection = Arc::new(Mutex::new((cluster.clone(), cluster.connect()?)));
        Ok(Self { connection, is_pinned: false, is_impatient: false, is_expected: Arc::default() })
    }

    /// Like [`Self::new`], but stays with this JobTracker when it sends its clients to another site.
    pub fn pinned(cluster: &ClusterFile) -> Result<Self> {
        Ok(Self { is_pinned: true, ..Self::new(cluster)? })
    }

    /// A clone whose calls fail at once while the JobTracker is out of reach.
    pub fn impatient(&self) -> Self {
        Self { is_impatient: true, ..self.clone() }
    }

    /// Takes a JobTracker that is out of reach to be restarting, even if it has never answered this client.
    pub fn expect_jobtracker(&self) {
        self.is_expected.store(true, Relaxed);
    }

    fn connection(&self) -> MutexGuard<'_, (ClusterFile, Authorized)> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The `HOST:PORT` that calls go to now.
    pub fn address(&self) -> String {
        self.connection().0.address.clone()
    }

    pub(crate) fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        if self.is_pinned {
            request.metadata_mut().insert(PINNED_HEADER, MetadataValue::from_static("1"));
        }
        request
    }

    fn follow_redirect(&self, address: &str) -> Result<Authorized> {
        tracing::warn!("the cluster has moved to {address}; put that address in your cluster file");
        let mut connection = self.connection();
        let cluster = ClusterFile { address: address.into(), ..connection.0.clone() };
        *connection = (cluster.clone(), cluster.connect()?);
        Ok(connection.1.clone())
    }

    /// Makes a call, again and again while the JobTracker is out of reach, up to a limit.
    pub(crate) async fn call<T, Call>(&self, call: impl Fn(Authorized) -> Call) -> Result<T>
    where
        Call: Future<Output = std::result::Result<Response<T>, Status>>,
    {
        let started = Instant::now();
        let (mut lost_at, mut redirects) = (None, 0..MAX_REDIRECTS);
        // Only this call's own redirect may move it: its first try may have taken effect where it began.
        let mut channel = self.connection().1.clone();
        loop {
            let status = match call(channel.clone()).await {
                Ok(response) => {
                    self.expect_jobtracker();
                    mention_version(response.metadata());
                    return Ok(response.into_inner());
                }
                Err(status) => status,
            };
            mention_version(status.metadata());
            if let Some(Ok(address)) = status.metadata().get(REDIRECT_HEADER).map(MetadataValue::to_str)
                && redirects.next().is_some()
            {
                channel = self.follow_redirect(address)?;
                continue;
            }
            let error = self.interpret(&status);
            if self.is_impatient || !matches!(error, Error::Unreachable { .. }) {
                return Err(error);
            }
            let is_expected = self.is_expected.load(Relaxed);
            if is_expected && lost_at.is_none() {
                tracing::warn!(
                    "lost the JobTracker at {} ({}); trying again for {} minutes",
                    self.address(),
                    describe(&status),
                    LATER_PATIENCE.as_secs() / 60
                );
            }
            let lost_at = *lost_at.get_or_insert_with(Instant::now);
            let deadline = if is_expected { lost_at + LATER_PATIENCE } else { started + FIRST_PATIENCE };
            if deadline <= Instant::now() {
                return Err(error);
            }
            sleep(PAUSE).await;
        }
    }

    pub(crate) fn interpret(&self, status: &Status) -> Error {
        // Only a status that was made on this side, from a broken connection, has a source.
        match status.code() {
            code if status.source().is_some()
                || matches!(code, Code::Unavailable | Code::Cancelled | Code::Unknown) =>
            {
                Error::Unreachable { address: self.address(), cause: describe(status) }
            }
            Code::ResourceExhausted | Code::Aborted => Error::Busy(status.message().into()),
            Code::AlreadyExists => Error::OutputExists(status.message().into()),
            Code::Unimplemented => Error::Refused("the JobTracker is too old for this; upgrade it".into()),
            _ => Error::Refused(status.message().into()),
        }
    }
}

/// Once in a process.
fn mention_version(answer: &MetadataMap) {
    static MENTIONED: Once = Once::new();
    if let Some(theirs) = other_version(answer) {
        MENTIONED.call_once(|| {
            tracing::warn!("the JobTracker runs mrs {theirs}, and this is mrs {}", mrs_proto::VERSION)
        });
    }
}

pub(crate) fn stub(channel: Authorized) -> Stub {
    JobTrackerClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES)
}

pub(crate) fn details_stub(channel: Authorized) -> JobDetailsClient<Authorized> {
    JobDetailsClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES)
}

pub(crate) fn site_stub(channel: Authorized) -> SiteControlClient<Authorized> {
    SiteControlClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES)
}

pub(crate) fn overview_stub(channel: Authorized) -> OverviewClient<Authorized> {
    OverviewClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES)
}

/// Calls a method of the JobTracker service, or of another, with a copy of `request` for each try.
macro_rules! call {
    ($client:expr, $method:ident, $request:expr) => {
        call!($client, stub.$method, $request)
    };
    ($client:expr, $stub:ident.$method:ident, $request:expr) => {{
        let (client, request) = (&$client, &$request);
        let call = |channel| async move {
            crate::calls::$stub(channel).$method(client.request(Clone::clone(request))).await
        };
        client.call(call).await
    }};
}
pub(crate) use call;
