//! How keys and values become bytes.

mod key;
mod spool;
mod value;

pub use key::{Key, KeyField};
pub use spool::Spool;
pub use value::{Tagged, Value};
