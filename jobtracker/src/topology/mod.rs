//! Which rack each host is in, and which of a host's names and addresses mean one machine.

mod script;
mod table;

use std::collections::{BTreeSet, HashMap};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use dashmap::DashMap;
use mrs_proto::{DEFAULT_RACK, TrackerIdentity};
use mrs_storage::InputFile;
use script::Script;
use table::Table;

use crate::Config;
use crate::config::ConfigError;

/// Where racks come from: the table first, then the script.
#[derive(Clone, Default, PartialEq)]
pub struct Sources {
    table: Table,
    script: Option<Script>,
}

impl Sources {
    /// `table` is `--topology`, which comes before the one that the settings name.
    pub fn load(table: Option<&Path>, config: &Config) -> Result<Self, ConfigError> {
        let max_arguments = config.topology_script_arguments.get() as usize;
        Ok(Self {
            table: table
                .or(config.topology_table.as_deref())
                .map(Table::load)
                .transpose()?
                .unwrap_or_default(),
            script: config.topology_script.clone().map(|path| Script { path, max_arguments }),
        })
    }
}

/// Sources, and what has been worked out from them.
#[derive(Default)]
struct Mapping {
    sources: Sources,
    script_answers: DashMap<String, String>,
    resolved_names: DashMap<String, Vec<String>>,
}

/// Calls may block, on the script or on the name service.
#[derive(Default)]
pub struct Topology {
    mapping: RwLock<Arc<Mapping>>,
    /// By tracker name: its host's name, then its addresses, the shuffle's first.
    trackers: DashMap<String, Vec<String>>,
    /// By name or address, the hosts of the trackers that have it.
    aliases: DashMap<String, BTreeSet<String>>,
    /// What storage has said of hosts, for those that the sources do not map.
    reported_racks: DashMap<String, String>,
}

/// One spelling for each name and each address.
fn normalized(host: &str) -> String {
    host.parse::<IpAddr>().map_or_else(|_| host.to_lowercase(), |address| address.to_canonical().to_string())
}

fn parse_rack(text: &str) -> Option<String> {
    Some(text.trim_end_matches('/').to_owned()).filter(|rack| rack.starts_with('/'))
}

impl Mapping {
    /// The addresses of a name that nothing matches, if addresses could do better.
    fn addresses_of(&self, name: &str) -> Vec<String> {
        if !self.sources.table.has_addresses && self.sources.script.is_none() {
            return Vec::new();
        }
        if let Some(known) = self.resolved_names.get(name) {
            return known.clone();
        }
        let addresses: Vec<_> =
            (name, 0).to_socket_addrs().into_iter().flatten().map(|found| found.ip().to_string()).collect();
        self.resolved_names.insert(name.to_owned(), addresses.clone());
        addresses
    }

    /// Asks the script, in as few calls as it can, about the hosts that nothing has answered for.
    fn ask_script<'a>(&self, hosts: impl IntoIterator<Item = &'a String>) {
        let Some(script) = &self.sources.script else { return };
        let is_new = |host: &&str| {
            self.sources.table.rack_of(host).is_none() && !self.script_answers.contains_key(*host)
        };
        let hosts: Vec<_> = hosts.into_iter().map(String::as_str).filter(is_new).collect();
        match script.racks_of(&hosts) {
            Ok(racks) => hosts
                .into_iter()
                .zip(racks)
                .for_each(|(host, rack)| drop(self.script_answers.insert(host.into(), rack))),
            Err(error) => tracing::warn!(
                "the topology script {} failed, so hosts stay unmapped: {error}",
                script.path.display()
            ),
        }
    }

    fn first_known(&self, names: &[String]) -> Option<String> {
        let answer = |name: &String| {
            self.script_answers.get(name).map(|rack| rack.clone()).filter(|rack| rack != DEFAULT_RACK)
        };
        names
            .iter()
            .find_map(|name| self.sources.table.rack_of(name).cloned())
            .or_else(|| names.iter().find_map(answer))
    }

    /// The rack of each machine, given its name and the addresses that it is known to have.
    fn racks_of(&self, machines: &[Vec<String>]) -> Vec<Option<String>> {
        self.ask_script(machines.iter().flatten().collect::<BTreeSet<_>>());
        let unmapped =
            |names: &Vec<String>| self.first_known(names).is_none().then(|| self.addresses_of(&names[0]));
        let resolved: Vec<_> = machines.iter().map(|names| unmapped(names).unwrap_or_default()).collect();
        self.ask_script(resolved.iter().flatten().collect::<BTreeSet<_>>());
        machines
            .iter()
            .zip(&resolved)
            .map(|(names, addresses)| self.first_known(names).or_else(|| self.first_known(addresses)))
            .collect()
    }
}

impl Topology {
    pub fn set_sources(&self, sources: Sources) {
        *self.mapping.write().unwrap_or_else(PoisonError::into_inner) =
            Arc::new(Mapping { sources, ..Mapping::default() });
    }

