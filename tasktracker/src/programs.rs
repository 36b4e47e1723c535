//! What a job's client uploaded, downloaded once and cached: its executable, side files and archives.
//!
//! The JobTracker names a peer to get each from. It sends the file itself only to the first few trackers, and
//! to those whose peer fails them.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dashmap::DashMap;
use mrs_proto::inter_tracker_client::InterTrackerClient;
use mrs_proto::program::Source;
use mrs_proto::transport::{Authorized, ClusterFile, TransportError, describe};
use mrs_proto::{FileChunk, FileHash, FileSource, FileWanted, JobBrief};
use mrs_storage::FileStore;
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio::task::block_in_place;
use tokio::time::timeout;
use tonic::{Code, Response, Status, Streaming};

use crate::archives;
use crate::peers::{Peers, STALL};

/// Outlasts a restart of the JobTracker.
const DOWNLOAD_TRIES: u32 = 120;
const DOWNLOAD_PAUSE: Duration = Duration::from_millis(250);
/// How long each tracker on the way from the JobTracker may take to get the file itself.
const PEER_WAIT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ProgramError {
    #[error("cannot download a file of the job: {}", describe(.0))]
    Download(#[from] Status),
    #[error("the download of a file of the job has stalled")]
    Stalled(#[from] tokio::time::error::Elapsed),
    #[error(transparent)]
    Peer(#[from] TransportError),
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
    /// Held by whoever downloads or unpacks the file. Has the job that it was last unpacked for.
    pub turn: Arc<Mutex<String>>,
}

pub(crate) struct Programs {
    /// One on each disk, so that no single disk is needed. A file goes to the first that takes it.
    caches: Vec<FileStore>,
    /// Whether the cache could be read again after a power cut.
    durable: bool,
    /// On a connection of its own, so that a download never delays a heartbeat.
    pub jobtracker: InterTrackerClient<Authorized>,
    /// On the heartbeats' connection, so that asking where a file is costs the JobTracker no handshake.
    directory: InterTrackerClient<Authorized>,
    peers: Arc<Peers>,
    /// At which peers reach this tracker.
    address: String,
    /// By hash, so that tasks which start together download once.
    downloads: DashMap<String, Arc<Mutex<String>>>,
}

impl Programs {
    pub fn new(
        caches: Vec<PathBuf>,
        durable: bool,
        cluster: &ClusterFile,
        link: Authorized,
        peers: Arc<Peers>,
        address: String,
    ) -> Result<Self, TransportError> {
        caches.iter().for_each(|cache| archives::clear(cache));
        Ok(Self {
            caches: caches.into_iter().map(FileStore::new).collect(),
            durable,
            jobtracker: InterTrackerClient::new(cluster.connect()?),
            directory: InterTrackerClient::new(link),
            peers,
            address,
            downloads: DashMap::new(),
        })
    }

    pub async fn command(&self, brief: &JobBrief) -> Result<Command, ProgramError> {
        match brief
            .program
            .as_ref()
            .and_then(|program| program.source.as_ref())
            .ok_or(ProgramError::Unknown)?
        {
            Source::BuiltIn(name) => Ok(mrs_proto::child::built_in(name)?),
            Source::Executable(hash) => Ok(Command::new(self.fetch(brief, hash).await?.path)),
            Source::Transfer(_) => Err(ProgramError::Unknown),
        }
    }

    pub async fn fetch(&self, brief: &JobBrief, hash: &str) -> Result<Cached, ProgramError> {
        let turn = self.downloads.entry(hash.to_owned()).or_default().clone();
        let _turn = turn.lock().await;
        if self.find(hash).is_none()
            && let Err(error) = self.ask_a_peer(brief, hash).await
        {
            tracing::info!(job = brief.job, "turning from a peer to the JobTracker: {error}");
        }
        self.find_or_download(hash).await.map(|path| Cached { path, turn: turn.clone() })
    }

    /// Does nothing if the JobTracker names no peer.
    async fn ask_a_peer(&self, brief: &JobBrief, hash: &str) -> Result<(), ProgramError> {
        let wanted = FileWanted { job: brief.job.clone(), hash: hash.into(), address: self.address.clone() };
        let source = self.directory.clone().find_source(wanted.clone()).await;
        let Ok(FileSource { peer: Some(peer), relays }) = source.map(Response::into_inner) else {
            return Ok(());
        };
        let client = self.peers.client(&peer, &brief.shuffle_secret)?;
        let open = || {
            let (mut client, wanted) = (client.clone(), wanted.clone());
            async move { Ok(timeout(PEER_WAIT * relays, client.download(wanted)).await??) }
        };
        self.download(hash, open).await?;
        tracing::info!(job = brief.job, peer, "got a file of the job from a peer");
        Ok(())
    }

    async fn find_or_download(&self, hash: &str) -> Result<PathBuf, ProgramError> {
        let open = || async { Ok(self.jobtracker.clone().download(FileHash { hash: hash.into() }).await?) };
        for tries_left in (0..DOWNLOAD_TRIES).rev() {
            if let Some(path) = self.find(hash) {
                return Ok(path);
            }
            match self.download(hash, open).await {
                Err(ProgramError::Download(status)) if status.code() != Code::NotFound && tries_left > 0 => {
                    tokio::time::sleep(DOWNLOAD_PAUSE).await;
                }
                Err(ProgramError::Stalled(_)) if tries_left > 0 => {}
                outcome => outcome?,
            }
        }
        self.find(hash).ok_or(ProgramError::Damaged)
    }

    fn find(&self, hash: &str) -> Option<PathBuf> {
        self.caches.iter().find_map(|cache| cache.find_unchanged(hash))
    }

    /// For a peer. Starts no download.
    pub async fn find_once_downloaded(&self, hash: &str) -> Option<PathBuf> {
        let turn = self.downloads.get(hash).map(|turn| turn.clone());
        if let Some(turn) = turn.filter(|_| self.find(hash).is_none()) {
            drop(turn.lock().await);
        }
        self.find(hash)
    }

    async fn download<Opening>(&self, hash: &str, open: impl Fn() -> Opening) -> Result<(), ProgramError>
    where
        Opening: Future<Output = Result<Response<Streaming<FileChunk>>, ProgramError>>,
    {
        let mut outcome = Ok(());
        for cache in &self.caches {
            outcome = self.receive(cache, hash, open().await?.into_inner()).await;
            if !matches!(outcome, Err(ProgramError::Disk(_))) {
                break;
            }
        }
        outcome
    }

    async fn receive(
        &self,
        cache: &FileStore,
        hash: &str,
        mut chunks: Streaming<FileChunk>,
    ) -> Result<(), ProgramError> {
        let mut file = cache.receive()?;
        while let Some(chunk) = timeout(STALL, chunks.message()).await?? {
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
