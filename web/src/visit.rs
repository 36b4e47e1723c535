//! What every page starts from: a client, and how the cluster stands.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::extract::{FromRequestParts, Request};
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use mrs_client::proto::{ClusterSummary, GateClosure, Role, User};
use mrs_client::{Client, ClusterFile, JobStatus};

use crate::problem::{Problem, Result};

const TIME_LIMIT: Duration = Duration::from_secs(5);
/// Within what the JobTracker takes as a search.
const MAX_QUERY_BYTES: usize = 3000;

pub struct Cluster {
    file: ClusterFile,
    client: Client,
    peer: Mutex<Option<Client>>,
}

impl Cluster {
    pub fn new(file: ClusterFile) -> mrs_client::Result<Self> {
        Ok(Self { client: Client::new(&file)?.impatient(), file, peer: Mutex::default() })
    }

    /// A client of the other site of a move, where the same cluster file is valid.
    pub fn peer(&self, address: &str) -> mrs_client::Result<Client> {
        let mut peer = self.peer.lock().unwrap_or_else(PoisonError::into_inner);
        let client = match peer.take().filter(|client| client.address() == address) {
            Some(client) => client,
            None => {
                Client::pinned(&ClusterFile { address: address.into(), ..self.file.clone() })?.impatient()
            }
        };
        Ok(peer.insert(client).clone())
    }
}

pub struct Visit {
    pub client: Client,
    pub summary: ClusterSummary,
    pub user: User,
    /// By the JobTracker's clock.
    pub now: u64,
}

impl FromRequestParts<Arc<Cluster>> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, cluster: &Arc<Cluster>) -> Result<Self> {
        if request.uri.query().is_some_and(|query| query.len() > MAX_QUERY_BYTES) {
            return Err(Problem::TooLong);
        }
        let summary = cluster.client.summary().await?;
        let user = summary.caller.clone().unwrap_or_default();
        Ok(Self { client: cluster.client.clone(), user, now: summary.now, summary })
    }
}

/// These only choose what to offer. It is the JobTracker that allows or refuses.
impl Visit {
    pub fn is_admin(&self) -> bool {
        self.user.role() == Role::Admin
    }

    pub fn controls(&self, job: &JobStatus) -> bool {
        self.is_admin() || (self.user.role() == Role::Submitter && job.owner == self.user.name)
    }
}

impl Visit {
    /// The cluster's comes first.
    pub fn closures(&self) -> impl Iterator<Item = &GateClosure> {
        self.summary.gate.iter().flat_map(|gate| gate.closure.iter().chain(&gate.queues))
    }

    /// Of a queue's own gate, or with an empty name the cluster's.
    pub fn closure(&self, queue: &str) -> Option<&GateClosure> {
        self.closures().find(|closure| closure.queue == queue)
    }

    pub async fn job(&self, id: &str) -> Result<JobStatus> {
        self.client.status(id).await.map_err(|error| match error {
            mrs_client::Error::Refused(why) => Problem::NoJob(why),
            error => error.into(),
        })
    }
}

pub async fn limit_time(request: Request, next: Next) -> Result<Response> {
    let silence = |_| Problem::Unavailable(format!("the JobTracker has not answered in {TIME_LIMIT:?}"));
    tokio::time::timeout(TIME_LIMIT, next.run(request)).await.map_err(silence)
}
