//! `mrs fs`: files on any storage, with this process's own access to it.

use std::path::{Path, PathBuf};

use mrs_proto::text::Time;
use mrs_proto::{BlockPlace, bytes_to_path, path_to_bytes};
use mrs_storage::{Entry, InputFile, Kind, Listing, Location};
use serde_json::{Value, json};
use tokio::runtime::Handle;

use crate::files::{Files, print_from};
use crate::submit::absolute;
use crate::{Error, Global, Result, print};

const MOVE: &str = "mv";

/// A PATH is plain, file://, hdfs://, s3:// or warehouse:///. One that must exist may be a glob.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List files, and what is in folders
    Ls {
        /// List folders to any depth
        #[arg(short = 'R', long)]
        recursive: bool,
        #[arg(default_value = ".", value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Print files. Of a folder, those that a job would read
    Cat(Paths),
    /// Copy files or folders to storage. Replaces nothing
    Put(Transfer),
    /// Copy files or folders from storage. Replaces nothing
    Get(Transfer),
    /// Move files or folders. Replaces nothing
    Mv(Transfer),
    /// Delete files, for good
    Rm {
        /// Delete folders too, with all that is in them
        #[arg(short, long, short_alias = 'R')]
        recursive: bool,
        #[command(flatten)]
        paths: Paths,
    },
    /// Make folders, and those above them
    Mkdir(Paths),
    /// Show how many bytes and files are at each path
    Du(Paths),
    /// Show which hosts and racks hold each block
    Locations(Paths),
}

#[derive(clap::Args)]
pub struct Paths {
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Transfer {
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// A new name, or a folder to put the sources in
    target: PathBuf,
}

pub async fn run(command: Command, global: &Global) -> Result<()> {
    tokio::task::block_in_place(|| {
        let files = Files::new(global);
        match command {
            Command::Ls { recursive, paths } => files.list(&paths, recursive),
            Command::Cat(Paths { paths }) => files.print(&paths),
            Command::Put(transfer) => files.transfer("put", &transfer),
            Command::Get(transfer) => files.transfer("get", &transfer),
            Command::Mv(transfer) => files.transfer(MOVE, &transfer),
            Command::Rm { recursive, paths: Paths { paths } } => files.remove(&paths, recursive),
            Command::Mkdir(Paths { paths }) => files.make_folders(&paths),
            Command::Du(Paths { paths }) => files.measure(&paths),
            Command::Locations(Paths { paths }) => files.locate(&paths),
        }
    })
}

impl Files<'_> {
    fn make_folders(&self, paths: &[PathBuf]) -> Result<()> {
        let folders = paths.iter().map(|path| self.resolve(path)).collect::<Result<Vec<_>>>()?;
        Ok(self.change("mkdir", &folders, || folders.iter().try_for_each(Location::make_folders))??)
    }

