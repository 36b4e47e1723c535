//! A job's counters. Tasks' counters are added up over winning attempts only.

use mrs_proto::counters::{self, Counters, JOB_GROUP};
use mrs_proto::{Counter, MapPhase, TaskKind};

use crate::scheduler::HashMap;
use crate::scheduler::places::Level;

/// One winner's counters, by their number in the [`Tally`], kept to take them back if it is undone.
pub(super) type Amounts = Box<[(u32, i64)]>;

#[derive(Default)]
pub(in crate::scheduler) struct Tally {
    numbers: HashMap<String, HashMap<String, u32>>,
    /// By number, then by kind of task: the total, and how many winners have the counter.
    totals: Vec<[(i64, u32); 3]>,
    user_counters: usize,
    /// What the JobTracker counts itself.
    pub(super) job: Counters,
}

impl Tally {
    pub(super) fn new(map_phase: Option<&MapPhase>) -> Self {
        let mut tally = Self::default();
        for name in ["TOTAL_LAUNCHED_MAPS", "TOTAL_LAUNCHED_REDUCES", "DATA_LOCAL_MAPS", "RACK_LOCAL_MAPS"] {
            tally.job.add(JOB_GROUP, name, 0);
        }
        for counter in
            map_phase.iter().flat_map(|phase| &phase.counters).filter(|counter| counter.group == JOB_GROUP)
        {
            tally.job.add(JOB_GROUP, &counter.name, counter.value);
        }
        tally
    }

    pub fn user_counters(&self) -> usize {
        self.user_counters
    }

    /// `placed` is how near a map runs to its data, and the bytes of its split.
    pub(super) fn count_launch(&mut self, kind: TaskKind, placed: Option<(Level, u64)>) {
        let launched = match kind {
            TaskKind::Plan => None,
            TaskKind::Map => Some("TOTAL_LAUNCHED_MAPS"),
            TaskKind::Reduce => Some("TOTAL_LAUNCHED_REDUCES"),
        };
        if let Some(name) = launched {
            self.job.add(JOB_GROUP, name, 1);
        }
        let Some((level, size)) = placed else { return };
        let (maps, bytes) = match level {
            Level::Node => ("DATA_LOCAL_MAPS", "DATA_LOCAL_BYTES"),
            Level::Rack => ("RACK_LOCAL_MAPS", "RACK_LOCAL_BYTES"),
            Level::DataCentre => ("DATACENTER_LOCAL_MAPS", "DATACENTER_LOCAL_BYTES"),
            Level::Anywhere => ("OTHER_LOCAL_MAPS", "OTHER_LOCAL_BYTES"),
        };
        self.job.add(JOB_GROUP, maps, 1);
        self.job.add(JOB_GROUP, bytes, size as i64);
    }

    /// Counts attempts that were `FAILED` or `KILLED`.
    pub(super) fn count_endings(&mut self, kind: TaskKind, how: &str, count: i64) {
        let tasks = if kind == TaskKind::Reduce { "REDUCES" } else { "MAPS" };
        self.job.add(JOB_GROUP, &format!("NUM_{how}_{tasks}"), count);
    }

    pub(super) fn add(&mut self, kind: TaskKind, counters: &[Counter]) -> Amounts {
        let amounts: Amounts =
            counters.iter().map(|counter| (self.number_of(counter), counter.value)).collect();
        for &(number, amount) in &amounts {
            let (total, winners) = &mut self.totals[number as usize][kind as usize];
            (*total, *winners) = (total.wrapping_add(amount), *winners + 1);
        }
        amounts
    }

    pub(super) fn subtract(&mut self, kind: TaskKind, amounts: &Amounts) {
        for &(number, amount) in amounts {
            let (total, winners) = &mut self.totals[number as usize][kind as usize];
            (*total, *winners) = (total.wrapping_sub(amount), *winners - 1);
        }
    }

    fn number_of(&mut self, counter: &Counter) -> u32 {
        if let Some(&number) = self.numbers.get(&counter.group).and_then(|names| names.get(&counter.name)) {
            return number;
        }
        let number = self.totals.len() as u32;
        self.totals.push(Default::default());
        self.user_counters += usize::from(!counters::is_built_in(&counter.group));
        self.numbers.entry(counter.group.clone()).or_default().insert(counter.name.clone(), number);
        number
    }

    /// One counter's total over the winners of one kind.
    pub(super) fn total(&self, kind: TaskKind, group: &str, name: &str) -> i64 {
        let number = self.numbers.get(group).and_then(|names| names.get(name));
        number.map_or(0, |&number| self.totals[number as usize][kind as usize].0)
    }

    /// Adds the totals of the winners of one kind to `counters`.
    pub(super) fn add_totals_to(&self, kind: TaskKind, counters: &mut Counters) {
        for (group, names) in &self.numbers {
            for (name, &number) in names {
                if let (total, 1..) = self.totals[number as usize][kind as usize] {
                    counters.add(group, name, total);
                }
            }
        }
    }
}
