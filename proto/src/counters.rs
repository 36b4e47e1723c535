//! Counters, and Hadoop's names for the built-in ones.

use std::collections::BTreeMap;

use crate::Counter;

/// The group of the counters that tasks keep by themselves.
pub const TASK_GROUP: &str = "task";
/// The group of the counters that the JobTracker keeps.
pub const JOB_GROUP: &str = "job";

/// In [`TASK_GROUP`], the bad records that maps passed over.
pub const SKIPPED_RECORDS: &str = "MAP_SKIPPED_RECORDS";
/// In [`TASK_GROUP`], the input of reduces that the shuffle was spared, by carrying equal records as one.
pub const COPIED_BYTES: &str = "REDUCE_COPIED_BYTES";
/// In [`JOB_GROUP`], the maps by how near to their data they ran: on its node, in its rack, in its data centre, or
/// further off.
pub const LOCAL_MAPS: [&str; 4] =
    ["DATA_LOCAL_MAPS", "RACK_LOCAL_MAPS", "DATACENTER_LOCAL_MAPS", "OTHER_LOCAL_MAPS"];

/// The most counters that one job may have, the built-in ones aside.
pub const MAX_COUNTERS: usize = 1000;
/// The longest name of a counter or a group, in bytes.
pub const MAX_NAME_BYTES: usize = 256;

/// Totals by group and name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    groups: BTreeMap<String, BTreeMap<String, i64>>,
}

impl Counters {
    /// Adds to a counter, and says whether that created it. Allocates only then.
    pub fn add(&mut self, group: &str, name: &str, amount: i64) -> bool {
        if let Some(total) = self.groups.get_mut(group).and_then(|names| names.get_mut(name)) {
            *total = total.wrapping_add(amount);
            return false;
        }
        self.groups.entry(group.to_owned()).or_default().insert(name.to_owned(), amount);
        true
    }

    pub fn add_all(&mut self, counters: &[Counter]) {
        for counter in counters {
            self.add(&counter.group, &counter.name, counter.value);
        }
    }

    /// A counter's total, which is 0 if nothing was counted.
    pub fn get(&self, group: &str, name: &str) -> i64 {
        self.groups.get(group).and_then(|names| names.get(name)).copied().unwrap_or(0)
    }

    /// How many counters the job's own code made.
    pub fn user_counters(&self) -> usize {
        self.groups.iter().filter(|(group, _)| !is_built_in(group)).map(|(_, names)| names.len()).sum()
    }

    pub fn groups(&self) -> &BTreeMap<String, BTreeMap<String, i64>> {
        &self.groups
    }

    pub fn to_messages(&self) -> Vec<Counter> {
        let mut messages = Vec::new();
        for (group, names) in &self.groups {
            let message =
                |(name, &value): (&String, _)| Counter { group: group.clone(), name: name.clone(), value };
            messages.extend(names.iter().map(message));
        }
        messages
    }
}

impl From<&[Counter]> for Counters {
    fn from(messages: &[Counter]) -> Self {
        let mut counters = Self::default();
        counters.add_all(messages);
        counters
    }
}

/// Whether `mrs` itself keeps the counters of this group.
pub fn is_built_in(group: &str) -> bool {
    group == TASK_GROUP || group == JOB_GROUP
}
