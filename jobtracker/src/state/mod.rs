//! What lives in the state folder.

mod access;
mod authority;
mod journal;
mod logs;

pub use access::{Access, AccessError};
pub use journal::{Journal, JournalError};
pub use logs::TaskLogs;
