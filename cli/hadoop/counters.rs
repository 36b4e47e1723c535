//! Counters under the names that Hadoop shows.

use std::collections::BTreeMap;

use mrs_proto::Counter;
use mrs_proto::counters::{JOB_GROUP, TASK_GROUP, is_built_in};

use crate::print;

/// The others are their own names, in words.
const NAMES: [(&str, &str); 11] = [
    ("BYTES_READ", "Bytes Read"),
    ("BYTES_WRITTEN", "Bytes Written"),
    ("DATA_LOCAL_MAPS", "Data-local map tasks"),
    ("NUM_FAILED_MAPS", "Failed map tasks"),
    ("NUM_FAILED_REDUCES", "Failed reduce tasks"),
    ("NUM_KILLED_MAPS", "Killed map tasks"),
    ("NUM_KILLED_REDUCES", "Killed reduce tasks"),
    ("OTHER_LOCAL_MAPS", "Other local map tasks"),
    ("RACK_LOCAL_MAPS", "Rack-local map tasks"),
    ("TOTAL_LAUNCHED_MAPS", "Launched map tasks"),
    ("TOTAL_LAUNCHED_REDUCES", "Launched reduce tasks"),
];

fn shown(Counter { group, name, .. }: &Counter) -> (&str, String) {
    let group = match (&group[..], &name[..]) {
        (TASK_GROUP, "BYTES_READ") => "File Input Format Counters ",
        (TASK_GROUP, "BYTES_WRITTEN") => "File Output Format Counters ",
        (TASK_GROUP, _) => "Map-Reduce Framework",
        (JOB_GROUP, _) => "Job Counters ",
        _ => return (group, name.clone()),
    };
    let in_words =
        || name.chars().take(1).chain(name.to_lowercase().replace('_', " ").chars().skip(1)).collect();
    (group, NAMES.iter().find(|(known, _)| known == name).map_or_else(in_words, |(_, shown)| (*shown).into()))
}

/// One message of many lines, with the built-in groups first.
pub fn describe(counters: &[Counter]) -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for counter in counters {
        let (group, name) = shown(counter);
        groups.entry((!is_built_in(&counter.group), group)).or_default().push((name, counter.value));
    }
    let one_line = |text: &str| print::cell(&text.into());
    let mut text = format!("Counters: {}", counters.len());
    for ((_, group), mut members) in groups {
        text += &format!("\n\t{}", one_line(group));
        // mrjob cannot parse a negative total, and loses the rest of its group.
        members.sort_by_key(|(_, value)| *value < 0);
        text.extend(members.iter().map(|(name, value)| format!("\n\t\t{}={value}", one_line(name))));
    }
    text
}

/// A built-in group may be given as Hadoop's class, or as it is shown. What was never counted is 0.
pub fn value(counters: &[Counter], group: &str, name: &str) -> i64 {
    let is_class = group.starts_with("org.apache.hadoop.") && group.ends_with("Counter");
    let is_meant = |counter: &&Counter| {
        let (shown_group, shown_name) = shown(counter);
        (is_class && is_built_in(&counter.group) || group == counter.group || group == shown_group.trim_end())
            && (name == counter.name || name == shown_name)
    };
    counters.iter().find(is_meant).map_or(0, |counter| counter.value)
}
