//! Hadoop's topology table: a host and its rack on each line.

use std::collections::HashMap;
use std::io::{self, Read};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use mrs_proto::TrackerIdentity;

const DEFAULT_RACK: &str = "/default-rack";

/// Which rack each host is in.
#[derive(Default)]
pub struct Topology {
    /// By host name in lower case, or address.
    racks: HashMap<String, String>,
}

/// A table that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum TopologyError {
    #[error("cannot read the topology {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("line {line} of the topology {} is not a host and a rack, such as \"node5 /dc1/rack2\"", path.display())]
    BadLine { path: PathBuf, line: usize },
}

impl Topology {
    pub fn load(path: &Path) -> Result<Self, TopologyError> {
        let mut text = String::new();
        let decode =
            |file| DecodeReaderBytesBuilder::new().strip_bom(true).build(file).read_to_string(&mut text);
        std::fs::File::open(path)
            .and_then(decode)
            .map_err(|cause| TopologyError::Read { path: path.into(), cause })?;
        Self::parse(&text).map_err(|line| TopologyError::BadLine { path: path.into(), line })
    }

    /// Fails with the number of the first bad line.
    pub(super) fn parse(text: &str) -> Result<Self, usize> {
        let mut racks = HashMap::new();
        for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
            match line.split_whitespace().take_while(|word| !word.starts_with('#')).collect::<Vec<_>>()[..] {
                [] => {}
                [host, rack] if rack.starts_with('/') && rack != "/" => {
                    racks.insert(host.to_lowercase(), rack.trim_end_matches('/').to_owned());
                }
                _ => return Err(number),
            }
        }
        Ok(Self { racks })
    }

    /// `host` must be in lower case.
    pub(super) fn rack_of(&self, host: &str) -> &str {
        self.racks.get(host).map_or(DEFAULT_RACK, String::as_str)
    }

    /// By the tracker's host name, or else its address.
    pub fn rack_of_tracker(&self, tracker: &TrackerIdentity) -> &str {
        let address = tracker.shuffle_address.parse::<SocketAddr>().map(|address| address.ip().to_string());
        self.racks
            .get(&tracker.host.to_lowercase())
            .map_or_else(|| self.rack_of(&address.unwrap_or_default()), String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_tabs_case_and_windows_line_ends_are_fine_and_a_bad_line_has_its_number() {
        let topology = Topology::parse("# racks\r\n\r\nNode1\t/dc1/r1/  # new\r\n192.0.2.4 /dc1/r2").unwrap();
        assert_eq!(topology.rack_of("node1"), "/dc1/r1");
        assert_eq!(topology.rack_of("node2"), "/default-rack");
        let by_address =
            TrackerIdentity { shuffle_address: "192.0.2.4:80".into(), ..TrackerIdentity::default() };
        assert_eq!(topology.rack_of_tracker(&by_address), "/dc1/r2");
        assert_eq!(Topology::parse("a /r\n\nb rack").err(), Some(3));
    }
}
