//! A job's failed attempts, folded by their cause.

use std::sync::Arc;

use mrs_proto::text::describe_input;
use mrs_proto::{AttemptId, Failure, FailureGroup, Part};

const MAX_GROUPS: usize = 20;
const MAX_HOSTS: usize = 5;

#[derive(Clone, Default)]
pub(in crate::scheduler) struct Failures {
    /// Each with the [`essence`] of its cause.
    groups: Vec<(Arc<str>, Arc<FailureGroup>)>,
    others: u32,
}

impl Failures {
    /// Returns the number of the failure's group, from 1, or 0 if there is no room for another.
    pub fn add(&mut self, attempt: AttemptId, host: &str, parts: &[Part], failure: &Failure) -> u32 {
        let (cause, input) = failure.cause_and_input();
        let essence = essence(&cause);
        let is_same = |(known, group): &(Arc<str>, Arc<FailureGroup>)| {
            **known == essence && group.blame == failure.blame
        };
        let at = self.groups.iter().position(is_same).unwrap_or(self.groups.len());
        if at == MAX_GROUPS {
            self.others += 1;
            return 0;
        }
        if at == self.groups.len() {
            self.groups.push((essence.into(), Arc::default()));
        }
        let group = Arc::make_mut(&mut self.groups[at].1);
        group.input = input.map(str::to_owned).or_else(|| describe_input(parts)).unwrap_or_default();
        (group.blame, group.cause, group.attempt) = (failure.blame, cause, attempt.to_string());
        group.count += 1;
        match group.hosts.iter().any(|known| known == host) {
            true => {}
            false if group.hosts.len() < MAX_HOSTS => group.hosts.push(host.into()),
            false => group.has_more_hosts = true,
        }
        at as u32 + 1
    }

    /// The attempt that was added last has failed the job.
    pub fn mark_fatal(&mut self, attempt: AttemptId) {
        for (_, group) in self.groups.iter_mut().filter(|(_, group)| group.attempt == attempt.to_string()) {
            Arc::make_mut(group).is_fatal = true;
        }
    }

    /// Also how many failures are in none of them.
    pub fn into_groups(self) -> (Vec<FailureGroup>, u32) {
        (self.groups.into_iter().map(|(_, group)| Arc::unwrap_or_clone(group)).collect(), self.others)
    }
}

/// A cause without what differs between attempts that fail alike: their ids and statuses, measurements, and
/// the times in their logs. An exit status or a place in the source still tells two apart.
fn essence(cause: &str) -> String {
    let mut essence = String::new();
    for (number, line) in cause.lines().filter(|line| !line.starts_with("  status: ")).enumerate() {
        let mut previous = "";
        for word in line.split_whitespace().filter(|word| !word.contains("attempt_")) {
            let is_code = matches!(previous, "status" | "signal");
            let is_exact =
                number == 0 && (is_code || !word.starts_with(|first: char| first.is_ascii_digit()));
            essence.extend(word.chars().filter(|&letter| is_exact || letter.is_alphabetic()));
            previous = word;
        }
    }
    essence
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_varies_between_attempts_is_ignored() {
        for (one, other) in [
            ("reached 1.2 GiB of memory", "reached 2 GiB of memory"),
            (
                "cannot write /w/attempt_1_0001_m_000000_0/x: full",
                "cannot write /w/attempt_1_0001_m_000003_1/x: full",
            ),
            ("died\n  status: at a\n  log: 10:00:01 no", "died\n  status: at b\n  log: 10:00:07 no"),
        ] {
            assert_eq!(essence(one), essence(other));
        }
        for (one, other) in [
            ("exited with status 1", "exited with status 2"),
            ("panicked at job.rs:10:5: none", "panicked at job.rs:20:5: none"),
            ("died\n  log: KeyError", "died\n  log: ValueError"),
        ] {
            assert_ne!(essence(one), essence(other));
        }
    }
}
