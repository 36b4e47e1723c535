//! The automatic defaults: how large the splits, how many reducers, how much to sample.

use mrs_proto::{Part, Split};
use mrs_storage::InputFile;

use super::splits::SplitSize;
use super::{MAX_MAPS, PlanError};

/// Below this, starting a task costs more than a second task saves.
const MIN_SPLIT: u64 = 1 << 20;
/// Above this, a lost or slow task costs too much.
const MAX_SPLIT: u64 = 256 << 20;
const MIN_REDUCER_INPUT: u64 = 8 << 20;
const MAX_REDUCER_INPUT: u64 = 2 << 30;
const MAX_AUTOMATIC_REDUCERS: u64 = 10_000;

const SAMPLE_WINDOW: u64 = 4 << 10;
const MIN_WINDOWS: u64 = 64;
const MIN_REMOTE_WINDOWS: u64 = 32;
const MAX_WINDOWS: u64 = 8192;

/// How many tasks to make of `bytes`, so that they fill the slots in whole waves.
fn task_count(bytes: u64, slots: u64, smallest: u64, largest: u64) -> u64 {
    let slots = slots.max(1);
    (bytes.div_ceil(largest).div_ceil(slots) * slots).min(bytes / smallest).max(1)
}

pub(super) fn split_size(
    inputs: &[Vec<InputFile>],
    asked: Option<u64>,
    slots: u64,
) -> Result<SplitSize, PlanError> {
    let files = || inputs.iter().flatten();
    match asked {
        Some(size) if files().map(|file| file.entry.size / size).sum::<u64>() > MAX_MAPS => {
            Err(PlanError::TooManyMaps)
        }
        Some(size) => Ok(SplitSize::Exact(size)),
        None => {
            let work: u64 = files().map(|file| file.entry.size + SplitSize::COST_OF_A_FILE).sum();
            let maps = task_count(work, slots, MIN_SPLIT, MAX_SPLIT).min(MAX_MAPS / 2);
            Ok(SplitSize::About(work.div_ceil(maps).max(1)))
        }
    }
}

pub(super) fn reducers(input_bytes: u64, slots: u64) -> u32 {
    task_count(input_bytes, slots, MIN_REDUCER_INPUT, MAX_REDUCER_INPUT).min(MAX_AUTOMATIC_REDUCERS) as u32
}

/// Small ranges spread evenly over the input, so that even sorted input is sampled fairly. None if all of
/// the input makes one small partition.
pub(super) fn sample(splits: &[Split], input_bytes: u64, reducers: u32) -> Vec<Part> {
    if reducers == 1 && input_bytes < MIN_REDUCER_INPUT {
        return Vec::new();
    }
    // Each remote window is a request, and they are made one after another.
    let is_plain = splits.iter().flat_map(|split| &split.parts).all(Part::is_plain);
    let least = if is_plain { (input_bytes >> 20).max(MIN_WINDOWS) } else { MIN_REMOTE_WINDOWS };
    let windows = least.max(8 * u64::from(reducers)).min(MAX_WINDOWS);
    let stride = (input_bytes / windows).max(SAMPLE_WINDOW);
    let mut sample = Vec::new();
    let mut passed = 0u64;
    for part in splits.iter().flat_map(|split| &split.parts) {
        // A window covers the next few small files too, and each of those is read from its start.
        let overhang = (SAMPLE_WINDOW.saturating_sub(passed % stride)).min(part.length);
        let first = passed.next_multiple_of(stride) - passed;
        let continued = (first > 0 && overhang > 0).then_some((0, overhang));
        let fresh = (first..part.length)
            .step_by(stride as usize)
            .map(|start| (start, SAMPLE_WINDOW.min(part.length - start)));
        let window = |(start, length)| Part { offset: part.offset + start, length, ..part.clone() };
        sample.extend(continued.into_iter().chain(fresh).map(window));
        passed += part.length;
    }
    sample
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_fill_whole_waves_and_small_jobs_get_one() {
        assert_eq!(task_count(0, 0, MIN_SPLIT, MAX_SPLIT), 1);
        assert_eq!(task_count(5000, 64, MIN_SPLIT, MAX_SPLIT), 1);
        assert_eq!(task_count(10 << 20, 64, MIN_SPLIT, MAX_SPLIT), 10);
        assert_eq!(task_count(1 << 30, 3, MIN_SPLIT, MAX_SPLIT), 6);
    }
}
