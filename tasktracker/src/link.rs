//! Keeps one stream open to the JobTracker.

use std::time::Duration;

use mrs_proto::VERSION;
use mrs_proto::frame::MAX_MESSAGE_BYTES;
use mrs_proto::inter_tracker_client::InterTrackerClient;
use mrs_proto::transport::{Authorized, describe, other_version};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Status};

use crate::Error;
use crate::tracker::Event;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
/// Short, because a restarted JobTracker holds its jobs until every tracker is back.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// A JobTracker this far behind is given up on, and told everything afresh.
const MAX_UNSENT_MESSAGES: usize = 4096;

/// Returns only if the JobTracker refuses this tracker's credential.
pub(crate) async fn maintain(channel: Authorized, events: mpsc::Sender<Event>) -> Result<(), Error> {
    let mut client = InterTrackerClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let mut pause = FIRST_PAUSE;
    loop {
        let (outbox, messages) = mpsc::channel(MAX_UNSENT_MESSAGES);
        let _ = events.send(Event::Connecting(outbox)).await;
        let session = async {
            let answer = client.session(ReceiverStream::new(messages)).await?;
            if let Some(theirs) = other_version(answer.metadata()) {
                tracing::warn!("the JobTracker runs mrs {theirs}, and this tracker {VERSION}");
            }
            let mut orders = answer.into_inner();
            pause = FIRST_PAUSE;
            while let Some(order) = orders.message().await? {
                let _ = events.send(Event::Order(order)).await;
            }
            Ok::<_, Status>(())
        };
        let cause = match session.await {
            Err(status) if matches!(status.code(), Code::Unauthenticated | Code::PermissionDenied) => {
                return Err(Error::Rejected(status.message().into()));
            }
            Err(status) => describe(&status),
            Ok(()) => "it ended the stream".into(),
        };
        let _ = events.send(Event::Disconnected(cause)).await;
        // Spread out, so that thousands of trackers do not come back at one instant.
        tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        pause = (2 * pause).min(LONGEST_PAUSE);
    }
}
