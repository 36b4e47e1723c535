//! What `server/event_loop.rs` does around the scheduler, with crashes at every point of it.

use mrs_jobtracker::scheduler::{Action, Millis, Record, Scheduler, SessionId};
use mrs_jobtracker::{Config, Journal};
use mrs_proto::{Heartbeat, Hello, JobId};
use mrs_storage::Error;
use mrs_storage::commit::Winner;

use crate::clients::Request;
use crate::faults::{EXPIRY, Fault};
use crate::tracker::{Happening, rack};
use crate::world::{Event, World};

#[derive(Clone, Debug)]
pub enum Message {
    Hello(Box<Hello>),
    Heartbeat(Heartbeat),
    Goodbye,
}

#[derive(Debug)]
pub enum Input {
    Stream(SessionId, Message),
    StreamEnded(SessionId),
    Request(Request),
    Published(JobId, bool),
    CleanedUp(JobId),
}

#[derive(Debug)]
pub enum Chore {
    Publish(JobId, Vec<Winner>),
    CleanUp(JobId),
}

pub struct Shell {
    pub scheduler: Option<Scheduler>,
    /// Goes up at each start and each crash.
    pub run: u32,
    pub config: Config,
    pub topology: usize,
    pub paused_until: Millis,
    pub clock_error: Millis,
    inbox: Vec<Input>,
    next_batch: Millis,
    journal: Journal,
    /// The transactions since the last start. The journal is read only at a start, so they go in then.
    written: Vec<Vec<Record>>,
}

impl Shell {
    pub fn new(config: Config) -> Self {
        Self {
            scheduler: None,
            run: 0,
            config,
            topology: 0,
            paused_until: 0,
            clock_error: 0,
            inbox: Vec::new(),
            next_batch: 0,
            journal: Journal::in_memory().unwrap(),
            written: Vec::new(),
        }
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.scheduler.as_ref().map(|_| self.next_batch.max(self.paused_until))
    }

    /// Why the unfinished jobs wait, and what state the trackers are in.
    pub fn describe(&self) -> Vec<String> {
        let jobs = self.scheduler.iter().flat_map(Scheduler::job_statuses);
        let jobs = jobs.map(|job| format!("{} {}: {:?} {:?}", job.id, job.state(), job.waiting, job.notes));
        let trackers = self.scheduler.iter().flat_map(Scheduler::tracker_statuses);
        jobs.chain(trackers.map(|tracker| format!("{:?}, {} running", tracker.state(), tracker.running)))
            .collect()
    }
}

impl World {
    pub fn start_job_tracker(&mut self) {
        let (shell, now) = (&mut self.shell, self.agenda.now);
        shell.journal.write(&shell.written.iter().flatten().collect::<Vec<_>>()).unwrap();
        shell.written.clear();
        let scheduler =
            Scheduler::new(shell.config.clone(), shell.journal.start().unwrap(), 1, now + shell.clock_error);
        self.oracle.check_start(&scheduler);
        (shell.scheduler, shell.run, shell.next_batch) = (Some(scheduler), shell.run + 1, now);
    }

    pub fn receive(&mut self, input: Input) {
        let is_lost =
            matches!(input, Input::Stream(session, _) if !self.network.delivers(session, self.agenda.now));
        if self.shell.scheduler.is_some() && !is_lost {
            self.shell.inbox.push(input);
            // Now and then the JobTracker is busy, and events share a batch.
            let busy = self.rng.u64(..40).saturating_sub(20);
            self.shell.next_batch = self.shell.next_batch.min(self.agenda.now + busy);
        }
    }

