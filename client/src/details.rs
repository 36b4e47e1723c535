//! One job in detail: its attempts, failures, reducers, settings and logs.

use std::path::Path;

use mrs_proto::{
    AttemptPage, AttemptQuery, AttemptRef, JobDetail, JobDetailQuery, JobFileRef, LogEntry, LogPage,
    LogQuery, MapRecipe,
};
use tokio::io::AsyncWriteExt;

use crate::calls::call;
use crate::{Client, Error, Result};

impl Client {
    /// The job's distinct failures, its settings, and the `max_reducers` reducers with the most input.
    pub async fn job_detail(&self, job: &str, max_reducers: u32) -> Result<JobDetail> {
        call!(self, details_stub.get_job_detail, JobDetailQuery { job: job.into(), max_reducers })
    }

    /// A page of the job's attempts, or a timeline of them.
    pub async fn attempts(&self, query: &AttemptQuery) -> Result<AttemptPage> {
        call!(self, details_stub.list_attempts, *query)
    }

    /// A page of what the job's tasks have printed. For its owner and admins.
    pub async fn read_logs(&self, query: &LogQuery) -> Result<LogPage> {
        call!(self, details_stub.read_logs, *query)
    }

    /// Every page that there is now, from the query's offset on.
    pub async fn log_entries(&self, mut query: LogQuery) -> Result<Vec<LogEntry>> {
        let mut entries = Vec::new();
        loop {
            let page = self.read_logs(&query).await?;
            entries.extend(page.entries);
            if page.is_at_end {
                return Ok(entries);
            }
            query.offset = page.next_offset;
        }
    }

    /// All that the job's tasks have printed so far, under headings that name the attempts.
    pub async fn logs(&self, job: &str) -> Result<Vec<u8>> {
        let entries = self.log_entries(LogQuery { job: job.into(), ..LogQuery::default() }).await?;
        let mut headings = LogHeadings::default();
        let mut text = headings.render(&entries);
        text.extend(headings.finish());
        Ok(text)
    }

    /// What it takes to run a map attempt again. For the job's owner and admins.
    pub async fn map_recipe(&self, attempt: &str) -> Result<MapRecipe> {
        call!(self, details_stub.get_map_recipe, AttemptRef { attempt: attempt.into() })
    }

    /// Writes the job's executable, or one of its side files, to `path`.
    pub async fn download(&self, job: &str, hash: &str, path: &Path) -> Result<()> {
        let mut chunks =
            call!(self, details_stub.download_job_file, JobFileRef { job: job.into(), hash: hash.into() })?;
        let unwritable = |cause| Error::Write { path: path.into(), cause };
        let mut file = tokio::fs::File::create(path).await.map_err(unwritable)?;
        while let Some(chunk) = chunks.message().await.map_err(|status| self.interpret(&status))? {
            file.write_all(&chunk.data).await.map_err(unwritable)?;
        }
        file.flush().await.map_err(unwritable)
    }
}

/// Joins log entries into text, with a heading wherever the attempt changes.
#[derive(Default)]
pub struct LogHeadings {
    attempt: String,
    is_mid_line: bool,
}

impl LogHeadings {
    pub fn render(&mut self, entries: &[LogEntry]) -> Vec<u8> {
        let mut text = Vec::new();
        for LogEntry { attempt, host, text: printed } in entries {
            if self.attempt != *attempt {
                text.extend(self.finish());
                text.extend(format!("==> {attempt} on {host} <==\n").bytes());
                self.attempt.clone_from(attempt);
            }
            text.extend(printed);
            self.is_mid_line = !printed.ends_with(b"\n");
        }
        text
    }

    /// The line end that the last entry lacked, if it did.
    pub fn finish(&mut self) -> Option<u8> {
        std::mem::take(&mut self.is_mid_line).then_some(b'\n')
    }
}
