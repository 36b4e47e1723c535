//! Publishing without a rename. Attempts upload to the files' final keys, and leave the uploads open.
//!
//! ```text
//! write _PENDING ─▶ complete the winners' uploads ─▶ check sizes ─▶ write _SUCCESS ─▶ delete _PENDING
//! ```
//!
//! `_PENDING` is also the lock among jobs. Each object names its writer, so a repeated commit knows which
//! steps are done, and a failed one knows what it may delete.

use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::path::Path;

use mrs_proto::{OutputFile, Upload};

use super::S3;
use super::bucket::{for_each, wait};
use super::objects::{Depth, key};
use super::writer::{Ending, Writer};
use crate::commit::{Committer, Lifetime, Output, PENDING_MARKER, SUCCESS_MARKER, Winner};
use crate::{Error, Kind, NewFile, Result};

/// The writer of an attempt's files. That of the markers is the output's unique name alone.
fn writer(output: &Output, attempt: &str) -> String {
    format!("{}/{attempt}", output.unique)
}

fn exists_or(output: &Output, name: &str) -> impl FnOnce(io::Error) -> Error {
    move |cause| match cause.kind() {
        ErrorKind::AlreadyExists if name == PENDING_MARKER => Error::OutputClaimed(output.location.uri()),
        ErrorKind::AlreadyExists => Error::OutputExists(output.location.uri()),
        _ => output.location.join(name).cannot("publish")(cause),
    }
}

impl Committer for S3 {
    fn stage(&self, _: &Output, _: Lifetime) -> Result<()> {
        Ok(())
    }

    fn begin_attempt(&self, _: &Output, _: &str) -> Result<()> {
        Ok(())
    }

    fn create(&self, output: &Output, attempt: &str, name: &Path) -> Result<Box<dyn NewFile>> {
        let file = output.location.join(name);
        let upload =
            Writer::open(self.bucket.clone(), file.path.clone(), writer(output, attempt), Ending::Defer);
        Ok(upload.map_err(file.cannot("create"))?)
    }

    /// Its unfinished uploads went with their writers, and the others go when the job ends.
    fn abandon_attempt(&self, _: &Output, _: &str) -> Result<()> {
        Ok(())
    }

    fn publish(&self, output: &Output, winners: &[Winner]) -> Result<()> {
        let files = files_by_name(winners)?;
        if !wait(self.is_ours(output, PENDING_MARKER))? {
            if wait(self.is_ours(output, SUCCESS_MARKER))? {
                return Ok(());
            }
            // Someone else's output must not be marked even for a moment.
            if output.location.stat()?.is_some() {
                return Err(Error::OutputExists(output.location.uri()));
            }
            self.put_marker(output, PENDING_MARKER)?;
        }
        let present = self.names_in(output)?;
        let is_expected = |name: &str| files.contains_key(name) || is_marker(name);
        if !present.iter().all(|name| is_expected(name)) {
            return Err(Error::OutputExists(output.location.uri()));
        }
        wait(for_each(files.values(), |(winner, file)| {
            self.publish_file(output, winner, file, present.contains(&file.name))
        }))?;
        self.put_marker(output, SUCCESS_MARKER)?;
        wait(self.delete_from(output, PENDING_MARKER))
    }

    fn abort_uploads(&self, output: &Output, uploads: &[Upload]) -> Result<()> {
        wait(for_each(uploads, async |upload| {
            let file = output.location.join(&upload.name);
            self.bucket.abort(&file.path, &upload.id).await.map_err(file.cannot("abort the upload to"))
        }))
    }

    /// Undoes a commit that stopped part of the way.
    fn clean_up(&self, output: &Output) -> Result<()> {
        if !wait(self.is_ours(output, PENDING_MARKER))? {
            return Ok(());
        }
        let delete_if_ours = async |name: &str| match self.is_ours(output, name).await? {
            true => self.delete_from(output, name).await,
            false => Ok(()),
        };
        // Other programs trust `_SUCCESS`, so it goes first.
        wait(delete_if_ours(SUCCESS_MARKER))?;
        let names = self.names_in(output)?;
        wait(for_each(names.iter().filter(|name| !is_marker(name)), |name| delete_if_ours(name)))?;
        wait(self.delete_from(output, PENDING_MARKER))
    }
}

fn is_marker(name: &str) -> bool {
    [PENDING_MARKER, SUCCESS_MARKER].contains(&name)
}

fn files_by_name(winners: &[Winner]) -> Result<HashMap<&str, (&Winner, &OutputFile)>> {
    let mut files = HashMap::new();
    for (winner, file) in
        winners.iter().flat_map(|winner| winner.files.iter().map(move |file| (winner, file)))
    {
        winner.path_of(file)?;
        if is_marker(&file.name) || files.insert(&*file.name, (winner, file)).is_some() {
            return Err(Error::SameName { attempt: winner.attempt.clone(), name: file.name.clone() });
        }
    }
    Ok(files)
}

impl S3 {
    async fn is_ours(&self, output: &Output, name: &str) -> Result<bool> {
        let file = output.location.join(name);
        let found = self.bucket.head(&file.path).await.map_err(file.cannot("read"))?;
        Ok(found.is_some_and(|found| found.writer.split('/').next() == Some(&output.unique)))
    }

    fn names_in(&self, output: &Output) -> Result<HashSet<String>> {
        let all =
            self.bucket.list(&output.location.path, Depth::All).map_err(output.location.cannot("list"))?;
        Ok(all.into_iter().filter(|(_, entry)| entry.kind == Kind::File).map(|(name, _)| name).collect())
    }

    fn put_marker(&self, output: &Output, name: &str) -> Result<()> {
        wait(self.bucket.put_new(&output.location.path.join(name), &output.unique, Vec::new().into()))
            .map_err(exists_or(output, name))
    }

    async fn delete_from(&self, output: &Output, name: &str) -> Result<()> {
        let file = output.location.join(name);
        let delete = async { self.bucket.delete(key(&file.path)?.as_ref(), &[]).await };
        delete.await.map_err(file.cannot("delete"))
    }

    async fn publish_file(
        &self,
        output: &Output,
        winner: &Winner,
        file: &OutputFile,
        is_present: bool,
    ) -> Result<()> {
        let (path, writer) = (output.location.path.join(&file.name), writer(output, &winner.attempt));
        let complete = async {
            if !is_present {
                self.bucket.complete(&path, &writer, &serde_json::from_slice(&file.receipt)?).await?;
            }
            self.bucket.head(&path).await
        };
        match complete.await.map_err(exists_or(output, &file.name))? {
            Some(found) if found.writer != writer => Err(Error::OutputExists(output.location.uri())),
            found => winner.check_size(file, found.map(|found| found.entry)),
        }
    }
}
