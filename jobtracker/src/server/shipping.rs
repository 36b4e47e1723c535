//! Getting a job's files to many trackers, at a cost to the JobTracker that does not grow with them.
//!
//! The trackers that ask for a file form a tree, in the order that they ask: the first few get it from the
//! JobTracker, and each passes it on to a few more. A long list of the holders of map output travels as such a
//! file too, since every reduce needs all of it.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use dashmap::DashMap;
use mrs_proto::{FileSource, JobBrief, JobId, MapHolders, Message};
use mrs_storage::FileStore;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::block_in_place;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::client_api::{Chunks, stream_file};

/// How many trackers get a file from the JobTracker, and how many downloads it serves at once.
const ROOTS: usize = 8;
const CHILDREN: usize = 4;
const MAX_HOLDERS_IN_BRIEF: usize = 16;
/// A tracker that takes nothing for this long loses its turn.
const STALL: Duration = Duration::from_secs(10);

pub(super) struct Shipping {
    jobs: DashMap<JobId, Shipments>,
    turns: Arc<Semaphore>,
}

#[derive(Default)]
struct Shipments {
    /// By a file's hash.
    trees: HashMap<String, Tree>,
    /// The scheduler's latest long brief, and what is sent in its place.
    brief: Option<(Arc<JobBrief>, Arc<JobBrief>)>,
}

/// The addresses of those that have asked for a file. One that asks again keeps its place, or it could come
/// to wait for its own child.
#[derive(Default)]
struct Tree {
    in_order: Vec<String>,
    places: HashMap<String, usize>,
}

impl Shipping {
    pub fn new() -> Self {
        Self { jobs: DashMap::new(), turns: Arc::new(Semaphore::new(ROOTS)) }
    }

    /// The peer from which the tracker at `address` is to get the file, unless that is the JobTracker.
    pub fn source_for(&self, job: JobId, hash: String, address: String) -> FileSource {
        let mut shipments = self.jobs.entry(job).or_default();
        let Tree { in_order, places } = shipments.trees.entry(hash).or_default();
        let place = places.entry(address).or_insert_with_key(|address| {
            in_order.push(address.clone());
            in_order.len() - 1
        });
        let parent = |place: &usize| place.checked_sub(ROOTS).map(|beyond| beyond / CHILDREN);
        let relays = std::iter::successors(parent(place), parent).count() as u32;
        FileSource { peer: parent(place).map(|parent| in_order[parent].clone()), relays }
    }

    /// Waits for a turn.
    pub async fn send(&self, path: &Path) -> io::Result<Chunks> {
        let turn = self.turns.clone().acquire_owned().await;
        let mut chunks = stream_file(path).await?;
        let (sender, sent) = mpsc::channel(1);
        tokio::spawn(async move {
            while let Some(chunk) = chunks.next().await {
                if sender.send_timeout(chunk, STALL).await.is_err() {
                    drop(turn);
                    let _ = sender.send(Err(Status::unavailable("the download has stalled"))).await;
                    return;
                }
            }
        });
        Ok(Box::pin(ReceiverStream::new(sent)))
    }

    /// Moves a long list of holders out of the brief, into `files`.
    pub fn shorten(&self, job: JobId, brief: &mut Arc<JobBrief>, files: &FileStore) {
        if brief.map_holders.len() <= MAX_HOLDERS_IN_BRIEF {
            return;
        }
        let known = self.jobs.get(&job).and_then(|shipments| shipments.brief.clone());
        if let Some((_, short)) = known.filter(|(long, _)| Arc::ptr_eq(long, brief)) {
            return *brief = short;
        }
        let short = block_in_place(|| with_holders_in_file(brief, files)).map_or_else(
            |error| {
                tracing::warn!(%job, "cannot store the holders of map output, so each reduce is sent them: {error}");
                brief.clone()
            },
            Arc::new,
        );
        self.jobs.entry(job).or_default().brief = Some((std::mem::replace(brief, short.clone()), short));
    }

    /// The hashes of the lists that briefs name now.
    pub fn holder_files(&self) -> Vec<String> {
        self.jobs
            .iter()
            .filter_map(|shipments| shipments.brief.as_ref()?.1.map_holders_file.clone())
            .collect()
    }

    pub fn forget(&self, job: JobId) {
        self.jobs.remove(&job);
    }
}

/// Unsynced, because the file is written afresh for the first launch after a restart.
fn with_holders_in_file(brief: &JobBrief, files: &FileStore) -> io::Result<JobBrief> {
    let (mut short, mut file) = (brief.clone(), files.receive()?);
    file.append(&MapHolders { addresses: std::mem::take(&mut short.map_holders) }.encode_to_vec())?;
    Ok(JobBrief { map_holders_file: Some(file.finish(false)?), ..short })
}

#[cfg(test)]
mod tests {
    use super::*;

    const JOB: JobId = JobId { number: 1, stamp: 1 };

    #[test]
    fn of_forty_thousand_trackers_eight_are_sent_a_file_and_none_is_over_six_steps_from_them() {
        let shipping = Shipping::new();
        let (mut depths, mut children) = (Vec::new(), HashMap::<usize, usize>::new());
        for tracker in 0..40_000 {
            let FileSource { peer, relays } = shipping.source_for(JOB, "hash".into(), tracker.to_string());
            let parent = peer.map(|address| address.parse::<usize>().unwrap());
            parent.inspect(|&parent| *children.entry(parent).or_default() += 1);
            depths.push(parent.map_or(0, |parent| depths[parent] + 1));
            assert_eq!(depths.last(), Some(&relays));
        }
        assert_eq!(depths.iter().filter(|&&depth| depth == 0).count(), 8);
        assert_eq!((depths.iter().max(), children.values().max()), (Some(&6), Some(&4)));
        assert_eq!(shipping.source_for(JOB, "hash".into(), "0".into()).peer, None);
    }

    #[test]
    fn a_brief_is_as_short_with_thousands_of_holders_as_with_a_few() {
        let folder = tempfile::tempdir().unwrap();
        let (shipping, files) = (Shipping::new(), FileStore::new(folder.path().into()));
        let addresses = (0..5000).map(|number| (format!("tracker{number}"), format!("node{number}:80")));
        let long = Arc::new(JobBrief { map_holders: addresses.collect(), ..JobBrief::default() });
        let [mut first, mut second] = [long.clone(), long.clone()];
        shipping.shorten(JOB, &mut first, &files);
        shipping.shorten(JOB, &mut second, &files);
        assert!(Arc::ptr_eq(&first, &second) && first.encoded_len() < 100);
        let stored = std::fs::read(files.find(&shipping.holder_files()[0]).unwrap()).unwrap();
        assert_eq!(MapHolders::decode(&stored[..]).unwrap().addresses, long.map_holders);
    }
}
