//! Which reducer a key goes to, and where in the order it comes, as Hadoop's classes decide them.

mod fields;
mod order;
mod partition;

pub use fields::KeyFields;
pub use order::Order;
pub use partition::Partitioner;
