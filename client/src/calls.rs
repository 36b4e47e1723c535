//! The connection, and the one place that decides whether to try a call again.

use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use mrs_proto::frame::MAX_MESSAGE_BYTES;
use mrs_proto::job_tracker_client::JobTrackerClient;
use mrs_proto::transport::{Authorized, ClusterFile, describe};
use tokio::time::{Instant, sleep};
use tonic::{Code, Response, Status};

use crate::{Error, Result};

/// For a JobTracker that has never answered: more likely absent than restarting.
const FIRST_PATIENCE: Duration = Duration::from_secs(3);
/// For one that has, and whose jobs go on without it.
const LATER_PATIENCE: Duration = Duration::from_secs(600);
const PAUSE: Duration = Duration::from_millis(100);

pub(crate) type Stub = JobTrackerClient<Authorized>;

/// A connection to one JobTracker. Clones share it.
#[derive(Clone)]
pub struct Client {
    stub: Stub,
    address: String,
    has_answered: Arc<AtomicBool>,
}

impl Client {
    /// Connects at the first call. Needs a tokio runtime.
    pub fn new(cluster: &ClusterFile) -> Result<Self> {
        let stub = JobTrackerClient::new(cluster.connect()?).max_decoding_message_size(MAX_MESSAGE_BYTES);
        Ok(Self { stub, address: cluster.address.clone(), has_answered: Arc::default() })
    }

    /// Makes a call, again and again while the JobTracker is out of reach, up to a limit.
    pub(crate) async fn call<T, Call>(&self, call: impl Fn(Stub) -> Call) -> Result<T>
    where
        Call: Future<Output = std::result::Result<Response<T>, Status>>,
    {
        let started = Instant::now();
        let mut lost_at = None;
        loop {
            let status = match call(self.stub.clone()).await {
                Ok(response) => {
                    self.has_answered.store(true, Relaxed);
                    return Ok(response.into_inner());
                }
                Err(status) => status,
            };
            let error = self.interpret(&status);
            if !matches!(error, Error::Unreachable { .. }) {
                return Err(error);
            }
            let has_answered = self.has_answered.load(Relaxed);
            if has_answered && lost_at.is_none() {
                tracing::warn!(
                    "lost the JobTracker ({}); trying again for {} minutes",
                    describe(&status),
                    LATER_PATIENCE.as_secs() / 60
                );
            }
            let lost_at = *lost_at.get_or_insert_with(Instant::now);
            if if has_answered { lost_at + LATER_PATIENCE } else { started + FIRST_PATIENCE }
                <= Instant::now()
            {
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
                Error::Unreachable { address: self.address.clone(), cause: describe(status) }
            }
            Code::ResourceExhausted => Error::Busy(status.message().into()),
            Code::Unimplemented => Error::Refused("the JobTracker is too old for this; upgrade it".into()),
            _ => Error::Refused(status.message().into()),
        }
    }
}

/// Calls a method of the service with a copy of `request` for each try.
macro_rules! call {
    ($client:expr, $method:ident, $request:expr) => {{
        let request = &$request;
        $client.call(|mut stub| async move { stub.$method(Clone::clone(request)).await }).await
    }};
}
pub(crate) use call;
