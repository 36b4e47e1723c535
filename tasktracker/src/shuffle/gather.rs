//! A reduce's input: this tracker's own files in place, and one stream from each other holder.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use mrs_proto::map_outputs_client::MapOutputsClient;
use mrs_proto::transport::{Authorized, TransportError, describe};
use mrs_proto::{AttemptId, FetchRequest, InputLost, JobBrief, MapHolders, MapShare, Message, path_to_bytes};
use tokio::task::{JoinSet, block_in_place};
use tokio::time::{sleep, timeout};
use tonic::{Code, Status};

use crate::attempt::{Handle, Machine};
use crate::peers::STALL;
use crate::programs::ProgramError;

const PARALLEL_FETCHES: usize = 8;
const TRIES: u32 = 3;
const PAUSE: Duration = Duration::from_millis(500);

pub(crate) enum GatherError {
    Lost(InputLost),
    Disk(io::Error),
    Holders(ProgramError),
}

/// One share of every map, in map order.
pub(crate) async fn gather(
    machine: &Machine,
    brief: &JobBrief,
    reduce: AttemptId,
    handle: &Handle,
    scratch: &Path,
) -> Result<Vec<MapShare>, GatherError> {
    let mut shares = machine.outputs.shares(reduce.job(), reduce.task.index);
    let mut unreachable = BTreeMap::new();
    let holders = map_holders(machine, brief).await.map_err(GatherError::Holders)?;
    let mut peers: Vec<_> = holders.iter().filter(|(name, _)| **name != machine.identity.name).collect();
    // Reduces start together, and must not all ask the same peer first.
    fastrand::shuffle(&mut peers);
    let mut fetches = JoinSet::new();
    // Once a peer has failed the attempt is over, but those under way may show whose fault it is.
    while !fetches.is_empty() || !peers.is_empty() && unreachable.is_empty() {
        while fetches.len() < PARALLEL_FETCHES
            && unreachable.is_empty()
            && let Some((name, address)) = peers.pop()
        {
            let request = FetchRequest { job: brief.job.clone(), partition: reduce.task.index };
            let (client, path) = (
                machine.peers.client(address, &brief.shuffle_secret),
                scratch.join(format!("fetched-{}", peers.len())),
            );
            let (name, mut lost_peers) = (name.clone(), handle.lost_peers.subscribe());
            fetches.spawn(async move {
                let outcome = tokio::select! {
                    outcome = fetch_with_retries(client, request, path) => outcome,
                    _ = lost_peers.wait_for(|lost| lost.contains(&name)) => Err(FetchError::PeerLost),
                };
                (name, outcome)
            });
        }
        handle.reduce().fetched_maps = shares.len() as u32;
        match fetches.join_next().await.transpose().map_err(|panic| GatherError::Disk(panic.into()))? {
            Some((_, Ok(fetched))) => {
                let extents = fetched.iter().flat_map(|share| &share.extents);
                machine.meters.fetched_bytes.inc_by(extents.map(|extent| extent.length).sum());
                shares.extend(fetched);
            }
            Some((_, Err(FetchError::Disk(cause)))) => return Err(GatherError::Disk(cause)),
            Some((name, Err(error))) => drop(unreachable.insert(name, error.to_string())),
            None => {}
        }
    }
    if !unreachable.is_empty() {
        machine.meters.failed_fetches.inc_by(unreachable.len() as u64);
        return Err(GatherError::Lost(InputLost { unreachable, ..InputLost::default() }));
    }
    // A loser that has yet to be discarded may stand in for its map's winner. If it differs, so does the
    // reduce's fingerprint, and the JobTracker runs the reduce again.
    shares.sort_by_key(|share| share.map);
    shares.dedup_by_key(|share| share.map);
    handle.reduce().fetched_maps = shares.len() as u32;
    let maps = 0..brief.setup.as_ref().map_or(0, |setup| setup.maps);
    let missing_maps: Vec<_> =
        maps.filter(|map| shares.binary_search_by_key(map, |share| share.map).is_err()).collect();
    if missing_maps.is_empty() {
        Ok(shares)
    } else {
        Err(GatherError::Lost(InputLost { missing_maps, ..InputLost::default() }))
    }
}

async fn map_holders(machine: &Machine, brief: &JobBrief) -> Result<BTreeMap<String, String>, ProgramError> {
    let Some(hash) = &brief.map_holders_file else { return Ok(brief.map_holders.clone()) };
    let bytes = tokio::fs::read(machine.programs.fetch(brief, hash).await?.path).await?;
    Ok(MapHolders::decode(&bytes[..]).map_err(|_| ProgramError::Damaged)?.addresses)
}

#[derive(Debug, thiserror::Error)]
enum FetchError {
    #[error(transparent)]
    Address(#[from] TransportError),
    #[error("{}", describe(.0))]
    Call(#[from] Status),
    #[error("it sent nothing for {STALL:?}")]
    Stalled(#[from] tokio::time::error::Elapsed),
    #[error("the JobTracker declared it lost")]
    PeerLost,
    #[error(transparent)]
    Disk(#[from] io::Error),
}

async fn fetch_with_retries(
    client: Result<MapOutputsClient<Authorized>, TransportError>,
    request: FetchRequest,
    path: PathBuf,
) -> Result<Vec<MapShare>, FetchError> {
    let mut client = client?;
    let mut tries_left = TRIES;
    loop {
        tries_left -= 1;
        match fetch(&mut client, request.clone(), &path).await {
            // The peer has restarted, and holds nothing of the job.
            Err(FetchError::Call(status)) if status.code() == Code::Unauthenticated => return Ok(Vec::new()),
            Err(FetchError::Call(_)) if tries_left > 0 => sleep(PAUSE).await,
            outcome => return outcome,
        }
    }
}

async fn fetch(
    client: &mut MapOutputsClient<Authorized>,
    request: FetchRequest,
    path: &Path,
) -> Result<Vec<MapShare>, FetchError> {
    let mut chunks = timeout(STALL, client.fetch(request)).await??.into_inner();
    let mut file = File::create(path)?;
    let mut shares = Vec::new();
    while let Some(chunk) = timeout(STALL, chunks.message()).await?? {
        block_in_place(|| file.write_all(&chunk.data))?;
        shares.extend(chunk.shares.into_iter().map(|share| MapShare { path: path_to_bytes(path), ..share }));
    }
    Ok(shares)
}
