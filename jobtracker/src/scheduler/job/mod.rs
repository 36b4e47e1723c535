//! One unfinished job: its tasks, their attempts, and which trackers hold what.

mod locality;
mod placement;
mod report;
mod speculation;
mod tally;
mod tasks;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use locality::LocalityIndex;
use mrs_proto::{
    AcceptedJob, AttemptId, JobBrief, JobId, JobProgress, Part, Progress, TaskId, TaskKind, TaskOutput,
    TaskPolicy, fingerprint,
};
pub(super) use placement::Choice;
use speculation::Speculation;
use tally::Tally;
use tasks::{TaskState, Tasks, Win};

use super::queues::Demand;
use super::trackers::{Tracker, TrackerId, Trackers};
use super::{HashMap, Millis};

/// An attempt that the job counts on.
pub(super) struct Attempt {
    pub tracker: TrackerId,
    /// None if it began before a restart.
    started: Option<Millis>,
    /// The latest report, and when it came.
    pub progress: Option<(Progress, Millis)>,
    /// The job's [`Job::maps_version`] at the launch.
    pub maps_version: u64,
}

/// What a job has to do with one tracker.
#[derive(Default)]
pub(super) struct Involvement {
    /// The maps whose winning output it holds.
    outputs: BTreeSet<u32>,
    pub failures: u32,
    pub barred_until: Option<Millis>,
}

pub(super) struct Job {
    pub id: JobId,
    pub accepted: Arc<AcceptedJob>,
    pub progress: JobProgress,
    /// Gains the plan, and the holders of map output, as they become known.
    pub brief: Arc<JobBrief>,
    tasks: [Tasks; 3],
    pub attempts: BTreeMap<AttemptId, Attempt>,
    pub trackers: BTreeMap<TrackerId, Involvement>,
    failed_on: HashMap<TaskId, Vec<TrackerId>>,
    locality: LocalityIndex,
    pub speculation: Speculation,
    pub tally: Tally,
    /// Changes whenever a map gains or loses its winner.
    pub maps_version: u64,
    /// The version at which the maps were last all done.
    sealed_version: Option<u64>,
    /// Restored, and waiting for the trackers to say what they hold.
    pub recovering: bool,
    pub was_waiting: bool,
    /// By the wall clock.
    pub waiting_since: Millis,
    pub last_trouble: String,
    notes: Vec<String>,
}

