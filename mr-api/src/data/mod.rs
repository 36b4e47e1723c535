//! How keys and values become bytes.

mod field_names;
mod key;
mod key_field;
mod lending;
mod sorted;
mod sorter;
mod spool;
mod value;

pub use key::Key;
pub use key_field::{KeyField, KeyReader};
pub use sorted::Sorted;
pub use sorter::Sorter;
pub use spool::Spool;
pub use value::{Tagged, Value};
