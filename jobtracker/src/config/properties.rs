//! Flat `name=value` settings, each known by a new name and an old one.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

/// A property whose value is not of its kind.
#[derive(Debug, thiserror::Error)]
#[error("{name}={value} is not valid: {expected}")]
pub struct BadProperty {
    name: String,
    value: String,
    expected: String,
}

/// Hands out values, and keeps track of the properties that nobody asked for.
pub(crate) struct Properties<'a> {
    unused: BTreeMap<&'a str, &'a str>,
    defaults: Option<&'a BTreeMap<String, String>>,
}

impl<'a> Properties<'a> {
    pub fn new(given: &'a BTreeMap<String, String>, defaults: Option<&'a BTreeMap<String, String>>) -> Self {
        Self { unused: given.iter().map(|(name, value)| (&name[..], &value[..])).collect(), defaults }
    }

    /// The value given under the first of `names` that has one, or else its default.
    pub fn take<T: FromStr<Err: Display>>(&mut self, names: &[&str]) -> Result<Option<T>, BadProperty> {
        let given = names.iter().find_map(|name| self.unused.remove_entry(*name));
        let default = || names.iter().find_map(|&name| Some((name, self.defaults?.get(name)?.as_str())));
        let Some((name, value)) = given.or_else(default) else { return Ok(None) };
        let bad = |error: T::Err| BadProperty {
            name: name.into(),
            value: value.into(),
            expected: error.to_string(),
        };
        // Hadoop reads `True` and `FALSE` too.
        let value = value.trim();
        value.parse().or_else(|error| value.to_lowercase().parse().map_err(|_| error)).map(Some).map_err(bad)
    }

    pub fn unused(&self) -> impl Iterator<Item = &'a str> {
        self.unused.keys().copied()
    }
}
