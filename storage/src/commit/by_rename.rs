//! Publishing with one rename, from a hidden sibling of the output.
//!
//! ```text
//! .mrs-<unique>/attempts/<attempt id>/part-00000    where attempts write
//! .mrs-<unique>/result/                             the winners' files, renamed to the output at last
//! ```

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use mrs_proto::OutputFile;

use super::{Committer, Lifetime, Output, SUCCESS_MARKER, Winner};
use crate::{Error, Location, NewFile, Result};

const ATTEMPTS: &str = "attempts";
const RESULT: &str = "result";

pub(crate) struct ByRename;

pub(crate) fn staging_beside(output: &Location, unique: &str) -> Location {
    output.sibling(format!(".mrs-{unique}"))
}

fn staging(output: &Output) -> Location {
    staging_beside(&output.location, &output.unique)
}

pub(super) fn attempt_folder(output: &Output, attempt: &str) -> Location {
    staging(output).join(ATTEMPTS).join(attempt)
}

impl Committer for ByRename {
    fn stage(&self, output: &Output, lifetime: Lifetime) -> Result<()> {
        let staging = staging(output);
        [RESULT, ATTEMPTS].into_iter().try_for_each(|folder| staging.join(folder).make_folders())?;
        if lifetime == Lifetime::Durable {
            staging.ancestors().take(2).try_for_each(|folder| folder.sync_folder())?;
        }
        Ok(())
    }

    fn begin_attempt(&self, output: &Output, attempt: &str) -> Result<()> {
        // Never its parents: they exist only where the JobTracker made them, and while the job lives.
        attempt_folder(output, attempt)
            .attempt("create", |file_system, path| file_system.make_folder(path, false))
    }

    fn create(&self, output: &Output, attempt: &str, name: &Path) -> Result<Box<dyn NewFile>> {
        let folder = attempt_folder(output, attempt);
        make_folders_for(name, &folder, &mut BTreeSet::new())?;
        folder.join(name).attempt("create", |file_system, path| file_system.create(path, output.layout))
    }

    fn abandon_attempt(&self, output: &Output, attempt: &str) -> Result<()> {
        attempt_folder(output, attempt).remove()
    }

    fn publish(&self, output: &Output, winners: &[Winner]) -> Result<()> {
        let (result, target) = (staging(output).join(RESULT), &output.location);
        // Only publishing takes the result out of the staging.
        if result.stat()?.is_some() {
            assemble(output, winners, &result)?;
            result.file_system.rename(&result.path, &target.path).map_err(|cause| match cause.kind() {
                ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty => Error::OutputExists(target.uri()),
                _ => target.cannot("publish")(cause),
            })?;
            // A job that fails leaves no output.
            let take_back = |_: &Error| drop(target.file_system.rename(&target.path, &result.path));
            return target.parent().sync_folder().inspect_err(take_back);
        }
        if result.sibling(ATTEMPTS).stat()?.is_none() || target.join(SUCCESS_MARKER).stat()?.is_none() {
            return Err(result.cannot("find the staged output")(ErrorKind::NotFound));
        }
        target.parent().sync_folder()
    }

    fn clean_up(&self, output: &Output) -> Result<()> {
        staging(output).remove()
    }
}

fn assemble(output: &Output, winners: &[Winner], result: &Location) -> Result<()> {
    let mut subfolders = BTreeSet::new();
    for winner in winners {
        let folder = attempt_folder(output, &winner.attempt);
        for file in &winner.files {
            let name = winner.path_of(file)?;
            make_folders_for(name, result, &mut subfolders)?;
            gather(&folder.join(name), &result.join(name), winner, file)?;
        }
    }
    let marker = result.join(SUCCESS_MARKER);
    if marker.stat()?.is_none() {
        marker.attempt("create", |file_system, path| file_system.create(path, output.layout)?.finish())?;
    }
    subfolders.iter().try_for_each(|folder| result.join(folder).sync_folder())?;
    result.sync_folder()
}

/// Makes the folders under `base` that lead to `name`, other than those already `made`. Never `base` itself.
fn make_folders_for(name: &Path, base: &Location, made: &mut BTreeSet<PathBuf>) -> Result<()> {
    let mut folder = PathBuf::new();
    for step in name.parent().into_iter().flatten() {
        folder.push(step);
        if made.insert(folder.clone()) {
            base.join(&folder).attempt("create", |file_system, path| {
                match file_system.make_folder(path, false) {
                    Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(()),
                    outcome => outcome,
                }
            })?;
        }
    }
    Ok(())
}

/// Moves a winner's file into the result, unless an earlier try did, and checks its size there.
fn gather(source: &Location, target: &Location, winner: &Winner, file: &OutputFile) -> Result<()> {
    if let Err(cause) = source.file_system.rename(&source.path, &target.path)
        && source.stat()?.is_some()
    {
        return Err(match cause.kind() {
            ErrorKind::AlreadyExists => {
                Error::SameName { attempt: winner.attempt.clone(), name: file.name.clone() }
            }
            _ => source.cannot("move")(cause),
        });
    }
    winner.check_size(file, target.stat()?)
}
