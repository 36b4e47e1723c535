//! Which bucket a key goes to, and which reduce a bucket goes to.

use xxhash_rust::xxh3::xxh3_64;

use super::CutPoints;

/// A bucket of about this size is sorted within the processor's cache.
const BUCKET_BYTES: u64 = 4 << 20;
/// Beyond this, a map's open blocks no longer fit in the cache or in its budget.
const MAX_BUCKETS: u64 = 2048;
/// If a map has less than this for each bucket, reading the blocks costs more than smaller buckets save.
const LEAST_BLOCK: u64 = 16 << 10;

/// How a job's map output is arranged. Every map of a job must use the same one.
pub struct Layout {
    partitions: u32,
    buckets: u32,
    rule: Rule,
}

enum Rule {
    SortedRuns,
    ScatterByHash,
    ScatterByRange(CutPoints),
}

impl Layout {
    /// Maps write sorted runs, one bucket for each reduce, and reduces merge them.
    pub fn sorted_runs(partitions: u32) -> Self {
        Self { partitions, buckets: partitions, rule: Rule::SortedRuns }
    }

    /// Maps scatter by hash, and a reduce sorts one bucket at a time.
    pub fn by_hash(partitions: u32, buckets: u32) -> Self {
        Self { partitions, buckets, rule: Rule::ScatterByHash }
    }

    /// Maps scatter into key ranges, so that the buckets, each sorted, are in order end to end.
    pub fn by_range(partitions: u32, cut_points: CutPoints) -> Self {
        Self { partitions, buckets: cut_points.ranges(), rule: Rule::ScatterByRange(cut_points) }
    }

    /// How many buckets to scatter this much input into: a multiple of the partitions.
    pub fn bucket_count(partitions: u32, input_bytes: u64, maps: u32) -> u32 {
        let most = (input_bytes / u64::from(maps.max(1)) / LEAST_BLOCK).min(MAX_BUCKETS);
        let wanted = input_bytes.div_ceil(BUCKET_BYTES).min(most) as u32;
        (wanted / partitions).max(1) * partitions
    }

    pub(crate) fn is_sorted(&self) -> bool {
        matches!(self.rule, Rule::SortedRuns)
    }

    pub(crate) fn partitions(&self) -> u32 {
        self.partitions
    }

    pub(crate) fn buckets(&self) -> usize {
        self.buckets as usize
    }

    #[inline(always)]
    pub(crate) fn bucket(&self, key: &[u8]) -> u32 {
        match &self.rule {
            Rule::ScatterByRange(cut_points) => cut_points.range_of(key),
            // Scaling the hash, rather than taking a remainder, puts a key in the same partition
            // whatever the number of buckets.
            _ => (((xxh3_64(key) >> 32) * u64::from(self.buckets)) >> 32) as u32,
        }
    }

    pub(crate) fn partition(&self, bucket: u32) -> u32 {
        (u64::from(bucket) * u64::from(self.partitions) / u64::from(self.buckets)) as u32
    }
}
