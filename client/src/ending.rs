//! Why a job did not succeed, in words.

use std::fmt::Write;

use mrs_proto::text::Count;
use mrs_proto::{FailureGroup, JobState, JobStatus};

/// Besides the one that failed the job. More would push that off the screen.
const SHOWN_CAUSES: usize = 3;

/// The first line gives the cause and whose it is. Each other cause that attempts failed for follows once.
pub fn describe_ending(job: &JobStatus) -> String {
    if job.state() == JobState::Killed {
        return format!("{} was {}", job.id, job.error());
    }
    let mut text = format!("{} failed because of {}: {}", job.id, job.blame().whose(), job.error());
    for group in job.failures.iter().filter(|group| group.is_fatal && group.count > 1) {
        let _ = write!(
            text,
            "\n  in all: {} failed this way, on {}",
            Count(group.count.into(), "attempt"),
            hosts(group)
        );
    }
    let mut others = job.failures.iter().filter(|group| !group.is_fatal);
    for group in others.by_ref().take(SHOWN_CAUSES) {
        let _ = write!(text, "\nBefore that, {}", describe_failures(group));
    }
    if let count @ 1.. = others.count() {
        let _ = write!(text, "\n--json also lists {}.", Count(count as u64, "further cause"));
    }
    text
}

/// How many attempts failed for this cause, and where.
pub fn describe_failures(group: &FailureGroup) -> String {
    let FailureGroup { cause, input, attempt, .. } = group;
    let input = if input.is_empty() { String::new() } else { format!("\n  input: {input}") };
    let (count, whose) = (Count(group.count.into(), "attempt"), group.blame().whose());
    format!(
        "{count} failed because of {whose}: {cause}{input}\n  host: {}\n  attempt: {attempt}",
        hosts(group)
    )
}

fn hosts(group: &FailureGroup) -> String {
    group.hosts.join(", ") + if group.has_more_hosts { " and others" } else { "" }
}
