//! An input's format, less its types: what a job must say about it when it is submitted.

use std::collections::BTreeMap;

use super::{InputFormat, Splitting};
use crate::{Options, Result};

#[derive(Clone)]
pub(crate) struct Intake {
    pub reads_files: bool,
    /// Those that the job's code set.
    pub options: Options,
    splitting: fn(&Options) -> Result<Splitting>,
}

impl Intake {
    pub fn of<Format: InputFormat>() -> Self {
        Self { reads_files: Format::READS_FILES, options: Options::default(), splitting: Format::splitting }
    }

    /// The input's entry in `JobSpec::splitting`, given the job's properties. An error refuses the job.
    pub fn splitting(&self, properties: &BTreeMap<String, String>) -> Result<mrs_proto::Splitting> {
        let anywhere = mrs_proto::Splitting { lacks_zstd: !cfg!(feature = "zstd"), ..Default::default() };
        Ok(match (self.splitting)(&self.options.over(properties))? {
            Splitting::Anywhere => anywhere,
            Splitting::Never => mrs_proto::Splitting { whole_files: true, ..anywhere },
            Splitting::EveryLines(lines) => mrs_proto::Splitting { lines_per_map: lines.get(), ..anywhere },
        })
    }
}
