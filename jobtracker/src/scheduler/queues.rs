//! Which job gets the next slot.
//!
//! It goes to the queue that runs the fewest tasks for its weight. Inside the queue it goes to the
//! highest priority, and there to the job that runs the fewest tasks or, in a FIFO queue, the oldest.
//! Ties go to whoever was served longest ago.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use mrs_proto::{JobId, Priority, QueueShare};

use super::HashMap;
use crate::config::{Config, DEFAULT_QUEUE, JobOrder, QueueConfig};

/// What a job asks of its queue.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub(super) struct Demand {
    pub priority: Priority,
    pub running: u32,
    pub wants_slot: bool,
    /// It would want one, but none of the free ones suits it.
    pub is_resting: bool,
    /// It may be running more than it knows of.
    pub recovering: bool,
}

/// A limit of its queue that keeps a job from a slot.
pub(super) enum QueueLimit {
    RunningJobs(u32),
    Slots(u32),
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Member {
    demand: Demand,
    /// Whether it is within the queue's limit on running jobs.
    let_in: bool,
    last_served: u64,
}

/// Priority, tasks running, when last served, age.
type Rank = (u8, u32, u64, JobId);

#[derive(Default)]
struct Queue {
    config: QueueConfig,
    /// A queue that has left the settings takes no new jobs, and finishes those it has.
    is_open: bool,
    members: HashMap<JobId, Member>,
    /// Jobs not yet let in.
    held: BTreeSet<Rank>,
    /// Jobs that are let in and want a slot.
    ready: BTreeSet<Rank>,
    resting: BTreeSet<Rank>,
    running: u32,
    /// How many members are recovering.
    recovering: u32,
    last_served: u64,
}

impl Queue {
    fn rank(&self, job: JobId, member: &Member) -> Rank {
        let priority = match member.demand.priority {
            Priority::VeryHigh => 0,
            Priority::High => 1,
            Priority::Normal => 2,
            Priority::Low => 3,
            Priority::VeryLow => 4,
        };
        match self.config.order {
            JobOrder::Fair => (priority, member.demand.running, member.last_served, job),
            JobOrder::Fifo => (priority, 0, 0, job),
        }
    }

    fn take(&mut self, job: JobId) -> Option<Member> {
        self.members.remove(&job).inspect(|member| self.unlist(job, member))
    }

    fn unlist(&mut self, job: JobId, member: &Member) {
        let rank = self.rank(job, member);
        if !member.let_in {
            self.held.remove(&rank);
        } else if member.demand.wants_slot {
            self.ready.remove(&rank);
        } else if member.demand.is_resting {
            self.resting.remove(&rank);
        }
        self.running -= member.demand.running;
        self.recovering -= u32::from(member.demand.recovering);
    }

    fn put(&mut self, job: JobId, member: Member) {
        let rank = self.rank(job, &member);
        if !member.let_in {
            self.held.insert(rank);
        } else if member.demand.wants_slot {
            self.ready.insert(rank);
        } else if member.demand.is_resting {
            self.resting.insert(rank);
        }
        self.running += member.demand.running;
        self.recovering += u32::from(member.demand.recovering);
        self.members.insert(job, member);
    }

    fn change(&mut self, job: JobId, change: impl FnOnce(&mut Member)) {
        let before = self.members.get(&job).copied();
        let mut member = before.unwrap_or_default();
        change(&mut member);
        if before != Some(member) {
            before.inspect(|before| self.unlist(job, before));
            self.put(job, member);
        }
    }

    fn let_jobs_in(&mut self) {
        while !self.awaits_recovery()
            && self.members.len() - self.held.len() < self.config.max_running_jobs.get() as usize
            && let Some(&(.., job)) = self.held.first()
        {
            self.change(job, |member| member.let_in = true);
        }
    }

    /// After a restart, a queue with limits cannot tell how near them it is until the trackers have reported.
    fn awaits_recovery(&self) -> bool {
        self.recovering > 0 && self.config.max_slots.min(self.config.max_running_jobs) < NonZeroU32::MAX
    }

    fn is_at_slot_limit(&self) -> bool {
        self.running >= self.config.max_slots.get()
    }
}

pub(super) struct Queues {
    queues: BTreeMap<String, Queue>,
    served: u64,
}

impl Queues {
    pub fn new(config: &Config) -> Self {
        let mut queues = Self { queues: BTreeMap::new(), served: 0 };
        queues.configure(config);
        queues
    }

