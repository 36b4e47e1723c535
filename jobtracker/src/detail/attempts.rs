//! A page of a job's attempts, or as many as a timeline can show.

use std::cmp::Reverse;

use mrs_proto::{
    AttemptEntry, AttemptId, AttemptInfo, AttemptOutcome, AttemptPage, AttemptPlace, AttemptQuery,
    AttemptSelection, JobChronicle, JobId, TaskId,
};

use super::MAX_LISTED;

pub fn select_attempts(job: JobId, chronicle: JobChronicle, query: &AttemptQuery, now: u64) -> AttemptPage {
    let JobChronicle { mut attempts, places, is_partial, .. } = chronicle;
    let hosts = number_hosts(&places);
    attempts.retain(|entry| {
        let is_on_host = |place: &AttemptPlace| query.host.is_empty() || place.host == query.host;
        places.get(entry.place as usize).is_some_and(is_on_host)
            && query.outcome.is_none_or(|outcome| outcome == entry.outcome)
            && query.kind.is_none_or(|kind| kind == entry.kind)
    });
    // By host, how notable its most notable attempt is.
    let mut notability = vec![None; places.len()];
    for entry in &attempts {
        let best = &mut notability[hosts[entry.place as usize]];
        *best = Some(notable(entry)).max(*best);
    }
    let (matching, matching_hosts) = (attempts.len() as u32, notability.iter().flatten().count() as u32);
    let (offset, limit) = (query.offset as usize, query.limit.min(MAX_LISTED) as usize);
    let chosen = match query.selection() {
        AttemptSelection::ByStart => page(attempts, offset, limit, start_order),
        AttemptSelection::LongestFirst => {
            page(attempts, offset, limit, |entry| (Reverse(entry.millis), start_order(entry)))
        }
        AttemptSelection::Timeline => {
            if (1..matching_hosts).contains(&query.max_hosts) {
                let all = (0..places.len()).collect();
                let mut is_shown = vec![false; places.len()];
                for host in page(all, 0, query.max_hosts as usize, |&host| (Reverse(notability[host]), host))
                {
                    is_shown[host] = true;
                }
                attempts.retain(|entry| is_shown[hosts[entry.place as usize]]);
            }
            thin(attempts, limit)
        }
    };
    let attempts = chosen.iter().map(|entry| describe(job, entry, &places[entry.place as usize])).collect();
    AttemptPage { attempts, matching, matching_hosts, is_partial, now }
}

/// For each place, the first with the same host: a host may have several trackers.
fn number_hosts(places: &[AttemptPlace]) -> Vec<usize> {
    let mut first = std::collections::HashMap::with_capacity_and_hasher(
        places.len(),
        foldhash::fast::RandomState::default(),
    );
    places.iter().enumerate().map(|(at, place)| *first.entry(&place.host).or_insert(at)).collect()
}

fn notable(entry: &AttemptEntry) -> (bool, u32) {
    (entry.outcome() == AttemptOutcome::Failed, entry.millis)
}

fn start_order(entry: &AttemptEntry) -> (u64, i32, u32, u32) {
    (entry.started_at, entry.kind, entry.task, entry.number)
}

/// Sorts no more than it returns.
fn page<T, Key: Ord>(mut items: Vec<T>, offset: usize, limit: usize, key: impl Fn(&T) -> Key) -> Vec<T> {
    if offset + limit < items.len() {
        items.select_nth_unstable_by_key(offset + limit, &key);
        items.truncate(offset + limit);
    }
    if offset >= items.len() {
        return Vec::new();
    }
    items.select_nth_unstable_by_key(offset, &key);
    items.drain(..offset);
    items.sort_unstable_by_key(key);
    items
}

/// A quarter of the room goes to the most notable attempts, and the rest to an even sample.
fn thin(mut attempts: Vec<AttemptEntry>, limit: usize) -> Vec<AttemptEntry> {
    if attempts.len() > limit {
        let (kept, room) = (limit.div_ceil(4), limit - limit.div_ceil(4));
        attempts.select_nth_unstable_by_key(kept, |entry| Reverse(notable(entry)));
        let mut others = attempts.split_off(kept);
        others.sort_unstable_by_key(start_order);
        attempts.extend((0..room).map(|at| others[at * others.len() / room]));
    }
    attempts.sort_unstable_by_key(start_order);
    attempts
}

fn describe(job: JobId, entry: &AttemptEntry, place: &AttemptPlace) -> AttemptInfo {
    let task = TaskId { job, kind: entry.kind().into(), index: entry.task };
    let has_ended = entry.outcome() != AttemptOutcome::Running;
    AttemptInfo {
        id: AttemptId { task, number: entry.number }.to_string(),
        kind: entry.kind,
        host: place.host.clone(),
        rack: place.rack.clone(),
        started_at: entry.started_at,
        ended_at: has_ended.then(|| entry.started_at + u64::from(entry.millis)),
        locality: entry.locality,
        outcome: entry.outcome,
        failure: entry.failure.checked_sub(1),
        percent: entry.percent,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Map `n` starts at `n` on host `n % 100`. Map 5000 fails, and map 777 is the longest.
    fn select(query: AttemptQuery) -> (Vec<u64>, AttemptPage) {
        let entry = |task: u32| AttemptEntry {
            task,
            place: task % 100,
            started_at: task.into(),
            millis: if task == 777 { 9000 } else { 10 + task % 7 },
            outcome: if task == 5000 { AttemptOutcome::Failed } else { AttemptOutcome::Succeeded }.into(),
            ..AttemptEntry::default()
        };
        let chronicle = JobChronicle {
            attempts: (0..10_000).rev().map(entry).collect(),
            places: (0..100).map(|at| AttemptPlace { host: format!("h{at}"), rack: "/r".into() }).collect(),
            ..JobChronicle::default()
        };
        let page = select_attempts(JobId { number: 1, stamp: 1 }, chronicle, &query, 0);
        (page.attempts.iter().map(|attempt| attempt.started_at).collect(), page)
    }

    #[test]
    fn pages_follow_each_other_and_end() {
        let at = |offset| select(AttemptQuery { offset, limit: 3, ..AttemptQuery::default() }).0;
        assert_eq!(
            [at(0), at(3), at(9998), at(u32::MAX)],
            [vec![0, 1, 2], vec![3, 4, 5], vec![9998, 9999], vec![]]
        );
        let selection = AttemptSelection::LongestFirst.into();
        let (starts, page) =
            select(AttemptQuery { selection, host: "h77".into(), limit: 1, ..AttemptQuery::default() });
        assert_eq!((starts, page.matching, page.matching_hosts), (vec![777], 100, 1));
    }

    #[test]
    fn a_thinned_timeline_keeps_the_failed_and_the_longest_and_spans_the_job() {
        let selection = AttemptSelection::Timeline.into();
        let (starts, page) =
            select(AttemptQuery { selection, limit: 40, max_hosts: 2, ..AttemptQuery::default() });
        assert_eq!((starts.len(), page.matching, page.matching_hosts), (40, 10_000, 100));
        assert!(starts.is_sorted() && starts.contains(&777) && starts.contains(&5000));
        assert!(starts[0] < 500 && starts[39] > 9500);
        assert!(page.attempts.iter().all(|attempt| ["h0", "h77"].contains(&&*attempt.host)));
        assert!(select(AttemptQuery { selection, ..AttemptQuery::default() }).0.is_empty());
    }
}
