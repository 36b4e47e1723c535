//! Ctrl-C, SIGTERM and the closing of the terminal.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::{Error, Result};

#[derive(PartialEq)]
pub enum Stop {
    Interrupt,
    Terminate,
}

/// From its creation on, neither signal kills the process.
pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
    hang_up: Option<Signal>,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        Ok(Self {
            interrupt: listen(SignalKind::interrupt())?,
            terminate: listen(SignalKind::terminate())?,
            hang_up: None,
        })
    }

    /// For a command that has files to delete: SIGHUP interrupts it too, unless it runs under `nohup`.
    pub fn listen_with_hang_up() -> Result<Self> {
        let hang_up =
            (!is_ignored(SignalKind::hangup())).then(|| listen(SignalKind::hangup())).transpose()?;
        Ok(Self { hang_up, ..Self::listen()? })
    }

    pub async fn next(&mut self) -> Stop {
        // A closing terminal can send several, which must not count as asking twice.
        let hang_up = async {
            self.hang_up.as_mut()?.recv().await;
            self.hang_up.take()
        };
        tokio::select! {
            Some(_) = hang_up => Stop::Interrupt,
            _ = self.interrupt.recv() => Stop::Interrupt,
            _ = self.terminate.recv() => Stop::Terminate,
        }
    }

    /// The outcome of `work`, unless a signal comes first.
    pub async fn or_interrupted<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            _ = self.next() => Err(Error::Interrupted),
            outcome = work => Ok(outcome),
        }
    }
}

fn listen(kind: SignalKind) -> Result<Signal> {
    signal(kind).map_err(Error::Runtime)
}

fn is_ignored(kind: SignalKind) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (kind.as_raw_value() - 1)) != 0)
}
