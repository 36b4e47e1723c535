//! The jobs built into `mrs`. Each uses only what `mr-api` offers to any job.

mod clickpaths;
mod grep;
mod index;
mod join;
mod matches;
mod pagerank;
mod pi;
mod sleep;
mod sort;
mod tera;
mod wordcount;

use mr_api::{Driver, Program, Result};

/// A job that `mrs submit-job` knows by name.
pub struct BuiltIn {
    /// What to type.
    pub name: &'static str,
    /// Builds the job, as its `main` would.
    pub program: fn() -> Program,
}

/// Every built-in job.
pub const BUILT_IN: &[BuiltIn] = &[
    BuiltIn { name: "wordcount", program: wordcount::program },
    BuiltIn { name: "sort", program: sort::program },
    BuiltIn { name: "join", program: join::program },
    BuiltIn { name: "grep", program: grep::program },
    BuiltIn { name: "matches", program: matches::program },
    BuiltIn { name: "sleep", program: sleep::program },
    BuiltIn { name: "teragen", program: tera::generate::program },
    BuiltIn { name: "terasort", program: tera::sort::program },
    BuiltIn { name: "teravalidate", program: tera::validate::program },
    BuiltIn { name: "index", program: index::program },
    BuiltIn { name: "pagerank", program: pagerank::program },
    BuiltIn { name: "pi", program: pi::program },
    BuiltIn { name: "clickpaths", program: clickpaths::program },
];

/// The job's own arguments, parsed by clap.
fn arguments<A: clap::Parser>(driver: &Driver) -> Result<A> {
    let parsed = A::command().no_binary_name(true).try_get_matches_from(driver.args());
    let parsed = parsed.and_then(|matches| A::from_arg_matches(&matches));
    parsed.map_err(|error| error.to_string().trim_start_matches("error: ").trim_end().into())
}
