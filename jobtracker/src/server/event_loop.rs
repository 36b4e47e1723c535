//! The scheduler's one owner: feeds it events in batches, journals, then acts and answers.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use mrs_proto::JobId;
use mrs_storage::commit::Output;
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::Instant;
use tonic::Status;

use super::scribe::Scribe;
use super::{Error, Shared};
use crate::Config;
use crate::scheduler::{Action, Command, Millis, Record, Saved, Scheduler};

/// Senders wait beyond this many events, which slows the streams that they read.
const MAX_WAITING_EVENTS: usize = 4096;
/// Of events. The first in a batch waits for the last.
const MAX_BATCH: usize = 256;
/// Of actions.
const LARGE_BATCH: usize = 64;

/// Runs on the scheduler. What it returns runs once the batch is in the journal.
type Event = Box<dyn FnOnce(&mut Scheduler) -> Option<Answer> + Send>;
type Answer = Box<dyn FnOnce() + Send>;

/// The way to the scheduler.
pub(super) struct Core {
    usual: mpsc::Sender<Event>,
    urgent: mpsc::Sender<Event>,
}

pub(super) struct Inbox {
    usual: mpsc::Receiver<Event>,
    urgent: mpsc::Receiver<Event>,
}

impl Core {
    pub fn new() -> (Self, Inbox) {
        let (usual, urgent) = (mpsc::channel(MAX_WAITING_EVENTS), mpsc::channel(MAX_BATCH));
        (Self { usual: usual.0, urgent: urgent.0 }, Inbox { usual: usual.1, urgent: urgent.1 })
    }

    pub async fn tell(&self, event: impl FnOnce(&mut Scheduler) + Send + 'static) {
        let event = |scheduler: &mut Scheduler| {
            event(scheduler);
            None
        };
        // Fails only while the JobTracker stops.
        let _ = self.usual.send(Box::new(event)).await;
    }

    /// Answers once all that the question saw or changed is in the journal.
    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Scheduler) -> T + Send + 'static,
    ) -> Result<T, Status> {
        Self::ask_through(&self.usual, question).await
    }

    /// Goes ahead of the heartbeats that wait.
    pub async fn ask_urgently<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Scheduler) -> T + Send + 'static,
    ) -> Result<T, Status> {
        Self::ask_through(&self.urgent, question).await
    }

    async fn ask_through<T: Send + 'static>(
        lane: &mpsc::Sender<Event>,
        question: impl FnOnce(&mut Scheduler) -> T + Send + 'static,
    ) -> Result<T, Status> {
        let (sender, answer) = oneshot::channel();
        let event = |scheduler: &mut Scheduler| {
            let value = question(scheduler);
            Some(Box::new(move || drop(sender.send(value))) as Answer)
        };
        let _ = lane.send(Box::new(event)).await;
        answer.await.map_err(|_| Status::unavailable("the JobTracker is stopping"))
    }
}

pub(super) async fn run(
    shared: Arc<Shared>,
    mut inbox: Inbox,
    config: Config,
    saved: Saved,
) -> Result<(), Error> {
    let mut now = wall_clock();
    let mut scheduler = Scheduler::new(config, saved, stamp(), now);
    let (mut batch, mut scribe) = (Vec::new(), Scribe::new(shared.journal.clone()));
    let mut alarm = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
    loop {
        let began = Instant::now();
        let answers: Vec<_> = batch.drain(..).filter_map(|event: Event| event(&mut scheduler)).collect();
        let actions = scheduler.take_actions();
        let launches = actions.iter().any(|action| matches!(action, Action::Send(_, Command::Launch { .. })));
        scribe.write(actions.iter().filter_map(Action::as_record).cloned(), !answers.is_empty()).await?;
        let is_large = actions.len() >= LARGE_BATCH;
        actions.into_iter().for_each(|action| perform(&shared, action));
        if launches {
            shared.meters.scheduling_delay.observe(began.elapsed().as_secs_f64());
        }
        answers.into_iter().for_each(|answer| answer());

        if is_large || scheduler.is_behind() {
            // The streams send what they have been given before they get more.
            tokio::task::yield_now().await;
        }
        if !scheduler.is_behind() || !inbox.usual.is_empty() || !inbox.urgent.is_empty() {
            let wait = Duration::from_millis(scheduler.next_deadline().saturating_sub(now));
            alarm.as_mut().reset(Instant::now() + wait);
            tokio::select! {
                biased;
                Some(event) = inbox.urgent.recv() => batch.push(event),
                _ = inbox.usual.recv_many(&mut batch, MAX_BATCH) => {}
                () = &mut alarm => {}
            }
        }
        now = wall_clock();
        scheduler.on_time(now);
    }
}

