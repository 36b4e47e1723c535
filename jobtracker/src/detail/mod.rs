//! Answers about one job, worked out from its chronicle away from the scheduler's thread.

mod attempts;
mod settings;

use std::collections::BTreeMap;

pub use attempts::select_attempts;
use mrs_proto::{AttemptKind, AttemptOutcome, JobBrief, JobChronicle, JobDetail, MapRecipes, Message, Split};

use crate::scheduler::JobSnapshot;

/// Of attempts or reducers in one answer.
const MAX_LISTED: u32 = 10_000;
/// How much of a finished job's list of splits is kept, for running its maps again.
const MAX_RECIPE_BYTES: usize = 2 << 20;

pub fn chronicle_of(snapshot: JobSnapshot) -> JobChronicle {
    JobChronicle { settings: settings::of(&snapshot.accepted, &snapshot.brief), ..snapshot.into_chronicle() }
}

/// What is kept of a job that has ended. The splits of maps that failed come first.
pub fn final_chronicle_of(snapshot: JobSnapshot) -> JobChronicle {
    let (accepted, brief) = (snapshot.accepted.clone(), snapshot.brief.clone());
    let chronicle = chronicle_of(snapshot);
    let failed = (chronicle.attempts.iter().rev())
        .filter(|entry| entry.kind() == AttemptKind::Map && entry.outcome() == AttemptOutcome::Failed);
    let (mut splits, mut bytes) = (BTreeMap::new(), 0);
    let maps = failed.map(|entry| entry.task).chain(0..brief.setup.as_ref().map_or(0, |setup| setup.maps));
    for map in maps.take_while(|_| !brief.is_transfer()) {
        let parts = accepted.splits.get(map as usize).map(|split| split.parts.clone()).unwrap_or_default();
        let split = Split { parts, ..Split::default() };
        // An empty one still takes room.
        bytes += split.encoded_len() + size_of::<u64>();
        splits.insert(map, split);
        if bytes > MAX_RECIPE_BYTES {
            break;
        }
    }
    JobChronicle {
        recipes: MapRecipes { brief: Some(brief_for_recipe(&brief)), splits }.encode_to_vec(),
        ..chronicle
    }
}

/// Without what only the cluster's own trackers need.
pub fn brief_for_recipe(brief: &JobBrief) -> JobBrief {
    let mut brief = JobBrief { shuffle_secret: String::new(), map_holders: BTreeMap::new(), ..brief.clone() };
    brief.output.iter_mut().for_each(|place| place.transfer = None);
    brief
}

/// Keys are the job's data, so they are left out unless `shows_keys`.
pub fn summarise(chronicle: JobChronicle, max_reducers: u32, shows_keys: bool) -> JobDetail {
    let JobChronicle { failures, other_failures, reducers, settings, .. } = chronicle;
    let latest: BTreeMap<_, _> = reducers.into_iter().map(|load| (load.index, load)).collect();
    let mut reducers: Vec<_> = latest.into_values().collect();
    reducers.sort_by_key(|load| std::cmp::Reverse(load.input_bytes));
    let known_reducers = reducers.len() as u32;
    let median_reducer_bytes = reducers.get(reducers.len() / 2).map_or(0, |load| load.input_bytes);
    reducers.truncate(max_reducers.min(MAX_LISTED) as usize);
    reducers.sort_by_key(|load| load.index);
    if !shows_keys {
        reducers.iter_mut().flat_map(|load| &mut load.largest_group).for_each(|group| group.key.clear());
    }
    JobDetail { failures, other_failures, reducers, known_reducers, median_reducer_bytes, settings }
}
