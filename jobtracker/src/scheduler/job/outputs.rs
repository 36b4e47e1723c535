//! Where the winning maps' output is, and which version of it the reduces must read.

use std::sync::Arc;

use mrs_proto::{AttemptId, JobBrief, TaskKind, fingerprint};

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
}
