//! An async client of the JobTracker: submit, watch and kill jobs, and work the gate.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use mrs_client::{Client, ClusterFile, JobRequest, JobState};
//!
//! let client = Client::new(&ClusterFile::load("cluster.toml".as_ref())?)?;
//! let mut run = client.start(&JobRequest::built_in("wordcount").input("books").output("counts")).await?;
//! while let Some(job) = run.next_status().await {
//!     println!("{}: {} maps done", job.id, job.maps.unwrap_or_default().done);
//! }
//! assert_eq!(run.wait().await?.state(), JobState::Succeeded);
//!
//! client.close_gate("moving to the new site").await?;
//! # Ok(())
//! # }
//! ```
//!
//! Calls ride out a restart of the JobTracker, and repeating one does no harm.

mod calls;
mod datasets;
mod details;
mod driver;
mod ending;
mod error;
mod gate;
mod jobs;
mod operations;
mod overview;
mod request;
mod run;
mod site;

pub use calls::Client;
pub use details::LogHeadings;
pub use driver::Driver;
pub use ending::{describe_ending, describe_failures};
pub use error::{Error, Result, describe_closure};
pub use mrs_proto as proto;
pub use mrs_proto::transport::ClusterFile;
pub use mrs_proto::{JobSpec, JobState, JobStatus, Priority};
pub use request::{JobRequest, absolute};
pub use run::Run;
