//! What a path means to Hadoop's commands, and where `hdfs:///` is when there is no HDFS.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use mrs_proto::is_own_name;
use mrs_storage::{Location, SiteProperties};

use super::error::{Error, Result};
use crate::Global;
use crate::files::Files;
use crate::streaming::user_name;

/// Names the folder that stands in for HDFS where no warehouse does.
pub const FOLDER_VARIABLE: &str = "MRS_HDFS_FOLDER";
const LOCAL: &str = "file://";
const DEFAULT_HDFS: &str = "hdfs://";

/// A path that need not exist.
#[derive(Clone)]
pub struct Place {
    /// In the form that the user gave: with a scheme or not, absolute or relative.
    pub shown: String,
    pub location: Location,
    /// It is the top of its file system, or of what stands in for one.
    pub is_root: bool,
}

impl Place {
    pub fn name(&self) -> String {
        self.location.path.file_name().filter(|_| !self.is_root).unwrap_or_default().to_string_lossy().into()
    }

    /// With its scheme, even if it is a plain path.
    pub fn in_full(location: &Location) -> String {
        format!("{}{location}", if location.file_system.prefix().is_empty() { LOCAL } else { "" })
    }

    pub fn join(&self, name: impl AsRef<Path>) -> Self {
        let shown = if self.shown == "." { Path::new("") } else { Path::new(&self.shown) }.join(&name);
        Self { shown: shown.display().to_string(), location: self.location.join(name), is_root: false }
    }

    /// What this stands for as a glob, which may be nothing.
    pub fn expand(&self) -> Result<Vec<Self>> {
        use mrs_storage::Error::{MissingInput, NoMatch};
        let found = match self.location.expand() {
            Err(MissingInput(_) | NoMatch(_)) => Vec::new(),
            found => found?,
        };
        let name_as_given = |location: Location| {
            let mut names: Vec<_> = self.shown.split('/').map(String::from).collect();
            let matches = location.path.iter().rev().zip(self.location.path.iter().rev());
            for (name, (found, _)) in names.iter_mut().rev().zip(matches).filter(|(_, (a, b))| a != b) {
                *name = found.to_string_lossy().into();
            }
            Self { shown: names.join("/"), location, is_root: self.is_root }
        };
        // Only a pattern that is written for them matches the staging and records of `mrs` itself.
        let is_meant = |location: &Location| {
            let mut names = location.path.iter().zip(&self.location.path);
            names.all(|(found, written)| !is_own_name(found) || is_own_name(written))
        };
        Ok(found.into_iter().filter(is_meant).map(name_as_given).collect())
    }
}

/// Every call blocks.
pub struct Namespace<'a> {
    pub files: Files<'a>,
    /// Those of the installation's site files, then those of the command line.
    properties: BTreeMap<String, String>,
    /// The scheme and authority of a path that has none.
    default: String,
    stand_in: OnceCell<Location>,
}

