//! A command's standard error: counters, a status, and lines for the log and for an error message.

use std::collections::VecDeque;
use std::io::Write;

use mr_api::{Context, Result};

use crate::records::lines;

const KEPT_LINES: usize = 20;
const KEPT_LINE_BYTES: usize = 300;
/// A longer line is taken in pieces.
const MAX_LINE_BYTES: usize = 64 << 10;

pub struct Stderr {
    /// Whether its counters are the task's.
    pub counts: bool,
    prefix: Vec<u8>,
    last_lines: VecDeque<Vec<u8>>,
    log: Vec<u8>,
}

impl Stderr {
    pub fn new(reporter_prefix: &str) -> Self {
        Self { counts: true, prefix: reporter_prefix.into(), last_lines: VecDeque::new(), log: Vec::new() }
    }

    /// Takes the whole lines that `bytes` start with, and returns their size.
    pub fn take(&mut self, bytes: &[u8], is_last: bool, context: &mut Context) -> Result<usize> {
        let mut take_line = |line: &[u8]| {
            match line.strip_prefix(&self.prefix[..]).map(|report| self.report(report, context)) {
                Some(Some(())) => {}
                Some(None) => self.log.extend([b"warning: cannot parse this report: ", line, b"\n"].concat()),
                None => self.keep(line),
            }
            Ok(())
        };
        let mut used = lines(bytes, is_last, &mut take_line)?;
        if bytes.len() - used > MAX_LINE_BYTES {
            used += lines(&bytes[used..], true, take_line)?;
        }
        // A log that cannot be written is no reason to fail.
        let _ = std::io::stderr().write_all(&self.log);
        self.log.clear();
        Ok(used)
    }

    /// None if the report is malformed.
    fn report(&self, report: &[u8], context: &mut Context) -> Option<()> {
        let report = String::from_utf8_lossy(report);
        if let Some(status) = report.strip_prefix("status:") {
            context.set_status(status.trim());
            return Some(());
        }
        let (group, rest) = report.strip_prefix("counter:")?.trim().split_once(',')?;
        let (name, amount) = rest.split_once(',')?;
        let amount = amount.trim_end_matches(',').trim_start().parse().ok()?;
        // These two are taken here, though not in Hadoop.
        let group = match group {
            "task" => "task (user)",
            "job" => "job (user)",
            other => other,
        };
        if self.counts {
            context.count(group, name, amount);
        }
        Some(())
    }

    fn keep(&mut self, line: &[u8]) {
        self.log.extend_from_slice(line);
        self.log.push(b'\n');
        if !line.trim_ascii().is_empty() {
            let is_full = self.last_lines.len() == KEPT_LINES;
            let mut kept = self.last_lines.pop_front_if(|_| is_full).unwrap_or_default();
            line[..line.len().min(KEPT_LINE_BYTES)].clone_into(&mut kept);
            self.last_lines.push_back(kept);
        }
    }

    pub fn last_lines(&self) -> Vec<String> {
        self.last_lines.iter().map(|line| String::from_utf8_lossy(line).into()).collect()
    }
}
