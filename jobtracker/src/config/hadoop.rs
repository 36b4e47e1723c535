//! What Hadoop's settings mean to this JobTracker.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{BadProperty, Config, Properties};
use crate::planning::Settings;

/// Applies those of `site` that have a meaning here, and notes the others as unused.
pub(super) fn apply(site: &BTreeMap<String, String>, config: &mut Config) -> Result<(), BadProperty> {
    let mut properties = Properties::new(site, None);
    let mapping_names = ["net.topology.node.switch.mapping.impl", "topology.node.switch.mapping.impl"];
    let table_names = ["net.topology.table.file.name", "topology.table.file.name"];
    let mapping: Option<Mapping> = properties.take(&mapping_names)?;
    if mapping != Some(Mapping::Table) {
        let script = properties.take(&["net.topology.script.file.name", "topology.script.file.name"])?;
        config.topology_script = script.or(config.topology_script.take());
        let arguments =
            properties.take(&["net.topology.script.number.args", "topology.script.number.args"])?;
        config.topology_script_arguments = arguments.unwrap_or(config.topology_script_arguments);
    }
    // Hadoop would ignore a table that no mapping names. Whoever set it meant it to be used.
    if mapping == Some(Mapping::Table) || mapping.is_none() && config.topology_script.is_none() {
        config.topology_table = properties.take(&table_names)?.or(config.topology_table.take());
    }
    if site.get("gpfs.storage.type").is_some_and(|kind| kind.eq_ignore_ascii_case("rackaware")) {
        properties.take::<String>(&["gpfs.storage.type"])?;
        config.rack_aware_storage = true;
    }
    if let Some(millis) = properties.take::<u32>(&[
        "mapreduce.jobtracker.expire.trackers.interval",
        "mapred.tasktracker.expiry.interval",
    ])? {
        config.tracker_expiry = Duration::from_millis(millis.into());
    }
    for queue in properties.take::<String>(&["mapred.queue.names"])?.iter().flat_map(|names| names.split(','))
    {
        config.queues.entry(queue.trim().to_owned()).or_default();
    }
    let rest: BTreeMap<_, _> =
        properties.unused().map(|name| (name.to_owned(), site[name].clone())).collect();
    let unused = Settings::unused_among(&rest)?;
    config.job_defaults.extend(rest.into_iter().filter(|(name, _)| !unused.contains(name)));
    config.unused.extend(unused);
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Mapping {
    Table,
    Script,
}

impl std::str::FromStr for Mapping {
    type Err = &'static str;

    fn from_str(class: &str) -> Result<Self, Self::Err> {
        match class.rsplit('.').next() {
            Some("TableMapping") => Ok(Self::Table),
            Some("ScriptBasedMapping" | "ScriptBasedMappingWithDependency") => Ok(Self::Script),
            _ => Err("mrs cannot run a Java class; use TableMapping or ScriptBasedMapping"),
        }
    }
}
