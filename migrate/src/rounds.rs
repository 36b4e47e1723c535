//! From the jobs of a transfer to its report.

use mrs_client::Client;
use mrs_proto::{FindingKind, JobSpec, JobState, JobStatus, TransferReport};

use crate::{Transfer, TransferError};

/// The jobs of one transfer. There is one, unless a copy has millions of files.
pub struct Rounds {
    next: Transfer,
    so_far: TransferReport,
    /// How many files the last round has dealt with or found done.
    reach: u64,
}

impl Rounds {
    pub(crate) fn of(transfer: Transfer) -> Self {
        Self { next: transfer, so_far: TransferReport::default(), reach: 0 }
    }

    /// Whether a job has changed the target already.
    pub fn has_begun(&self) -> bool {
        self.so_far.has_more
    }

    pub fn job_spec(&self) -> JobSpec {
        self.next.job_spec()
    }

    /// Takes the status with which a job has ended. Returns the report of all, unless another job must follow.
    pub async fn on_end(
        &mut self,
        client: &Client,
        job: JobStatus,
    ) -> Result<Option<TransferReport>, TransferError> {
        let report = outcome_of(client, job).await?;
        let reach = report.copied_files + report.retouched_files + report.unchanged_files;
        let has_advanced = reach > std::mem::replace(&mut self.reach, reach) || report.created_folders > 0;
        if report.has_more && !has_advanced {
            return Err(TransferError::Stuck(report.found(FindingKind::SetAside).count()));
        }
        let options = &mut self.next.options;
        (options.update, options.copied_earlier) = (true, options.copied_earlier + report.copied_files);
        options.max_deletes = options.max_deletes.map(|cap| cap.saturating_sub(report.deleted_files));
        self.so_far = after(std::mem::take(&mut self.so_far), report);

        Ok((!self.so_far.has_more).then(|| std::mem::take(&mut self.so_far)))
    }
}

/// A later round lists again all that the earlier did, and so repeats their findings.
fn after(earlier: TransferReport, mut later: TransferReport) -> TransferReport {
    later.unchanged_files =
        later.unchanged_files.saturating_sub(earlier.copied_files + earlier.retouched_files);
    later.copied_files += earlier.copied_files;
    later.copied_bytes += earlier.copied_bytes;
    later.resumed_bytes += earlier.resumed_bytes;
    later.compared_bytes += earlier.compared_bytes;
    later.retouched_files += earlier.retouched_files;
    later.created_folders += earlier.created_folders;
    later.deleted_files += earlier.deleted_files;
    later.changed.extend(earlier.changed);
    if later.trash.is_empty() {
        later.trash = earlier.trash;
    }
    for (attribute, count) in earlier.lost_attributes {
        *later.lost_attributes.entry(attribute).or_default() += count;
    }
    later
}

/// The report of a transfer that has ended with this status.
async fn outcome_of(client: &Client, job: JobStatus) -> Result<TransferReport, TransferError> {
    match client.transfer_report(&job.id).await {
        report if job.state() == JobState::Succeeded => Ok(report?),
        Ok(report) if report.found(FindingKind::Conflict).next().is_some() => {
            Err(TransferError::Conflict { job: job.into(), report: report.into() })
        }
        _ => Err(TransferError::JobEnded(job.into())),
    }
}
