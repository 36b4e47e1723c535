//! HDFS, with no JVM.
//!
//! `hdfs-native` reads the data. It shows neither block locations nor file ids, and cannot keep a new block
//! off a dead DataNode, so calls to the NameNode and plain writes are made here.

mod error;
mod namenode;
mod read;
mod settings;
mod transfer;
mod write;

mod protocol {
    include!(concat!(env!("OUT_DIR"), "/hdfs.rs"));
}

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read};
use std::net::{SocketAddr, ToSocketAddrs};
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use error::{from_library, invalid};
use futures_util::{StreamExt, TryStreamExt, stream};
use mrs_proto::FileLayout;
use namenode::NameNode;
use protocol::server_defaults_reply::Defaults;
use protocol::{Permission, Status, status};
use settings::Settings;
use tokio::runtime::Runtime;

use crate::{Attributes, Block, Entry, FileSystem, InputFile, Kind, NewFile, Result};

/// How many files to ask a NameNode about at a time.
const LOCATE_AT_ONCE: usize = 32;
const NANOS_PER_MILLI: i64 = 1_000_000;

/// Connections are kept for as long as the process lives, which a caller's runtime may not.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(Runtime::new);

struct Hdfs {
    namenode: Arc<NameNode>,
    library: hdfs_native::Client,
    defaults: OnceLock<Defaults>,
    servers: OnceLock<Vec<SocketAddr>>,
}

/// Reads the configuration. Nothing is dialled until it is needed.
pub(crate) fn connect(authority: &str) -> Result<Arc<dyn FileSystem>> {
    let uri = format!("hdfs://{authority}/");
    // Whatever its kind, the fault is this machine's, and another may do better.
    Ok(Arc::new(
        Hdfs::new(authority).map_err(io::Error::other).map_err(crate::error::cannot("use", uri.as_ref()))?,
    ))
}

impl From<&Status> for Entry {
    fn from(status: &Status) -> Self {
        let kind = match status.kind() {
            status::Kind::File => Kind::File,
            status::Kind::Folder => Kind::Folder,
            status::Kind::Link => Kind::Link,
        };
        Self {
            kind,
            size: status.length,
            modified_nanos: status.modified_millis.saturating_mul(NANOS_PER_MILLI),
            // Behind a router, folders can share an id, which would look like a loop of links.
            version: if kind == Kind::File { status.file_id().to_string() } else { String::new() },
        }
    }
}

impl From<protocol::LocatedBlock> for Block {
    fn from(block: protocol::LocatedBlock) -> Self {
        let (hosts, racks) =
            block.nodes.into_iter().map(|node| (node.id.host, node.rack.unwrap_or_default())).unzip();
        Self { offset: block.offset, length: block.id.length, hosts, racks }
    }
}

fn text(path: &Path) -> io::Result<String> {
    // The NameNode would object only on creating it, which for an output is when its job is done.
    let is_valid =
        |text: &&str| !text.contains(':') && !text.split('/').any(|name| matches!(name, "." | ".."));
    let text = path.to_str().filter(is_valid).map(String::from);
    text.ok_or_else(|| invalid("a name on HDFS must be UTF-8, without a colon, and not . or .."))
}

impl Hdfs {
    fn new(authority: &str) -> io::Result<Self> {
        let settings = Settings::load(authority)?;
        let runtime = RUNTIME.as_ref().map_err(|cause| io::Error::from(cause.kind()))?.handle();
        let library = hdfs_native::ClientBuilder::new()
            .with_url(format!("hdfs://{}", settings.name_service.as_ref().unwrap_or(&settings.namenodes[0])))
            .with_config_dir(settings::NO_FOLDER)
            .with_config(settings.hadoop.iter())
            .with_io_runtime(runtime.clone())
            .build()
            .map_err(from_library)?;
        Ok(Self {
            namenode: Arc::new(NameNode::new(settings, runtime.clone())),
            library,
            defaults: OnceLock::new(),
            servers: OnceLock::new(),
        })
    }

    fn defaults(&self) -> io::Result<&Defaults> {
        if let Some(defaults) = self.defaults.get() {
            return Ok(defaults);
        }
        let reply: protocol::ServerDefaultsReply = self.namenode.call("getServerDefaults", ())?;
        Ok(self.defaults.get_or_init(|| reply.defaults))
    }

    fn existing(&self, path: &Path) -> io::Result<Status> {
        self.namenode.status(&text(path)?)?.ok_or(ErrorKind::NotFound.into())
    }

    fn list(&self, path: &Path) -> io::Result<Vec<Status>> {
        let mut entries: Vec<Status> = Vec::new();
        loop {
            let after = entries.last().map_or(Vec::new(), |status| status.name.clone());
            let request = protocol::GetListing { path: text(path)?, after, with_blocks: false };
            let reply: protocol::ListingReply = self.namenode.call("getListing", request)?;
            let page = reply.page.ok_or(ErrorKind::NotFound)?;
            // A file is listed as one entry with no name.
            if page.entries.iter().any(|status| status.name.is_empty()) {
                return Err(ErrorKind::NotADirectory.into());
            }
            let is_last = page.remaining == 0 || page.entries.is_empty();
            entries.extend(page.entries);
            if is_last {
                return Ok(entries);
            }
        }
    }

    fn move_to(&self, from: &Path, to: &Path, replace: bool) -> io::Result<()> {
        let request = protocol::Rename { from: text(from)?, to: text(to)?, replace };
        self.namenode
            .call_once("rename2", request, || Ok(self.stat(from)?.is_none() && self.stat(to)?.is_some()))
    }

