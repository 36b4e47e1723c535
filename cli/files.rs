//! Files on any storage, with this process's own access to it, for `mrs fs` and `mrs hadoop`.

use std::cell::OnceCell;
use std::io::BufRead;
use std::path::Path;

use mrs_client::Client;
use mrs_proto::{Site, bytes_to_path, path_to_bytes};
use mrs_storage::Location;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::submit::absolute;
use crate::{Error, Global, Result, print};

/// Every call blocks.
pub struct Files<'a> {
    pub global: &'a Global,
    /// The cluster's, once it has been needed.
    site: OnceCell<(Client, Site)>,
}

impl<'a> Files<'a> {
    pub fn new(global: &'a Global) -> Self {
        Self { global, site: OnceCell::new() }
    }

    fn site(&self) -> Result<&(Client, Site)> {
        if let Some(known) = self.site.get() {
            return Ok(known);
        }
        let client = self.global.client()?;
        let site = Handle::current().block_on(client.site())?;
        Ok(self.site.get_or_init(|| (client, site)))
    }

    /// The URI of the cluster's warehouse, if it has one.
    pub fn warehouse(&self) -> Result<Option<&Path>> {
        let (_, site) = self.site()?;
        Ok((!site.warehouse.is_empty()).then(|| bytes_to_path(&site.warehouse)))
    }

    pub fn resolve(&self, path: &Path) -> Result<Location> {
        let path = absolute(path)?;
        let warehouse = if Location::is_in_warehouse(&path) { self.warehouse()? } else { None };
        Ok(Location::parse_within(warehouse, &path)?)
    }

    /// Makes a change to `touched`, through the audit log if it reaches into a folder that the cluster minds.
    pub fn change<'l, T>(
        &self,
        verb: &str,
        touched: impl IntoIterator<Item = &'l Location>,
        change: impl FnOnce() -> T,
    ) -> Result<T> {
        if self.global.cluster_file()?.is_none() {
            return Ok(change());
        }
        let (client, site) = self.site()?;
        let trees = site.logged_trees.iter().chain(&site.foreign_trees).chain([&site.warehouse]);
        let trees: Vec<_> = trees.filter_map(|tree| Location::parse(bytes_to_path(tree)).ok()).collect();
        let is_minded = |location: &&Location| {
            trees.iter().any(|tree| location.is_within(tree) || tree.is_within(location))
        };
        let paths: Vec<_> =
            touched.into_iter().filter(is_minded).map(|location| path_to_bytes(location.uri())).collect();
        if paths.is_empty() {
            return Ok(change());
        }
        // The lease is a task of its own, so that it is renewed while this thread is busy.
        let ((grant, granted), (finish, finished)) = (oneshot::channel(), oneshot::channel::<()>());
        let hold = async { _ = (grant.send(()), finished.await) };
        let (client, verb, runtime) = (client.clone(), verb.to_owned(), Handle::current());
        let lease = runtime.spawn(async move { client.logging_change(&verb, paths, hold).await });
        let outcome = runtime.block_on(granted).map(|()| change());
        drop(finish);
        runtime.block_on(lease).map_err(|panic| Error::Runtime(panic.into()))??;
        Ok(outcome.expect("a lease that ended well was granted"))
    }
}

/// Copies what comes from `file` to standard output, and says whether anyone is still reading.
pub fn print_from(file: &Location, mut content: impl BufRead) -> Result<bool> {
    while let bytes @ [_, ..] = content.fill_buf().map_err(file.cannot("read"))? {
        if !print::raw_while_read(bytes)? {
            return Ok(false);
        }
        let length = bytes.len();
        content.consume(length);
    }
    Ok(true)
}
