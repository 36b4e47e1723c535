//! A reduce attempt: every group of its partition, through the job's reduce, to its part file.

use mrs_engine::{Extent, MapShare, ReduceInput};
use mrs_proto::{Shuffle, TaskDone, bytes_to_path, fingerprint};

use super::values::Groups;
use super::{Assignment, Values};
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
) -> Result<TaskDone> {
    let shares: Vec<_> = assignment.task.shares.iter().map(engine_share).collect();
    let input = ReduceInput {
        shares: &shares,
        sorted: assignment.setup.shuffle() == Shuffle::Hashed,
        scratch: bytes_to_path(&assignment.task.scratch),
        budget: mrs_engine::buffer_budget(out.memory),
        progress: &PROGRESS,
    };
    let (mut group_count, mut record_count) = (0, 0);
    let mut key = Vec::new();
    mrs_engine::read_buckets(&input, |records| {
        let mut groups = Groups::new(records)?;
        catch_panic(|| {
            while groups.start_group(&mut key) {
                group_count += 1;
                let outcome = reduce(K::decode(&key)?, Values::new(&key, &mut groups), out);
                // Values that ended early explain whatever the reduce made of them.
                groups.finish_group(&key)?;
                out.check()?;
                outcome?;
            }
            Ok(())
        })
        .map_err(|error| groups.take_failure().unwrap_or(error))
        .inspect_err(|_| assignment.failed_at = Some(describe_key(&key)))?;
        record_count += groups.records_read;
        Ok::<_, crate::Error>(())
    })?;
    out.count_built_in("REDUCE_SHUFFLE_BYTES", PROGRESS.total());
    out.count_built_in("REDUCE_INPUT_GROUPS", group_count);
    out.count_built_in("REDUCE_INPUT_RECORDS", record_count);
    let mut output = out.finish("REDUCE_OUTPUT_RECORDS")?;
    output.digest = fingerprint(assignment.task.shares.iter().map(|share| (share.map, share.digest)));
    Ok(TaskDone { output: Some(output), extents: Vec::new() })
}

fn describe_key(key: &[u8]) -> String {
    format!("the group of key \"{}\"", key[..key.len().min(SHOWN_KEY_BYTES)].escape_ascii())
}

fn engine_share(share: &mrs_proto::MapShare) -> MapShare {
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
        extents: share.extents.iter().map(extent).collect(),
    }
}
