//! Helpers on the messages of a move between sites.

use std::fmt;
use std::path::Path;

use crate::{MoveProgress, ReplicatedTree, Site, StepTime, SwitchStep, bytes_to_path};

impl Site {
    /// How far a replica's job numbers start ahead of those of the site that it follows, so that an id
    /// names one job even while both sites run some.
    pub const JOB_NUMBER_LEAD: u32 = 1_000_000;

    pub fn is_replica(&self) -> bool {
        !self.follows.is_empty()
    }
}

impl MoveProgress {
    /// Notes the time, if the step has changed since the last call.
    pub fn time_step(&mut self) {
        let last = self.steps.last().map_or(SwitchStep::None, StepTime::step);
        if last == self.step() {
            return;
        }
        if last == SwitchStep::None {
            self.steps.clear();
        }
        let at = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        self.steps.push(StepTime { step: self.step, at });
    }
}

impl ReplicatedTree {
    pub fn source(&self) -> &Path {
        bytes_to_path(&self.source)
    }

    pub fn target(&self) -> &Path {
        bytes_to_path(&self.target)
    }
}

impl SwitchStep {
    /// Whether a switchover has begun that can still be aborted.
    pub fn is_under_way(self) -> bool {
        (Self::Aborting..Self::Promoted).contains(&self)
    }

    /// Whether the site is promoted, and the one that it followed may not know yet.
    pub fn is_finishing(self) -> bool {
        (Self::Promoted..Self::Redirected).contains(&self)
    }
}

impl fmt::Display for SwitchStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