impl<'a> Namespace<'a> {
    pub fn new(global: &'a Global, given: &BTreeMap<String, String>) -> Result<Self> {
        let site = SiteProperties::of_installation()?.expanded();
        let names = ["fs.defaultFS", "fs.default.name"];
        let default =
            [given, &site].into_iter().flat_map(|it| names.map(|name| it.get(name))).flatten().next();
        let default = match default.map(|uri| (&uri[..], split(uri).0)) {
            None | Some(("local", _)) => LOCAL.into(),
            Some((_, Some(prefix))) => prefix,
            // Hadoop's oldest form.
            Some((address, None)) => format!("hdfs://{}", address.trim_end_matches('/')),
        };
        let properties = site.into_iter().chain(given.clone()).collect();
        Ok(Self { files: Files::new(global), properties, default, stand_in: OnceCell::new() })
    }

    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name).map(String::as_str)
    }

    /// A path without a scheme is on `fs.defaultFS`.
    pub fn resolve(&self, path: &str) -> Result<Place> {
        self.resolve_on(&self.default, path)
    }

    /// A path without a scheme is on this machine.
    pub fn resolve_local(&self, path: &str) -> Result<Place> {
        self.resolve_on(LOCAL, path)
    }

    fn resolve_on(&self, default: &str, text: &str) -> Result<Place> {
        if text.is_empty() {
            return Err(Error::EmptyPath);
        }
        let (written_prefix, path) = split(text);
        let prefix = written_prefix.as_deref().unwrap_or(default);
        let start = match prefix {
            _ if path.starts_with('/') => String::new(),
            LOCAL => {
                std::env::current_dir().map_err(crate::Error::cannot("find", "."))?.display().to_string()
            }
            _ => format!("/user/{}", user_name()),
        };
        let inside = tidy(&format!("{start}/{path}"));
        if inside.split('/').any(|name| name == "..") {
            return Err(Error::AboveRoot(text.into()));
        }
        let root = self.root(prefix)?;
        let is_root = inside == "/";
        let location = if is_root { root } else { root.join(&inside[1..]) };
        Ok(Place { shown: written_prefix.unwrap_or_default() + &tidy(path), location, is_root })
    }

    fn root(&self, prefix: &str) -> Result<Location> {
        match prefix {
            DEFAULT_HDFS if self.lacks_hdfs() => self.stand_in(),
            DEFAULT_HDFS => Ok(Location::parse(format!("{}/", self.default))?),
            _ => Ok(self.files.resolve(format!("{prefix}/").as_ref())?),
        }
    }

    pub fn lacks_hdfs(&self) -> bool {
        self.default.strip_prefix(DEFAULT_HDFS).is_none_or(str::is_empty)
    }

    /// What `hdfs:///` means if there is no HDFS.
    pub fn stand_in(&self) -> Result<Location> {
        if let Some(known) = self.stand_in.get() {
            return Ok(known.clone());
        }
        let cluster = self.files.global.cluster_file()?;
        let warehouse = if cluster.is_some() { self.files.warehouse()? } else { None };
        let is_here = |address: &str| address.parse().is_ok_and(|it: SocketAddr| it.ip().is_loopback());
        let root = match (warehouse, cluster) {
            (Some(warehouse), _) => Location::parse(warehouse)?,
            (None, Some(cluster)) if !is_here(&cluster.address) => return Err(Error::NoWarehouse),
            (None, _) => self.files.resolve(&own_folder()?)?,
        };
        if root.stat()?.is_none() {
            root.make_folders()?;
        }
        Ok(self.stand_in.get_or_init(|| root).clone())
    }
}

fn own_folder() -> Result<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(folder) = variable(FOLDER_VARIABLE) {
        return Ok(folder);
    }
    let data = variable("XDG_DATA_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    let folder = data.ok_or(Error::NoHome)?.join("mrs/hdfs");
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    Ok(made.map_err(crate::Error::cannot("create", &folder)).map(|()| folder)?)
}

/// `scheme://authority` if there is a scheme, and the path. `file:/x` is `file:///x`.
fn split(text: &str) -> (Option<String>, &str) {
    let is_scheme = |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric());
    let Some((scheme, rest)) =
        text.split_once(':').filter(|(name, rest)| is_scheme(name) && rest.starts_with('/'))
    else {
        return (None, text);
    };
    let (authority, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.find('/').map_or((rest, "/"), |slash| rest.split_at(slash)),
        None => ("", rest),
    };
    (Some(format!("{scheme}://{authority}")), path)
}

/// Takes out `.`, `..` and spare slashes by the text alone, as Hadoop does.
fn tidy(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        match names.last() {
            Some(&last) if name == ".." && last != ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    match path.starts_with('/') {
        true => format!("/{}", names.join("/")),
        false if names.is_empty() => ".".into(),
        false => names.join("/"),
    }
}
