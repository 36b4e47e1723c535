//! The journal: what cannot be asked of the trackers again, in SQLite. Values are the messages of
//! `journal.proto`.

use std::collections::HashSet;
use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mrs_proto::{JobId, JobProgress, Message, OutputPlace, Role, TaskKind, Upload};
use rusqlite::types::{FromSql, ToSql};
use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::identity::STANDING;
use crate::scheduler::{Record, Saved, SavedJob};

/// Entry `n` takes the schema from version `n` to `n + 1`. The version is SQLite's `user_version`.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
    CREATE TABLE jobs (number INTEGER PRIMARY KEY, id TEXT NOT NULL, accepted BLOB NOT NULL);
    CREATE TABLE progress (job INTEGER PRIMARY KEY, progress BLOB NOT NULL);
    CREATE TABLE winners (
        job INTEGER, kind INTEGER, task INTEGER, attempt TEXT NOT NULL, output BLOB NOT NULL,
        PRIMARY KEY (job, kind, task)
    );
    CREATE TABLE uploads (
        output TEXT, name TEXT, id TEXT, job INTEGER NOT NULL, place BLOB NOT NULL, PRIMARY KEY (output, name, id)
    );
    CREATE TABLE history (
        position INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, key TEXT NOT NULL, status BLOB NOT NULL
    );
    CREATE TABLE audit (position INTEGER PRIMARY KEY, entry BLOB NOT NULL, is_control INTEGER NOT NULL);
    CREATE INDEX control_changes ON audit (position) WHERE is_control;
    CREATE TABLE roster (name TEXT PRIMARY KEY, identity BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE drained_hosts (host TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE users (name TEXT PRIMARY KEY, role INTEGER NOT NULL, token_hash TEXT NOT NULL) WITHOUT ROWID;
"];

/// Why the journal cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("the journal failed: {0}; check the space and health of the state folder's disk")]
    Database(#[from] rusqlite::Error),
    #[error("cannot write the journal: {0}; check the space and health of the state folder's disk")]
    File(#[from] std::io::Error),
    #[error("the journal has schema version {0}, which needs a newer mrs")]
    TooNew(u32),
    #[error("the journal is damaged ({0}); restore the state folder from a backup")]
    Damaged(Box<dyn std::error::Error + Send + Sync>),
}

pub(super) type Result<T> = std::result::Result<T, JournalError>;

/// Calls block, and take turns.
pub struct Journal {
    connection: Mutex<Connection>,
    /// The folder for large jobs. A journal in memory has none.
    pub(super) large_jobs: Option<PathBuf>,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        // It holds the cluster's keys. SQLite gives its other files the same mode.
        File::options().append(true).create(true).mode(0o600).open(path)?;
        let connection = Connection::open(path)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        let large_jobs = path.with_extension("jobs");
        DirBuilder::new().recursive(true).mode(0o700).create(&large_jobs)?;
        Ok(Self { large_jobs: Some(large_jobs), ..Self::migrate(connection)? })
    }

    pub fn in_memory() -> Result<Self> {
        Self::migrate(Connection::open_in_memory()?)
    }

    fn migrate(mut connection: Connection) -> Result<Self> {
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let missing = MIGRATIONS.get(version as usize..).ok_or(JournalError::TooNew(version))?;
        let transaction = connection.transaction()?;
        missing.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
        Ok(Self { connection: Mutex::new(connection), large_jobs: None })
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `change` in one transaction. Unsynced, it survives the process's death but not the machine's.
    pub(super) fn change(&self, sync: bool, change: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        let mut connection = self.lock();
        connection.pragma_update(None, "synchronous", if sync { "FULL" } else { "NORMAL" })?;
        let transaction = connection.transaction()?;
        change(&transaction)?;
        Ok(transaction.commit()?)
    }

    pub fn fact<T: FromSql>(&self, name: &str) -> Result<Option<T>> {
        let value = self.lock().query_row("SELECT value FROM facts WHERE name = ?", [name], |row| row.get(0));
        Ok(value.optional()?.flatten())
    }

    pub fn set_fact(&self, name: &str, value: impl ToSql) -> Result<()> {
        self.change(true, |connection| set_fact(connection, name, value))
    }

    /// Begins a new epoch, and returns what the last one left.
    pub fn start(&self) -> Result<Saved> {
        let epoch = self.fact::<u32>("epoch")?.map_or(0, |last| last + 1);
        self.set_fact("epoch", epoch)?;
        let (last_job, standing) = (self.fact("last_job")?.unwrap_or(0), self.fact::<Vec<u8>>(STANDING)?);
        let connection = self.lock();
        let job = |row: &Row<'_>| {
            let winner = |row: &Row<'_>| Ok((parse(row, 0)?, decode(row, 1)?));
            let winners = rows(
                &connection,
                "SELECT attempt, output FROM winners WHERE job = ?",
                [row.get::<_, u32>(3)?],
                winner,
            )?;
            Ok(SavedJob {
                id: parse(row, 0)?,
                accepted: Arc::new(self.whole_job(decode(row, 1)?)?),
                progress: decode(row, 2)?,
                winners,
            })
        };
        let finished = |row: &Row<'_>| Ok((parse(row, 0)?, row.get(1)?, decode(row, 2)?));
        let saved = Saved {
            epoch,
            last_job,
            standing: Message::decode(&standing.unwrap_or_default()[..]).map_err(damaged)?,
            roster: rows(&connection, "SELECT identity FROM roster", [], |row| decode(row, 0))?,
            drained_hosts: rows(&connection, "SELECT host FROM drained_hosts", [], |row| Ok(row.get(0)?))?,
            jobs: rows(
                &connection,
                "SELECT id, accepted, progress, number FROM jobs JOIN progress ON job = number",
                [],
                job,
            )?,
            history: rows(
                &connection,
                "SELECT id, key, status FROM history ORDER BY position",
                [],
                finished,
            )?,
        };
        let keys: HashSet<_> = saved.jobs.iter().map(|job| &job.accepted.key[..]).collect();
        self.remove_job_files_but(|key| keys.contains(key));
        Ok(saved)
    }

    /// Writes all of the records or none.
    pub fn write(&self, records: &[&Record]) -> Result<()> {
        let finished_in_file = |record: &&Record| match record {
            Record::JobFinished(_, key, _) => self.job_file(key).filter(|path| path.exists()),
            _ => None,
        };
        // A job that a power cut brought back would need its file.
        let spent: Vec<_> = records.iter().filter_map(finished_in_file).collect();
        let sync = !spent.is_empty() || records.iter().any(|record| record.needs_sync());
        self.change(sync, |connection| records.iter().try_for_each(|record| apply(connection, record)))?;
        Ok(spent.iter().try_for_each(std::fs::remove_file)?)
    }

    /// Deletes a few of the winners that finished jobs have left, and says whether there were any.
    pub fn prune_winners(&self) -> Result<bool> {
        let query = "SELECT job FROM progress WHERE job NOT IN (SELECT number FROM jobs) LIMIT 1";
        let Some(job) = rows(&self.lock(), query, [], |row| Ok(row.get(0)?))?.pop() else { return Ok(false) };
        self.change(false, |connection| delete_some_winners(connection, job)).map(|()| true)
    }

    /// Returns false, and records nothing, if the job's attempts are over. A job's end is journalled before
    /// its uploads are read, so none is missed.
    pub fn add_upload(&self, job: JobId, place: &OutputPlace, upload: &Upload) -> Result<bool> {
        let mut is_running = false;
        self.change(true, |connection| {
            let query = "SELECT progress FROM jobs JOIN progress ON job = number WHERE number = ? AND id = ?";
            let progress: Vec<JobProgress> =
                rows(connection, query, params![job.number, job.to_string()], |row| decode(row, 0))?;
            is_running = progress.iter().any(|progress| !progress.publishing && progress.outcome.is_none());
            let values = params![place.unique, upload.name, upload.id, job.number, place.encode_to_vec()];
            if is_running {
                run(connection, "REPLACE INTO uploads VALUES (?, ?, ?, ?, ?)", values)
            } else {
                Ok(())
            }
        })?;
        Ok(is_running)
    }

    /// By the output's unique name.
    pub fn uploads(&self, output: &str) -> Result<Vec<Upload>> {
        let upload = |row: &Row<'_>| Ok(Upload { name: row.get(0)?, id: row.get(1)? });
        rows(&self.lock(), "SELECT name, id FROM uploads WHERE output = ?", [output], upload)
    }

    pub fn forget_uploads(&self, output: &str) -> Result<()> {
        self.change(false, |connection| run(connection, "DELETE FROM uploads WHERE output = ?", [output]))
    }

    /// The outputs of finished jobs whose uploads have not been forgotten.
    pub fn outputs_left_with_uploads(&self) -> Result<Vec<OutputPlace>> {
        let query = "SELECT place FROM uploads WHERE job NOT IN (SELECT number FROM jobs) GROUP BY output";
        rows(&self.lock(), query, [], |row| decode(row, 0))
    }

    /// Each user's name, role and token hash.
    pub fn users(&self) -> Result<Vec<(String, Role, String)>> {
        let user = |row: &Row<'_>| {
            Ok((row.get(0)?, row.get::<_, i32>(1)?.try_into().map_err(damaged)?, row.get(2)?))
        };
        rows(&self.lock(), "SELECT name, role, token_hash FROM users", [], user)
    }

    pub fn add_user(&self, name: &str, role: Role, token_hash: &str) -> Result<()> {
        self.change(true, |connection| {
            run(connection, "INSERT INTO users VALUES (?, ?, ?)", params![name, role as i32, token_hash])
        })
    }

    pub fn remove_user(&self, name: &str) -> Result<()> {
        self.change(true, |connection| run(connection, "DELETE FROM users WHERE name = ?", [name]))
    }
}

fn apply(connection: &Connection, record: &Record) -> Result<()> {
    let run = |statement, values: &[&dyn ToSql]| run(connection, statement, values);
    match record {
        Record::JobAccepted(id, job) => {
            set_fact(connection, "last_job", id.number)?;
            let remainder = job.is_in_file.then(|| super::large_jobs::remainder(job));
            let job = remainder.as_ref().unwrap_or(job);
            run("INSERT INTO jobs VALUES (?, ?, ?)", params![id.number, id.to_string(), job.encode_to_vec()])
        }
        Record::JobProgress(id, progress) => {
            run("REPLACE INTO progress VALUES (?, ?)", params![id.number, progress.encode_to_vec()])
        }
        Record::TaskWon(attempt, output) => {
            let task = attempt.task;
            let values = params![
                task.job.number,
                task.kind as u8,
                task.index,
                attempt.to_string(),
                output.encode_to_vec()
            ];
            run("REPLACE INTO winners VALUES (?, ?, ?, ?, ?)", values)
        }
        Record::ReducesUndone(id) => {
            run("DELETE FROM winners WHERE job = ? AND kind = ?", params![id.number, TaskKind::Reduce as u8])
        }
        Record::JobFinished(id, key, status) => {
            run("DELETE FROM jobs WHERE number = ?", params![id.number])?;
            delete_some_winners(connection, id.number)?;
            run(
                "INSERT INTO history (id, key, status) VALUES (?, ?, ?)",
                params![id.to_string(), key, status.encode_to_vec()],
            )
        }
        Record::JobForgotten(id) => run("DELETE FROM history WHERE id = ?", params![id.to_string()]),
        Record::Standing(standing) => set_fact(connection, STANDING, standing.encode_to_vec()),
        Record::Audit(entry) => super::audit::append(connection, entry),
        Record::TrackerJoined(tracker) => {
            run("REPLACE INTO roster VALUES (?, ?)", params![tracker.name, tracker.encode_to_vec()])
        }
        Record::TrackerLeft(name) => run("DELETE FROM roster WHERE name = ?", params![name]),
        Record::HostDrained(host, true) => run("REPLACE INTO drained_hosts VALUES (?)", params![host]),
        Record::HostDrained(host, false) => run("DELETE FROM drained_hosts WHERE host = ?", params![host]),
    }
}

/// Of a finished job. Deleting a million at once would hold up the scheduler, so the job's progress stays
/// for as long as any are left.
fn delete_some_winners(connection: &Connection, job: u32) -> Result<()> {
    let some = "DELETE FROM winners WHERE rowid IN (SELECT rowid FROM winners WHERE job = ? LIMIT 1000)";
    run(connection, some, [job])?;
    let if_none = "DELETE FROM progress WHERE job = ?1 AND NOT EXISTS (SELECT * FROM winners WHERE job = ?1)";
    run(connection, if_none, [job])
}

pub(super) fn set_fact(connection: &Connection, name: &str, value: impl ToSql) -> Result<()> {
    run(connection, "REPLACE INTO facts VALUES (?, ?)", params![name, value])
}

pub(super) fn run(connection: &Connection, statement: &str, values: impl Params) -> Result<()> {
    connection.prepare_cached(statement)?.execute(values)?;
    Ok(())
}

pub(super) fn rows<T>(
    connection: &Connection,
    query: &str,
    values: impl Params,
    read: impl FnMut(&Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    connection.prepare_cached(query)?.query_and_then(values, read)?.collect()
}

pub(super) fn decode<M: Message + Default>(row: &Row<'_>, column: usize) -> Result<M> {
    M::decode(row.get_ref(column)?.as_blob().map_err(damaged)?).map_err(damaged)
}

fn parse<Id: std::str::FromStr<Err = mrs_proto::BadId>>(row: &Row<'_>, column: usize) -> Result<Id> {
    row.get_ref(column)?.as_str().map_err(damaged)?.parse().map_err(damaged)
}

pub(super) fn damaged(cause: impl std::error::Error + Send + Sync + 'static) -> JournalError {
    JournalError::Damaged(cause.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_winners_of_a_large_job_are_deleted_in_steps() {
        let (journal, job) = (Journal::in_memory().unwrap(), JobId { number: 1, stamp: 1 });
        let won = |index| {
            let task = mrs_proto::TaskId { job, kind: TaskKind::Map, index };
            Record::TaskWon(mrs_proto::AttemptId { task, number: 0 }, Default::default())
        };
        let mut records =
            vec![Record::JobAccepted(job, Arc::default()), Record::JobProgress(job, Box::default())];
        records.extend((0..2500).map(won).chain([Record::JobFinished(job, "key".into(), Box::default())]));
        journal.write(&records.iter().collect::<Vec<_>>()).unwrap();
        assert!(journal.start().unwrap().jobs.is_empty());
        let left = || rows(&journal.lock(), "SELECT job FROM winners", [], |_| Ok(())).unwrap().len();
        assert_eq!(left(), 1500);
        let steps = [(); 3].map(|()| (journal.prune_winners().unwrap(), left()));
        assert_eq!(steps, [(true, 500), (true, 0), (false, 0)]);
    }

    #[test]
    fn a_journal_from_a_newer_mrs_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.db");
        assert_eq!(Journal::open(&path).unwrap().start().unwrap().epoch, 0);
        assert_eq!(Journal::open(&path).unwrap().start().unwrap().epoch, 1);
        Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
        assert!(matches!(Journal::open(&path), Err(JournalError::TooNew(99))));
    }
}