    pub fn run_batch(&mut self) {
        let Some(mut scheduler) = self.shell.scheduler.take() else { return };
        let wall = self.agenda.now + self.shell.clock_error;
        scheduler.on_time(wall);
        let inputs = std::mem::take(&mut self.shell.inbox);
        let mut answers = Vec::new();
        for input in inputs {
            match input {
                Input::Stream(session, Message::Hello(hello)) => {
                    let rack = rack(self.network.tracker_on(session), self.shell.topology);
                    scheduler.on_hello(session, *hello, rack.to_owned());
                }
                Input::Stream(session, Message::Heartbeat(beat)) => scheduler.on_heartbeat(session, beat),
                Input::Stream(session, Message::Goodbye) => scheduler.on_goodbye(session),
                Input::StreamEnded(session) => scheduler.on_disconnect(session),
                Input::Request(request) => answers.push(self.serve(&mut scheduler, request)),
                Input::Published(job, true) => scheduler.on_published(job, Ok(())),
                Input::Published(job, false) => {
                    scheduler.on_published(job, Err(Error::OutputExists("out".into())))
                }
                Input::CleanedUp(job) => scheduler.on_cleaned_up(job),
            }
        }
        let actions = scheduler.take_actions();
        scheduler.check_invariants();
        self.check_queue_limits(&scheduler, &actions);
        if self.trace {
            actions.iter().for_each(|action| println!("    {:.150}", format!("{action:?}")));
        }

        if !actions.is_empty() && self.suffers(Fault::CrashBeforeJournal, 40) {
            return self.crash();
        }
        let records: Vec<_> = actions.iter().filter_map(Action::as_record).cloned().collect();
        self.oracle.check_journalled(&records, &answers, &self.faults);
        self.shell.written.extend(Some(records).filter(|records| !records.is_empty()));
        for action in actions {
            if self.suffers(Fault::CrashAmidActions, 100) {
                return self.crash();
            }
            self.perform(&scheduler, action);
        }
        answers.into_iter().for_each(|answer| self.hear(answer));
        self.oracle.check_nothing_is_lost(&scheduler);
        self.shell.next_batch = scheduler.next_deadline() - wall + self.agenda.now;
        self.shell.scheduler = Some(scheduler);
        if self.suffers(Fault::PowerCut, 60) {
            let written = &mut self.shell.written;
            let synced = written.iter().rposition(|records| records.iter().any(Record::needs_sync));
            written.truncate(self.rng.usize(synced.map_or(0, |last| last + 1)..=written.len()));
            self.crash();
        }
    }

    fn perform(&mut self, scheduler: &Scheduler, action: Action) {
        let chore = match action {
            Action::Send(session, command) => {
                self.oracle.check_command(&command);
                return self.send_down(session, Happening::Order(session, command));
            }
            Action::Disconnect(session) => return self.send_down(session, Happening::StreamEnds(session)),
            Action::Announce(job) => return self.oracle.check_ending(job, scheduler.job_status(job)),
            Action::Journal(_) | Action::Forget(_) | Action::Free(_) => return,
            Action::Publish { job, winners, .. } => Chore::Publish(job, winners),
            Action::CleanUp { job, .. } => Chore::CleanUp(job),
        };
        self.agenda.after(self.rng.u64(..100), Event::Chore(self.shell.run, chore));
    }

    pub fn do_chore(&mut self, chore: Chore) {
        let report = match chore {
            Chore::Publish(job, winners) => {
                let fails = !self.oracle.is_published(job) && self.suffers(Fault::PublishFails, 10);
                self.oracle.publish(job, &winners, fails);
                Input::Published(job, !fails)
            }
            Chore::CleanUp(job) => {
                self.oracle.clean_up(job);
                Input::CleanedUp(job)
            }
        };
        self.agenda.after(self.rng.u64(..50), Event::Input(self.shell.run, report));
    }

    fn crash(&mut self) {
        if self.trace {
            println!("    the JobTracker crashes");
        }
        (self.shell.scheduler, self.shell.run) = (None, self.shell.run + 1);
        for session in self.trackers.iter().filter_map(|tracker| tracker.stream).collect::<Vec<_>>() {
            self.send_down(session, Happening::StreamEnds(session));
        }
        let longest = if self.rng.u32(..4) == 0 { 2 * EXPIRY } else { 200 };
        self.agenda.after(self.rng.u64(..longest), Event::JobTrackerStarts);
    }
}
