//! The resident memory of process groups, from one reading of `/proc` that all attempts share.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Where the fields are in `/proc/PID/stat`, counted from after the command's name.
const GROUP_FIELD: usize = 2;
const RESIDENT_PAGES_FIELD: usize = 21;

#[derive(Default)]
pub(crate) struct MemoryWatch(Mutex<Option<Reading>>);

struct Reading {
    good_until: Instant,
    bytes_by_group: HashMap<i32, u64>,
}

impl MemoryWatch {
    /// How often to ask.
    pub const PERIOD: Duration = Duration::from_millis(100);

    pub fn used_by(&self, group: i32) -> u64 {
        // An attempt that comes during a reading asks again at its next check.
        let mut reading = match self.0.try_lock() {
            Ok(reading) => reading,
            Err(std::sync::TryLockError::WouldBlock) => return 0,
            Err(std::sync::TryLockError::Poisoned(poison)) => PoisonError::into_inner(poison),
        };
        reading.take_if(|reading| reading.good_until <= Instant::now());
        reading.get_or_insert_with(read).bytes_by_group.get(&group).copied().unwrap_or(0)
    }
}

fn read() -> Reading {
    let started = Instant::now();
    let mut bytes_by_group = HashMap::new();
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes = entries.filter(|entry| entry.file_name().as_encoded_bytes()[0].is_ascii_digit());
    for (group, pages) in processes.filter_map(|entry| parse(&std::fs::read(entry.path().join("stat")).ok()?))
    {
        *bytes_by_group.entry(group).or_default() += pages * rustix::param::page_size() as u64;
    }
    // With very many processes, reading still takes no more than a fiftieth of a core.
    Reading { good_until: started + (MemoryWatch::PERIOD / 2).max(50 * started.elapsed()), bytes_by_group }
}

fn parse(stat: &[u8]) -> Option<(i32, u64)> {
    let after_name = &stat[stat.iter().rposition(|&byte| byte == b')')? + 1..];
    let fields: Vec<_> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
    Some((fields.get(GROUP_FIELD)?.parse().ok()?, fields.get(RESIDENT_PAGES_FIELD)?.parse().ok()?))
}
