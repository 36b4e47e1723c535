//! Submitting, watching and controlling jobs.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use mrs_proto::submit_reply::Reply;
use mrs_proto::transport::{file_chunks, random_token};
use mrs_proto::{
    Accepted, Empty, FileHash, JobPlan, JobQuery, JobRef, JobSpec, JobStatus, MAX_UPLOAD_BYTES, Priority,
    PriorityChange, Submission,
};
use tokio_stream::StreamExt;

use crate::calls::call;
use crate::{Client, Error, Result};

/// How often [`Client::wait`] reports on a job that has not ended.
const REPORT_PERIOD: Duration = Duration::from_millis(500);

impl Client {
    /// Uploads a job's executable or side file, unless the JobTracker has it, and returns its hash.
    pub async fn upload(&self, path: &Path) -> Result<String> {
        let unreadable = |cause| Error::Read { path: path.into(), cause };
        let file = File::open(path).map_err(unreadable)?;
        if file.metadata().map_err(unreadable)?.len() > MAX_UPLOAD_BYTES {
            return Err(Error::TooLarge(path.into()));
        }
        let hashing = tokio::task::spawn_blocking(|| {
            Ok(blake3::Hasher::new().update_reader(file)?.finalize().to_string())
        });
        let hash =
            hashing.await.unwrap_or_else(|panic| Err(std::io::Error::from(panic))).map_err(unreadable)?;
        if self.has_file(&hash).await? {
            return Ok(hash);
        }
        let upload = |channel| async move {
            // A read that fails ends the upload early, which its hash then shows.
            crate::calls::stub(channel)
                .upload(file_chunks(tokio::fs::File::open(path).await?).map_while(std::result::Result::ok))
                .await
        };
        if self.call(upload).await?.hash == hash { Ok(hash) } else { Err(Error::Changed(path.into())) }
    }

    pub(crate) async fn has_file(&self, hash: &str) -> Result<bool> {
        Ok(call!(self, has_file, FileHash { hash: hash.into() })?.present)
    }

    /// The splits that the job would have. Runs nothing.
    pub async fn plan(&self, spec: &JobSpec) -> Result<JobPlan> {
        call!(self, plan_job, *spec)
    }

    /// Submits the job once, however often the call has to be repeated.
    pub async fn submit(&self, spec: &JobSpec) -> Result<Accepted> {
        // First contact, so that an answer lost in a crash is waited for and not taken for a refusal.
        self.gate().await?;
        match call!(self, submit_job, Submission { key: random_token(), spec: Some(spec.clone()) })?.reply {
            Some(Reply::Accepted(accepted)) => Ok(accepted),
            Some(Reply::GateClosed(closure)) => Err(Error::GateClosed(closure)),
            None => Err(Error::Refused("the JobTracker gave an answer that needs a newer mrs".into())),
        }
    }

    /// How the job stands now.
    pub async fn status(&self, job: &str) -> Result<JobStatus> {
        call!(self, get_job, JobQuery { job: job.into(), wait_millis: 0 })
    }

    /// Waits for the job to end, and shows `report` how it stands now and then.
    pub async fn wait(&self, job: &str, mut report: impl FnMut(&JobStatus)) -> Result<JobStatus> {
        let mut query = JobQuery { job: job.into(), wait_millis: 0 };
        loop {
            let status = call!(self, get_job, query)?;
            if status.state().has_ended() {
                return Ok(status);
            }
            if std::mem::replace(&mut query.wait_millis, REPORT_PERIOD.as_millis() as u64) > 0 {
                report(&status);
            }
        }
    }

    /// Every job that the cluster remembers, oldest first.
    pub async fn jobs(&self) -> Result<Vec<JobStatus>> {
        Ok(call!(self, list_jobs, Empty {})?.jobs)
    }

    /// Once this returns, the job will publish nothing.
    pub async fn kill(&self, job: &str) -> Result<()> {
        call!(self, kill_job, JobRef { job: job.into() }).map(drop)
    }

    /// Like [`Self::kill`], but a job that has ended or is being published is no error.
    pub async fn kill_unless_ended(&self, job: &str) -> Result<()> {
        match self.kill(job).await {
            Err(Error::Refused(_)) => Ok(()),
            outcome => outcome,
        }
    }

    /// Moves the job within its queue.
    pub async fn set_priority(&self, job: &str, priority: Priority) -> Result<()> {
        call!(self, set_priority, PriorityChange { job: job.into(), priority: priority.into() }).map(drop)
    }

    /// What a copy or comparison did. Refused unless the job is one, and all its tasks ended.
    pub async fn transfer_report(&self, job: &str) -> Result<mrs_proto::TransferReport> {
        call!(self, get_transfer_report, JobRef { job: job.into() })
    }
}
