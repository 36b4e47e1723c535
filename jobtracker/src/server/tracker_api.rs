//! The service that trackers call.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use mrs_proto::tracker_message::Message;
use mrs_proto::transport::bearer_token;
use mrs_proto::{
    Empty, FileHash, FileSource, FileWanted, JobBrief, JobId, Launch, NewUpload, Order, Role, TaskLog,
    TrackerMessage, Welcome, inter_tracker_server, order,
};
use tokio::sync::mpsc;
use tokio::task::block_in_place;
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tonic::{Request, Response, Status, Streaming};

use super::Shared;
use super::callers::caller;
use super::client_api::{Chunks, Reply, parse_id, state_disk_failed};
use crate::scheduler::{Command, SessionId};

const HELLO_TIMEOUT: Duration = Duration::from_secs(30);
/// Room is taken only as it is used.
const MAX_UNSENT_ORDERS: usize = 1 << 18;

pub(super) struct TrackerApi(pub Arc<Shared>);

#[tonic::async_trait]
impl inter_tracker_server::InterTracker for TrackerApi {
    type SessionStream = Pin<Box<dyn Stream<Item = Result<Order, Status>> + Send>>;
    type DownloadStream = Chunks;

    async fn session(&self, request: Request<Streaming<TrackerMessage>>) -> Reply<Self::SessionStream> {
        caller(&request, Role::Tracker)?;
        let session = SessionId(self.0.next_session.fetch_add(1, Relaxed));
        let token = bearer_token(request.metadata()).unwrap_or_default().to_owned();
        let mut messages = request.into_inner();
        let Ok(Ok(Some(TrackerMessage { message: Some(Message::Hello(hello)) }))) =
            tokio::time::timeout(HELLO_TIMEOUT, messages.message()).await
        else {
            return Err(Status::aborted("a session starts with a Hello"));
        };
        let identity = hello.identity.clone().unwrap_or_default();
        let rack = self.0.arrivals.rack_of(identity.clone()).await?;
        let (sender, commands) = mpsc::channel(MAX_UNSENT_ORDERS);
        let shared = self.0.clone();
        tokio::spawn(async move {
            shared.sessions.insert(session, sender);
            shared.core.tell(move |scheduler| scheduler.on_hello(session, hello, rack)).await;
            shared.relay(session, messages, &token, &identity.host).await;
            shared.core.tell(move |scheduler| scheduler.on_disconnect(session)).await;
        });
        let mut briefed = HashMap::new();
        Ok(Response::new(Box::pin(
            ReceiverStream::new(commands).map(move |command| Ok(to_order(command, &mut briefed))),
        )))
    }

    async fn take_bandwidth(
        &self,
        request: Request<mrs_proto::BandwidthRequest>,
    ) -> Reply<mrs_proto::BandwidthGrant> {
        caller(&request, Role::Tracker)?;
        Ok(self.0.transfers.take_bandwidth(request.into_inner()).into())
    }

    async fn download(&self, request: Request<FileHash>) -> Reply<Chunks> {
        caller(&request, Role::Tracker)?;
        let path = self
            .0
            .files
            .find(&request.get_ref().hash)
            .ok_or_else(|| Status::not_found("the JobTracker has no such upload"))?;
        self.0.shipping.send(&path).await.map(Response::new).map_err(state_disk_failed)
    }

    async fn find_source(&self, request: Request<FileWanted>) -> Reply<FileSource> {
        caller(&request, Role::Tracker)?;
        let FileWanted { job, hash, address } = request.into_inner();
        let (job, shared) = (parse_id(&job)?, self.0.clone());
        // In the scheduler's own step, so that nothing is noted for a job that has been forgotten.
        let source = self.0.core.ask(move |scheduler| {
            scheduler.is_unfinished(job).then(|| shared.shipping.source_for(job, hash, address))
        });
        Ok(source.await?.unwrap_or_default().into())
    }

    async fn record_upload(&self, request: Request<NewUpload>) -> Reply<Empty> {
        caller(&request, Role::Tracker)?;
        let NewUpload { job, output, upload } = request.into_inner();
        let (Ok(id), Some(place), Some(upload)) = (job.parse(), output, upload) else {
            return Err(Status::invalid_argument("an upload needs a job, an output and an id"));
        };
        match block_in_place(|| self.0.journal.add_upload(id, &place, &upload)) {
            Ok(true) => Ok(Response::new(Empty {})),
            Ok(false) => Err(Status::failed_precondition(format!("{job} has ended"))),
            Err(error) => Err(Status::internal(error.to_string())),
        }
    }
}

impl Shared {
    /// Passes a tracker's messages on, until its stream ends or its token is revoked.
    async fn relay(
        &self,
        session: SessionId,
        mut messages: Streaming<TrackerMessage>,
        token: &str,
        host: &str,
    ) {
        while let Ok(Some(TrackerMessage { message })) = messages.message().await
            && self.access.user(token).is_some()
        {
            match message {
                Some(Message::Heartbeat(beat)) => {
                    self.meters.count_results(&beat);
                    let (arrived, delay) = (std::time::Instant::now(), self.meters.heartbeat_delay.clone());
                    let handle = move |scheduler: &mut crate::scheduler::Scheduler| {
                        scheduler.on_heartbeat(session, beat);
                        delay.observe(arrived.elapsed().as_secs_f64());
                    };
                    self.core.tell(handle).await
                }
                Some(Message::Goodbye(_)) => {
                    self.core.tell(move |scheduler| scheduler.on_goodbye(session)).await
                }
                Some(Message::Log(log)) => self.keep_log(log, host).await,
                Some(Message::Hello(_)) | None => {}
            }
        }
    }

    async fn keep_log(&self, log: TaskLog, host: &str) {
        let Ok(attempt) = log.attempt.parse::<mrs_proto::AttemptId>() else { return };
        // Nothing would ever delete the log of a job that has left the history.
        if self.core.ask(move |scheduler| scheduler.knows(attempt.job())).await.unwrap_or(false)
            && let Err(error) = block_in_place(|| self.logs.append(attempt, host, &log.text))
        {
            tracing::warn!(job = %attempt.job(), %attempt, "cannot keep a task's log: {error}");
        }
    }
}

/// `briefed` is what this stream has been told of each job.
fn to_order(command: Command, briefed: &mut HashMap<JobId, Arc<JobBrief>>) -> Order {
    let order = match command {
        Command::Welcome { heartbeat_millis } => order::Order::Welcome(Welcome { heartbeat_millis }),
        Command::Launch { attempt, parts, brief } => {
            let is_known =
                briefed.insert(attempt.job(), brief.clone()).is_some_and(|known| Arc::ptr_eq(&known, &brief));
            let brief = (!is_known).then(|| Box::new(JobBrief::clone(&brief)));
            order::Order::Launch(Launch { attempt: attempt.to_string(), parts, brief })
        }
        Command::Discard(attempt) => order::Order::Discard(attempt.to_string()),
        Command::EndJob(job) => {
            briefed.remove(&job);
            order::Order::EndJob(job.to_string())
        }
        Command::Retire => order::Order::Retire(Empty {}),
        Command::PeerLost(name) => order::Order::PeerLost(name),
        Command::Echo(echo) => order::Order::Echo(echo),
    };
    Order { order: Some(order) }
}
