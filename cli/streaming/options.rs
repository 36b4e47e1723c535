//! Streaming's own options.

use std::ffi::OsString;
use std::path::PathBuf;

use mrs_streaming::Options;

use super::generic::{option_name, split_list, text};
use super::{GenericOptions, StreamingError};

#[derive(Default)]
pub struct CommandLine {
    pub generic: GenericOptions,
    pub job: Options,
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub background: bool,
    pub is_verbose: bool,
    pub wants_help: bool,
    reducers: Option<String>,
}

impl CommandLine {
    pub fn parse(words: Vec<OsString>) -> Result<Self, StreamingError> {
        let (generic, words) = GenericOptions::take(words)?;
        let mut line = Self { generic, ..Self::default() };
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            let name = option_name(&word).ok_or_else(|| StreamingError::StrayWord(word.clone()))?;
            let is_value =
                |word: &OsString| option_name(word).is_none_or(|it| !it.starts_with(char::is_alphabetic));
            line.take(name, std::iter::from_fn(|| words.next_if(is_value)))?;
        }
        if let Some(count) = &line.reducers {
            line.generic.properties.set("mapreduce.job.reduces", count);
        }
        Ok(line)
    }

    /// Takes an option, and as many as it needs of the values that follow it.
    fn take(&mut self, name: &str, mut values: impl Iterator<Item = OsString>) -> Result<(), StreamingError> {
        let mut value = || values.next().ok_or_else(|| StreamingError::NoValue(format!("-{name}")));
        if let Some(slot) = self.single(name) {
            let value = text(name, value()?)?;
            match slot {
                None => *slot = Some(value),
                Some(_) => self.generic.no_effect(name, value, "as in Hadoop, the first one counts"),
            }
            return Ok(());
        }
        match name {
            "input" => {
                self.inputs.extend([value()?].into_iter().chain(values).flat_map(|list| split_list(&list)))
            }
            "output" if self.output.is_none() => self.output = Some(value()?.into()),
            "output" => self.generic.no_effect(name, value()?, "as in Hadoop, the first one counts"),
            "file" => self.generic.files.extend([value()?].into_iter().chain(values).map(PathBuf::from)),
            "cacheFile" | "cacheArchive" => {
                let property = format!("mapreduce.job.cache.{}s", name["cache".len()..].to_lowercase());
                for uri in [value()?].into_iter().chain(values) {
                    let list = format!(
                        "{},{}",
                        self.generic.properties.get(&property).unwrap_or(""),
                        text(name, uri)?
                    );
                    self.generic.properties.set(&property, list.trim_start_matches(','));
                }
            }
            "cmdenv" => self.job.variables.push(text(name, value()?)?),
            "mapdebug" | "reducedebug" => {
                self.generic.no_effect(name, value()?, "a failed command's last lines are shown anyway");
            }
            "lazyOutput" => self.job.lazy_output = true,
            "background" => self.background = true,
            "verbose" | "debug" => self.is_verbose = true,
            "help" | "info" | "h" => self.wants_help = true,
            _ => return Err(StreamingError::UnknownOption(format!("-{name}"))),
        }
        Ok(())
    }

    /// Where an option goes that has one value of text.
    fn single(&mut self, name: &str) -> Option<&mut Option<String>> {
        Some(match name {
            "mapper" => &mut self.job.mapper,
            "combiner" => &mut self.job.combiner,
            "reducer" => &mut self.job.reducer,
            "inputformat" => &mut self.job.input_format,
            "inputreader" => &mut self.job.input_reader,
            "outputformat" => &mut self.job.output_format,
            "partitioner" => &mut self.job.partitioner,
            "io" => &mut self.job.io,
            "numReduceTasks" => &mut self.reducers,
            _ => return None,
        })
    }
}
