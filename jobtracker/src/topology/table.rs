//! Hadoop's topology table: a host and its rack on each line.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::Path;

use mrs_storage::{SettingsFileError, read_text};

#[derive(Clone, Default, PartialEq)]
pub(super) struct Table {
    /// By [`super::normalized`] name or address.
    racks: HashMap<String, String>,
    pub has_addresses: bool,
}

impl Table {
    pub fn load(path: &Path) -> Result<Self, SettingsFileError> {
        let bad_line = |line| format!("line {line} is not a host and a rack, such as \"node5 /dc1/rack2\"");
        Self::parse(&read_text(path)?).map_err(bad_line).map_err(SettingsFileError::invalid(path))
    }

    /// Fails with the number of the first bad line.
    pub fn parse(text: &str) -> Result<Self, usize> {
        let mut table = Self::default();
        for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
            match line.split_whitespace().take_while(|word| !word.starts_with('#')).collect::<Vec<_>>()[..] {
                [] => {}
                [host, rack] => {
                    table.has_addresses |= host.parse::<IpAddr>().is_ok();
                    table.racks.insert(super::normalized(host), super::parse_rack(rack).ok_or(number)?);
                }
                _ => return Err(number),
            }
        }
        Ok(table)
    }

    pub fn rack_of(&self, host: &str) -> Option<&String> {
        self.racks.get(host)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_tabs_case_and_windows_line_ends_are_fine_and_a_bad_line_has_its_number() {
        let table = Table::parse("# racks\r\n\r\nNode1\t/dc1/r1/  # new\r\n2001:DB8:0::4 /dc1/r2").unwrap();
        assert_eq!(table.rack_of("node1").unwrap(), "/dc1/r1");
        assert_eq!(table.rack_of("2001:db8::4").unwrap(), "/dc1/r2");
        assert_eq!(table.rack_of("node2"), None);
        assert_eq!(Table::parse("a /r\n\nb rack").err(), Some(3));
    }
}
