//! Filling free slots: the queues choose a job, and the job chooses a task and a tracker.

use std::cell::Cell;
use std::cmp::Reverse;

use mrs_proto::{AttemptId, Blame, JobId, TaskKind};

use super::admission::misfit;
use super::clock::{Timer, millis};
use super::job::{Choice, Start};
use super::queues::Demand;
use super::{Command, MAX_STEPS, Millis, Scheduler};

/// Attempts that are lost or killed cost a task nothing, so this is what bounds them.
const MAX_LAUNCHES: u32 = 100;
const SPECULATION_PERIOD: Millis = 250;
/// A job with very many attempts looks for stragglers less often, since it looks at each.
const ATTEMPTS_PER_MILLISECOND: usize = 100;
/// Looking through this many free trackers in vain costs about as much as a launch.
const VACANCIES_PER_STEP: usize = 100;
/// Jobs that took this many steps to find no slot rest for a millisecond a step.
const STEPS_TO_REST: usize = MAX_STEPS / 4;
/// A job that is woken for a slot may still turn it down, so this many more are woken than there are slots.
const SPARE_WAKINGS: usize = 8;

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
            let period = SPECULATION_PERIOD.max((job.attempts.len() / ATTEMPTS_PER_MILLISECOND) as Millis);
            self.clock.set(self.clock.awake + period, Timer::Speculate(id));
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
        self.wake_resting_jobs();
        self.queues.let_jobs_in();
        self.has_slots_to_fill = false;
        let (mut passed, mut steps, mut steps_in_vain) = (Vec::new(), 0, 0);
        while self.trackers.index().has_vacancy()
            && let Some(id) = self.queues.next_job()
        {
            if steps >= MAX_STEPS {
                self.has_slots_to_fill = true;
                break;
            }
            let Some(job) = self.jobs.get_mut(&id) else { break };
            let (looked_at, wait) = (Cell::new(0), millis(self.config.locality_wait));
            let choice = job.choose(&self.trackers, self.clock.awake, wait, &looked_at);
            let cost = 1 + looked_at.get() / VACANCIES_PER_STEP;
            steps += cost;
            job.locality.join_waitlists(id, &mut self.trackers.waitlists);
            match choice {
                Ok(choice) => self.launch(id, choice),
                Err(widens_at) => {
                    let demand =
                        Demand { wants_slot: false, is_resting: widens_at.is_none(), ..job.demand() };
                    self.queues.set_demand(&job.accepted.queue, id, demand);
                    match widens_at {
                        // It costs nothing until then, unless a waitlist calls it or an event changes it.
                        Some(at) => self.clock.set(at, Timer::Widen(id)),
                        None => {
                            steps_in_vain += cost;
                            passed.push(id);
                        }
                    }
                }
            }
        }
        self.rest(passed, steps_in_vain);
        self.settle();
    }

    /// Jobs that found no slot ask again in the next batch, unless looking was costly.
    fn rest(&mut self, jobs: Vec<JobId>, steps_in_vain: usize) {
        for id in jobs {
            if steps_in_vain >= STEPS_TO_REST {
                self.clock.set(self.clock.awake + steps_in_vain as Millis, Timer::Widen(id));
            } else {
                self.update_demand(id);
            }
        }
    }

    /// So that a resting job keeps its turn for a slot that has come free.
    fn wake_resting_jobs(&mut self) {
        let newly_vacant = std::mem::take(&mut self.trackers.newly_vacant);
        if self.queues.resting().next().is_none() {
            return;
        }
        let mut kinds: Vec<_> = newly_vacant.into_iter().filter_map(|id| self.trackers.get(id)).collect();
        let slots: usize =
            kinds.iter().map(|each| (each.identity.slots as usize).saturating_sub(each.running.len())).sum();
        if slots == 0 {
            return;
        }
        // What fits one tracker of a platform and version fits the largest.
        kinds.sort_by_key(|each| {
            (&each.identity.platform, &each.identity.version, Reverse(each.identity.memory))
        });
        kinds.dedup_by_key(|each| (&each.identity.platform, &each.identity.version));
        let fits =
            |id: &JobId| kinds.iter().any(|each| misfit(&self.jobs[id].brief, &each.identity).is_none());
        let woken: Vec<_> =
            self.queues.resting().flat_map(|jobs| jobs.filter(fits).take(slots + SPARE_WAKINGS)).collect();
        woken.into_iter().for_each(|id| self.update_demand(id));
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

    fn launch(&mut self, id: JobId, Choice { task, tracker, is_at_home }: Choice) {
        self.involve(id, tracker);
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
        let start = Start::Launched { is_at_home };
        job.start_attempt(attempt, tracker, &self.trackers[tracker], &self.clock, start);
        if task.kind == TaskKind::Map {
            self.totals.launched_maps[job.attempts[&attempt].locality() as usize] += 1;
        }
        tracing::debug!(job = %id, %attempt, host = self.trackers[tracker].identity.host, "an attempt started");
        job.waiting_since = self.clock.wall;
        let command = Command::Launch { attempt, parts: job.parts(task).to_vec(), brief: job.brief.clone() };
        self.queues.mark_served(&job.accepted.queue, id, job.demand());
        self.trackers.update(tracker, |tracker| tracker.running.push(attempt));
        self.send(tracker, command);
        self.update_demand(id);
    }
}
