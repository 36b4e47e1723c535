//! Staging and publishing an output.
//!
//! ```text
//! .mrs-<unique>/attempts/<attempt id>/part-00000    where attempts write
//! .mrs-<unique>/result/                             the winners' files, renamed to the output at last
//! ```

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use mrs_proto::{OutputFile, OutputPlace, path_to_bytes};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::claim::ClaimFile;
use crate::error::cannot;
use crate::private_folder::refuse_private;
use crate::{Claim, Error, Lifetime, Result, Winner};

pub(super) const ATTEMPTS: &str = "attempts";
const RESULT: &str = "result";
/// An attempt that is being killed can still add a file to a folder that is being deleted.
const REMOVE_TRIES: usize = 20;

pub(super) fn staging_beside(output: &Path, unique: &str) -> PathBuf {
    output.with_file_name(format!(".mrs-{unique}"))
}

pub(super) fn check(output: &Path) -> Result<()> {
    refuse_private(output)?;
    match output.symlink_metadata() {
        Ok(_) => return Err(Error::OutputExists(output.into())),
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            return Err(cannot("create the output", output)(cause));
        }
        Err(_) => {}
    }
    for missing in output.ancestors().take_while(|path| !path.exists()) {
        // Where `..` leads from a folder that is not there cannot be checked.
        if missing.ends_with(Component::ParentDir) {
            return Err(cannot("create the output", output)(ErrorKind::NotFound));
        }
        if ClaimFile::is_held(missing) {
            return Err(Error::OutputClaimed(missing.into()));
        }
    }
    Ok(())
}

pub(super) fn prepare(output: &Path, unique: &str, lifetime: Lifetime) -> Result<(OutputPlace, Claim)> {
    let output: PathBuf = output.components().collect();
    check(&output)?;
    let parent = output.parent().unwrap_or(&output);
    let new_parents = parent.ancestors().take_while(|path| !path.exists()).count();
    fs::create_dir_all(parent).map_err(cannot("create", parent))?;
    let claim = ClaimFile::take(&output, (lifetime == Lifetime::Temporary).then_some(unique))?;
    // The last holder of the claim may have published since the check.
    if output.exists() {
        return Err(Error::OutputExists(output));
    }
    let staging = staging_beside(&output, unique);
    for folder in [RESULT, ATTEMPTS] {
        fs::create_dir_all(staging.join(folder)).map_err(cannot("create", &staging))?;
    }
    // A journalled job needs its staging after a power cut, and any output needs its parents.
    let skip = if lifetime == Lifetime::Durable { 0 } else { 2 };
    staging.ancestors().take(new_parents + 2).skip(skip).try_for_each(sync)?;
    Ok((OutputPlace { path: path_to_bytes(output), staging: path_to_bytes(staging) }, Box::new(claim)))
}

pub(super) fn publish(staging: &Path, output: &Path, winners: &[Winner]) -> Result<()> {
    let (attempts, result) = (staging.join(ATTEMPTS), staging.join(RESULT));
    attempts.metadata().map_err(cannot("find the staged output", staging))?;
    // Only publishing takes the result out of the staging.
    if result.try_exists().map_err(cannot("read", &result))? {
        for winner in winners {
            winner.files.iter().try_for_each(|file| gather(&attempts, &winner.attempt, file, &result))?;
        }
        File::create(result.join("_SUCCESS")).map_err(cannot("write in", &result))?;
        sync(&result)?;
        rename_to_new(&result, output).map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty => Error::OutputExists(output.into()),
            _ => cannot("publish", output)(cause),
        })?;
    } else if !output.join("_SUCCESS").exists() {
        return Err(cannot("find the staged output", &result)(ErrorKind::NotFound));
    }
    sync(output.parent().unwrap_or(output))
}

/// Moves a winner's file into the result, unless an earlier try did, and checks its size there.
fn gather(attempts: &Path, attempt: &str, file: &OutputFile, result: &Path) -> Result<()> {
    let wrong = |found: String| Error::WrongOutput {
        attempt: attempt.into(),
        name: file.name.clone(),
        expected: file.size,
        found,
    };
    if Path::new(&file.name).file_name() != Some(file.name.as_ref()) {
        return Err(wrong("that this is not a plain file name".into()));
    }
    let (source, target) = (attempts.join(attempt).join(&file.name), result.join(&file.name));
    match fs::rename(&source, &target) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cannot("move", &source)(cause)),
        _ => {}
    }
    match target.symlink_metadata() {
        Ok(found) if found.is_file() && found.len() == file.size => Ok(()),
        Ok(found) => Err(wrong(format!("{} bytes", found.len()))),
        Err(_) => Err(wrong("no such file".into())),
    }
}

fn rename_to_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS lacks the flag. A plain rename of a folder can replace nothing but an empty folder.
        Err(Errno::INVAL | Errno::NOSYS) if to.symlink_metadata().is_ok() => {
            Err(ErrorKind::AlreadyExists.into())
        }
        Err(Errno::INVAL | Errno::NOSYS) => fs::rename(from, to),
        outcome => Ok(outcome?),
    }
}

fn sync(folder: &Path) -> Result<()> {
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(cannot("sync", folder))
}

pub(super) fn remove_staging(staging: &Path) -> Result<()> {
    let mut tries = std::iter::repeat_with(|| fs::remove_dir_all(staging)).take(REMOVE_TRIES);
    match tries.find(|outcome| !matches!(outcome, Err(cause) if cause.kind() == ErrorKind::DirectoryNotEmpty))
    {
        Some(Err(cause)) if cause.kind() != ErrorKind::NotFound => Err(cannot("delete", staging)(cause)),
        Some(_) => Ok(()),
        None => Err(cannot("delete", staging)(ErrorKind::DirectoryNotEmpty)),
    }
}
