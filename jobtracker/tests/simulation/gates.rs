//! How the gates should stand, going by the changes that were journalled.

use std::collections::BTreeMap;

use mrs_proto::{Gate, GateChange};

const WHOLE_CLUSTER: &str = "";

/// By the queue of each closed gate, whether it is frozen too.
#[derive(Debug, Default, PartialEq)]
pub struct Gates(BTreeMap<String, bool>);

impl Gates {
    pub fn change(&mut self, change: &GateChange) {
        if change.close {
            *self.0.entry(change.queue.clone()).or_default() |= change.freeze;
        } else {
            self.0.remove(&change.queue);
        }
    }

    pub fn closed(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn refuse(&self, queue: &str) -> bool {
        [WHOLE_CLUSTER, queue].into_iter().any(|gate| self.0.contains_key(gate))
    }

    pub fn freeze(&self, queue: &str) -> bool {
        [WHOLE_CLUSTER, queue].into_iter().any(|gate| self.0.get(gate) == Some(&true))
    }
}

impl From<Gate> for Gates {
    fn from(gate: Gate) -> Self {
        let closures = gate.closure.into_iter().chain(gate.queues);
        Self(closures.map(|closure| (closure.queue, closure.frozen)).collect())
    }
}