/// May jump, which the scheduler allows for.
pub(super) fn wall_clock() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Millis
}

/// The time now, in UTC, as the digits `yyyyMMddHHmm`.
fn stamp() -> u64 {
    let text = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    text.chars().filter_map(|c| c.to_digit(10)).take(12).fold(0, |stamp, digit| stamp * 10 + u64::from(digit))
}

fn perform(shared: &Arc<Shared>, action: Action) {
    match action {
        Action::Journal(Record::Audit(_)) => shared.audit_growth.send_replace(()),
        Action::Journal(Record::Standing(standing)) => {
            drop(shared.site.send_replace(Arc::new(standing.site.unwrap_or_default())))
        }
        Action::Journal(Record::JobFinished(.., status)) => shared.meters.count_job(status.state()),
        Action::Journal(_) => {}
        Action::Send(session, mut command) => {
            if let Command::Launch { attempt, brief, .. } = &mut command {
                shared.shipping.shorten(attempt.job(), brief, &shared.files);
            }
            // A tracker this far behind starts afresh on a new stream.
            if shared.sessions.get(&session).is_some_and(|orders| orders.try_send(command).is_err()) {
                shared.sessions.remove(&session);
            }
        }
        Action::Disconnect(session) => drop(shared.sessions.remove(&session)),
        Action::Publish { job, place, winners } => {
            let publish = move |shared: &Shared| match &place.transfer {
                Some(transfer) => shared.publish_transfer(job, transfer, &winners),
                None => Output::of(&place).and_then(|output| output.committer().publish(&output, &winners)),
            };
            in_background(shared, job, publish, Scheduler::on_published);
        }
        Action::CleanUp { job, place } => {
            let clean_up = move |shared: &Shared| place.iter().for_each(|place| shared.release_output(place));
            let shared = shared.clone();
            tokio::spawn(async move {
                shared.clone().save_chronicle(job).await;
                in_background(&shared, job, clean_up, |scheduler, job, ()| scheduler.on_cleaned_up(job));
            });
        }
        Action::Announce(job) => {
            shared.shipping.forget(job);
            shared.endings.remove(&job).into_iter().for_each(|(_, ending)| ending.cancel())
        }
        Action::Free(remains) => drop(spawn_blocking(|| drop(remains))),
        Action::Forget(job) => {
            shared.logs.remove(job);
            shared.chronicles.remove(job);
            shared.transfers.forget(job);
        }
    }
}

/// Runs blocking `work` for a job, and hands its outcome to the scheduler.
fn in_background<T: Send + 'static>(
    shared: &Arc<Shared>,
    job: JobId,
    work: impl FnOnce(&Shared) -> T + Send + 'static,
    report: fn(&mut Scheduler, JobId, T),
) {
    let shared = shared.clone();
    tokio::spawn(async move {
        let worker = shared.clone();
        if let Ok(outcome) =
            spawn_blocking(move || tracing::info_span!("job", %job).in_scope(|| work(&worker))).await
        {
            shared.core.tell(move |scheduler| report(scheduler, job, outcome)).await;
        }
    });
}
