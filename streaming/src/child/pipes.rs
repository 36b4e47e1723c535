//! A child's three pipes, none of which ever blocks.

use std::io;
use std::os::fd::OwnedFd;
use std::process::Child;
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::pipe::{fcntl_getpipe_size, fcntl_setpipe_size};

/// Larger pipes would leave the processor's cache, and on a machine of many slots use up the user's share.
const PIPE_SIZE: usize = 256 << 10;
/// How often to look for the exit of a child whose pipes stay open.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
const SHORTEST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(4);

pub struct Pipes {
    stdin: Option<OwnedFd>,
    pub stdout: Inflow,
    pub stderr: Inflow,
    /// That of the smaller of the first two.
    capacity: usize,
    /// Since the last wait.
    bytes_moved: usize,
    nap: Duration,
}

#[derive(PartialEq)]
pub enum Waited {
    Briefly,
    InVain,
}

impl Pipes {
    pub fn of(child: &mut Child) -> io::Result<Self> {
        let pipes: [Option<OwnedFd>; 3] = [
            child.stdin.take().map(Into::into),
            child.stdout.take().map(Into::into),
            child.stderr.take().map(Into::into),
        ];
        pipes.iter().flatten().try_for_each(|pipe| ioctl_fionbio(pipe, true))?;
        let mut capacity = PIPE_SIZE;
        for pipe in pipes[..2].iter().flatten() {
            capacity =
                capacity.min(fcntl_setpipe_size(pipe, PIPE_SIZE).or_else(|_| fcntl_getpipe_size(pipe))?);
        }
        let [stdin, stdout, stderr] = pipes;
        let (stdout, stderr) = (Inflow::new(stdout), Inflow::new(stderr));
        Ok(Self { stdin, stdout, stderr, capacity, bytes_moved: 0, nap: Duration::ZERO })
    }

    /// How much the pipe took. None if nothing reads it any more.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<Option<usize>> {
        let length = match self.stdin.as_ref().map(|pipe| rustix::io::write(pipe, bytes)) {
            None | Some(Err(Errno::PIPE)) => return Ok(None),
            Some(Err(Errno::AGAIN | Errno::INTR)) => 0,
            Some(outcome) => outcome?,
        };
        self.bytes_moved += length;
        Ok(Some(length))
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// Says whether there was anything.
    pub fn read_stdout(&mut self) -> io::Result<bool> {
        self.stdout.read().inspect(|length| self.bytes_moved += length).map(|length| length > 0)
    }

    /// Says whether there was anything. Its pipe is the smallest, so its bytes weigh more.
    pub fn read_stderr(&mut self) -> io::Result<bool> {
        self.stderr.read().inspect(|length| self.bytes_moved += 4 * length).map(|length| length > 0)
    }

    /// Waits until there is likely to be something to do.
    ///
    /// A script reads and writes a few KiB at a time, or a line. To wake for each would cost more than
    /// its records do, so while little moves, this naps for as long as the pipes take to fill by a quarter.
    pub fn wait(&mut self) -> io::Result<Waited> {
        let moved = std::mem::take(&mut self.bytes_moved);
        if moved >= self.capacity / 2 {
            self.nap /= 4;
        } else if (1..self.capacity / 4).contains(&moved) {
            self.nap = (2 * self.nap).clamp(SHORTEST_NAP, LONGEST_NAP);
        }
        let naps = moved > 0 && self.nap >= SHORTEST_NAP;
        let pipes = [
            (&self.stdin, PollFlags::OUT),
            (&self.stdout.pipe, PollFlags::IN),
            (&self.stderr.pipe, PollFlags::IN),
        ];
        // The closing of a pipe's other end cuts even a nap short.
        let mut watched: Vec<_> = pipes
            .into_iter()
            .filter_map(|(pipe, event)| {
                Some(PollFd::new(pipe.as_ref()?, if naps { PollFlags::empty() } else { event }))
            })
            .collect();
        let limit =
            Timespec::try_from(if naps { self.nap } else { LONGEST_WAIT }).map_err(io::Error::other)?;
        match poll(&mut watched, Some(&limit)) {
            Ok(0) if !naps => Ok(Waited::InVain),
            Ok(_) | Err(Errno::INTR) => Ok(Waited::Briefly),
            Err(error) => Err(error.into()),
        }
    }
}

/// A pipe that the child writes to, and what has come through it.
pub struct Inflow {
    /// None after its end.
    pipe: Option<OwnedFd>,
    unread: Vec<u8>,
}

impl Inflow {
    fn new(pipe: Option<OwnedFd>) -> Self {
        Self { pipe, unread: Vec::new() }
    }

    pub fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    pub fn unread(&self) -> &[u8] {
        &self.unread
    }

    pub fn consume(&mut self, length: usize) {
        self.unread.drain(..length);
    }

    fn read(&mut self) -> io::Result<usize> {
        let Some(pipe) = &self.pipe else { return Ok(0) };
        self.unread.reserve(PIPE_SIZE);
        match rustix::io::read(pipe, spare_capacity(&mut self.unread)) {
            Ok(0) => self.pipe = None,
            Err(Errno::AGAIN | Errno::INTR) => {}
            outcome => return Ok(outcome?),
        }
        Ok(0)
    }
}
