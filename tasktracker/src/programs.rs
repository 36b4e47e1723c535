//! What a job's client uploaded, downloaded once and cached: its executable, side files and archives.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dashmap::DashMap;
use mrs_proto::inter_tracker_client::InterTrackerClient;
use mrs_proto::program::Source;
use mrs_proto::transport::{Authorized, ClusterFile, TransportError, describe};
use mrs_proto::{FileHash, Program};
use mrs_storage::FileStore;
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio::task::block_in_place;
use tonic::{Code, Status};

use crate::archives;

/// Outlasts a restart of the JobTracker.
const DOWNLOAD_TRIES: u32 = 120;
const DOWNLOAD_PAUSE: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ProgramError {
    #[error("cannot download a file of the job: {}", describe(.0))]
    Download(#[from] Status),
    #[error("cannot keep a file of the job in the work folder: {0}")]
    Disk(#[from] io::Error),
    #[error("a file of the job does not match its hash; submit it again")]
    Damaged,
    #[error("the job names no program that this tracker knows how to run; upgrade the tracker")]
    Unknown,
}

/// A file of the cache, which stays there for as long as this is held.
pub(crate) struct Cached {
    pub path: PathBuf,
    /// Held by whoever downloads or unpacks the file.
    pub turn: Arc<Mutex<()>>,
}

pub(crate) struct Programs {
    /// One on each disk, so that no single disk is needed. A file goes to the first that takes it.
    caches: Vec<FileStore>,
    /// Whether the cache could be read again after a power cut.
    durable: bool,
    /// On a connection of its own, so that a download never delays a heartbeat.
    pub jobtracker: InterTrackerClient<Authorized>,
    /// By hash, so that tasks which start together download once.
    downloads: DashMap<String, Arc<Mutex<()>>>,
}

impl Programs {
    pub fn new(caches: Vec<PathBuf>, durable: bool, cluster: &ClusterFile) -> Result<Self, TransportError> {
        caches.iter().for_each(|cache| archives::clear(cache));
        Ok(Self {
            caches: caches.into_iter().map(FileStore::new).collect(),
            durable,
            jobtracker: InterTrackerClient::new(cluster.connect()?),
            downloads: DashMap::new(),
        })
    }

    pub async fn command(&self, program: Option<&Program>) -> Result<Command, ProgramError> {
        match program.and_then(|program| program.source.as_ref()).ok_or(ProgramError::Unknown)? {
            Source::BuiltIn(name) => Ok(mrs_proto::child::built_in(name)?),
            Source::Executable(hash) => Ok(Command::new(self.fetch(hash).await?.path)),
            Source::Transfer(_) => Err(ProgramError::Unknown),
        }
    }

    pub async fn fetch(&self, hash: &str) -> Result<Cached, ProgramError> {
        let turn = self.downloads.entry(hash.to_owned()).or_default().clone();
        let _turn = turn.lock().await;
        self.find_or_download(hash).await.map(|path| Cached { path, turn: turn.clone() })
    }

    async fn find_or_download(&self, hash: &str) -> Result<PathBuf, ProgramError> {
        for tries_left in (0..DOWNLOAD_TRIES).rev() {
            if let Some(path) = self.find(hash) {
                return Ok(path);
            }
            match self.download(hash).await {
                Err(ProgramError::Download(status)) if status.code() != Code::NotFound && tries_left > 0 => {
                    tokio::time::sleep(DOWNLOAD_PAUSE).await;
                }
                outcome => outcome?,
            }
        }
        self.find(hash).ok_or(ProgramError::Damaged)
    }

    fn find(&self, hash: &str) -> Option<PathBuf> {
        self.caches.iter().find_map(|cache| cache.find(hash))
    }

    async fn download(&self, hash: &str) -> Result<(), ProgramError> {
        let mut outcome = Ok(());
        for cache in &self.caches {
            outcome = self.download_to(cache, hash).await;
            if !matches!(outcome, Err(ProgramError::Disk(_))) {
                break;
            }
        }
        outcome
    }

    async fn download_to(&self, cache: &FileStore, hash: &str) -> Result<(), ProgramError> {
        let mut chunks = self.jobtracker.clone().download(FileHash { hash: hash.into() }).await?.into_inner();
        let mut file = cache.receive()?;
        while let Some(chunk) = chunks.message().await? {
            block_in_place(|| file.append(&chunk.data))?;
        }
        if block_in_place(|| file.finish(self.durable))? == hash {
            Ok(())
        } else {
            Err(ProgramError::Damaged)
        }
    }

    /// Blocks. A file that is deleted too soon is downloaded again.
    pub fn sweep(&self) {
        self.downloads.retain(|_, download| Arc::strong_count(download) > 1);
        let in_use = |hash: &str| self.downloads.contains_key(hash);
        let sweep =
            |cache: &FileStore| cache.sweep(in_use).and_then(|()| archives::sweep(cache.folder(), in_use));
        for error in self.caches.iter().filter_map(|cache| sweep(cache).err()) {
            tracing::warn!("cannot delete old files of jobs: {error}");
        }
    }
}
