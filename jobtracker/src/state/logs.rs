//! What tasks print, in one file for each job, so that a log outlives its tracker.
//!
//! Each entry is a line: the attempt, its host and the text, between tabs, with `\` and line ends escaped. So
//! neither an offset that a client made up nor a write that a crash cut short can harm the entries after it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::PathBuf;

use mrs_proto::text::Size;
use mrs_proto::{AttemptId, JobId, LogEntry, LogPage};
use tokio::sync::watch;

const MAX_JOB_LOG: Size = Size(64 << 20);
const MAX_ENTRY_BYTES: usize = 32 << 10;
const PAGE_BYTES: usize = 256 << 10;

pub struct TaskLogs {
    folder: PathBuf,
    pub growth: watch::Sender<()>,
}

impl TaskLogs {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, growth: watch::Sender::default() }
    }

    fn path(&self, job: JobId) -> PathBuf {
        self.folder.join(format!("{job}.log"))
    }

    pub fn append(&self, attempt: AttemptId, host: &str, text: &[u8]) -> io::Result<()> {
        let mut file = File::options().append(true).create(true).open(self.path(attempt.job()))?;
        let size = file.metadata()?.len();
        if size >= MAX_JOB_LOG.0 {
            return Ok(());
        }
        let (heading, mut lines) = (format!("{attempt}\t{}\t", host.escape_debug()), Vec::new());
        let mut rest = text;
        while !rest.is_empty() {
            // Not in the middle of a character, which takes up to four bytes.
            let is_boundary = |&at: &usize| rest.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
            let length = (MAX_ENTRY_BYTES..MAX_ENTRY_BYTES + 4).find(is_boundary).unwrap_or(MAX_ENTRY_BYTES);
            let (piece, later) = rest.split_at(length.min(rest.len()));
            encode(&heading, piece, &mut lines);
            rest = later;
        }
        if size + lines.len() as u64 >= MAX_JOB_LOG.0 {
            let notice = format!(
                "\n[mrs: the job's log has reached the limit of {MAX_JOB_LOG}; the rest is dropped]\n"
            );
            encode(&heading, notice.as_bytes(), &mut lines);
        }
        file.write_all(&lines)?;
        self.growth.send_replace(());
        Ok(())
    }

    /// The entries from `offset` on: those of one attempt, or of all if `attempt` is empty.
    pub fn read(&self, job: JobId, attempt: &str, offset: u64) -> io::Result<LogPage> {
        let mut page = LogPage { next_offset: offset, is_at_end: true, ..LogPage::default() };
        let mut file = match File::open(self.path(job)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(page),
            file => BufReader::new(file?),
        };
        file.seek(SeekFrom::Start(offset.min(2 * MAX_JOB_LOG.0)))?;
        let (mut line, mut bytes) = (Vec::new(), 0);
        while bytes < PAGE_BYTES {
            line.clear();
            file.read_until(b'\n', &mut line)?;
            let Some(whole) = line.strip_suffix(b"\n") else { return Ok(page) };
            page.next_offset += line.len() as u64;
            if let Some(entry) = decode(whole, attempt) {
                bytes += line.len();
                page.entries.push(entry);
            }
        }
        Ok(LogPage { is_at_end: false, ..page })
    }

    /// The offset from which one page reaches the end.
    pub fn last_page(&self, job: JobId) -> u64 {
        self.path(job).metadata().map_or(0, |file| file.len().saturating_sub(PAGE_BYTES as u64 - 1))
    }

    pub fn remove(&self, job: JobId) {
        // Most jobs have none.
        let _ = std::fs::remove_file(self.path(job));
    }
}

fn encode(heading: &str, text: &[u8], lines: &mut Vec<u8>) {
    lines.extend(heading.bytes());
    for &byte in text {
        match byte {
            b'\n' => lines.extend(br"\n"),
            b'\\' => lines.extend(br"\\"),
            _ => lines.push(byte),
        }
    }
    lines.push(b'\n');
}

fn decode(line: &[u8], wanted: &str) -> Option<LogEntry> {
    let mut fields = line.splitn(3, |&byte| byte == b'\t');
    let attempt = str::from_utf8(fields.next()?).ok().filter(|id| wanted.is_empty() || *id == wanted)?;
    attempt.parse::<AttemptId>().ok()?;
    let (host, mut escaped) = (String::from_utf8_lossy(fields.next()?), fields.next()?.iter().copied());
    let text = std::iter::from_fn(|| match escaped.next()? {
        b'\\' => escaped.next().map(|byte| if byte == b'n' { b'\n' } else { byte }),
        byte => Some(byte),
    });
    Some(LogEntry { attempt: attempt.into(), host: host.into(), text: text.collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attempts_bytes_come_back_whole_in_pages_from_any_offset() {
        let folder = tempfile::tempdir().unwrap();
        let logs = TaskLogs::new(folder.path().into());
        let [one, other] =
            [0, 1].map(|map| format!("attempt_1_0001_m_00000{map}_0").parse::<AttemptId>().unwrap());
        let printed = b"a\\n\n\t\xff\\".repeat(PAGE_BYTES / 4);
        logs.append(one, "h", &printed).unwrap();
        logs.append(other, "h", b"other").unwrap();
        let (mut text, mut page, mut pages) = (Vec::<u8>::new(), LogPage::default(), 0);
        while !page.is_at_end {
            page = logs.read(one.job(), &one.to_string(), page.next_offset).unwrap();
            text.extend(page.entries.iter().flat_map(|entry| &entry.text));
            pages += 1;
        }
        assert!(printed == text && pages > 1);
        assert_eq!(logs.read(one.job(), &other.to_string(), 7).unwrap().entries[0].text, b"other");
        assert!(logs.read(one.job(), "", u64::MAX).unwrap().entries.is_empty());
    }
}
