//! From a URI's authority and Hadoop's configuration files to the NameNodes and how to use them.

use std::collections::HashMap;
use std::io;
use std::num::{NonZeroU32, NonZeroU64};
use std::str::FromStr;
use std::time::Duration;

use hadoop_native::config::Configuration;
use mrs_proto::FileLayout;
use mrs_proto::text::Size;

use super::error::invalid;
use super::protocol::Permission;
use crate::SiteProperties;

/// Given as their folder, this keeps the libraries from reading the site files again in their own way.
pub(super) const NO_FOLDER: &str = "/dev/null";
const DEFAULT_PORT: u16 = 8020;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const RPC_TIMEOUT: &str = "ipc.client.rpc-timeout.ms";

pub(super) struct Settings {
    /// `hdfs://` and an authority, never an empty one.
    pub prefix: String,
    /// Set if the NameNodes stand in for each other.
    pub name_service: Option<String>,
    /// Each as `host:port`. There is at least one.
    pub namenodes: Vec<String>,
    /// Zero where the NameNode decides.
    pub layout: FileLayout,
    umask: u32,
    pub namenode_timeout: Duration,
    pub datanode_timeout: Duration,
    pub hadoop: Configuration,
}

struct Properties(HashMap<String, String>);

impl Properties {
    fn load() -> io::Result<Self> {
        let site = SiteProperties::of_installation().map_err(|cause| invalid(cause.to_string()))?;
        Ok(Self(site.expanded().into_iter().collect()))
    }

    fn find(&self, keys: &[&str]) -> Option<(&String, &String)> {
        keys.iter().find_map(|&key| self.0.get_key_value(key))
    }

    fn parse_with<T>(&self, keys: &[&str], parse: impl Fn(&str) -> Option<T>) -> io::Result<Option<T>> {
        let bad =
            |key, value| invalid(format!("mrs cannot use {key}={value}; correct it in HADOOP_CONF_DIR"));
        self.find(keys).map(|(key, value)| parse(value).ok_or_else(|| bad(key, value))).transpose()
    }

    fn parse<T: FromStr>(&self, keys: &[&str]) -> io::Result<Option<T>> {
        self.parse_with(keys, |value| value.parse().ok())
    }

    /// To Hadoop, 0 means for ever.
    fn timeout(&self, key: &str) -> io::Result<Duration> {
        let millis = self.parse::<u32>(&[key])?.and_then(|millis| NonZeroU64::new(millis.into()));
        Ok(millis.map_or(DEFAULT_TIMEOUT, |millis| Duration::from_millis(millis.get())))
    }

    fn default_authority(&self) -> io::Result<&str> {
        self.find(&["fs.defaultFS", "fs.default.name"])
            .and_then(|(_, uri)| uri.strip_prefix("hdfs://")?.split('/').next())
            .filter(|authority| !authority.is_empty())
            .ok_or_else(|| {
                invalid(
                    "fs.defaultFS names no HDFS; write hdfs://HOST:PORT/PATH, or set HADOOP_CONF_DIR to the \
                     folder that holds core-site.xml",
                )
            })
    }

    fn address(&self, key: &str) -> io::Result<Option<String>> {
        self.parse_with(&[key], with_port)
    }
}

/// None unless `address` is a host and perhaps a port.
fn with_port(address: &str) -> Option<String> {
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => (host, port.parse().ok()?),
        _ => (address, DEFAULT_PORT),
    };
    let is_host = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._[:]".contains(c));
    is_host.then(|| format!("{host}:{port}"))
}

impl Settings {
    pub fn load(authority: &str) -> io::Result<Self> {
        Self::new(authority, Properties::load()?)
    }

    /// A new file's or folder's mode with the umask, and without it for a folder that has a default ACL.
    pub fn permissions(&self, mode: u32) -> [Permission; 2] {
        [mode & !self.umask, mode].map(|mode| Permission { mode })
    }

