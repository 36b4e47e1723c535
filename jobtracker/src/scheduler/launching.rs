//! Filling free slots: the queues choose a job, and the job chooses a task and a tracker.

use mrs_proto::{AttemptId, Blame, JobId, TaskKind};

use super::clock::{Timer, millis};
use super::job::Choice;
use super::queues::Demand;
use super::{Command, Millis, Scheduler};

/// Attempts that are lost or killed cost a task nothing, so this is what bounds them.
const MAX_LAUNCHES: u32 = 100;
const SPECULATION_PERIOD: Millis = 250;

impl Scheduler {
    pub(super) fn update_demand(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        if !job.is_running() {
            return self.queues.remove(&job.accepted.queue, id);
        }
        let demand = job.demand();
        if demand.wants_slot && !std::mem::replace(&mut job.was_waiting, true) {
            job.waiting_since = self.clock.wall;
        }
        job.was_waiting = demand.wants_slot || job.recovering;
        self.queues.set_demand(&job.accepted.queue, id, demand);
        if job.may_have_stragglers() && !std::mem::replace(&mut job.speculation.timer_is_set, true) {
            self.clock.set(self.clock.awake + SPECULATION_PERIOD, Timer::Speculate(id));
        }
    }

    pub(super) fn look_for_stragglers(&mut self, id: JobId) {
        let (now, has_vacancy) = (self.clock.awake, self.trackers.index().has_vacancy());
        let Some(job) = self.job_mut(id) else { return };
        job.speculation.timer_is_set = false;
        if has_vacancy {
            job.find_stragglers(now);
        }
    }

    pub(super) fn fill_slots(&mut self) {
        self.call_waitlisted_jobs();
        self.queues.let_jobs_in();
        let mut passed = Vec::new();
        while self.trackers.index().has_vacancy()
            && let Some(id) = self.queues.next_job()
        {
            let Some(job) = self.jobs.get_mut(&id) else { break };
            let choice = job.choose(&self.trackers, self.clock.awake, millis(self.config.locality_wait));
            job.locality.join_waitlists(id, &mut self.trackers.waitlists);
            match choice {
                Ok(choice) => self.launch(id, choice),
                Err(widens_at) => {
                    let demand = Demand { wants_slot: false, ..job.demand() };
                    self.queues.set_demand(&job.accepted.queue, id, demand);
                    match widens_at {
                        // It costs nothing until then, unless a waitlist calls it or an event changes it.
                        Some(at) => self.clock.set(at, Timer::Widen(id)),
                        None => passed.push(id),
                    }
                }
            }
        }
        passed.into_iter().for_each(|id| self.update_demand(id));
        self.settle();
    }

    fn call_waitlisted_jobs(&mut self) {
        for (place, jobs) in std::mem::take(&mut self.trackers.waitlists.called) {
            for id in jobs {
                if self.jobs.get_mut(&id).is_some_and(|job| job.locality.reopen(place)) {
                    self.update_demand(id);
                }
            }
        }
    }

    fn launch(&mut self, id: JobId, Choice { task, tracker }: Choice) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        let launches = job.count_launch(task);
        if launches >= MAX_LAUNCHES {
            let error = format!(
                "{task} was started {MAX_LAUNCHES} times and never finished; the last trouble: {}",
                job.last_trouble
            );
            self.fail(id, Blame::Machine, error);
            return self.update_demand(id);
        }
        let attempt =
            AttemptId { task, number: self.epoch.wrapping_mul(AttemptId::PER_EPOCH).wrapping_add(launches) };
        job.start_attempt(attempt, tracker, &self.trackers[tracker], &self.clock, false);
        if task.kind == TaskKind::Map {
            self.totals.launched_maps[job.attempts[&attempt].locality() as usize] += 1;
        }
        tracing::debug!(job = %id, %attempt, host = self.trackers[tracker].identity.host, "an attempt started");
        job.waiting_since = self.clock.wall;
        let command = Command::Launch { attempt, parts: job.parts(task).to_vec(), brief: job.brief.clone() };
        let turn = self.queues.mark_served(&job.accepted.queue, id);
        self.trackers.update(tracker, |tracker| {
            tracker.running.insert(attempt);
            tracker.jobs.insert(id);
            tracker.last_launch = turn;
        });
        self.send(tracker, command);
        self.update_demand(id);
    }
}
