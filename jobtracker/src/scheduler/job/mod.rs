//! One unfinished job: its tasks, their attempts, and which trackers hold what.

mod attempts;
mod chronicle;
mod detours;
mod failures;
mod locality;
mod outputs;
mod pending;
mod placement;
mod report;
mod running;
mod speculation;
mod tally;
mod tasks;

use std::collections::BTreeSet;
use std::sync::Arc;

use attempts::Attempt;
pub(super) use attempts::Start;
use chronicle::Chronicle;
pub use chronicle::JobSnapshot;
use locality::Locality;
use mrs_proto::{
    AcceptedJob, AttemptId, JobBrief, JobId, JobProgress, Part, Split, TaskId, TaskKind, TaskPolicy,
};
pub(super) use placement::Choice;
use running::Running;
use speculation::Speculation;
use tally::Tally;
use tasks::{TaskState, Tasks, Win};

use super::queues::Demand;
use super::trackers::TrackerId;
use super::{HashMap, Millis};

/// What a job has to do with one tracker.
#[derive(Default)]
pub(super) struct Involvement {
    /// The maps whose winning output it holds.
    outputs: BTreeSet<u32>,
    /// Attempts that failed there since one last succeeded.
    pub failures: u32,
    /// How often map output there was found damaged or gone.
    pub losses: u32,
    /// How many trackers its reduces could not reach.
    pub complaints: u32,
    /// The last tracker that could not reach it.
    pub unreachable_from: Option<TrackerId>,
    pub barred_until: Option<Millis>,
    /// Its number in the chronicle.
    place: Option<u32>,
}

/// The indexes of a job's tasks before any has run. They take long to make for a large job, and need no core.
pub struct FreshTasks {
    tasks: [Tasks; 3],
    locality: Locality,
}

impl FreshTasks {
    pub fn of(accepted: &AcceptedJob) -> Self {
        let setup = accepted.brief.as_ref().and_then(|brief| brief.setup.as_ref());
        let (maps, reducers) = setup.map_or((0, 0), |setup| (setup.maps, setup.reducers));
        Self {
            tasks: [u32::from(!accepted.sample.is_empty()), maps, reducers].map(Tasks::new),
            locality: Locality::new(&accepted.splits),
        }
    }
}

pub(super) struct Job {
    pub id: JobId,
    pub accepted: Arc<AcceptedJob>,
    pub progress: JobProgress,
    /// Gains the plan, and the holders of map output, as they become known.
    pub brief: Arc<JobBrief>,
    tasks: [Tasks; 3],
    pub attempts: Running,
    pub trackers: HashMap<TrackerId, Involvement>,
    /// Whether it has ever barred a tracker.
    pub has_barred: bool,
    failed_on: HashMap<TaskId, Vec<TrackerId>>,
    pub locality: Locality,
    pub speculation: Speculation,
    pub tally: Tally,
    pub chronicle: Chronicle,
    /// Changes whenever a map gains or loses its winner.
    pub maps_version: u64,
    /// The version at which the maps were last all done.
    sealed_version: Option<u64>,
    /// Restored, and waiting for the trackers to say what they hold.
    pub recovering: bool,
    /// No task of it starts, and it is not published.
    pub frozen: bool,
    pub was_waiting: bool,
    /// By the wall clock.
    pub waiting_since: Millis,
    pub last_trouble: String,
    notes: Vec<String>,
}

impl Job {
    pub fn new(id: JobId, accepted: Arc<AcceptedJob>, fresh: FreshTasks, progress: JobProgress) -> Self {
        let brief = accepted.brief.clone().unwrap_or_default();
        Self {
            id,
            brief: Arc::new(brief),
            tasks: fresh.tasks,
            attempts: Running::default(),
            trackers: HashMap::default(),
            has_barred: false,
            failed_on: HashMap::default(),
            locality: fresh.locality,
            speculation: Speculation::default(),
            tally: Tally::new(progress.map_phase.as_ref()),
            chronicle: Chronicle::default(),
            maps_version: 0,
            sealed_version: None,
            recovering: false,
            frozen: false,
            was_waiting: false,
            waiting_since: 0,
            last_trouble: "its trackers were lost".into(),
            notes: Vec::new(),
            accepted,
            progress,
        }
    }

    pub fn tasks(&self, kind: TaskKind) -> &Tasks {
        &self.tasks[kind as usize]
    }

    pub fn policy(&self, kind: TaskKind) -> TaskPolicy {
        if kind == TaskKind::Reduce { self.accepted.reduces } else { self.accepted.maps }.unwrap_or_default()
    }

    fn split(&self, task: TaskId) -> Option<&Split> {
        self.accepted.splits.get(task.index as usize).filter(|_| task.kind == TaskKind::Map)
    }

