//! The resident memory of workers and their offspring, from one reading of `/proc` that all attempts share.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use mrs_proto::offspring::{mark_of, processes};

use super::Family;

/// Where the fields are in `/proc/PID/stat`, counted from after the command's name.
const GROUP_FIELD: usize = 2;
const RESIDENT_PAGES_FIELD: usize = 21;

#[derive(Default)]
pub(crate) struct MemoryWatch(Mutex<Option<Reading>>);

struct Reading {
    good_until: Instant,
    bytes: HashMap<Owner, u64>,
}

/// A process counts under its mark, or under its group if it has none.
#[derive(PartialEq, Eq, Hash)]
enum Owner {
    Mark(String),
    Group(i32),
}

impl MemoryWatch {
    /// How often to ask.
    pub const PERIOD: Duration = Duration::from_millis(100);

    pub fn used_by(&self, family: &Family) -> u64 {
        // An attempt that comes during a reading asks again at its next check.
        let mut reading = match self.0.try_lock() {
            Ok(reading) => reading,
            Err(std::sync::TryLockError::WouldBlock) => return 0,
            Err(std::sync::TryLockError::Poisoned(poison)) => PoisonError::into_inner(poison),
        };
        reading.take_if(|reading| reading.good_until <= Instant::now());
        let bytes = &reading.get_or_insert_with(read).bytes;
        let owners = [Owner::Mark(family.mark.clone()), Owner::Group(family.group.id())];
        owners.iter().filter_map(|owner| bytes.get(owner)).sum()
    }
}

fn read() -> Reading {
    let started = Instant::now();
    let mut bytes = HashMap::new();
    for process in processes() {
        let stat = std::fs::read(format!("/proc/{process}/stat")).unwrap_or_default();
        if let Some((group, pages @ 1..)) = parse(&stat) {
            let owner = mark_of(process).map_or(Owner::Group(group), Owner::Mark);
            *bytes.entry(owner).or_default() += pages * rustix::param::page_size() as u64;
        }
    }
    // With very many processes, reading still takes no more than a fiftieth of a core.
    Reading { good_until: started + (MemoryWatch::PERIOD / 2).max(50 * started.elapsed()), bytes }
}

fn parse(stat: &[u8]) -> Option<(i32, u64)> {
    let after_name = &stat[stat.iter().rposition(|&byte| byte == b')')? + 1..];
    let fields: Vec<_> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
    Some((fields.get(GROUP_FIELD)?.parse().ok()?, fields.get(RESIDENT_PAGES_FIELD)?.parse().ok()?))
}