    fn expand(&self, paths: &[PathBuf]) -> Result<Vec<Location>> {
        let expanded = paths.iter().map(|path| Ok(self.resolve(path)?.expand()?));
        Ok(expanded.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The files that a job would read.
    fn inputs(&self, path: &Path) -> Result<(Location, Listing)> {
        let (input, mut listing) = (self.resolve(path)?, Listing::new(usize::MAX));
        listing.add_input(&input)?;
        Ok((input, listing))
    }

    fn list(&self, paths: &[PathBuf], recursive: bool) -> Result<()> {
        let mut rows = Vec::new();
        for location in self.expand(paths)? {
            visit(&location, if recursive { usize::MAX } else { 1 }, &mut |location, entry| {
                let (kind, size) = (
                    format!("{:?}", entry.kind).to_lowercase(),
                    (entry.kind == Kind::File).then_some(entry.size),
                );
                let modified = (entry.modified_nanos > 0)
                    .then(|| Time(entry.modified_nanos as u64 / 1_000_000).to_string());
                rows.push(
                    json!({"path": location.to_string(), "kind": kind, "size": size, "modified": modified}),
                );
            })?;
        }
        print::table(self.global, rows, &["kind", "size", "modified", "path"])
    }

    fn measure(&self, paths: &[PathBuf]) -> Result<()> {
        let row = |location: Location| -> Result<Value> {
            let (mut bytes, mut files) = (0, 0u64);
            visit(&location, usize::MAX, &mut |_, entry| {
                if entry.kind == Kind::File {
                    (bytes, files) = (bytes + entry.size, files + 1);
                }
            })?;
            Ok(json!({"path": location.to_string(), "bytes": bytes, "files": files}))
        };
        print::table(
            self.global,
            self.expand(paths)?.into_iter().map(row).collect::<Result<_>>()?,
            &["bytes", "files", "path"],
        )
    }

    /// Checks every path before it prints any.
    fn print(&self, paths: &[PathBuf]) -> Result<()> {
        let listings = paths.iter().map(|path| Ok(self.inputs(path)?.1)).collect::<Result<Vec<_>>>()?;
        print_files(listings.iter().flat_map(|listing| &listing.files)).map_err(Error::midway)
    }

    fn transfer(&self, verb: &str, transfer: &Transfer) -> Result<()> {
        let (sources, target) = (self.expand(&transfer.sources)?, self.resolve(&transfer.target)?);
        let is_folder = sources.len() > 1
            || transfer.target.as_os_str().as_encoded_bytes().ends_with(b"/")
            || target.existing().is_ok_and(|entry| entry.kind == Kind::Folder);
        for (done, source) in sources.into_iter().enumerate() {
            let name = source.path.file_name().filter(|_| is_folder);
            let target = name.map_or_else(|| target.clone(), |name| target.join(name));
            let outcome = match verb {
                MOVE => self.change(verb, [&source, &target], || source.move_to(&target)),
                _ => self.change(verb, [&target], || source.copy_to(&target)),
            };
            outcome
                .and_then(|outcome| Ok(outcome?))
                .map_err(|error| if done > 0 { Error::midway(error) } else { error })?;
        }
        Ok(())
    }

    /// Checks every path before it deletes any.
    fn remove(&self, paths: &[PathBuf], recursive: bool) -> Result<()> {
        let doomed = self.expand(paths)?;
        for location in &doomed {
            if location.path.file_name().is_none() {
                return Err(Error::RemovingRoot(location.uri()));
            }
            if !recursive && location.stat()?.is_some_and(|entry| entry.kind == Kind::Folder) {
                return Err(Error::RemovingFolder(location.uri()));
            }
        }
        let remove = |location: &Location| location.remove().and_then(|()| location.parent().sync_folder());
        Ok(self.change("rm", &doomed, || doomed.iter().try_for_each(remove))??)
    }

    /// A cluster's answer takes in its block map and its topology.
    fn locate(&self, paths: &[PathBuf]) -> Result<()> {
        let mut blocks = Vec::new();
        for path in paths {
            if self.global.cluster_file()?.is_some() {
                let found = Handle::current()
                    .block_on(self.global.client()?.locate(path_to_bytes(absolute(path)?)))?;
                found.warnings.iter().for_each(|warning| print::message(format_args!("warning: {warning}")));
                blocks.extend(found.blocks);
            } else {
                let (input, mut listing) = self.inputs(path)?;
                input.attempt("find the blocks of", |file_system, _| {
                    file_system.locate(&mut Vec::from_iter(&mut listing.files))
                })?;
                blocks.extend(listing.files.iter().flat_map(|file| file.block_places()));
            }
        }
        print::table(
            self.global,
            blocks.into_iter().map(block_row).collect(),
            &["path", "offset", "length", "hosts", "racks"],
        )
    }
}

fn print_files<'a>(files: impl Iterator<Item = &'a InputFile>) -> Result<()> {
    for file in files {
        let location = Location::parse(&file.path)?;
        if !print_from(&location, location.open(&file.entry)?)? {
            break;
        }
    }
    Ok(())
}

fn block_row(BlockPlace { path, offset, length, hosts, racks }: BlockPlace) -> Value {
    let path = bytes_to_path(&path).display().to_string();
    json!({"path": path, "offset": offset, "length": length, "hosts": hosts, "racks": racks})
}

/// Shows `each` the file at `location`, or what is in the folder there, to `depth` levels.
fn visit(location: &Location, depth: usize, each: &mut impl FnMut(&Location, &Entry)) -> Result<()> {
    let entry = location.existing()?;
    if entry.kind != Kind::Folder {
        each(location, &entry);
        return Ok(());
    }
    for (name, entry) in location.read_folder()? {
        each(&location.join(&name), &entry);
        if entry.kind == Kind::Folder && depth > 1 {
            visit(&location.join(name), depth - 1, each)?;
        }
    }
    Ok(())
}
