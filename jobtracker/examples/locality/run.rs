//! Plays a workload under one rule of placement, and measures where the maps really ran.

use mrs_jobtracker::scheduler::Millis;

use crate::agenda::Agenda;
use crate::workload::Workload;

#[derive(Clone, Copy)]
pub struct Placement {
    pub job: usize,
    pub map: usize,
    pub node: usize,
}

pub enum Event {
    JobArrives(usize),
    MapEnds(Placement),
}

pub trait Rule {
    /// There is no event if the deadline has come.
    fn place(&mut self, now: Millis, event: Option<Event>) -> Vec<Placement>;

    fn deadline(&self) -> Millis {
        Millis::MAX
    }
}

#[derive(Default)]
pub struct Figures {
    pub maps: usize,
    pub node_local: usize,
    pub rack_local: usize,
    /// In splits.
    pub across_racks: f64,
    /// The share of the slots in use while jobs arrive.
    pub busy: f64,
    pub mean_job_seconds: f64,
}

pub fn run(workload: &Workload, rule: &mut impl Rule) -> Figures {
    let Workload { cluster, span, ref jobs } = *workload;
    let (mut agenda, mut figures) = (Agenda::new(), Figures::default());
    jobs.iter().enumerate().for_each(|(at, job)| agenda.after(job.arrives, Event::JobArrives(at)));
    let mut ends = vec![0; jobs.len()];
    let total = workload.maps().count();
    while figures.maps < total {
        let event = agenda.next_by(rule.deadline());
        for placement @ Placement { job, map, node } in rule.place(agenda.now, event) {
            let map = &jobs[job].maps[map];
            let (takes, beyond) = (map.millis_on(node, cluster), map.share_beyond(cluster.rack_of(node)));
            agenda.after(takes, Event::MapEnds(placement));
            ends[job] = ends[job].max(agenda.now + takes);
            figures.maps += 1;
            figures.node_local += usize::from(map.nodes.contains(&node));
            figures.rack_local += usize::from(!map.nodes.contains(&node) && beyond == 0.0);
            figures.across_racks += beyond;
            figures.busy += takes.min(span.saturating_sub(agenda.now)) as f64;
        }
    }
    figures.busy /= span as f64 * cluster.nodes() as f64 * f64::from(cluster.slots);
    let job_millis: Millis = jobs.iter().zip(ends).map(|(job, end)| end - job.arrives).sum();
    figures.mean_job_seconds = job_millis as f64 / 1000.0 / jobs.len() as f64;
    figures
}
