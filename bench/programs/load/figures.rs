//! What the trackers have seen, all together. None of it rests on the JobTracker's own accounts.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mrs_proto::{JobId, TaskId, TaskKind};

const PRINT_PERIOD: Duration = Duration::from_millis(100);

/// `connected` and `running` are of this moment, and the rest are totals.
#[derive(Default, serde::Serialize)]
pub struct Figures {
    pub connected: u64,
    pub running: u64,
    pub broken_streams: u64,
    launched: u64,
    /// Launches of a task that had been launched before.
    repeated: u64,
    pub succeeded: u64,
    pub discarded: u64,
    /// Echoes aside.
    pub orders: u64,
    pub order_bytes: u64,
    pub files_from_peers: u64,
    pub files_from_jobtracker: u64,
    pub file_bytes: u64,
    pub heartbeats: u64,
    /// How many heartbeats were answered within each number of milliseconds of being due, to two digits.
    answered: BTreeMap<u64, u64>,
    #[serde(skip)]
    has_launched: HashMap<(JobId, TaskKind), Vec<bool>>,
}

impl Figures {
    pub fn count_launch(&mut self, TaskId { job, kind, index }: TaskId) {
        let tasks = self.has_launched.entry((job, kind)).or_default();
        tasks.resize(tasks.len().max(index as usize + 1), false);
        self.repeated += u64::from(std::mem::replace(&mut tasks[index as usize], true));
        self.launched += 1;
        self.running += 1;
    }

    pub fn count_answer(&mut self, after: Duration) {
        let millis = after.as_millis() as u64 + 1;
        let step = 10u64.pow(millis.ilog10().saturating_sub(1));
        *self.answered.entry(millis.next_multiple_of(step)).or_default() += 1;
    }
}

pub fn figures() -> MutexGuard<'static, Figures> {
    static FIGURES: LazyLock<Mutex<Figures>> = LazyLock::new(Mutex::default);
    FIGURES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub async fn print_for_ever() -> crate::Result {
    loop {
        tokio::time::sleep(PRINT_PERIOD).await;
        writeln!(std::io::stdout(), "{}", serde_json::to_string(&*figures())?)?;
    }
}
