//! A map attempt: every record of its parts, through the job's map, to the shuffle or the output.

use std::ops::DerefMut;

use mrs_proto::{Part, TaskDone};

use super::emitter::MakeCombiner;
use super::{Assignment, Emitter};
use crate::context::PROGRESS;
use crate::worker::catch_panic;
use crate::{Context, InputFormat, Key, Options, Output, OutputFormat, Result, Source, Value, storage};

/// Runs the job's map over an attempt's whole input.
pub(super) type MapLoop<Out> = Box<dyn Fn(&Assignment<'_>, &mut Out) -> Result>;

pub(super) fn run_to_output<F: OutputFormat>(
    assignment: &mut Assignment<'_>,
    map_loop: &MapLoop<Output<F>>,
) -> Result<TaskDone> {
    let mut out = assignment.output()?;
    run_loop(assignment, map_loop, &mut out)?;
    Ok(TaskDone { output: Some(out.finish("MAP_OUTPUT_RECORDS")?), extents: Vec::new() })
}

pub(super) fn run_to_shuffle<K: Key + ?Sized, V: Value + ?Sized>(
    assignment: &mut Assignment<'_>,
    map_loop: &MapLoop<Emitter<K, V>>,
    combiner: Option<&MakeCombiner<V>>,
) -> Result<TaskDone> {
    let mut out = Emitter::new(assignment.context(), assignment, combiner);
    run_loop(assignment, map_loop, &mut out)?;
    out.finish()
}

/// Runs the loop, and notes where in the input it failed, if it does.
fn run_loop<Out: DerefMut<Target = Context>>(
    assignment: &mut Assignment<'_>,
    map_loop: &MapLoop<Out>,
    out: &mut Out,
) -> Result {
    catch_panic(|| map_loop(assignment, out)).inspect_err(|_| {
        assignment.failed_at =
            out.part.as_ref().map(|part| format!("{part}, in the record at byte {}", out.record_offset));
    })
}

#[inline(always)]
pub(super) fn read_parts<Format: InputFormat, Out: DerefMut<Target = Context>>(
    assignment: &Assignment<'_>,
    options: &Options,
    out: &mut Out,
    mut map: impl FnMut(Format::Record<'_>, &mut Out) -> Result,
) -> Result {
    let no_file = [Part::default()];
    let parts = if Format::READS_FILES { &assignment.task.parts[..] } else { &no_file };
    let options = options.over(&assignment.setup.properties);
    let record_limit = mrs_engine::record_limit(out.memory);
    let (mut records, mut bytes) = (0, 0);
    PROGRESS.start(parts.iter().map(|part| part.length).sum());
    for part in parts {
        (out.part, out.record_offset) = (Format::READS_FILES.then(|| part.clone()), part.offset);
        let mut read_part = || -> Result {
            let source = Source::new(
                part.clone(),
                out.storage.clone(),
                options.clone(),
                assignment.attempt.task,
                record_limit,
            );
            let meter = source.meter();
            let Some(mut reader) = source.open::<Format>()? else { return Ok(()) };
            while let Some(record) = Format::next_record(&mut reader, &mut out.record_offset)? {
                records += 1;
                PROGRESS.set_done(bytes + meter.done(out.record_offset));
                let outcome = map(record, out);
                out.check()?;
                outcome?;
            }
            Ok(())
        };
        let outcome = read_part();
        // A changed file explains whatever else went wrong.
        if Format::READS_FILES {
            storage::check_unchanged(part)?;
        }
        outcome?;
        bytes += part.length;
    }
    out.part = None;
    out.count_built_in("MAP_INPUT_RECORDS", records);
    out.count_built_in("BYTES_READ", bytes);
    Ok(())
}