    fn input_bytes(&self, task: TaskId) -> u64 {
        self.parts(task).iter().map(|part| part.length).sum()
    }

    pub fn parts(&self, task: TaskId) -> &[Part] {
        match task.kind {
            TaskKind::Plan => &self.accepted.sample,
            TaskKind::Map => self.split(task).map_or(&[], |split| &split.parts),
            TaskKind::Reduce => &[],
        }
    }

    /// Neither being published nor concluded.
    pub fn is_running(&self) -> bool {
        !self.progress.publishing && self.progress.outcome.is_none()
    }

    /// The kind of task that writes the job's output.
    fn last_kind(&self) -> TaskKind {
        if self.tasks(TaskKind::Reduce).total() > 0 { TaskKind::Reduce } else { TaskKind::Map }
    }

    pub fn is_complete(&self) -> bool {
        self.tasks(self.last_kind()).are_done()
    }

    /// Whether a result of this kind is kept elsewhere than on its tracker's disk.
    pub fn outlives_tracker(&self, kind: TaskKind) -> bool {
        kind == TaskKind::Plan || kind == self.last_kind()
    }

    /// The kind of task that the job is at.
    fn current_kind(&self) -> TaskKind {
        TaskKind::ALL.into_iter().find(|&kind| !self.tasks(kind).are_done()).unwrap_or(TaskKind::Reduce)
    }

    /// The kind of task that waits for a slot, if one does. Lost maps wait until a reduce needs them.
    pub fn kind_to_start(&self) -> Option<TaskKind> {
        let kind = self.current_kind();
        let needed = self.tasks(self.last_kind()).has_waiting() && self.tasks(kind).has_waiting();
        (needed && self.is_running() && !self.recovering).then_some(kind)
    }

    pub fn demand(&self) -> Demand {
        let wants_slot =
            !self.frozen && (self.kind_to_start().is_some() || self.speculation.has_candidates());
        let (priority, running) = (self.progress.priority(), self.attempts.len() as u32);
        Demand { priority, running, wants_slot, is_resting: false, recovering: self.recovering }
    }

    /// Whether the job has this task, and no winner for it.
    pub fn needs(&self, task: TaskId) -> bool {
        self.is_running()
            && self
                .tasks(task.kind)
                .state(task.index)
                .is_some_and(|state| !matches!(state, TaskState::Won(_)))
    }

    /// Roughly how many allocations it holds.
    pub fn size(&self) -> usize {
        self.tasks.iter().map(|tasks| tasks.total() as usize).sum()
    }

    pub fn involve(&mut self, tracker: TrackerId) -> &mut Involvement {
        self.trackers.entry(tracker).or_default()
    }

    fn winner_of(&self, kind: TaskKind, index: u32) -> Option<AttemptId> {
        Some(AttemptId {
            task: TaskId { job: self.id, kind, index },
            number: self.tasks(kind).win(index)?.number,
        })
    }

    /// The one way to change a task's state, so that the index of pending maps follows.
    fn set_state(&mut self, task: TaskId, state: TaskState) -> TaskState {
        let is_pending = matches!(state, TaskState::Pending);
        let previous = self.tasks[task.kind as usize].set_state(task.index, state);
        if let Some(split) =
            self.accepted.splits.get(task.index as usize).filter(|_| task.kind == TaskKind::Map)
        {
            self.locality.set_pending(task.index, split, is_pending);
        }
        previous
    }

    /// Gives up every attempt and map output. Returns the trackers that the job has used.
    pub fn release_trackers(&mut self, now: Millis) -> Vec<TrackerId> {
        self.abandon_all_attempts(now);
        self.trackers.values_mut().for_each(|involvement| involvement.outputs.clear());
        self.trackers.keys().copied().collect()
    }

    pub fn check_invariants(&self) {
        for kind in TaskKind::ALL {
            self.tasks(kind).check_invariants();
            for index in 0..self.tasks(kind).total() {
                let has_attempts = self.attempts_of(TaskId { job: self.id, kind, index }).next().is_some();
                assert_eq!(matches!(self.tasks(kind).state(index), Some(TaskState::Running)), has_attempts);
            }
        }
        if self.is_running() {
            self.locality.check_invariants(&self.accepted.splits, &self.tasks(TaskKind::Map).pending);
        }
        let held = self.tasks(TaskKind::Map).wins().filter_map(|(map, win)| Some((win.holder?, map)));
        let listed = self
            .trackers
            .iter()
            .flat_map(|(&id, involvement)| involvement.outputs.iter().map(move |&map| (id, map)));
        assert!(!self.is_running() || held.collect::<BTreeSet<_>>() == listed.collect());
        let expected = self.progress.map_phase.as_ref().map(|phase| phase.fingerprint);
        assert!(self.tasks(TaskKind::Reduce).wins().all(|(_, win)| Some(win.digest) == expected));
    }
}
