//! Hadoop's properties, each under its new name whichever it was given by.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::str::FromStr;

use super::ConfigError;

/// Each new name, with its name in Hadoop 1.
const RENAMED: &[(&str, &str)] = &[
    ("dfs.blocksize", "dfs.block.size"),
    ("fs.defaultFS", "fs.default.name"),
    ("mapreduce.input.fileinputformat.input.dir.recursive", "mapred.input.dir.recursive"),
    ("mapreduce.input.fileinputformat.inputdir", "mapred.input.dir"),
    ("mapreduce.input.fileinputformat.split.maxsize", "mapred.max.split.size"),
    ("mapreduce.input.fileinputformat.split.minsize", "mapred.min.split.size"),
    ("mapreduce.input.keyvaluelinerecordreader.key.value.separator", "key.value.separator.in.input.line"),
    ("mapreduce.input.lineinputformat.linespermap", "mapred.line.input.format.linespermap"),
    ("mapreduce.job.cache.archives", "mapred.cache.archives"),
    ("mapreduce.job.cache.files", "mapred.cache.files"),
    ("mapreduce.job.id", "mapred.job.id"),
    ("mapreduce.job.local.dir", "job.local.dir"),
    ("mapreduce.job.maps", "mapred.map.tasks"),
    ("mapreduce.job.name", "mapred.job.name"),
    ("mapreduce.job.output.group.comparator.class", "mapred.output.value.groupfn.class"),
    ("mapreduce.job.output.key.class", "mapred.output.key.class"),
    ("mapreduce.job.output.key.comparator.class", "mapred.output.key.comparator.class"),
    ("mapreduce.job.output.value.class", "mapred.output.value.class"),
    ("mapreduce.job.partitioner.class", "mapred.partitioner.class"),
    ("mapreduce.job.priority", "mapred.job.priority"),
    ("mapreduce.job.queuename", "mapred.job.queue.name"),
    ("mapreduce.job.reduces", "mapred.reduce.tasks"),
    ("mapreduce.job.user.name", "user.name"),
    ("mapreduce.job.working.dir", "mapred.working.dir"),
    ("mapreduce.map.input.file", "map.input.file"),
    ("mapreduce.map.input.length", "map.input.length"),
    ("mapreduce.map.input.start", "map.input.start"),
    ("mapreduce.map.maxattempts", "mapred.map.max.attempts"),
    ("mapreduce.map.memory.mb", "mapred.job.map.memory.mb"),
    ("mapreduce.map.output.key.class", "mapred.mapoutput.key.class"),
    ("mapreduce.map.output.key.field.separator", "map.output.key.field.separator"),
    ("mapreduce.map.output.value.class", "mapred.mapoutput.value.class"),
    ("mapreduce.map.speculative", "mapred.map.tasks.speculative.execution"),
    ("mapreduce.output.fileoutputformat.compress", "mapred.output.compress"),
    ("mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec"),
    ("mapreduce.output.fileoutputformat.compress.type", "mapred.output.compression.type"),
    ("mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir"),
    ("mapreduce.output.textoutputformat.separator", "mapred.textoutputformat.separator"),
    ("mapreduce.partition.keycomparator.options", "mapred.text.key.comparator.options"),
    ("mapreduce.partition.keypartitioner.options", "mapred.text.key.partitioner.options"),
    ("mapreduce.reduce.maxattempts", "mapred.reduce.max.attempts"),
    ("mapreduce.reduce.memory.mb", "mapred.job.reduce.memory.mb"),
    ("mapreduce.reduce.speculative", "mapred.reduce.tasks.speculative.execution"),
    ("mapreduce.task.attempt.id", "mapred.task.id"),
    ("mapreduce.task.id", "mapred.tip.id"),
    ("mapreduce.task.ismap", "mapred.task.is.map"),
    ("mapreduce.task.output.dir", "mapred.work.output.dir"),
    ("mapreduce.task.partition", "mapred.task.partition"),
    ("mapreduce.task.timeout", "mapred.task.timeout"),
];

/// A property's new name, and then its old one if it has one.
pub fn names_of(name: &str) -> impl Iterator<Item = &str> {
    let pair = RENAMED.iter().find(|(new, old)| name == *new || name == *old);
    std::iter::once(pair.map_or(name, |pair| pair.0)).chain(pair.map(|pair| pair.1))
}

fn new_name(name: &str) -> &str {
    names_of(name).next().unwrap_or(name)
}

/// A job's properties. Of two values for one property, under either name, the later counts.
#[derive(Clone, Default)]
pub struct Properties {
    values: BTreeMap<String, String>,
    /// Those that Streaming has acted on, and the cluster need not hear of.
    taken: BTreeSet<String>,
}

impl Properties {
    /// Sets a property under its old or its new name.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.values.insert(new_name(name).into(), value.to_string());
    }

    /// A property by its old or its new name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(new_name(name)).map(String::as_str)
    }

    /// Each property, by its new name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (&name[..], &value[..]))
    }

    /// Like [`get`](Self::get), for a property that the cluster need not hear of.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.taken.insert(new_name(name).into());
        self.get(name).map(String::from)
    }

    /// Takes a number, a truth value or a word, in any case.
    pub(super) fn take_as<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>, ConfigError> {
        let parse = |value: String| {
            value.trim().to_lowercase().parse().map_err(|cause| ConfigError::invalid(name, &value, cause))
        };
        self.take(name).map(parse).transpose()
    }

    /// Removes those whose value is empty, and returns their names.
    pub(super) fn drop_empty(&mut self) -> Vec<String> {
        self.values.extract_if(.., |_, value| value.is_empty()).map(|(name, _)| name).collect()
    }

    pub(super) fn untaken(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter().filter(|(name, _)| !self.taken.contains(*name))
    }
}
