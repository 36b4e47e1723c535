//! What lives in the state folder.

mod access;
mod audit;
mod authority;
mod chronicles;
mod identity;
mod journal;
mod large_jobs;
mod logs;

pub use access::{Access, AccessError};
pub use chronicles::Chronicles;
pub use journal::{Journal, JournalError};
pub use logs::TaskLogs;
