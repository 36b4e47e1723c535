//! A program run to its end in the background, for a service that has other things to do.

use std::process::Stdio;

use mrs_proto::{Accepted, JobState, JobStatus};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::{Client, Driver, Error, JobRequest, Result};

/// A program that has been started: one job, or a chain of them. Dropped, it goes on by itself for as
/// long as the tokio runtime does.
pub struct Run {
    accepted: Accepted,
    status: watch::Receiver<JobStatus>,
    kill: CancellationToken,
    task: JoinHandle<Result<JobStatus>>,
}

impl Client {
    /// Runs the program's driver here and its jobs on the cluster. Returns once the first job has been
    /// accepted, or with the reason that it was not, such as [`Error::GateClosed`]. The later jobs of
    /// a chain get in even if the gate closes meanwhile.
    pub async fn start(&self, request: &JobRequest) -> Result<Run> {
        let mut driver = Driver::start(request, Stdio::inherit())?;
        let mut spec = driver.next_job(self).await?.ok_or(Error::NoJob)?;
        let accepted = loop {
            let shipped_to = self.address();
            driver.ship(self, &mut spec).await?;
            match self.submit(&spec).await {
                // The cluster has just moved, to a site that lacks the job's files.
                Err(Error::Refused(_)) if self.address() != shipped_to => {}
                outcome => break outcome?,
            }
        };
        // The job has been accepted, so it must be followed even if this one report is lost.
        let bare = JobStatus { id: accepted.job.clone(), ..JobStatus::default() };
        let (reports, status) = watch::channel(self.status(&bare.id).await.unwrap_or(bare));
        let kill = CancellationToken::new();
        let mut chain = Chain { client: self.clone(), driver, reports, kill: kill.clone(), running: None };
        let task = tokio::spawn(async move {
            let outcome = chain.run().await;
            if let Err(error) = chain.clean_up().await {
                let left: Vec<_> = chain.driver.datasets().collect();
                tracing::warn!("cannot clean up after the program, so {left:?} may be left: {error}");
            }
            outcome
        });
        Ok(Run { accepted, status, kill, task })
    }
}

impl Run {
    /// What the JobTracker had to say of the first job, such as warnings.
    pub fn accepted(&self) -> &Accepted {
        &self.accepted
    }

    /// The latest report on the current job, with its id.
    pub fn status(&self) -> JobStatus {
        self.status.borrow().clone()
    }

    /// Waits for the next report, which comes twice a second. None once the program has ended.
    pub async fn next_status(&mut self) -> Option<JobStatus> {
        self.status.changed().await.ok().map(|()| self.status())
    }

    /// Kills the current job and starts no other. [`Self::wait`] says whether that was in time.
    pub fn kill(&self) {
        self.kill.cancel();
    }

    /// Waits for the end, and returns the status of the last job that ran: succeeded, failed or killed.
    pub async fn wait(self) -> Result<JobStatus> {
        self.task.await.map_err(|cause| Error::Driver(cause.into()))?
    }
}

struct Chain {
    client: Client,
    driver: Driver,
    reports: watch::Sender<JobStatus>,
    kill: CancellationToken,
    /// The job that has not been seen to end.
    running: Option<String>,
}

impl Chain {
    /// Datasets stay unless every job that could use them is known to have ended.
    async fn clean_up(&mut self) -> Result<()> {
        if let Some(job) = &self.running {
            self.client.kill_unless_ended(job).await?;
            self.client.wait(job, |_| ()).await?;
        }
        self.driver.clean_up(&self.client).await
    }

    async fn run(&mut self) -> Result<JobStatus> {
        let mut job = self.reports.borrow().id.clone();
        loop {
            self.running = Some(job.clone());
            let status = self.follow(&job).await?;
            self.running = None;
            self.reports.send_replace(status.clone());
            if status.state() != JobState::Succeeded || !self.driver.is_waiting() {
                return Ok(status);
            }
            self.driver.answer(&status);
            match self.submit_next().await? {
                Some(next) => job = next,
                None => return Ok(status),
            }
        }
    }

    async fn follow(&self, job: &str) -> Result<JobStatus> {
        let wait = || self.client.wait(job, |status| drop(self.reports.send_replace(status.clone())));
        if let Some(ended) = self.kill.run_until_cancelled(wait()).await {
            return ended;
        }
        self.client.kill_unless_ended(job).await?;
        wait().await
    }

    async fn submit_next(&mut self) -> Result<Option<String>> {
        let Self { client, driver, kill, .. } = self;
        let Some(mut spec) =
            kill.run_until_cancelled(driver.next_job(client)).await.ok_or(Error::Killed)??
        else {
            return Ok(None);
        };
        kill.run_until_cancelled(driver.ship(client, &mut spec)).await.ok_or(Error::Killed)??;
        // Never cut short: a job that was accepted must be known, to be killed.
        Ok(Some(client.submit(&spec).await?.job))
    }
}