    fn mapping(&self) -> Arc<Mapping> {
        self.mapping.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn racks_of(&self, machines: &[Vec<String>]) -> Vec<String> {
        let reported = |names: &Vec<String>| self.reported_racks.get(&names[0]).map(|rack| rack.clone());
        let racks = self.mapping().racks_of(machines).into_iter().zip(machines);
        racks.map(|(rack, names)| rack.or_else(|| reported(names)).unwrap_or(DEFAULT_RACK.into())).collect()
    }

    /// Learns the trackers' names, and returns their racks.
    pub fn add_trackers(&self, trackers: &[TrackerIdentity]) -> Vec<String> {
        self.racks_of(&trackers.iter().map(|tracker| self.learn_names(tracker)).collect::<Vec<_>>())
    }

    fn learn_names(&self, tracker: &TrackerIdentity) -> Vec<String> {
        let shuffle = tracker.shuffle_address.parse::<SocketAddr>().map(|address| address.ip().to_string());
        let host = tracker.host.to_lowercase();
        let names: Vec<_> = [host.clone()]
            .into_iter()
            .chain(shuffle.iter().chain(&tracker.addresses).map(|name| normalized(name)))
            .collect();
        for name in &names {
            self.aliases.entry(name.clone()).or_default().insert(host.clone());
        }
        self.trackers.insert(tracker.name.clone(), names.clone());
        names
    }

    /// By tracker name.
    pub fn racks_of_trackers(&self) -> HashMap<String, String> {
        let (trackers, machines): (Vec<_>, Vec<_>) =
            self.trackers.iter().map(|entry| (entry.key().clone(), entry.clone())).unzip();
        trackers.into_iter().zip(self.racks_of(&machines)).collect()
    }

    pub fn has_tracker_on(&self, host: &str) -> bool {
        self.aliases.get(host).is_some_and(|hosts| hosts.contains(host))
    }

    /// The host name of the tracker on the machine that storage calls `host`, or else `host` itself.
    fn tracker_host(&self, host: &str) -> String {
        // Trackers of different names that share an address are not one machine for locality.
        let only_holder =
            |name: &String| self.aliases.get(name).filter(|hosts| hosts.len() == 1)?.first().cloned();
        let host = normalized(host);
        if self.has_tracker_on(&host) {
            return host;
        }
        let short_name = host
            .split_once('.')
            .map(|(short, _)| short.to_owned())
            .filter(|short| self.has_tracker_on(short));
        let by_address = || self.mapping().addresses_of(&host).iter().find_map(only_holder);
        only_holder(&host).or(short_name).or_else(by_address).unwrap_or(host)
    }

    /// Gives each block's hosts the names that the scheduler knows them by, and their racks. Says whether
    /// storage told of a rack that may change a tracker's.
    pub fn place_blocks(&self, files: &mut [InputFile]) -> bool {
        let mut reported = HashMap::<String, Option<String>>::new();
        for block in files.iter().flat_map(|file| &file.blocks) {
            for (at, host) in block.hosts.iter().enumerate() {
                if !reported.contains_key(host) {
                    reported.insert(host.clone(), block.racks.get(at).and_then(|rack| parse_rack(rack)));
                }
            }
        }
        let (mut machines, mut has_news) = (Vec::new(), false);
        let known_as: HashMap<_, _> =
            self.trackers.iter().map(|names| (names[0].clone(), names.clone())).collect();
        for (host, rack) in &reported {
            let name = self.tracker_host(host);
            has_news |= rack.as_ref().is_some_and(|rack| {
                self.reported_racks.insert(name.clone(), rack.clone()).as_ref() != Some(rack)
            });
            let mut names = known_as.get(&name).cloned().unwrap_or_else(|| vec![name]);
            names.push(normalized(host));
            machines.push(names);
        }
        let placed =
            self.racks_of(&machines).into_iter().zip(&machines).map(|(rack, names)| (names[0].clone(), rack));
        let placed: HashMap<_, _> = reported.keys().zip(placed).collect();
        for block in files.iter_mut().flat_map(|file| &mut file.blocks) {
            (block.hosts, block.racks) = block.hosts.iter().map(|host| placed[host].clone()).unzip();
        }
        has_news
    }
}

#[cfg(test)]
mod tests {
    use mrs_storage::Block;

    use super::*;

    fn place(topology: &Topology, host: &str, reported_rack: Option<&str>) -> (String, String) {
        let block = Block {
            hosts: vec![host.into()],
            racks: reported_rack.map(String::from).into_iter().collect(),
            ..Block::default()
        };
        let mut files = [InputFile { blocks: vec![block], ..InputFile::default() }];
        topology.place_blocks(&mut files);
        (files[0].blocks[0].hosts.remove(0), files[0].blocks[0].racks.remove(0))
    }

    #[test]
    fn a_host_with_two_interfaces_is_one_machine_by_either_address_or_its_name() {
        let topology = Topology::default();
        topology
            .set_sources(Sources { table: Table::parse("198.51.100.4 /dc1/rack2").unwrap(), script: None });
        let addresses = vec!["192.0.2.4".into(), "198.51.100.4".into()];
        let tracker = TrackerIdentity {
            host: "Node5".into(),
            shuffle_address: "192.0.2.4:80".into(),
            addresses,
            ..Default::default()
        };
        assert_eq!(topology.add_trackers(&[tracker]), ["/dc1/rack2"]);
        for name in ["NODE5", "node5.example.org", "192.0.2.4", "198.51.100.4"] {
            assert_eq!(place(&topology, name, None), ("node5".into(), "/dc1/rack2".into()), "{name}");
        }
    }

    #[test]
    fn storage_supplies_the_racks_that_the_table_lacks() {
        let topology = Topology::default();
        topology.set_sources(Sources { table: Table::parse("a /ours").unwrap(), script: None });
        assert_eq!(
            topology.add_trackers(&[TrackerIdentity {
                name: "t".into(),
                host: "b".into(),
                ..Default::default()
            }]),
            [DEFAULT_RACK]
        );
        assert_eq!(place(&topology, "a", Some("/theirs")).1, "/ours");
        assert_eq!(place(&topology, "b", Some("/theirs")).1, "/theirs");
        assert_eq!(topology.racks_of_trackers()["t"], "/theirs");
    }
}
