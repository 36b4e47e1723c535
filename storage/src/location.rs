//! A path together with its file system.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dashmap::DashMap;
use mrs_proto::bytes_to_path;

use crate::local::Local;
use crate::s3::S3;
use crate::{Entry, Error, FileSystem, Result};

const WAREHOUSE_SCHEME: &str = "warehouse:";

/// A file or folder, which need not exist.
#[derive(Clone)]
pub struct Location {
    pub file_system: Arc<dyn FileSystem>,
    /// Absolute, within the file system.
    pub path: PathBuf,
}

/// The file system that a URI's scheme and authority name.
fn connect(scheme: &str, authority: &str) -> Option<Result<Arc<dyn FileSystem>>> {
    match scheme {
        // `file://tmp/x` lacks a slash, and must not stand for `/x`.
        "file" if matches!(authority, "" | "localhost") => Some(Ok(Arc::new(Local))),
        "hdfs" => Some(crate::hdfs::connect(authority)),
        "s3" | "s3a" => Some(S3::connect(authority)),
        _ => None,
    }
}

impl Location {
    /// Takes an absolute path or a URI. Nothing in it is escaped: `%20` is those three characters.
    pub fn parse(uri: impl AsRef<Path>) -> Result<Self> {
        static CONNECTED: std::sync::LazyLock<DashMap<String, Arc<dyn FileSystem>>> =
            std::sync::LazyLock::new(DashMap::new);
        let uri = uri.as_ref();
        let unsupported = || Error::Unsupported(uri.into());
        let (prefix, path) =
            if uri.is_absolute() { ("file://", uri) } else { split_uri(uri).ok_or_else(unsupported)? };
        let (scheme, authority) = prefix.split_once("://").ok_or_else(unsupported)?;
        let connect = || connect(scheme, authority).unwrap_or_else(|| Err(unsupported()));
        let file_system = CONNECTED.entry(prefix.to_owned()).or_try_insert_with(connect)?.clone();
        Ok(Self { file_system, path: Path::new("/").join(path).components().collect() })
    }

    pub fn is_in_warehouse(uri: &Path) -> bool {
        uri.starts_with(WAREHOUSE_SCHEME)
    }

    /// Like [`Self::parse`], with `warehouse:///` standing for `warehouse`.
    pub fn parse_within(warehouse: Option<&Path>, uri: &Path) -> Result<Self> {
        match uri.strip_prefix(WAREHOUSE_SCHEME) {
            Ok(inside) => Self::parse(warehouse.ok_or_else(|| Error::NoWarehouse(uri.into()))?.join(inside)),
            Err(_) => Self::parse(uri),
        }
    }

    /// What [`Self::parse`] takes.
    pub fn uri(&self) -> PathBuf {
        let mut uri = OsString::from(self.file_system.prefix());
        uri.push(&self.path);
        uri.into()
    }

    /// Another path on the same file system.
    pub fn with_path(&self, path: impl Into<PathBuf>) -> Self {
        Self { file_system: self.file_system.clone(), path: path.into() }
    }

    pub fn join(&self, name: impl AsRef<Path>) -> Self {
        self.with_path(self.path.join(name))
    }

    pub fn sibling(&self, name: impl AsRef<OsStr>) -> Self {
        self.with_path(self.path.with_file_name(name))
    }

    /// This location, then each folder above it.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        self.path.ancestors().map(|path| self.with_path(path))
    }

    /// The root is its own parent.
    pub fn parent(&self) -> Self {
        self.with_path(self.path.parent().unwrap_or(&self.path))
    }

    /// Runs an operation of the file system here. Its error says that we cannot `action` this location.
    pub fn attempt<T>(
        &self,
        action: &'static str,
        operation: impl FnOnce(&dyn FileSystem, &Path) -> io::Result<T>,
    ) -> Result<T> {
        operation(&*self.file_system, &self.path).map_err(self.cannot(action))
    }

    /// For `map_err`.
    pub fn cannot<E: Into<io::Error>>(&self, action: &'static str) -> impl FnOnce(E) -> Error {
        move |cause| Error::Io { action, path: self.uri(), cause: cause.into() }
    }

    /// What is here, without following a link.
    pub fn stat(&self) -> Result<Option<Entry>> {
        self.attempt("read", |file_system, path| file_system.stat(path))
    }

    /// The folder's entries in name order.
    pub fn read_folder(&self) -> Result<Vec<(OsString, Entry)>> {
        let mut entries = self.attempt("list", |file_system, path| file_system.read_folder(path))?;
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    /// Makes this folder and those above it, unless they exist.
    pub fn make_folders(&self) -> Result<()> {
        self.attempt("create", |file_system, path| file_system.make_folder(path, true))
    }

    pub fn sync_folder(&self) -> Result<()> {
        self.attempt("sync", |file_system, path| file_system.sync_folder(path))
    }

    /// Deletes whatever is here.
    pub fn remove(&self) -> Result<()> {
        self.attempt("delete", |file_system, path| file_system.remove(path))
    }
}

/// `scheme://authority`, and the rest.
fn split_uri(uri: &Path) -> Option<(&str, &Path)> {
    let bytes = uri.as_os_str().as_encoded_bytes();
    let authority = bytes.windows(3).position(|window| window == b"://")? + 3;
    let end = bytes[authority..]
        .iter()
        .position(|&byte| byte == b'/')
        .map_or(bytes.len(), |slash| authority + slash);
    Some((str::from_utf8(&bytes[..end]).ok()?, bytes_to_path(&bytes[end..])))
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.file_system.prefix(), self.path.display())
    }
}
