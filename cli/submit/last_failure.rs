//! An embedded cluster ends with its command. So that `mrs job logs` and `rerun-task` work without one, the
//! attempt that failed the latest such job is kept in the user's own folder.

use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use mrs_client::Client;
use mrs_proto::{AttemptId, JobStatus, KeptFailure, LogQuery, Message};

use crate::{Error, Result};

fn path() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("mrs/last-failure"))
}

pub async fn keep(client: &Client, job: &JobStatus) -> Result<()> {
    let (Some(attempt), Some(path)) = (job.fatal_attempt(), path()) else { return Ok(()) };
    let attempt = attempt.to_string();
    let query = LogQuery { job: job.id.clone(), attempt: attempt.clone(), ..LogQuery::default() };
    // Only a map has a recipe.
    let (log, recipe) = (client.log_entries(query).await?, client.map_recipe(&attempt).await.ok());
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(&path);
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&KeptFailure { attempt, recipe, log }.encode_to_vec())?;
        Ok(file.persist(&path).map(drop)?)
    };
    write().map_err(Error::cannot("keep the failed attempt in", &path))
}

/// `id` is the attempt's or its job's.
pub fn load(id: &str) -> Result<KeptFailure> {
    let kept = path().and_then(|path| KeptFailure::decode(&std::fs::read(path).ok()?[..]).ok());
    let is_meant = |kept: &KeptFailure| {
        kept.attempt == id
            || kept.attempt.parse().is_ok_and(|attempt: AttemptId| attempt.job().to_string() == id)
    };
    kept.filter(is_meant).ok_or_else(|| Error::NotKept(id.into()))
}
