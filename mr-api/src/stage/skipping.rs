//! Bad records: they fail the job unless it may skip some, and those that it skips are kept.
//!
//! Each becomes a line in the output's `_skipped` folder. A map that has no share in the output sends
//! its lines through the shuffle, so they are committed, once, with everything else.

use std::io;

use mrs_proto::counters::SKIPPED_RECORDS;
use mrs_proto::text::with_causes;
use mrs_proto::{Blame, Failure, OutputFile, SKIPPED_FOLDER, TaskKind};

use crate::storage::NewFile;
use crate::{BadRecord, Context, Error, MapOutput, Result, error};

/// How many skipped records a task names in its log.
const LOGGED: u64 = 10;

/// What a task may skip, and where it keeps that.
pub(crate) struct Skipped {
    limit: u32,
    file: Option<NewFile>,
}

impl Skipped {
    pub fn up_to(limit: u32) -> Self {
        Self { limit, file: None }
    }

    pub(super) fn finish(&mut self) -> Result<Option<OutputFile>> {
        self.file.take().map(NewFile::finish).transpose()
    }
}

/// Adds a line to the task's file of skipped records.
pub(super) fn keep(context: &mut Context, line: &[u8]) -> Result {
    let name = format!("{SKIPPED_FOLDER}/records-{:05}", context.task_number());
    match &mut context.skipped.file {
        Some(file) => file.append(line),
        None if context.storage.has_output => {
            context.skipped.file.insert(context.storage.create(name)?).append(line)
        }
        None => Err("a job that skips records keeps them in its output; give it --output".into()),
    }
}

/// For an error of the input format. Returns it, unless the record is skipped.
#[cold]
pub(super) fn skip_unreadable(out: &mut impl MapOutput, error: Error) -> Result {
    match error.downcast_ref::<BadRecord>() {
        Some(bad) if out.skipped.limit > 0 => skip(out, bad.offset, &bad.cause, &bad.bytes),
        Some(bad) => Err(Failure::new(
            Blame::Data,
            format!("{bad}\n  to pass over such records, use --skip-bad-records N"),
        )
        .into()),
        None => Err(error),
    }
}

/// For an error of the job's map, which had been given `written` records before this one.
#[cold]
pub(super) fn skip_rejected(out: &mut impl MapOutput, error: Error, record: &[u8], written: u64) -> Result {
    // Another attempt may well get past a fault of the machine, so that says nothing of the record.
    let is_the_record = !error.is::<io::Error>()
        && !error.is::<crate::TaskWide>()
        && (error.is::<BadRecord>() || error::to_failure(&error).blame() == Blame::Code);
    if out.skipped.limit == 0 || !is_the_record {
        return Err(error);
    }
    let cause = with_causes(error.as_ref());
    if out.written() != written {
        return Err(format!(
            "{cause}\n  the record cannot be skipped, because the map had already written part of its result; check a record before writing"
        )
        .into());
    }
    skip(out, out.record_offset, &cause, record)
}

fn skip(out: &mut impl MapOutput, offset: u64, cause: &str, record: &[u8]) -> Result {
    // The maps will meet the record again.
    if out.attempt.task.kind == TaskKind::Plan {
        return Ok(());
    }
    out.count_built_in(SKIPPED_RECORDS, 1);
    let (count, limit) = (out.built_in_count(SKIPPED_RECORDS), out.skipped.limit);
    if count > limit.into() {
        let message =
            format!("there are more bad records than the {limit} that the job may skip; the last: {cause}");
        return Err(Failure::new(Blame::Data, message).into());
    }
    let path = out.part.as_ref().map_or(&[][..], |part| &part.path);
    if count <= LOGGED {
        eprintln!("skipped the record at byte {offset} of {}: {cause}", String::from_utf8_lossy(path));
    }
    let mut line = Vec::new();
    for field in [path, offset.to_string().as_bytes(), cause.as_bytes()] {
        append_escaped(&mut line, field, b"\\\n\r\t");
        line.push(b'\t');
    }
    // It comes last, so its own tabs can stay.
    append_escaped(&mut line, record, b"\\\n\r");
    line.push(b'\n');
    out.keep_skipped(&line)
}

fn append_escaped(line: &mut Vec<u8>, field: &[u8], special: &[u8]) {
    for byte in field {
        if special.contains(byte) { line.extend(byte.escape_ascii()) } else { line.push(*byte) }
    }
}