impl Job {
    pub fn new(id: JobId, accepted: Arc<AcceptedJob>, progress: JobProgress) -> Self {
        let brief = accepted.brief.clone().unwrap_or_default();
        let (maps, reducers) = brief.setup.as_ref().map_or((0, 0), |setup| (setup.maps, setup.reducers));
        Self {
            id,
            brief: Arc::new(brief),
            tasks: [u32::from(!accepted.sample.is_empty()), maps, reducers].map(Tasks::new),
            attempts: BTreeMap::new(),
            trackers: BTreeMap::new(),
            failed_on: HashMap::default(),
            locality: LocalityIndex::new(&accepted.splits),
            speculation: Speculation::default(),
            tally: Tally::new(progress.map_phase.as_ref()),
            maps_version: 0,
            sealed_version: None,
            recovering: false,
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

    pub fn parts(&self, task: TaskId) -> &[Part] {
        match task.kind {
            TaskKind::Plan => &self.accepted.sample,
            TaskKind::Map => self.accepted.splits.get(task.index as usize).map_or(&[], |split| &split.parts),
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
        let wants_slot = self.kind_to_start().is_some() || self.speculation.has_candidates();
        Demand { priority: self.progress.priority(), running: self.attempts.len() as u32, wants_slot }
    }

    /// Whether the job has this task, and no winner for it.
    pub fn needs(&self, task: TaskId) -> bool {
        self.is_running()
            && self
                .tasks(task.kind)
                .state(task.index)
                .is_some_and(|state| !matches!(state, TaskState::Won(_)))
    }

    pub fn is_winner(&self, attempt: AttemptId) -> bool {
        self.tasks(attempt.task.kind).win(attempt.task.index).is_some_and(|win| win.number == attempt.number)
    }

    /// Whether a successful attempt's output belongs with the rest of the job's.
    pub fn is_current(&self, attempt: AttemptId, output: &TaskOutput) -> bool {
        let expected = self.progress.map_phase.as_ref().map(|phase| phase.fingerprint);
        attempt.task.kind != TaskKind::Reduce || expected == Some(output.digest)
    }

    pub fn attempts_of(&self, task: TaskId) -> impl Iterator<Item = AttemptId> {
        self.attempts
            .range(AttemptId { task, number: 0 }..=AttemptId { task, number: u32::MAX })
            .map(|(id, _)| *id)
    }

    pub fn involve(&mut self, tracker: TrackerId) -> &mut Involvement {
        self.trackers.entry(tracker).or_default()
    }

    pub fn has_outputs_on(&self, tracker: TrackerId) -> bool {
        self.trackers.get(&tracker).is_some_and(|involvement| !involvement.outputs.is_empty())
    }

    pub fn outputs_on(&self, tracker: TrackerId) -> Vec<AttemptId> {
        let maps = self.trackers.get(&tracker).into_iter().flat_map(|involvement| &involvement.outputs);
        maps.filter_map(|&map| self.winner_of(TaskKind::Map, map)).collect()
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

    /// Returns how often the task had been launched since the JobTracker started.
    pub fn count_launch(&mut self, task: TaskId) -> u32 {
        self.tasks[task.kind as usize].count_launch(task.index)
    }

    /// Counts a failure against the task if `costs`, and returns how many have been.
    pub fn charge(&mut self, task: TaskId, costs: bool) -> u32 {
        self.tasks[task.kind as usize].charge(task.index, costs)
    }

    pub fn start_attempt(
        &mut self,
        attempt: AttemptId,
        id: TrackerId,
        tracker: &Tracker,
        now: Millis,
        adopted: bool,
    ) {
        let task = attempt.task;
        // The journalled counters of the map phase already hold an adopted map.
        if !(adopted && task.kind == TaskKind::Map && self.progress.map_phase.is_some()) {
            let split = self.accepted.splits.get(task.index as usize).filter(|_| task.kind == TaskKind::Map);
            self.tally.count_launch(task.kind, split.and_then(|split| locality::level(split, tracker)));
        }
        self.set_state(task, TaskState::Running);
        self.involve(id);
        // An adopted reduce was told of outputs that may or may not be today's.
        let (started, maps_version) = if adopted { (None, u64::MAX) } else { (Some(now), self.maps_version) };
        self.attempts.insert(attempt, Attempt { tracker: id, started, progress: None, maps_version });
    }

    /// Ends an attempt through no fault of its task.
    pub fn abandon_attempt(&mut self, attempt: AttemptId) {
        self.end_attempt(attempt, "KILLED");
    }

    pub fn fail_attempt(&mut self, attempt: AttemptId, tracker: TrackerId) {
        self.failed_on.entry(attempt.task).or_default().push(tracker);
        self.end_attempt(attempt, "FAILED");
    }

    fn end_attempt(&mut self, attempt: AttemptId, how: &str) {
        if self.attempts.remove(&attempt).is_none() {
            return;
        }
        self.tally.count_ending(attempt.task.kind, how);
        if self.needs(attempt.task) && self.attempts_of(attempt.task).next().is_none() {
            self.requeue(attempt.task);
        }
    }

    fn requeue(&mut self, task: TaskId) -> TaskState {
        self.set_state(
            task,
            if self.failed_on.contains_key(&task) { TaskState::Retrying } else { TaskState::Pending },
        )
    }

    /// Makes a running attempt its task's winner.
    pub fn win(&mut self, attempt: AttemptId, output: &TaskOutput, now: Millis) {
        let Some(live) = self.attempts.remove(&attempt) else { return };
        if let Some(started) = live.started {
            self.speculation.learn(attempt.task.kind, now - started, output);
        }
        let holder = (!self.outlives_tracker(attempt.task.kind)).then_some(live.tracker);
        if let Some(holder) = holder {
            self.involve(holder).outputs.insert(attempt.task.index);
            self.maps_version += 1;
        }
        self.record_win(attempt, output, holder);
    }

    pub fn restore_winner(&mut self, attempt: AttemptId, output: &TaskOutput) {
        if self.tasks(attempt.task.kind).state(attempt.task.index).is_some() {
            self.tally.count_launch(attempt.task.kind, None);
            self.record_win(attempt, output, None);
        }
    }

    fn record_win(&mut self, attempt: AttemptId, output: &TaskOutput, holder: Option<TrackerId>) {
        if attempt.task.kind == TaskKind::Plan {
            self.brief =
                Arc::new(JobBrief { plan: output.plan.clone().into(), ..JobBrief::clone(&self.brief) });
        }
        let counters = self.tally.add(attempt.task.kind, &output.counters);
        let files = output.files.as_slice().into();
        let win = Win {
            number: attempt.number,
            holder,
            digest: output.digest,
            counters,
            files,
            corrupt_reports: 0,
        };
        self.set_state(attempt.task, TaskState::Won(Box::new(win)));
    }

    /// Takes a task's win away, so that it runs again. Returns the winner, and the tracker that holds it.
    pub fn undo(&mut self, kind: TaskKind, index: u32) -> Option<(AttemptId, Option<TrackerId>)> {
        let winner = self.winner_of(kind, index)?;
        let TaskState::Won(win) = self.requeue(winner.task) else { return None };
        self.tally.subtract(kind, &win.counters);
        if let Some(holder) = win.holder {
            self.involve(holder).outputs.remove(&index);
            self.maps_version += 1;
        }
        Some((winner, win.holder))
    }

    /// Returns how many reduces have now found this map's output damaged.
    pub fn report_corrupt(&mut self, map: u32) -> u8 {
        self.tasks[TaskKind::Map as usize].report_corrupt(map)
    }

    pub fn maps_need_sealing(&self) -> bool {
        let maps_are_done = self.last_kind() == TaskKind::Reduce && self.current_kind() == TaskKind::Reduce;
        maps_are_done && self.sealed_version != Some(self.maps_version)
    }

    /// Tells reduces from now on where the maps' output is, and returns its fingerprint.
    pub fn seal_maps(&mut self, trackers: &Trackers) -> u64 {
        self.sealed_version = Some(self.maps_version);
        let holders = self
            .trackers
            .keys()
            .filter(|&&tracker| self.has_outputs_on(tracker))
            .map(|&id| &trackers[id].identity);
        let map_holders =
            holders.map(|holder| (holder.name.clone(), holder.shuffle_address.clone())).collect();
        self.brief = Arc::new(JobBrief { map_holders, ..JobBrief::clone(&self.brief) });
        fingerprint(self.tasks(TaskKind::Map).wins().map(|(map, win)| (map, win.digest)))
    }

    /// Gives up every attempt and map output. Returns the trackers that the job has used.
    pub fn release_trackers(&mut self) -> Vec<TrackerId> {
        while let Some(&attempt) = self.attempts.keys().next() {
            self.abandon_attempt(attempt);
        }
        self.trackers.values_mut().for_each(|involvement| involvement.outputs.clear());
        self.trackers.keys().copied().collect()
    }

    pub fn check_invariants(&self) {
        let mut locality = LocalityIndex::new(&self.accepted.splits);
        for kind in TaskKind::ALL {
            self.tasks(kind).check_invariants();
            for index in 0..self.tasks(kind).total() {
                let state = self.tasks(kind).state(index);
                let has_attempts = self.attempts_of(TaskId { job: self.id, kind, index }).next().is_some();
                assert_eq!(matches!(state, Some(TaskState::Running)), has_attempts);
                if let Some(split) =
                    self.accepted.splits.get(index as usize).filter(|_| kind == TaskKind::Map)
                {
                    locality.set_pending(index, split, matches!(state, Some(TaskState::Pending)));
                }
            }
        }
        assert!(self.locality.lists_the_same_as(&locality));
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
