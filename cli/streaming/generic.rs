//! The options that every Hadoop program takes.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use mrs_storage::SiteProperties;
use mrs_streaming::Properties;

use super::StreamingError;

/// Unlike Hadoop, which wants them first and once, this takes them anywhere and adds up their lists.
#[derive(Default)]
pub struct GenericOptions {
    /// Of `-D` and `-fs`, over those of `-conf`.
    pub properties: Properties,
    /// Each a `PATH` or a `PATH#NAME`, as are the archives.
    pub files: Vec<PathBuf>,
    pub archives: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

/// An option's name, after its one or two hyphens.
pub(super) fn option_name(word: &OsStr) -> Option<&str> {
    let name = word.to_str()?.strip_prefix('-')?;
    Some(name.strip_prefix('-').unwrap_or(name))
}

/// As Hadoop's parser does, drops a pair of double quotes around a value that has no others.
pub(super) fn text(option: &str, value: OsString) -> Result<String, StreamingError> {
    let value = value.to_str().ok_or_else(|| StreamingError::NotUtf8(format!("-{option}")))?;
    let inside = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    Ok(inside.filter(|inside| !inside.contains('"')).unwrap_or(value).into())
}

/// Commas part paths, except between the braces of a glob.
pub(super) fn split_list(list: &OsStr) -> Vec<PathBuf> {
    let mut depth = 0u32;
    let paths = list.as_bytes().split(|&byte| {
        depth = (depth + u32::from(byte == b'{')).saturating_sub((byte == b'}').into());
        byte == b',' && depth == 0
    });
    paths.filter(|path| !path.is_empty()).map(|path| OsStr::from_bytes(path).into()).collect()
}

impl GenericOptions {
    /// Also returns the other words, in their order.
    pub fn take(words: Vec<OsString>) -> Result<(Self, Vec<OsString>), StreamingError> {
        let (mut options, mut site, mut given) = (Self::default(), SiteProperties::default(), Vec::new());
        let (mut words, mut rest) = (words.into_iter(), Vec::new());
        while let Some(word) = words.next() {
            let name = option_name(&word).unwrap_or_default();
            let mut value = || words.next().ok_or_else(|| StreamingError::NoValue(format!("-{name}")));
            match name {
                _ if word == "--" => rest.extend([word].into_iter().chain(&mut words)),
                "D" | "jobconf" => given.push(text(name, value()?)?),
                _ if name.starts_with('D') => given.push(name[1..].into()),
                "fs" | "dfs" => given.push(format!("fs.defaultFS={}", text(name, value()?)?)),
                "conf" | "additionalconfspec" => site.add_file(Path::new(&value()?))?,
                "files" => options.files.extend(split_list(&value()?)),
                "archives" => options.archives.extend(split_list(&value()?)),
                "jt" => options.no_effect(name, value()?, "--cluster names the cluster"),
                "libjars" => options.no_effect(name, value()?, "mrs runs no Java classes"),
                "tokenCacheFile" => options.no_effect(name, value()?, "trackers use their own credentials"),
                _ => rest.push(word),
            }
        }
        site.expanded().iter().for_each(|(name, value)| options.properties.set(name, value));
        for property in given {
            match property.split_once('=') {
                Some((name, value)) if !name.trim().is_empty() => options.properties.set(name.trim(), value),
                _ => options.no_effect("D", property, "write NAME=VALUE"),
            }
        }
        Ok((options, rest))
    }

    pub(super) fn no_effect(&mut self, option: &str, value: impl AsRef<OsStr>, why: &str) {
        self.warnings.push(format!("-{option} {} has no effect: {why}", value.as_ref().display()));
    }
}
