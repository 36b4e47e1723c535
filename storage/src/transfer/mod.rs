//! Copying a tree, and comparing two, on any storage.
//!
//! ```text
//! plan (JobTracker)    list both trees, and cut what must be read into batches
//! task (TaskTrackers)  compare a batch, or copy it into the staging and check it there
//! publish (JobTracker) rename the winners' files into place, delete, and record identities
//! ```
//!
//! A comparison is a dry run of a copy that updates and deletes.

mod error;
mod home;
mod parallel;
mod plan;
mod publish;
mod records;
mod storage;
mod task;
mod trees;

pub use error::TransferError;
pub use home::Staging;
pub(crate) use parallel::try_map;
pub use plan::{Planned, plan};
pub use publish::{Published, publish};
pub use storage::{Abilities, Draft, Lost, Transferable};
pub(crate) use storage::{entry_of, identity_of, note_lost, unless_refused};
pub use task::{Meter, Stopped, run_task};
pub use trees::Trees;
