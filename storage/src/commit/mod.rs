//! How a job's output comes to be: claimed, written by attempts, then published or thrown away.

mod by_rename;

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

pub(crate) use by_rename::{ByRename, staging_beside};
use dashmap::DashSet;
use mrs_proto::{FileLayout, OutputFile, OutputPlace, Upload, bytes_to_path, path_to_bytes};

use crate::{Entry, Error, Kind, Location, NewFile, Result};

/// Written last, or together with the rest.
pub const SUCCESS_MARKER: &str = "_SUCCESS";
/// Where there is no rename, marks an output while its files appear one by one.
pub const PENDING_MARKER: &str = "_PENDING";

/// The attempt whose files stand for a task in the job's output.
#[derive(Clone, Debug)]
pub struct Winner {
    pub attempt: String,
    pub files: Vec<OutputFile>,
}

impl Winner {
    /// Where one of its files goes, relative to the output.
    pub(crate) fn path_of<'a>(&self, file: &'a OutputFile) -> Result<&'a Path> {
        inside(&file.name).ok_or_else(|| self.wrong(file, "that this name leads outside it".into()))
    }

    /// Fails unless what was `found` is the file that it reported.
    pub(crate) fn check_size(&self, file: &OutputFile, found: Option<Entry>) -> Result<()> {
        match found {
            Some(found) if found.kind == Kind::File && found.size == file.size => Ok(()),
            Some(found) => Err(self.wrong(file, format!("{} bytes", found.size))),
            None => Err(self.wrong(file, "no such file".into())),
        }
    }

    fn wrong(&self, file: &OutputFile, found: String) -> Error {
        Error::WrongOutput {
            attempt: self.attempt.clone(),
            name: file.name.clone(),
            expected: file.size,
            found,
        }
    }
}

/// Keeps other jobs from taking an output path until it is dropped.
pub type Claim = Box<dyn Send + Sync>;

/// How long the record of a job outlives the process that claims its output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// The job is journalled, and goes on after a crash.
    Durable,
    /// The job dies with the process, so the next claimant may delete what it staged.
    Temporary,
}

/// One way to publish. Trackers make the calls that name an attempt, and the JobTracker the rest.
pub trait Committer: Sync {
    /// Makes whatever attempts need in order to write.
    fn stage(&self, output: &Output, lifetime: Lifetime) -> Result<()>;

    /// Fails unless this machine sees what `stage` made, and it has not been cleaned up.
    fn begin_attempt(&self, output: &Output, attempt: &str) -> Result<()>;

    /// Starts an attempt's file. `name` is relative, and stays inside the output.
    fn create(&self, output: &Output, attempt: &str, name: &Path) -> Result<Box<dyn NewFile>>;

    /// Frees what an attempt that did not succeed has written.
    fn abandon_attempt(&self, output: &Output, attempt: &str) -> Result<()>;

    /// Checks the winners' files and makes them, with `_SUCCESS`, appear durably and all at once, or
    /// else under `_PENDING`. Replaces nothing. Can be called again after a crash at any point.
    fn publish(&self, output: &Output, winners: &[Winner]) -> Result<()>;

    /// Frees those of the job's uploads that were not published. See [`NewFile::upload_id`].
    fn abort_uploads(&self, _output: &Output, _uploads: &[Upload]) -> Result<()> {
        Ok(())
    }

    /// Deletes whatever is still staged.
    fn clean_up(&self, output: &Output) -> Result<()>;
}

/// A job's output.
#[derive(Clone)]
pub struct Output {
    pub location: Location,
    /// Random, and the job's own.
    pub unique: String,
    pub layout: FileLayout,
}

impl Output {
    pub fn of(place: &OutputPlace) -> Result<Self> {
        let location = Location::parse(bytes_to_path(&place.path))?;
        Ok(Self { location, unique: place.unique.clone(), layout: place.layout.unwrap_or_default() })
    }

    pub fn place(&self) -> OutputPlace {
        OutputPlace {
            path: path_to_bytes(self.location.uri()),
            unique: self.unique.clone(),
            layout: Some(self.layout),
            transfer: None,
        }
    }

    pub fn committer(&self) -> &dyn Committer {
        self.location.file_system.committer()
    }

    /// Where an attempt's files go, if they are plain files that a worker can write by itself.
    pub fn plain_folder(&self, attempt: &str) -> Option<PathBuf> {
        self.location.file_system.prefix().is_empty().then(|| by_rename::attempt_folder(self, attempt).path)
    }

    /// Fails if `location` cannot be a job's output. Changes nothing. Returns how many folders it lacks,
    /// itself included.
    pub fn check(location: &Location) -> Result<usize> {
        location.file_system.check_public(&location.path)?;
        let mut missing = 0;
        for folder in location.ancestors() {
            match folder.stat()? {
                Some(_) if missing == 0 => return Err(Error::OutputExists(location.uri())),
                Some(_) => break,
                // Where `..` leads from a folder that is not there cannot be checked.
                None if folder.path.ends_with(Component::ParentDir) => {
                    return Err(location.cannot("create the output")(ErrorKind::NotFound));
                }
                None if folder.file_system.is_claimed(&folder) => {
                    return Err(Error::OutputClaimed(folder.uri()));
                }
                None => missing += 1,
            }
        }
        Ok(missing)
    }

    /// Claims the path and stages the output.
    pub fn prepare(&self, lifetime: Lifetime) -> Result<Claim> {
        let missing = Self::check(&self.location)?;
        if missing > 1 {
            self.location.parent().make_folders()?;
            self.location
                .ancestors()
                .skip(2)
                .take(missing - 1)
                .try_for_each(|folder| folder.sync_folder())?;
        }
        let claim = self.claim(lifetime)?;
        // The last holder of the claim may have published since the check.
        if self.location.stat()?.is_some() {
            return Err(Error::OutputExists(self.location.uri()));
        }
        self.committer().stage(self, lifetime).map(|()| claim)
    }

    pub fn claim(&self, lifetime: Lifetime) -> Result<Claim> {
        self.location.file_system.claim(&self.location, &self.unique, lifetime)
    }
}

/// `name` as a path, if it cannot lead out of the folder that it is relative to.
pub fn inside(name: &str) -> Option<&Path> {
    name.split('/').all(|step| !matches!(step, "" | "." | "..")).then(|| Path::new(name))
}

static CLAIMED: LazyLock<DashSet<PathBuf>> = LazyLock::new(DashSet::new);

pub(crate) fn claim_in_process(output: &Location) -> Result<Claim> {
    struct Held(PathBuf);
    impl Drop for Held {
        fn drop(&mut self) {
            CLAIMED.remove(&self.0);
        }
    }
    if CLAIMED.insert(output.uri()) {
        Ok(Box::new(Held(output.uri())))
    } else {
        Err(Error::OutputClaimed(output.uri()))
    }
}

pub(crate) fn is_claimed_in_process(output: &Location) -> bool {
    CLAIMED.contains(&output.uri())
}
