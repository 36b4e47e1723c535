//! A reduce attempt: every group of its partition, through the job's reduce, to its part file.

use mrs_engine::{ASIDE, Extent, MapShare, Order, Records, ReduceInput};
use mrs_proto::{Group, Shuffle, TaskDone, bytes_to_path, fingerprint};

use super::values::Groups;
use super::{Assignment, Values, skipping};
use crate::context::PROGRESS;
use crate::worker::catch_panic;
use crate::{Key, Output, OutputFormat, Result, Value};

/// How much of a key an error message shows.
const SHOWN_KEY_BYTES: usize = 100;

#[inline(always)]
pub(super) fn run<K: Key + ?Sized, V: Value + ?Sized, F: OutputFormat>(
    assignment: &mut Assignment<'_>,
    out: &mut Output<F>,
    mut reduce: impl FnMut(K::Item<'_>, Values<'_, '_, V>, &mut Output<F>) -> Result,
) -> Result {
    read(assignment, Buckets::Aside, Order::Group, |mut lines| {
        while lines.advance()? {
            skipping::keep(out, lines.value())?;
        }
        Ok(())
    })?;
    let (mut group_count, mut record_count, mut copied_bytes, mut failed_at) = (0, 0, 0, None);
    let (mut key, mut largest) = (Vec::new(), Group::default());
    let order = match assignment.setup.shuffle() {
        Shuffle::Hashed => Order::Merge,
        Shuffle::Unordered if !V::STARTS_IN_KEY => Order::Group,
        _ => Order::Sort,
    };
    let outcome = read(assignment, Buckets::Records, order, |records| {
        let mut groups = Groups::new(records)?;
        catch_panic(|| {
            while groups.start_group::<K, V>(&mut key) {
                group_count += 1;
                let outcome = reduce(K::decode(&key)?, Values::new(&key, &mut groups), out);
                // Values that ended early explain whatever the reduce made of them.
                groups.finish_group::<V>(&key)?;
                record_count += groups.group_size;
                if groups.group_size > largest.records {
                    largest = note_largest(groups.group_size, &key);
                }
                out.check()?;
                outcome?;
            }
            copied_bytes += groups.copied_bytes;
            Ok(())
        })
        .map_err(|error| groups.take_failure().unwrap_or(error))
        .inspect_err(|error| {
            let place = || format!("the group of key \"{}\"", show_key(&key));
            failed_at = (!error.is::<crate::TaskWide>()).then(place);
        })
    });
    assignment.failed_at = failed_at;
    assignment.largest_group = (largest.records > 0).then_some(largest);
    let extents = assignment.task.shares.iter().flat_map(|share| &share.extents);
    out.count_built_in("REDUCE_SHUFFLE_BYTES", extents.map(|extent| extent.length).sum());
    if copied_bytes > 0 {
        out.count_built_in(mrs_proto::counters::COPIED_BYTES, copied_bytes);
    }
    out.count_built_in("REDUCE_INPUT_GROUPS", group_count);
    out.count_built_in("REDUCE_INPUT_RECORDS", record_count);
    outcome
}

pub(super) fn finish<F: OutputFormat>(assignment: &Assignment<'_>, mut out: Output<F>) -> Result<TaskDone> {
    let mut output = out.finish("REDUCE_OUTPUT_RECORDS")?;
    output.files.extend(out.skipped.finish()?);
    output.largest_group = assignment.largest_group.clone();
    output.digest = fingerprint(assignment.task.shares.iter().map(|share| (share.map, share.digest)));
    Ok(TaskDone { output: Some(output), extents: Vec::new() })
}

#[derive(Clone, Copy, PartialEq)]
enum Buckets {
    Records,
    /// The lines about skipped records.
    Aside,
}

#[inline(always)]
fn read(
    assignment: &Assignment<'_>,
    buckets: Buckets,
    order: Order,
    each: impl FnMut(Records<'_>) -> Result,
) -> Result {
    let shares: Vec<_> = assignment.task.shares.iter().map(|share| engine_share(share, buckets)).collect();
    let input = ReduceInput {
        shares: &shares,
        order,
        scratch: bytes_to_path(&assignment.task.scratch),
        budget: mrs_engine::buffer_budget(assignment.setup.memory),
        progress: &PROGRESS,
    };
    mrs_engine::read_buckets(&input, each)
}

#[cold]
fn note_largest(records: u64, key: &[u8]) -> Group {
    PROGRESS.set_largest_group(records);
    Group { records, key: show_key(key) }
}

fn show_key(key: &[u8]) -> String {
    key[..key.len().min(SHOWN_KEY_BYTES)].escape_ascii().to_string()
}

fn engine_share(share: &mrs_proto::MapShare, buckets: Buckets) -> MapShare {
    let is_wanted = |extent: &Extent| (extent.bucket == ASIDE) == (buckets == Buckets::Aside);
    let extent = |&mrs_proto::Extent { partition, bucket, offset, length, largest_block }| Extent {
        partition,
        bucket,
        offset,
        length,
        largest_block,
    };
    MapShare {
        map: share.map,
        path: bytes_to_path(&share.path).into(),
        extents: share.extents.iter().map(extent).filter(is_wanted).collect(),
    }
}
