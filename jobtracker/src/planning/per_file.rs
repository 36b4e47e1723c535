//! Splits as Hadoop's old API cuts them: one range of one file for each map, the largest first.

use std::cmp::Reverse;
use std::ops::Range;

use mrs_proto::Split;
use mrs_proto::text::Size;
use mrs_storage::InputFile;

use super::cutting::Cuts;
use super::{MAX_MAPS, PlanError, splits};
use crate::config::{BadProperty, Properties};

/// What Hadoop takes for the block size of a local file or of an object in S3.
const ASSUMED_BLOCK: u64 = 32 << 20;
/// A split runs this far over rather than leave a sliver.
const SLOP: f64 = 1.1;

#[derive(Clone, Copy)]
pub struct PerFile {
    wanted_maps: u32,
    min_size: u64,
    local_block: Option<u64>,
}

impl PerFile {
    /// If the job asks for this rule.
    pub(super) fn take(properties: &mut Properties<'_>) -> Result<Option<Self>, BadProperty> {
        if properties.take(&["mrs.split.per.file"])? != Some(true) {
            return Ok(None);
        }
        let min_size = ["mapreduce.input.fileinputformat.split.minsize", "mapred.min.split.size"];
        Ok(Some(Self {
            wanted_maps: properties.take(&["mapreduce.job.maps", "mapred.map.tasks"])?.unwrap_or(2),
            min_size: properties.take(&min_size)?.map_or(1, |Size(size)| size),
            local_block: properties.take(&["fs.local.block.size"])?.map(|Size(size)| size),
        }))
    }

    /// `shared_block` is the job's `dfs.blocksize`, or 0.
    pub(super) fn cut(
        self,
        inputs: &[Vec<InputFile>],
        cuts: &[Vec<Cuts>],
        shared_block: u64,
    ) -> Result<Vec<Split>, PlanError> {
        let total: u64 = inputs.iter().flatten().map(|file| file.entry.size).sum();
        let goal = total / u64::from(self.wanted_maps.max(1));
        let mut pieces = Vec::new();
        for ((input, files), cuts) in (0..).zip(inputs).zip(cuts) {
            for (file, cuts) in files.iter().zip(cuts) {
                let (size, room) = (file.entry.size, MAX_MAPS.saturating_sub(pieces.len() as u64));
                let step = goal.min(self.block_size(file, shared_block)).max(self.min_size).max(1);
                let ranges = match cuts {
                    Cuts::Anywhere if size / step > room => return Err(PlanError::TooManyMaps),
                    Cuts::Anywhere => in_steps(size, step),
                    Cuts::Nowhere => in_steps(size, u64::MAX),
                    Cuts::At(offsets) => between_lines(size, offsets),
                };
                pieces.extend(ranges.into_iter().map(|range| (input, file, range)));
            }
        }
        pieces.sort_by_key(|(_, _, range)| Reverse(range.end - range.start));
        let none = pieces.is_empty().then(Split::default);
        Ok(pieces.into_iter().map(splits::alone).chain(none).collect())
    }

    fn block_size(self, file: &InputFile, shared_block: u64) -> u64 {
        if !file.path.is_absolute() {
            return file.blocks.first().map_or(ASSUMED_BLOCK, |block| block.length);
        }
        self.local_block.or((shared_block > 0).then_some(shared_block)).unwrap_or(ASSUMED_BLOCK)
    }
}

/// An empty file has one range too.
fn in_steps(size: u64, step: u64) -> Vec<Range<u64>> {
    let (mut ranges, mut start) = (Vec::new(), 0);
    while (size - start) as f64 / step as f64 > SLOP {
        ranges.push(start..start + step);
        start += step;
    }
    ranges.push(start..size);
    ranges
}

/// Like the others, the last range ends one byte before the next line would start.
fn between_lines(size: u64, offsets: &[u64]) -> Vec<Range<u64>> {
    let Some(last) = size.checked_sub(1) else { return Vec::new() };
    [0].iter().chain(offsets).zip(offsets.iter().chain([&last])).map(|(&start, &end)| start..end).collect()
}

#[cfg(test)]
mod tests {
    use mrs_storage::Entry;

    use super::*;

    fn ranges(sizes: &[u64], rule: PerFile) -> Vec<(u64, u64)> {
        let file = |&size| InputFile {
            path: "/f".into(),
            entry: Entry { size, ..Entry::default() },
            blocks: vec![],
        };
        let splits = rule.cut(&[sizes.iter().map(file).collect()], &[vec![Cuts::Anywhere; sizes.len()]], 0);
        splits.unwrap().iter().map(|split| (split.parts[0].offset, split.parts[0].length)).collect()
    }

    #[test]
    fn files_are_cut_by_the_goal_the_block_and_the_minimum_and_never_packed() {
        let rule = PerFile { wanted_maps: 2, min_size: 1, local_block: None };
        assert_eq!(ranges(&[101], rule), [(50, 51), (0, 50)]);
        assert_eq!(ranges(&[1, 0, 2, 3], rule), [(0, 3), (0, 2), (0, 1), (0, 0)]);
        assert_eq!(ranges(&[100], PerFile { local_block: Some(40), ..rule }), [(0, 40), (40, 40), (80, 20)]);
        assert_eq!(ranges(&[100], PerFile { min_size: 95, ..rule }), [(0, 100)]);
    }
}