    fn new(authority: &str, mut properties: Properties) -> io::Result<Self> {
        let authority =
            if authority.is_empty() { properties.default_authority()? } else { authority }.to_owned();
        let address_key = format!("dfs.namenode.rpc-address.{authority}");
        let members_key = format!("dfs.ha.namenodes.{authority}");
        let (name_service, namenodes): (_, Vec<_>) =
            if let Some(members) = properties.0.get_mut(&members_key) {
                // Hadoop allows spaces in the list, and `hdfs-native` does not.
                members.retain(|c| !c.is_whitespace());
                let keys: Vec<_> =
                    members.split(',').map(|member| format!("{address_key}.{member}")).collect();
                let address = |key: &String| {
                    properties
                        .address(key)?
                        .ok_or_else(|| invalid(format!("{key} is missing from HADOOP_CONF_DIR")))
                };
                (Some(authority.clone()), keys.iter().map(address).collect::<io::Result<_>>()?)
            } else {
                let address = properties.address(&address_key)?.or_else(|| with_port(&authority));
                (
                    None,
                    vec![address.ok_or_else(|| {
                        invalid("expected hdfs://HOST:PORT/PATH or hdfs://NAMESERVICE/PATH")
                    })?],
                )
            };
        let layout = FileLayout {
            block_size: properties.parse(&["dfs.blocksize", "dfs.block.size"])?.map_or(0, |Size(size)| size),
            replication: properties.parse(&["dfs.replication"])?.map_or(0, NonZeroU32::get),
        };
        let umask = properties
            .parse_with(&["fs.permissions.umask-mode", "dfs.umaskmode"], |text| {
                u32::from_str_radix(text, 8).ok()
            })?
            .unwrap_or(0o022);
        let namenode_timeout = properties.timeout(RPC_TIMEOUT)?;
        let datanode_timeout = properties.timeout("dfs.client.socket-timeout")?;
        let limits = [
            (RPC_TIMEOUT, namenode_timeout.as_millis()),
            ("dfs.client.socket-timeout", datanode_timeout.as_millis()),
            // `hdfs-native` asks each NameNode once. Waiting for one is ours to do.
            ("dfs.client.failover.max.attempts", namenodes.len() as u128 - 1),
        ];
        properties.0.extend(limits.map(|(key, value)| (key.into(), value.to_string())));
        let hadoop =
            Configuration::new(Some(NO_FOLDER.into()), Some(properties.0)).map_err(io::Error::other)?;
        let prefix = format!("hdfs://{authority}");
        Ok(Self {
            prefix,
            name_service,
            namenodes,
            layout,
            umask,
            namenode_timeout,
            datanode_timeout,
            hadoop,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(authority: &str, properties: &[(&str, &str)]) -> io::Result<Settings> {
        Settings::new(authority, Properties(properties.iter().map(|&(k, v)| (k.into(), v.into())).collect()))
    }

    #[test]
    fn an_authority_is_a_name_service_or_an_address() {
        let properties = [
            ("fs.defaultFS", "hdfs://main/"),
            ("dfs.ha.namenodes.main", "a, b"),
            ("dfs.namenode.rpc-address.main.a", "a.example:1"),
            ("dfs.namenode.rpc-address.main.b", "b.example:2"),
            ("dfs.namenode.rpc-address.lone", "c.example:3"),
        ];
        for (authority, prefix, namenodes) in [
            ("", "hdfs://main", "a.example:1 b.example:2"),
            ("lone", "hdfs://lone", "c.example:3"),
            ("d.example", "hdfs://d.example", "d.example:8020"),
            ("[::1]:4", "hdfs://[::1]:4", "[::1]:4"),
        ] {
            let found = settings(authority, &properties).unwrap();
            assert_eq!((&*found.prefix, &*found.namenodes.join(" ")), (prefix, namenodes));
        }
    }

    #[test]
    fn what_cannot_be_used_is_named() {
        for (authority, property, wanted) in [
            ("", ("fs.defaultFS", "file:///"), "fs.defaultFS"),
            ("host:port", ("", ""), "HOST:PORT"),
            ("me@host", ("", ""), "HOST:PORT"),
            ("main", ("dfs.ha.namenodes.main", "a"), "rpc-address.main.a is missing"),
            ("host", ("dfs.blocksize", "big"), "dfs.blocksize=big"),
        ] {
            let error = settings(authority, &[property]).err().unwrap().to_string();
            assert!(error.contains(wanted), "{error}");
        }
    }
}
