//! A user's command as a filter of pairs.

mod command;
mod environment;
mod launch;
mod pipes;
mod stderr;

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};

pub use command::Command;
pub use environment::Environment;
use mr_api::{Context, Error, Result, TaskWide};
use pipes::{Pipes, Waited};
use serde::{Deserialize, Serialize};
use stderr::Stderr;

use crate::records::{Decoder, Encoder, Garbled, Pair, Sink};

/// How much input is gathered for each write.
const BLOCK_SIZE: usize = 128 << 10;

/// A command, and how to talk to it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Piping {
    pub command: Command,
    pub encoder: Encoder,
    pub decoder: Decoder,
    pub reporter_prefix: String,
    pub may_fail: bool,
}

/// A running command. One thread serves all three of its pipes, and never blocks on just one of them.
pub struct Filter {
    piping: Piping,
    child: Child,
    pipes: Pipes,
    stderr: Stderr,
    unsent: Vec<u8>,
    /// Output is decoded again when it has reached this size, so a long record is not searched over and over.
    decode_at: usize,
    has_ended: bool,
}

impl Filter {
    pub fn start(piping: &Piping, environment: &Environment, context: &Context) -> Result<Self> {
        let command = &piping.command;
        let mut child = launch::spawn(command, environment, context.working_folder())
            .map_err(|cause| TaskWide(format!("cannot start {command}: {cause}").into()))?;
        Ok(Self {
            pipes: Pipes::of(&mut child)?,
            stderr: Stderr::new(&piping.reporter_prefix),
            piping: piping.clone(),
            child,
            unsent: Vec::with_capacity(2 * BLOCK_SIZE),
            decode_at: 0,
            has_ended: false,
        })
    }

    #[inline(always)]
    pub fn take(&mut self, pair: Pair<'_>, copies: u8, sink: &mut impl Sink) -> Result {
        let start = self.unsent.len();
        self.piping.encoder.append(pair, &mut self.unsent)?;
        let end = start + (self.unsent.len() - start) * usize::from(copies);
        while self.unsent.len() < end {
            let length = (self.unsent.len() - start).min(end - self.unsent.len());
            self.unsent.extend_from_within(start..start + length);
        }
        if self.unsent.len() < BLOCK_SIZE { Ok(()) } else { self.send(sink) }
    }

    pub fn finish(mut self, sink: &mut impl Sink) -> Result {
        self.send(sink)?;
        self.see_out(sink)
    }

    /// From now on, its `reporter:counter` lines count for nothing.
    pub fn ignore_counters(&mut self) {
        self.stderr.counts = false;
    }

    /// A command that has stopped reading is judged by its exit status, and the rest of its input is dropped.
    #[inline(never)]
    fn send(&mut self, sink: &mut impl Sink) -> Result {
        let mut sent = 0;
        while sent < self.unsent.len() && !self.has_ended {
            let Some(length) = self.pipes.write(&self.unsent[sent..])? else {
                self.see_out(sink)?;
                break;
            };
            sent += length;
            if !self.receive(sink)? && sent < self.unsent.len() {
                self.pipes.wait()?;
                self.check_exit(sink.context())?;
            }
        }
        self.unsent.clear();
        Ok(())
    }

    /// Says whether the command had printed anything.
    fn receive(&mut self, sink: &mut impl Sink) -> Result<bool> {
        let has_logged = self.receive_stderr(sink.context())?;
        let has_printed = self.pipes.read_stdout()?;
        if has_printed && self.pipes.stdout.unread().len() >= self.decode_at {
            self.decode(false, sink)?;
        }
        if has_logged || has_printed {
            sink.context().progress();
            sink.context().check()?;
        }
        Ok(has_logged || has_printed)
    }

    fn receive_stderr(&mut self, context: &mut Context) -> Result<bool> {
        let has_logged = self.pipes.read_stderr()?;
        if has_logged {
            let used = self.stderr.take(self.pipes.stderr.unread(), false, context)?;
            self.pipes.stderr.consume(used);
        }
        Ok(has_logged)
    }

    fn decode(&mut self, is_last: bool, sink: &mut impl Sink) -> Result {
        let printed = self.pipes.stdout.unread();
        let used =
            self.piping.decoder.decode(printed, is_last, |pair| sink.put(pair)).map_err(
                |error| match error.downcast_ref::<Garbled>() {
                    Some(cause) => self.failure(format!("does not speak the protocol of -io: {cause}"), None),
                    None => error,
                },
            )?;
        let left = printed.len() - used;
        self.pipes.stdout.consume(used);
        self.decode_at = 2 * left;
        sink.context().check_record_size(left)
    }

    /// Ends the command's input, and takes all its output. What it has left running may still add to that.
    fn see_out(&mut self, sink: &mut impl Sink) -> Result {
        if std::mem::replace(&mut self.has_ended, true) {
            return Ok(());
        }
        self.pipes.close_stdin();
        let mut has_told = false;
        loop {
            if self.receive(sink)? {
                continue;
            }
            if !self.pipes.stdout.is_open() && !self.pipes.stderr.is_open() {
                self.child.wait()?;
            }
            let has_exited = self.check_exit(sink.context())?;
            if has_exited && !self.pipes.stdout.is_open() {
                break;
            }
            if self.pipes.wait()? == Waited::InVain && has_exited && !std::mem::replace(&mut has_told, true) {
                sink.context()
                    .set_status("the command has exited, but a process that it left holds its output open");
            }
        }
        self.drain_stderr(sink.context())?;
        self.decode(true, sink)
    }

    /// Says whether the command has exited, and fails if it did.
    fn check_exit(&mut self, context: &mut Context) -> Result<bool> {
        let Some(status) = self.child.try_wait()? else { return Ok(false) };
        if status.success() || self.piping.may_fail {
            return Ok(true);
        }
        self.drain_stderr(context)?;
        let hint = launch::explain_failure(&self.piping.command, context.working_folder());
        Err(self.failure(describe(status), hint))
    }

    /// Takes what is in the pipe, without waiting for whatever else may hold it open.
    fn drain_stderr(&mut self, context: &mut Context) -> Result {
        self.pipes.read_stderr()?;
        let used = self.stderr.take(self.pipes.stderr.unread(), true, context)?;
        self.pipes.stderr.consume(used);
        Ok(())
    }

    /// The first line can stand alone.
    fn failure(&self, what: String, hint: Option<String>) -> Error {
        let mut message = format!("{} {what}", self.piping.command);
        let lines = self.stderr.last_lines();
        message.extend(lines.last().map(|line| format!(": {}", line.trim())));
        message.extend(lines.iter().filter(|_| lines.len() > 1).map(|line| format!("\n  stderr: {line}")));
        message.extend(hint.map(|hint| format!("\n  hint: {hint}")));
        TaskWide(message.into()).into()
    }
}

fn describe(status: ExitStatus) -> String {
    match status.signal() {
        Some(_) => format!("was killed by {}", status.to_string().replacen(':', "", 1)),
        None => format!("exited with status {}", status.code().unwrap_or_default()),
    }
}
