//! Tells the JobTracker of an upload, which only it can abort if this tracker dies.

use std::time::Duration;

use mrs_proto::inter_tracker_client::InterTrackerClient;
use mrs_proto::transport::Authorized;
use mrs_proto::{JobId, NewUpload, Upload};
use mrs_storage::commit::Output;
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status};

const PAUSE: Duration = Duration::from_millis(250);

/// For one attempt.
pub(crate) struct UploadRecorder {
    pub jobtracker: InterTrackerClient<Authorized>,
    pub job: JobId,
    /// Cancelled when the attempt is over.
    pub over: CancellationToken,
}

impl UploadRecorder {
    /// Waits for a JobTracker that is away, for as long as the attempt lasts. Blocks.
    pub fn record(&self, output: &Output, upload: Upload) -> Result<(), Status> {
        let request =
            NewUpload { job: self.job.to_string(), output: Some(output.place()), upload: Some(upload) };
        let record = async {
            loop {
                match self.jobtracker.clone().record_upload(request.clone()).await {
                    Err(status) if !is_refusal(&status) => tokio::time::sleep(PAUSE).await,
                    outcome => return outcome.map(drop),
                }
            }
        };
        let outcome = tokio::runtime::Handle::current().block_on(self.over.run_until_cancelled(record));
        outcome.unwrap_or_else(|| Err(Status::cancelled("the attempt is over")))
    }
}

pub(super) fn is_refusal(status: &Status) -> bool {
    use Code::{FailedPrecondition, InvalidArgument, PermissionDenied, Unauthenticated};
    matches!(status.code(), FailedPrecondition | InvalidArgument | PermissionDenied | Unauthenticated)
}
