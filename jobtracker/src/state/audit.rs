//! The audit log, which is a table of the journal so that it changes in the same transaction as what it tells of.

use mrs_proto::{AuditEntry, AuditPage, Message};
use rusqlite::{Connection, Row, params};

use super::Journal;
use super::journal::{Result, decode, rows, run};

/// Whoever falls further behind than this sees a gap, and must compare the whole tree instead.
const KEPT_ENTRIES: i64 = 10_000_000;

pub(super) fn append(connection: &Connection, entry: &AuditEntry) -> Result<()> {
    let values = params![entry.encode_to_vec(), matches!(&entry.action[..], "gate" | "site")];
    run(connection, "INSERT INTO audit (entry, is_control) VALUES (?, ?)", values)?;
    run(connection, "DELETE FROM audit WHERE position <= ?", [connection.last_insert_rowid() - KEPT_ENTRIES])
}

fn entry(row: &Row<'_>) -> Result<AuditEntry> {
    Ok(AuditEntry { position: row.get::<_, i64>(0)? as u64, ..decode(row, 1)? })
}

impl Journal {
    /// The changes to gates and to the site's role, the newest first.
    pub fn last_control_changes(&self, limit: u32) -> Result<Vec<AuditEntry>> {
        let query = "SELECT position, entry FROM audit WHERE is_control ORDER BY position DESC LIMIT ?";
        rows(&self.lock(), query, [limit], entry)
    }

    /// Up to `limit` entries after a position, or else the last ones.
    pub fn read_audit(&self, after: Option<u64>, limit: u32, now: u64) -> Result<AuditPage> {
        let connection = self.lock();
        let last: i64 =
            connection.query_row("SELECT coalesce(max(position), 0) FROM audit", [], |row| row.get(0))?;
        let after = after.map_or(last - i64::from(limit), |after| after.try_into().unwrap_or(i64::MAX));
        let query = "SELECT position, entry FROM audit WHERE position > ? ORDER BY position LIMIT ?";
        Ok(AuditPage {
            entries: rows(&connection, query, params![after, limit], entry)?,
            last_position: last as u64,
            now,
        })
    }
}
