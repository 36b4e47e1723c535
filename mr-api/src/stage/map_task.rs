//! A map attempt: every record of its parts, through the job's map, to the shuffle or the output.

use std::ops::DerefMut;

use mrs_proto::{Part, TaskDone};

use super::{Assignment, skipping};
use crate::context::PROGRESS;
use crate::worker::catch_panic;
use crate::{Context, InputFormat, Options, Output, OutputFormat, Result, Source, storage};

/// What a map writes to: an [`Emitter`](crate::Emitter), or in a map-only stage an [`Output`].
#[diagnostic::on_unimplemented(
    message = "a map writes to an `Emitter<K, V>` or an `Output`, not to `{Self}`"
)]
pub trait MapOutput: DerefMut<Target = Context> + 'static {
    /// How many records it has been given.
    #[doc(hidden)]
    fn written(&self) -> u64;

    /// Gets a line about a skipped record into the job's output.
    #[doc(hidden)]
    fn keep_skipped(&mut self, line: &[u8]) -> Result;
}

impl<F: OutputFormat> MapOutput for Output<F> {
    #[inline(always)]
    fn written(&self) -> u64 {
        self.records()
    }

    fn keep_skipped(&mut self, line: &[u8]) -> Result {
        skipping::keep(self, line)
    }
}

/// Runs one of the job's maps over some of an attempt's parts.
pub(super) type MapLoop<Out> = Box<dyn Fn(&Assignment<'_>, &[Part], &mut Out) -> Result>;

pub(super) fn run_to_output<F: OutputFormat>(
    assignment: &mut Assignment<'_>,
    map_loops: &[MapLoop<Output<F>>],
) -> Result<TaskDone> {
    let mut out = assignment.output()?;
    run_loops(assignment, map_loops, None, &mut out)?;
    let mut output = out.finish("MAP_OUTPUT_RECORDS")?;
    output.files.extend(out.skipped.finish()?);
    Ok(TaskDone { output: Some(output), extents: Vec::new() })
}

/// Runs each loop on the parts of its own input, and notes where in them it failed, if it does.
/// `first_input` is the first loop's, if the stage has other loops than these.
pub(super) fn run_loops<Out: MapOutput>(
    assignment: &mut Assignment<'_>,
    map_loops: &[MapLoop<Out>],
    first_input: Option<usize>,
    out: &mut Out,
) -> Result {
    let parts = &assignment.task.parts;
    PROGRESS.start(parts.iter().map(|part| part.length).sum());
    catch_panic(|| {
        if let ([only], None) = (map_loops, first_input) {
            return only(assignment, parts, out);
        }
        for parts in parts.chunk_by(|a, b| a.input == b.input) {
            let index = (parts[0].input as usize).checked_sub(first_input.unwrap_or(0));
            if let Some(map_loop) = index.and_then(|index| map_loops.get(index)) {
                map_loop(assignment, parts, out)?;
            }
        }
        Ok(())
    })
    .inspect_err(|error| {
        assignment.failed_at = match (&out.part, &parts[..]) {
            (Some(part), _) if !error.is::<crate::TaskWide>() => {
                Some(format!("{part}, in the record at byte {}", out.record_offset))
            }
            (_, []) => None,
            (_, [only]) => Some(only.to_string()),
            (_, [first, others @ ..]) => Some(format!("{first}, and {} more ranges", others.len())),
        };
    })
}

#[inline(always)]
pub(super) fn read_parts<Format: InputFormat, Out: MapOutput>(
    assignment: &Assignment<'_>,
    parts: &[Part],
    options: &Options,
    out: &mut Out,
    mut map: impl FnMut(Format::Record<'_>, &mut Out) -> Result,
) -> Result {
    let no_file = [Part::default()];
    let parts = if Format::READS_FILES { parts } else { &no_file };
    let options = options.over(&assignment.setup.properties);
    let record_limit = mrs_engine::record_limit(out.memory);
    let (mut records, mut bytes, bytes_before) = (0, 0, out.built_in_count("BYTES_READ"));
    for part in parts {
        out.enter(Format::READS_FILES.then_some(part));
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
            loop {
                let written = out.written();
                let record = match Format::next_record(&mut reader, &mut out.record_offset) {
                    Ok(Some(record)) => record,
                    Ok(None) => return Ok(()),
                    Err(error) => {
                        skipping::skip_unreadable(out, error)?;
                        continue;
                    }
                };
                records += Format::records_in(&record);
                PROGRESS.set_done(bytes_before + bytes + meter.done(out.record_offset));
                let outcome = map(record, out);
                out.check()?;
                if let Err(error) = outcome {
                    skipping::skip_rejected(out, error, Format::last_record(&reader), written)?;
                }
            }
        };
        let outcome = read_part();
        // A changed file explains whatever else went wrong.
        if Format::READS_FILES {
            storage::check_unchanged(part)?;
        }
        outcome?;
        bytes += part.length;
    }
    out.enter(None);
    out.count_built_in("MAP_INPUT_RECORDS", records);
    out.count_built_in("BYTES_READ", bytes);
    Ok(())
}
