//! The vocabulary that the parts of `mrs` share: generated messages, typed ids and counters.
//!
//! The `grpc` feature adds what only the daemons and clients need: the services, `transport` to reach
//! them, `child` to talk to the processes that they start, and `metrics`.

#[cfg(feature = "grpc")]
pub mod child;
pub mod counters;
pub mod formats;
pub mod frame;
mod ids;
mod messages;
#[cfg(feature = "grpc")]
pub mod metrics;
pub mod offspring;
pub mod secrets;
pub mod side_files;
mod site;
pub mod text;
mod transfer;
#[cfg(feature = "grpc")]
pub mod transport;

#[allow(clippy::large_enum_variant)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/mrs.v1.rs"));
}

pub use generated::*;
pub use ids::{AttemptId, BadId, JobId, TaskId, TaskKind};
pub use messages::{bytes_to_path, fingerprint, modified_nanos, path_to_bytes};
pub use prost::Message;
pub use prost::bytes::Bytes;
pub use transfer::usual_delete_cap;

/// The version of `mrs`.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Set to `driver`, `worker` or `rerun` in a job's executable, to tell it what it was started for.
pub const ROLE_VARIABLE: &str = "MRS_ROLE";

/// In the role `rerun`, names the abstract Unix socket at which the one task is to be had.
pub const RERUN_VARIABLE: &str = "MRS_RERUN_SOCKET";

/// Every job's executable can say this, so one that lacks the words is no job and need not be tried.
pub const JOB_SIGNATURE: &str = "this is a MapReduce job, and `mrs` is needed to run it";

/// Names the cluster file when `--cluster` does not.
pub const CLUSTER_VARIABLE: &str = "MRS_CLUSTER";

/// The hidden `mrs` command that makes it act as the executable of a built-in job.
pub const BUILT_IN_COMMAND: &str = "run-built-in";

/// The file in a map's scratch folder that holds its output.
pub const MAP_OUTPUT_FILE: &str = "map.out";

/// How the name of a dataset starts: an output that is only for the next jobs of a chain.
pub const DATASET_PREFIX: &str = ".mrs-dataset-";

/// The folder in an output that keeps the bad records that its job skipped.
pub const SKIPPED_FOLDER: &str = "_skipped";

/// The property that says how many bad records a job may skip.
pub const SKIP_PROPERTY: &str = "mrs.skip.records";

/// A task's budget for buffers, unless its job names another.
pub const DEFAULT_TASK_MEMORY: u64 = 512 << 20;

/// The rack of a host that the topology does not map.
pub const DEFAULT_RACK: &str = "/default-rack";

/// The largest executable that a job may have.
pub const MAX_UPLOAD_BYTES: u64 = 2 << 30;

/// Whether this is a name under which `mrs` stages, claims or records, and so no part of anyone's data.
pub fn is_own_name(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".mrs-")
}

/// The processor and system that this program was built for.
pub fn platform() -> String {
    format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS)
}
