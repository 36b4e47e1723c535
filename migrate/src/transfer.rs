//! Copying a tree, or comparing two, as a job.

use std::path::PathBuf;

use mrs_client::Client;
use mrs_proto::program::Source;
use mrs_proto::{
    Empty, JobSpec, JobStatus, Message, Program, TransferOptions, TransferReport, TransferSpec, path_to_bytes,
};

use crate::Rounds;

/// What a task needs for its buffers.
const TASK_MEMORY: u64 = 128 << 20;

/// A copy or a comparison, ready to run.
#[derive(Clone, Debug)]
pub struct Transfer {
    /// An absolute path or a URI, as the cluster sees it.
    pub source: PathBuf,
    pub target: PathBuf,
    /// If there are any, only these files and folders, relative to both trees, are looked at.
    pub paths: Vec<PathBuf>,
    pub options: TransferOptions,
    /// What is not particular to a transfer, such as the job's queue, priority and properties.
    pub job: JobSpec,
}

/// Which files a verification reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reread {
    /// Finds damage that left no trace in a file's identity.
    Everything,
    /// Trusts the records of earlier copies between the two trees, in either direction.
    Unproven,
}

/// Why a transfer did not run to its end.
#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    #[error(transparent)]
    Client(#[from] mrs_client::Error),
    /// It failed or was killed.
    #[error("{}", mrs_client::describe_ending(.0))]
    JobEnded(Box<JobStatus>),
    /// Nothing was changed. The findings name each file.
    #[error("{}", .job.error())]
    Conflict { job: Box<JobStatus>, report: Box<TransferReport> },
    #[error(
        "the copy gets no further, because {0} files cannot be read and hold back their folders; `mrs verify --only` names them"
    )]
    Stuck(usize),
}

impl Transfer {
    /// Makes `target` a copy of `source`, by copying every file. Deletes nothing that is not in the way.
    pub fn copy(source: impl Into<PathBuf>, target: impl Into<PathBuf>) -> Self {
        Self {
            source: source.into(),
            target: target.into(),
            paths: Vec::new(),
            options: TransferOptions::default(),
            job: JobSpec { name: "distcp".into(), ..JobSpec::default() },
        }
    }

    /// Copies what differs, and moves to the trash what the source lacks.
    pub fn mirror(source: impl Into<PathBuf>, target: impl Into<PathBuf>) -> Self {
        let options = TransferOptions { update: true, delete: true, ..TransferOptions::default() };
        Self { options, ..Self::copy(source, target) }
    }

    /// Writes nothing. Each difference is a finding in the report.
    pub fn verify(source: impl Into<PathBuf>, target: impl Into<PathBuf>, reread: Reread) -> Self {
        let mut verify = Self::mirror(source, target);
        verify.job.name = "verify".into();
        verify.options = TransferOptions {
            dry_run: true,
            set_aside: true,
            reread: reread == Reread::Everything,
            max_deletes: Some(u64::MAX),
            ..verify.options
        };
        verify
    }

    /// Keeps to these paths. No paths at all, or an empty one, mean the whole tree. A mirror deletes a path
    /// that the source lacks. Transfers of unrelated paths may run at the same time.
    pub fn only(self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect(), ..self }
    }

    pub(crate) fn job_spec(&self) -> JobSpec {
        let spec = TransferSpec {
            source: path_to_bytes(&self.source),
            target: path_to_bytes(&self.target),
            paths: self.paths.iter().map(path_to_bytes).collect(),
            options: Some(self.options),
        };
        let source = Some(Source::Transfer(Empty {}));
        JobSpec {
            program: Some(Program { source, version: mrs_proto::VERSION.into(), ..Program::default() }),
            settings: spec.encode_to_vec(),
            generated_maps: Some(0),
            memory: TASK_MEMORY,
            ..self.job.clone()
        }
    }

    /// Submits the job and waits for it, and for as many more as a very large copy needs.
    pub async fn run(&self, client: &Client) -> Result<TransferReport, TransferError> {
        let mut rounds = self.rounds();
        loop {
            let job = client.submit(&rounds.job_spec()).await?.job;
            if let Some(report) = rounds.on_end(client, client.wait(&job, |_| ()).await?).await? {
                return Ok(report);
            }
        }
    }

    /// For a caller that submits the jobs and waits for them by itself.
    pub fn rounds(&self) -> Rounds {
        Rounds::of(self.clone())
    }
}
