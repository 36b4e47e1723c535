//! An async client of the JobTracker.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use mrs_client::{Client, ClusterFile};
//!
//! let client = Client::new(&ClusterFile::load("cluster.toml".as_ref())?)?;
//! client.close_gate("moving to the new site").await?;
//! for job in client.jobs().await? {
//!     println!("{} {}", job.id, client.wait(&job.id, |_| ()).await?.state());
//! }
//! # Ok(())
//! # }
//! ```
//!
//! Calls ride out a restart of the JobTracker, and repeating one does no harm.

mod calls;
mod error;
mod gate;
mod jobs;
mod operations;
mod site;

pub use calls::Client;
pub use error::{Error, Result, describe_closure};
pub use mrs_proto::transport::ClusterFile;