    pub fn configure(&mut self, config: &Config) {
        for name in config.queues.keys().map(String::as_str).chain([DEFAULT_QUEUE]) {
            self.queues.entry(name.to_owned()).or_default();
        }
        for (name, queue) in &mut self.queues {
            let is_open = name == DEFAULT_QUEUE || config.queues.contains_key(name);
            let config = config.queues.get(name).copied().unwrap_or_default();
            let old = std::mem::replace(queue, Queue { config, is_open, ..Queue::default() });
            old.members.into_iter().for_each(|(job, member)| queue.put(job, member));
        }
    }

    pub fn open_names(&self) -> impl Iterator<Item = &str> {
        self.queues.iter().filter(|(_, queue)| queue.is_open).map(|(name, _)| name.as_str())
    }

    pub fn shares(&self) -> impl Iterator<Item = QueueShare> {
        let limit = |limit: NonZeroU32| (limit < NonZeroU32::MAX).then_some(limit.get());
        let in_use = self.queues.iter().filter(|(_, queue)| queue.is_open || !queue.members.is_empty());
        in_use.map(move |(name, queue)| QueueShare {
            name: name.clone(),
            weight: queue.config.weight.get(),
            is_fifo: queue.config.order == JobOrder::Fifo,
            max_slots: limit(queue.config.max_slots),
            max_running_jobs: limit(queue.config.max_running_jobs),
            is_retired: !queue.is_open,
            running_tasks: queue.running,
            jobs: queue.members.len() as u32,
            held_jobs: queue.held.len() as u32,
            wants_slots: !queue.ready.is_empty(),
        })
    }

    pub fn set_demand(&mut self, queue: &str, job: JobId, demand: Demand) {
        match self.queues.get_mut(queue) {
            Some(queue) => queue.change(job, |member| member.demand = demand),
            // A restored job whose queue has left the settings.
            None => {
                self.queues.entry(queue.to_owned()).or_default().change(job, |member| member.demand = demand)
            }
        }
    }

    /// `demand` is what the job wants next.
    pub fn mark_served(&mut self, queue: &str, job: JobId, demand: Demand) {
        self.served += 1;
        if let Some(queue) = self.queues.get_mut(queue) {
            queue.last_served = self.served;
            queue.change(job, |member| (member.last_served, member.demand) = (self.served, demand));
        }
    }

    /// Lets a job in past the limit on running jobs, because it was running before a restart.
    pub fn let_in(&mut self, queue: &str, job: JobId) {
        self.queues.entry(queue.to_owned()).or_default().change(job, |member| member.let_in = true);
    }

    pub fn remove(&mut self, queue: &str, job: JobId) {
        self.queues.get_mut(queue).and_then(|queue| queue.take(job));
    }

    pub fn let_jobs_in(&mut self) {
        self.queues.values_mut().for_each(Queue::let_jobs_in);
    }

    pub fn next_job(&self) -> Option<JobId> {
        let share =
            |queue: &Queue, other: &Queue| u64::from(queue.running) * u64::from(other.config.weight.get());
        let wanting = self
            .queues
            .values()
            .filter(|queue| !queue.ready.is_empty() && !queue.is_at_slot_limit() && !queue.awaits_recovery());
        let neediest =
            wanting.min_by(|a, b| (share(a, b), a.last_served).cmp(&(share(b, a), b.last_served)))?;
        neediest.ready.first().map(|&(.., job)| job)
    }

    /// For each queue that has resting jobs, those in the order that it would serve them.
    pub fn resting(&self) -> impl Iterator<Item = impl Iterator<Item = JobId>> {
        let with_some = self.queues.values().filter(|queue| !queue.resting.is_empty());
        with_some.map(|queue| queue.resting.iter().map(|&(.., job)| job))
    }

    pub fn awaits_recovery(&self, queue: &str) -> bool {
        self.queues.get(queue).is_some_and(Queue::awaits_recovery)
    }

    pub fn limit_on(&self, queue: &str, job: JobId) -> Option<QueueLimit> {
        let queue = self.queues.get(queue)?;
        if !queue.members.get(&job)?.let_in {
            return Some(QueueLimit::RunningJobs(queue.config.max_running_jobs.get()));
        }
        queue.is_at_slot_limit().then_some(QueueLimit::Slots(queue.config.max_slots.get()))
    }

    pub fn demand(&self, queue: &str, job: JobId) -> Option<Demand> {
        Some(self.queues.get(queue)?.members.get(&job)?.demand)
    }
}
