//! Users and admins. They ask again until they are answered.

use std::collections::BTreeSet;

use fastrand::Rng;
use mrs_jobtracker::Config;
use mrs_jobtracker::scheduler::{Refusal, Scheduler};
use mrs_proto::{AcceptedJob, GateChange, JobId, Part, Priority, TaskPolicy};

use crate::builders;
use crate::faults::Fault;
use crate::shell::Input;
use crate::tracker::{host, number_of, rack};
use crate::world::{Event, STORM, World};

pub const QUEUES: [&str; 2] = ["default", "other"];
const RETRY: u64 = 400;

/// Jobs and trackers are named by their position.
#[derive(Clone, Debug)]
pub enum Request {
    Submit(usize),
    Kill(usize),
    Priority(usize),
    Gate(GateChange),
    Drain(usize, bool),
    Config(Config),
    Topology(usize),
    /// Whatever is still unanswered, and whatever undoes a drain or a closed gate.
    Retry,
}

pub enum Answer {
    Accepted { job: usize, id: JobId, is_new: bool },
    Killed(JobId),
    Gate(GateChange),
    Other,
}

#[derive(Default)]
pub struct Clients {
    jobs: Vec<AcceptedJob>,
    unanswered: BTreeSet<usize>,
    asked: BTreeSet<usize>,
}

impl Clients {
    pub fn count(&self) -> usize {
        self.jobs.len()
    }

    pub fn are_answered(&self) -> bool {
        self.unanswered.is_empty()
    }
}

impl World {
    pub fn plan_jobs(&mut self) {
        let spread = self.rng.u64(1..STORM);
        for at in 0..self.rng.usize(1..=5) {
            let job = self.draw_job(at);
            self.clients.jobs.push(job);
            self.clients.unanswered.insert(at);
            self.agenda.after(self.rng.u64(..spread), Event::Client(Request::Submit(at)));
        }
        self.agenda.after(RETRY, Event::Client(Request::Retry));
    }

    fn draw_job(&mut self, at: usize) -> AcceptedJob {
        let (rng, replicas) = (&mut self.rng, self.trackers.len().min(at % 3));
        // Some data is on a host that runs no tracker.
        let homes = |rng: &mut Rng| -> Vec<_> {
            let hosts = (0..replicas).map(|_| rng.usize(..=self.trackers.len()));
            hosts.map(|at| (host(at), rack(at, 0).to_owned())).collect()
        };
        let is_on_shared_storage = at % 4 == 3;
        let split = |homes: Vec<(String, String)>| match is_on_shared_storage {
            true => builders::striped_split(homes.into_iter().map(|(_, rack)| rack).zip([0.7, 0.3])),
            false => builders::split(homes),
        };
        let splits = (0..rng.usize(1..=7)).map(|_| split(homes(rng))).collect();
        let speculate = self.faults.is_active(Fault::Straggler);
        let policy = Some(TaskPolicy { max_attempts: rng.u32(2..=4), speculate });
        let job = builders::job(&at.to_string(), splits, rng.u32(..=3));
        AcceptedJob {
            queue: QUEUES[rng.usize(..QUEUES.len())].to_owned(),
            sample: vec![Part::default(); usize::from(rng.u32(..4) == 0)],
            maps: policy,
            reduces: policy,
            ..job
        }
    }

    pub fn send_request(&mut self, request: Request) {
        match request {
            Request::Submit(job) => drop(self.clients.asked.insert(job)),
            Request::Retry => {
                self.agenda.after(RETRY, Event::Client(Request::Retry));
                let mut again: Vec<_> = (&self.clients.asked & &self.clients.unanswered)
                    .into_iter()
                    .map(Request::Submit)
                    .collect();
                if self.faults.are_over {
                    let open = |queue: &String| GateChange { queue: queue.clone(), ..GateChange::default() };
                    again.extend(self.oracle.gates.closed().map(open).map(Request::Gate));
                    again.extend(self.oracle.drained.iter().map(|&at| Request::Drain(at, false)));
                }
                return again.into_iter().for_each(|request| self.send_request(request));
            }
            _ => {}
        }
        self.receive(Input::Request(request));
    }

    pub fn serve(&mut self, scheduler: &mut Scheduler, request: Request) -> Answer {
        let priority = Priority::try_from(self.rng.i32(0..5)).unwrap();
        match request {
            Request::Submit(job) => {
                let accepted = self.clients.jobs[job].clone();
                let is_new = scheduler.job_with_key(&accepted.key).is_none();
                match scheduler.on_submit(accepted, priority) {
                    Ok(id) => return Answer::Accepted { job, id, is_new },
                    Err(Refusal::GateClosed(_) | Refusal::TooManyJobs(_)) => {}
                    Err(refusal) => panic!("{refusal}"),
                }
            }
            Request::Kill(job) => {
                let id = scheduler.job_with_key(&job.to_string());
                return id
                    .filter(|&id| scheduler.on_kill(id, "admin").is_ok())
                    .map_or(Answer::Other, Answer::Killed);
            }
            Request::Priority(job) => {
                scheduler.job_with_key(&job.to_string()).map(|id| scheduler.on_priority(id, priority));
            }
            Request::Gate(change) => {
                scheduler.on_gate("admin", change.clone()).unwrap();
                return Answer::Gate(change);
            }
            Request::Drain(at, drained) => {
                self.oracle.drained.insert(at);
                // Refused if the tracker has yet to join.
                scheduler.on_drain(&host(at), drained).ok();
            }
            Request::Config(config) => {
                self.shell.config = config.clone();
                scheduler.on_config(config);
            }
            Request::Topology(topology) => {
                self.shell.topology = topology;
                scheduler.on_topology(|identity| rack(number_of(&identity.name), topology).to_owned());
            }
            Request::Retry => {}
        }
        Answer::Other
    }

    pub fn hear(&mut self, answer: Answer) {
        if let Answer::Accepted { job, id, .. } = answer {
            self.clients.unanswered.remove(&job);
            self.oracle.acknowledged.insert(id);
        }
    }
}
