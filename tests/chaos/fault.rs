//! The kinds of fault: how each is caused, proved and ended.

use std::fs;

use rustix::process::Signal;

use crate::harness::{entries, flip_byte, is_alive, signal, wait_until};
use crate::lab::{Lab, fill_disk, free_disk};
use crate::network;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    KillWorker,
    StopWorker,
    KillTracker,
    StopTracker,
    KillJobTracker,
    StopJobTracker,
    FlipByte,
    FillDisk,
    CutFromJobTracker,
    CutFromPeers,
}
use Kind::*;

impl Kind {
    pub const ALL: [Self; 10] = [
        KillWorker,
        StopWorker,
        KillTracker,
        StopTracker,
        KillJobTracker,
        StopJobTracker,
        FlipByte,
        FillDisk,
        CutFromJobTracker,
        CutFromPeers,
    ];

    /// The daemon that this strikes when it is aimed at `host`.
    pub fn victim(self, host: &str) -> &str {
        if matches!(self, KillJobTracker | StopJobTracker) { "the JobTracker" } else { host }
    }

    /// What a tracker logs when it runs into this.
    fn symptom(self) -> Option<&'static str> {
        match self {
            FlipByte => Some("found map output damaged"),
            FillDisk => Some("No space left on device"),
            _ => None,
        }
    }
}

/// A fault in force.
pub struct Fault {
    kind: Kind,
    host: &'static str,
    stopped_worker: Option<u32>,
    earlier_symptoms: usize,
}

impl Fault {
    /// None if there is nothing to strike at this instant.
    pub fn cause(kind: Kind, host: &'static str, lab: &mut Lab, rng: &mut fastrand::Rng) -> Option<Self> {
        let earlier_symptoms = kind.symptom().map_or(0, |symptom| lab.times_logged(symptom));
        let mut stopped_worker = None;
        match kind {
            KillWorker => signal(stop_busy_worker(lab, host)?, Signal::KILL).then_some(())?,
            StopWorker => stopped_worker = Some(stop_busy_worker(lab, host)?),
            KillTracker | StopTracker if lab.attempts_on(host).is_empty() => return None,
            KillTracker => lab.kill_tracker(host),
            StopTracker => stop(lab.cluster.trackers[host].id()),
            KillJobTracker => lab.kill_jobtracker(),
            StopJobTracker => stop(lab.cluster.jobtracker().id()),
            FlipByte => {
                let output = rng.choice(lab.cluster.map_outputs(&format!("work-{host}")))?;
                flip_byte(&output, rng.u64(..)).then_some(())?;
            }
            FillDisk => fill_disk(&format!("work-{host}")),
            CutFromJobTracker => network::cut(host, network::JOBTRACKER),
            CutFromPeers => network::cut(host, network::PEERS),
        }
        Some(Self { kind, host, stopped_worker, earlier_symptoms })
    }

    /// Whether the fault has touched the job. A signal has as soon as its process is stopped or gone.
    pub fn has_fired(&self, lab: &Lab) -> bool {
        match (self.kind, self.kind.symptom()) {
            (_, Some(symptom)) => lab.times_logged(symptom) > self.earlier_symptoms,
            (CutFromJobTracker | CutFromPeers, _) => network::has_dropped_packets(self.host),
            _ => true,
        }
    }

    pub fn end(self, lab: &mut Lab) {
        match self.kind {
            KillWorker | FlipByte => {}
            // Its tracker may have killed it by now.
            StopWorker => _ = self.stopped_worker.map(|worker| signal(worker, Signal::CONT)),
            KillTracker => lab.start_tracker(self.host),
            StopTracker => lab.cluster.trackers[self.host].signal(Signal::CONT),
            KillJobTracker => lab.cluster.restart_jobtracker(),
            StopJobTracker => lab.cluster.jobtracker().signal(Signal::CONT),
            FillDisk => free_disk(&format!("work-{}", self.host)),
            CutFromJobTracker | CutFromPeers => network::mend(self.host),
        }
    }
}

fn stop(process: u32) {
    signal(process, Signal::STOP);
    let is_stopped =
        || fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| stat.contains(") T "));
    wait_until("a process to stop", || is_stopped() || !is_alive(process));
}

/// Stops a worker in the middle of a task: it has an input, or a file of an attempt, open.
fn stop_busy_worker(lab: &Lab, host: &str) -> Option<u32> {
    let is_busy = |worker: u32| {
        // Between its fork and its exec, a worker has the tracker's files, and the tracker waits for it.
        let is_worker = fs::read(format!("/proc/{worker}/cmdline"))
            .is_ok_and(|line| !line.windows(6).any(|word| word == b"--work"));
        let mut files = entries(format!("/proc/{worker}/fd").into()).filter_map(|file| file.read_link().ok());
        is_worker
            && files.any(|file| {
                file.starts_with(lab.cluster.path("in")) || file.to_string_lossy().contains("/attempt_")
            })
    };
    let worker = lab.workers_on(host).into_iter().find(|&worker| is_busy(worker))?;
    stop(worker);
    if is_busy(worker) {
        return Some(worker);
    }
    signal(worker, Signal::CONT);
    None
}
