//! What a job ships to its tasks. The cluster takes plain files from this machine, so others are fetched
//! first, and folders are packed.

use std::fs::File;
use std::path::{Path, PathBuf};

use mrs_proto::{Packing, SideFile, bytes_to_path, path_to_bytes};
use mrs_storage::Location;
use rustix::fs::Access;
use tokio::runtime::Handle;

use super::generic::split_list;
use super::{GenericOptions, Resolve, StreamingError};
use crate::submit::{TemporaryFolder, absolute};
use crate::{Error, Global, Result};

#[derive(Default)]
pub struct SideFiles {
    /// Each with the path that it was found at.
    files: Vec<(PathBuf, SideFile)>,
    copies: Option<TemporaryFolder>,
}

impl SideFiles {
    /// Blocks. A path without a scheme is on this machine, except in the `cache` properties.
    pub fn gather(
        &mut self,
        options: &mut GenericOptions,
        global: &Global,
        resolve: Resolve<'_>,
    ) -> Result<()> {
        for (kind, given) in [("files", &options.files), ("archives", &options.archives)] {
            let mut listed =
                |name: String| split_list(options.properties.take(&name).unwrap_or_default().as_ref());
            let (local, cached) =
                (listed(format!("tmp{kind}")), listed(format!("mapreduce.job.cache.{kind}")));
            for written in given.iter().chain(&local).chain(&cached) {
                let file = match kind {
                    "files" => SideFile::file(written),
                    _ => SideFile::archive(written).map_err(mrs_client::Error::from)?,
                };
                let path = bytes_to_path(&file.path);
                let source = match absolute(path)? {
                    here if here.is_absolute() && !cached.contains(written) => here,
                    _ => resolve(path, &options.properties)?,
                };
                self.add(source, file, global)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, source: PathBuf, mut file: SideFile, global: &Global) -> Result<()> {
        if self.files.iter().any(|(known, other)| *known == source && other.name == file.name) {
            return Ok(());
        }
        let mut path = if source.is_absolute() { source.clone() } else { self.fetch(&source, global)? };
        if !path.exists() {
            return Err(StreamingError::NoSideFile(source).into());
        }
        if path.is_dir() {
            path = self.pack(&path)?;
            file.set_packing(Packing::Tar);
        }
        self.files.push((source, SideFile { path: path_to_bytes(path), ..file }));
        Ok(())
    }

    fn fetch(&mut self, uri: &Path, global: &Global) -> Result<PathBuf> {
        let site = match Location::is_in_warehouse(uri) {
            true => Handle::current().block_on(global.client()?.site())?,
            false => Default::default(),
        };
        let warehouse = (!site.warehouse.is_empty()).then(|| bytes_to_path(&site.warehouse));
        let copy = self.new_path("copy")?;
        Location::parse_within(warehouse, uri)?.copy_to(&Location::parse(&copy)?)?;
        Ok(copy)
    }

    fn pack(&mut self, folder: &Path) -> Result<PathBuf> {
        let path = self.new_path("tar")?;
        let pack = || {
            let mut archive = tar::Builder::new(File::create(&path)?);
            archive.sparse(false);
            archive.append_dir_all("", folder)?;
            archive.finish()
        };
        pack().map_err(Error::cannot("pack", folder))?;
        Ok(path)
    }

    fn new_path(&mut self, suffix: &str) -> Result<PathBuf> {
        let folder = self.copies.take().map_or_else(TemporaryFolder::create, Ok)?;
        Ok(self.copies.insert(folder).path().join(format!("{}.{suffix}", self.files.len())))
    }

    /// Makes a word of a command, if it is the path of a file here, name that file in the task's folder.
    ///
    /// Hadoop's in-process runner finds such a file even if it was not shipped, and so does a job without a
    /// cluster. Otherwise this returns a warning.
    pub fn lead_to(&mut self, word: &mut String, is_program: bool, is_embedded: bool) -> Option<String> {
        let path = Path::new(word);
        let first = path.strip_prefix(".").unwrap_or(path).iter().next()?;
        if self.files.iter().any(|(_, file)| first == &file.name[..]) {
            return None;
        }
        let real = path.canonicalize().ok().filter(|real| real.is_file())?;
        let shipped = self.files.iter().find(|(source, _)| source.canonicalize().is_ok_and(|it| it == real));
        match shipped {
            Some((_, file)) => word.clone_from(&file.name),
            None if path.is_absolute() || is_program && is_on_path(word) => {}
            // Only a shipped program gets its run bit.
            None if is_embedded && is_program && rustix::fs::access(&real, Access::EXEC_OK).is_err() => {
                let file = SideFile { path: path_to_bytes(&real), ..SideFile::file(path) };
                word.clone_from(&file.name);
                self.files.push((real, file));
            }
            None if is_embedded => *word = absolute(path).ok()?.to_str()?.into(),
            None => return Some(format!("{word} is here, but tasks will not find it; add -files {word}")),
        }
        None
    }

    pub fn list(&self) -> Vec<SideFile> {
        self.files.iter().map(|(_, file)| file.clone()).collect()
    }
}

fn is_on_path(program: &str) -> bool {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    !program.contains('/')
        && std::env::split_paths(&folders)
            .any(|folder| folder.is_absolute() && folder.join(program).is_file())
}
