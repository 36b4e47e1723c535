//! Where the winning maps' output is, and which version of it the reduces must read.

use std::sync::Arc;

use mrs_proto::{AttemptId, JobBrief, TaskKind};

use super::Job;
use crate::scheduler::trackers::{TrackerId, Trackers};

impl Job {
    pub fn has_outputs_on(&self, tracker: TrackerId) -> bool {
        self.trackers.get(&tracker).is_some_and(|involvement| !involvement.outputs.is_empty())
    }

    pub fn outputs_on(&self, tracker: TrackerId) -> Vec<AttemptId> {
        let maps = self.trackers.get(&tracker).into_iter().flat_map(|involvement| &involvement.outputs);
        maps.filter_map(|&map| self.winner_of(TaskKind::Map, map)).collect()
    }

    /// The running attempts of its reduces, and where they run.
    pub fn readers(&self) -> impl Iterator<Item = (AttemptId, TrackerId)> {
        // Spares a look at each running map while no reduce has started.
        let attempts = (self.tasks(TaskKind::Reduce).counts().running > 0).then(|| self.attempts.iter());
        let reduces = attempts.into_iter().flatten().filter(|(id, _)| id.task.kind == TaskKind::Reduce);
        reduces.map(|(&id, attempt)| (id, attempt.tracker))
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
            .iter()
            .filter(|(_, involvement)| !involvement.outputs.is_empty())
            .map(|(&id, _)| &trackers[id].identity);
        let map_holders =
            holders.map(|holder| (holder.name.clone(), holder.shuffle_address.clone())).collect();
        self.brief = Arc::new(JobBrief { map_holders, ..JobBrief::clone(&self.brief) });
        self.tasks(TaskKind::Map).fingerprint
    }
}
