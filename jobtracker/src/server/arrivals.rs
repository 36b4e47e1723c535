//! The racks of trackers that connect. Those that come together share a thread, and a run of the script.

use std::sync::Arc;

use mrs_proto::TrackerIdentity;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tonic::Status;

use super::{Error, Shared};

const MAX_BATCH: usize = 1000;
/// More than one, so that a slow name does not hold up every other.
const MAX_LOOK_UPS: usize = 8;

type Arrival = (TrackerIdentity, oneshot::Sender<String>);

pub(super) struct Arrivals(mpsc::Sender<Arrival>);

impl Arrivals {
    pub fn new() -> (Self, mpsc::Receiver<Arrival>) {
        let (sender, arrived) = mpsc::channel(MAX_BATCH);
        (Self(sender), arrived)
    }

    pub async fn rack_of(&self, tracker: TrackerIdentity) -> Result<String, Status> {
        let (sender, rack) = oneshot::channel();
        let _ = self.0.send((tracker, sender)).await;
        rack.await.map_err(|_| Status::unavailable("the JobTracker is stopping"))
    }
}

pub(super) async fn look_up_racks(
    shared: Arc<Shared>,
    mut arrived: mpsc::Receiver<Arrival>,
) -> Result<(), Error> {
    let (mut look_ups, mut batch) = (JoinSet::new(), Vec::new());
    while arrived.recv_many(&mut batch, MAX_BATCH).await > 0 {
        let (trackers, answers): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
        let shared = shared.clone();
        look_ups.spawn_blocking(move || {
            let racks = shared.planner.topology.add_trackers(&trackers);
            answers.into_iter().zip(racks).for_each(|(answer, rack)| drop(answer.send(rack)));
        });
        if look_ups.len() == MAX_LOOK_UPS {
            look_ups.join_next().await.transpose()?;
        }
    }
    Ok(())
}
