//! What a command finds in its environment: the job's properties and the task's, under both their names.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use mr_api::Context;

use crate::config::{Settings, names_of};

/// Linux starts no program that has a longer variable.
const MAX_VARIABLE_BYTES: usize = 128 << 10;

pub struct Environment(Vec<(String, OsString)>);

impl Environment {
    /// Make it at the start of the task, when the context has a map's first range.
    pub fn new(settings: &Settings, context: &Context, output_folder: &Path) -> Self {
        let given = settings.properties.iter().map(|(name, value)| (&name[..], value.into()));
        let mut variables = Vec::new();
        for (name, value) in given.chain(task_properties(settings, context, output_folder)) {
            let value = &value.as_bytes()[..value.len().min(settings.longest_property)];
            for name in names_of(name).map(|name| name.replace(|it: char| !it.is_ascii_alphanumeric(), "_")) {
                if name.len() + value.len() + 2 > MAX_VARIABLE_BYTES || value.contains(&0) {
                    eprintln!("warning: {name} does not fit in an environment variable, and is left out");
                } else {
                    variables.push((name, OsStr::from_bytes(value).to_owned()));
                }
            }
        }
        variables.push(("TMPDIR".into(), std::env::temp_dir().into()));
        variables.extend(settings.variables.iter().map(|(name, value)| (name.clone(), value.into())));
        Self(variables)
    }

    /// Of two with one name, the later counts.
    pub(super) fn variables(&self) -> impl Iterator<Item = (&String, &OsString)> {
        self.0.iter().map(|(name, value)| (name, value))
    }
}

fn task_properties<'a>(
    settings: &Settings,
    context: &Context,
    output_folder: &Path,
) -> Vec<(&'a str, OsString)> {
    // attempt_202701021530_0001_m_000000_0
    let attempt = context.attempt();
    let pieces: Vec<_> = attempt.split('_').collect();
    let texts = [
        ("mapreduce.job.id", format!("job_{}", pieces[1..3].join("_"))),
        ("mapreduce.task.id", format!("task_{}", pieces[1..5].join("_"))),
        ("mapreduce.task.attempt.id", attempt.clone()),
        ("mapreduce.task.ismap", (pieces[3] == "m").to_string()),
        ("mapreduce.task.partition", context.task_number().to_string()),
        ("mapreduce.job.maps", context.maps().to_string()),
        ("mapreduce.job.reduces", context.reducers().to_string()),
    ];
    let mut properties = Vec::from(texts.map(|(name, text)| (name, text.into())));
    properties.push(("mapreduce.task.output.dir", output_folder.into()));
    properties.push(("mapreduce.job.local.dir", context.working_folder().into()));
    if let (Some((path, _)), Some(range), false) =
        (context.position(), context.input_range(), settings.packs_files)
    {
        let mut uri = OsString::from(if path.is_absolute() { "file:" } else { "" });
        uri.push(path);
        properties.extend([
            ("mapreduce.map.input.file", uri),
            ("mapreduce.map.input.start", range.start.to_string().into()),
            ("mapreduce.map.input.length", (range.end - range.start).to_string().into()),
        ]);
    }
    properties
}
