//! Total order: sample the keys, then cut their space into ranges of equal weight.

use crate::record::{self, Span};

/// Longer keys are sampled by their start. That can cost balance, never order.
const SAMPLED_KEY_BYTES: usize = 1024;

/// Keeps an evenly thinned sample of keys, within a budget.
pub struct Sampler {
    budget: usize,
    used: usize,
    keys: Vec<Box<[u8]>>,
    seen: u64,
    stride: u64,
}

impl Sampler {
    pub fn new(budget: usize) -> Self {
        Self { budget: budget.min(32 << 20), used: 0, keys: Vec::new(), seen: 0, stride: 1 }
    }

    pub fn offer(&mut self, key: &[u8]) {
        let cost = |key: &[u8]| key.len() + 48;
        self.seen += 1;
        if !self.seen.is_multiple_of(self.stride) {
            return;
        }
        let key = &key[..key.len().min(SAMPLED_KEY_BYTES)];
        self.used += cost(key);
        self.keys.push(key.into());
        if self.used > self.budget {
            self.keys = std::mem::take(&mut self.keys).into_iter().step_by(2).collect();
            self.used = self.keys.iter().map(|key| cost(key)).sum();
            self.stride *= 2;
        }
    }

    /// The points that cut the sample into `ranges` equal parts, for [`CutPoints::decode`].
    pub fn encode_cut_points(mut self, ranges: u32) -> Vec<u8> {
        self.keys.sort_unstable();
        let mut encoded = Vec::new();
        for cut in 1..ranges as usize {
            if let Some(key) = self.keys.get(cut * self.keys.len() / ranges as usize) {
                record::append(&mut encoded, key, &[]);
            }
        }
        encoded
    }
}

/// Sorted keys that divide all keys into ranges. A key equal to a point lies above it.
pub struct CutPoints {
    /// Each once, though a common key is several of the points.
    points: Vec<Box<[u8]>>,
    /// By how many of `points` are at or below a key, its range.
    ranges: Vec<u32>,
    /// What every point starts with.
    shared: Box<[u8]>,
    /// Each point's next eight bytes, which settle most searches.
    prefixes: Vec<u64>,
}

impl CutPoints {
    /// No bytes decode to no points: a single range.
    pub fn decode(encoded: &[u8]) -> Self {
        let mut points: Vec<Box<[u8]>> = Vec::new();
        let (mut at, mut count, mut ranges) = (0, 0, vec![0]);
        while at < encoded.len() {
            let span = Span::parse(encoded, at);
            if points.pop_if(|last| **last == encoded[span.key()]).is_some() {
                ranges.pop();
            }
            count += 1;
            points.push(encoded[span.key()].into());
            ranges.push(count);
            at = span.end;
        }
        let shared: Box<[u8]> = match (points.first(), points.last()) {
            (Some(first), Some(last)) => first[..record::shared_length(first, last)].into(),
            _ => Box::default(),
        };
        let prefixes = points.iter().map(|point| record::prefix(&point[shared.len()..])).collect();
        Self { points, ranges, shared, prefixes }
    }

    pub(crate) fn ranges(&self) -> u32 {
        self.ranges[self.points.len()] + 1
    }

    #[inline(always)]
    pub(crate) fn range_of(&self, key: &[u8]) -> u32 {
        self.ranges[self.points_up_to(key)]
    }

    #[inline(always)]
    fn points_up_to(&self, key: &[u8]) -> usize {
        if !self.shared.is_empty() && !key.starts_with(&self.shared) {
            return if *key < *self.shared { 0 } else { self.points.len() };
        }
        let prefix = record::prefix(&key[self.shared.len()..]);
        let below = self.prefixes.partition_point(|&point| point < prefix);
        if self.prefixes.get(below) != Some(&prefix) {
            return below;
        }
        let tied = self.prefixes[below..].partition_point(|&point| point == prefix);
        below + self.points[below..below + tied].partition_point(|point| **point <= *key)
    }
}
