//! Moving data between clusters and their storage.
//!
//! ```no_run
//! # async fn example(client: &mrs_client::Client) -> Result<(), mrs_migrate::TransferError> {
//! use mrs_migrate::{Reread, Transfer};
//!
//! let (old, new) = ("hdfs://old:8020/warehouse", "warehouse:///");
//! Transfer::mirror(old, new).run(client).await?;
//! let report = Transfer::mirror(old, new).only(["sales/2027-01-02"]).run(client).await?;
//! println!("copied {} files", report.copied_files);
//! assert!(Transfer::verify(old, new, Reread::Unproven).run(client).await?.is_clean());
//! # Ok(())
//! # }
//! ```

mod error;
mod event;
mod replication;
mod rounds;
mod sites;
mod switchover;
mod transfer;

pub use error::MoveError;
pub use event::{Event, Lag};
pub use mrs_proto::{Conflicts, Finding, FindingKind, TransferOptions, TransferReport};
pub use replication::Replication;
pub use rounds::Rounds;
pub use sites::Sites;
pub use switchover::{ForcedPromotion, Switched, Switchover, abort_switchover, force_promotion};
pub use transfer::{Reread, Transfer, TransferError};
