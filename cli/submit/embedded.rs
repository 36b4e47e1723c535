//! A JobTracker and a TaskTracker inside this process, for a job that names no cluster.

use std::time::Duration;

use mrs_client::Client;
use mrs_jobtracker::JobTracker;
use mrs_tasktracker::{Shutdown, default_slots};

use super::{TemporaryFolder, last_failure};
use crate::{Error, Global, Result, print};

const POLL: Duration = Duration::from_millis(1);

/// Runs `work` against the cluster that is named, or else an embedded one.
pub async fn run_unless_named<T>(global: &Global, work: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
    match global.cluster_file()? {
        Some(cluster) => work(&Client::new(&cluster)?).await,
        None => run(work).await,
    }
}

/// Runs `work` against a cluster that is gone again, with its files and workers, when this returns.
pub async fn run<T>(work: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
    let folder = TemporaryFolder::create()?;
    let options = mrs_jobtracker::Options {
        temporary: true,
        ..mrs_jobtracker::Options::new(folder.path().join("state"))
    };
    let mut jobtracker = JobTracker::start(options).await?;
    let client = Client::new(&jobtracker.admin_file)?;
    let options = mrs_tasktracker::Options {
        cluster: jobtracker.tracker_file.clone(),
        work: vec![folder.path().join("work")],
        host: mrs_proto::transport::host_name(),
        slots: default_slots(),
        listen: None,
        advertise: None,
        health_check: None,
        embedded: true,
        vitals: Default::default(),
    };
    let shutdown = Shutdown::default();
    let mut tracker = tokio::spawn(mrs_tasktracker::run(options, shutdown.clone()));
    let work = async {
        // The tracker's slots decide how the input is cut.
        while client.trackers().await?.is_empty() {
            tokio::time::sleep(POLL).await;
        }
        let outcome = work(&client).await;
        if let Err(Error::JobEnded(job)) = &outcome
            && let Err(error) = last_failure::keep(&client, job).await
        {
            print::message(format_args!("warning: {error}"));
        }
        outcome
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        error = jobtracker.failure() => Err(Error::midway(error)),
        stopped = &mut tracker => {
            stopped.map_err(mrs_tasktracker::Error::from)??;
            return Err(Error::DaemonStopped("the embedded tracker has stopped".into()));
        }
    };
    shutdown.now.cancel();
    // Its work is done, so how it stopped changes nothing.
    let _ = tracker.await;
    outcome
}
