//! Map outputs: those this tracker holds and serves, and those a reduce gathers from its peers.
//! Their blocks are opaque here. The worker that reads them checks them.

mod gather;
mod outputs;
mod service;

pub(crate) use gather::{GatherError, gather};
pub(crate) use outputs::MapOutputs;
pub(crate) use service::serve;