    async fn locate_one(&self, file: &mut InputFile) -> io::Result<()> {
        let uri = file.path.to_string_lossy();
        let path = uri.strip_prefix(self.prefix()).unwrap_or(&uri).into();
        let request = protocol::GetBlockLocations { path, offset: 0, length: file.entry.size };
        let reply: protocol::BlockLocationsReply =
            self.namenode.call_async("getBlockLocations", request).await?;
        file.blocks = reply.file.blocks.into_iter().map(Block::from).collect();
        Ok(())
    }
}

impl FileSystem for Hdfs {
    fn prefix(&self) -> &str {
        &self.namenode.settings.prefix
    }

    fn servers(&self) -> &[SocketAddr] {
        let namenodes = self.namenode.settings.namenodes.iter();
        self.servers.get_or_init(|| namenodes.flat_map(ToSocketAddrs::to_socket_addrs).flatten().collect())
    }

    fn transferable(&self) -> &dyn crate::transfer::Transferable {
        self
    }

    fn stat(&self, path: &Path) -> io::Result<Option<Entry>> {
        Ok(self.namenode.status(&text(path)?)?.as_ref().map(Entry::from))
    }

    fn read_folder(&self, path: &Path) -> io::Result<Vec<(OsString, Entry)>> {
        let named = |status: &Status| (OsString::from_vec(status.name.clone()), status.into());
        Ok(self.list(path)?.iter().map(named).collect())
    }

    fn read(&self, path: &Path, range: Range<u64>, listed: &Entry) -> io::Result<Box<dyn Read + Send>> {
        let is_empty = range.is_empty();
        let reader = read::Reader::new(
            self.namenode.clone(),
            self.library.clone(),
            text(path)?,
            range,
            listed.clone(),
        );
        if is_empty {
            reader.check_unchanged()?;
        }
        Ok(Box::new(reader))
    }

    fn create(&self, path: &Path, layout: FileLayout) -> io::Result<Box<dyn NewFile>> {
        write::create(self, text(path)?, layout)
    }

    fn make_folder(&self, path: &Path, parents: bool) -> io::Result<()> {
        // To HDFS, making a folder that exists is always a success.
        if !parents && self.stat(path)?.is_some() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let [masked, unmasked] = self.namenode.settings.permissions(0o777);
        self.namenode.call("mkdirs", protocol::Mkdirs { path: text(path)?, masked, parents, unmasked })
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.move_to(from, to, false)
    }

    fn replace(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.move_to(from, to, true)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        if path.parent().is_none() {
            return Err(invalid("the root of HDFS cannot be deleted"));
        }
        match self.namenode.call("delete", protocol::Delete { path: text(path)?, recursive: true }) {
            Err(cause) if cause.kind() == ErrorKind::NotADirectory => Ok(()),
            outcome => outcome,
        }
    }

    fn concat(&self, target: &Path, pieces: &[&Path]) -> io::Result<()> {
        let (mut sources, mut empty) = (Vec::new(), Vec::new());
        let mut length = self.existing(target)?.length;
        for &piece in pieces {
            // The NameNode refuses an empty file.
            match Entry::from(&self.existing(piece)?) {
                Entry { kind: Kind::File, size: 0, .. } => empty.push(piece),
                Entry { size, .. } => {
                    sources.push(text(piece)?);
                    length += size;
                }
            }
        }
        if !sources.is_empty() {
            let request = protocol::Concat { target: text(target)?, sources };
            self.namenode.call_once("concat", request, || Ok(self.existing(target)?.length == length))?;
        }
        empty.into_iter().try_for_each(|piece| self.remove(piece))
    }

    fn attributes(&self, path: &Path) -> io::Result<Attributes> {
        let status = self.existing(path)?;
        let layout = FileLayout { block_size: status.block_size(), replication: status.replication() };
        Ok(Attributes {
            modified_nanos: Some(status.modified_millis.saturating_mul(NANOS_PER_MILLI)),
            accessed_nanos: Some(status.accessed_millis.saturating_mul(NANOS_PER_MILLI)),
            mode: Some(status.permission.mode & 0o1777),
            layout: (status.kind() == status::Kind::File).then_some(layout),
            owner: Some(status.owner),
            group: Some(status.group),
        })
    }

    fn set_attributes(&self, path: &Path, attributes: &Attributes) -> io::Result<()> {
        let Attributes { modified_nanos, accessed_nanos, mode, owner, group, .. } = attributes.clone();
        let path = text(path)?;
        if modified_nanos.or(accessed_nanos).is_some() {
            let [modified_millis, accessed_millis] = [modified_nanos, accessed_nanos]
                .map(|time| time.map_or(-1, |nanos| nanos.max(0) / NANOS_PER_MILLI));
            self.namenode.call::<()>(
                "setTimes",
                protocol::SetTimes { path: path.clone(), modified_millis, accessed_millis },
            )?;
        }
        if let Some(mode) = mode {
            let permission = Permission { mode: mode & 0o1777 };
            self.namenode
                .call::<()>("setPermission", protocol::SetPermission { path: path.clone(), permission })?;
        }
        if owner.is_some() || group.is_some() {
            self.namenode.call::<()>("setOwner", protocol::SetOwner { path, owner, group })?;
        }
        Ok(())
    }

    fn keeps_trash(&self) -> io::Result<bool> {
        Ok(self.defaults()?.trash_minutes() > 0)
    }

    fn locate(&self, files: &mut [&mut InputFile]) -> io::Result<()> {
        let files = stream::iter(files.iter_mut().filter(|file| file.entry.size > 0));
        let located = files.map(|file| self.locate_one(file)).buffer_unordered(LOCATE_AT_ONCE);
        self.namenode.runtime.block_on(located.try_collect())
    }
}
