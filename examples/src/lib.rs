//! The jobs built into `mrs`. Each uses only what `mr-api` offers to any job.

mod grep;
mod join;
mod sleep;
mod sort;
mod wordcount;

use mr_api::{Driver, Program, Result};

/// A job that `mrs submit-job` knows by name.
pub struct BuiltIn {
    pub name: &'static str,
    pub program: fn() -> Program,
}

/// Every built-in job.
pub const BUILT_IN: [BuiltIn; 5] = [
    BuiltIn { name: "wordcount", program: wordcount::program },
    BuiltIn { name: "sort", program: sort::program },
    BuiltIn { name: "join", program: join::program },
    BuiltIn { name: "grep", program: grep::program },
    BuiltIn { name: "sleep", program: sleep::program },
];

/// The job's own arguments, parsed by clap.
fn arguments<A: clap::Parser>(driver: &Driver) -> Result<A> {
    let parsed = A::command().no_binary_name(true).try_get_matches_from(driver.args());
    let parsed = parsed.and_then(|matches| A::from_arg_matches(&matches));
    parsed.map_err(|error| error.to_string().trim_start_matches("error: ").trim_end().into())
}
