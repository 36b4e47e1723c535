//! The index of the map outputs on this tracker's disks.

use std::collections::BTreeMap;

use dashmap::DashMap;
use mrs_proto::{AttemptId, Extent, JobId, MAP_OUTPUT_FILE, MapShare, path_to_bytes};

use crate::disks::Scratch;

/// Dropping it deletes its file.
pub(crate) struct MapOutput {
    scratch: Scratch,
    digest: u64,
    /// In partition order.
    extents: Vec<Extent>,
}

struct JobOutputs {
    secret: blake3::Hash,
    maps: BTreeMap<AttemptId, MapOutput>,
}

#[derive(Default)]
pub(crate) struct MapOutputs(DashMap<JobId, JobOutputs>);

impl MapOutputs {
    pub fn open_job(&self, job: JobId, secret: &str) {
        self.0
            .entry(job)
            .or_insert_with(|| JobOutputs { secret: blake3::hash(secret.as_bytes()), maps: BTreeMap::new() });
    }

    pub fn close_job(&self, job: JobId) -> Vec<MapOutput> {
        self.0.remove(&job).map(|(_, job)| job.maps.into_values().collect()).unwrap_or_default()
    }

    /// Comparing hashes takes the same time wherever they differ.
    pub fn is_secret_of(&self, job: JobId, secret: &str) -> bool {
        self.0.get(&job).is_some_and(|job| job.secret == blake3::hash(secret.as_bytes()))
    }

    pub fn insert(&self, attempt: AttemptId, scratch: Scratch, digest: u64, extents: Vec<Extent>) {
        if let Some(mut job) = self.0.get_mut(&attempt.job()) {
            job.maps.insert(attempt, MapOutput { scratch, digest, extents });
        }
    }

    pub fn remove(&self, attempt: AttemptId) -> Option<MapOutput> {
        self.0.get_mut(&attempt.job())?.maps.remove(&attempt)
    }

    /// What each map here wrote for one reduce.
    pub fn shares(&self, job: JobId, partition: u32) -> Vec<MapShare> {
        let share = |(attempt, output): (&AttemptId, &MapOutput)| {
            let from = output.extents.partition_point(|extent| extent.partition < partition);
            let extents = output.extents[from..]
                .iter()
                .take_while(|extent| extent.partition == partition)
                .copied()
                .collect();
            let path = path_to_bytes(output.scratch.path.join(MAP_OUTPUT_FILE));
            MapShare { map: attempt.task.index, digest: output.digest, path, extents }
        };
        self.0.get(&job).map(|job| job.maps.iter().map(share).collect()).unwrap_or_default()
    }
}
