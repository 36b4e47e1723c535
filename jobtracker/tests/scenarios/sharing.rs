//! Which job gets the next slot.

use mrs_proto::{AcceptedJob, Priority};

use crate::cluster::{Cluster, config, job};

fn big_job_in(queue: &str) -> AcceptedJob {
    AcceptedJob { queue: queue.into(), ..job(100, 0) }
}

#[test]
fn the_five_priorities_go_in_order() {
    use Priority::*;
    let mut cluster = Cluster::new("", &[], 0);
    for priority in [Low, VeryHigh, VeryLow, Normal, High] {
        cluster.submit_as(job(2, 0), priority);
    }
    cluster.start_tracker("a", "/rack", 1);
    cluster.finish();
    let order: Vec<_> =
        cluster.launches.iter().map(|attempt| cluster.status(attempt.job()).priority()).collect();
    assert_eq!(order, [VeryHigh, High, Normal, Low, VeryLow].map(|priority| [priority; 2]).concat());
}

#[test]
fn a_raised_priority_takes_the_slots_as_they_come_free() {
    let mut cluster = Cluster::new("", &["a"], 4);
    let jobs = [(); 2].map(|()| cluster.submit(job(100, 0)));
    cluster.ask(|scheduler| scheduler.on_priority(jobs[1], Priority::High)).unwrap();
    assert_eq!(cluster.shares(jobs), [4, 0]);
    cluster.finish_wave();
    assert_eq!(cluster.shares(jobs), [0, 4]);
}

#[test]
fn equal_jobs_share_evenly_or_go_in_order() {
    for (settings, shares) in [("", [4, 4, 4]), ("queues.default.order = 'fifo'", [12, 0, 0])] {
        let mut cluster = Cluster::new(settings, &["a", "b"], 6);
        let jobs = [(); 3].map(|()| cluster.submit(job(100, 0)));
        cluster.finish_wave();
        assert_eq!(cluster.shares(jobs), shares);
    }
}

#[test]
fn a_small_job_behind_a_huge_one_gets_the_first_free_slot() {
    for slots in [1, 8] {
        let mut cluster = Cluster::new("", &["a"], slots);
        cluster.submit(job(1000, 0));
        let small = cluster.submit(job(1, 0));
        cluster.succeed(cluster.running()[0]);
        assert_eq!(cluster.shares([small]), [1]);
    }
}

#[test]
fn queues_share_by_weight_whatever_their_jobs_and_lend_what_they_do_not_use() {
    let mut cluster = Cluster::new("queues.gold.weight = 3", &["a", "b"], 8);
    let gold = cluster.submit(big_job_in("gold"));
    assert_eq!(cluster.shares([gold]), [16]);
    let [one, two] = [(); 2].map(|()| cluster.submit_as(job(100, 0), Priority::VeryHigh));
    cluster.finish_wave();
    assert_eq!(cluster.shares([gold, one, two]), [12, 2, 2]);
}

#[test]
fn a_queue_keeps_to_its_slots_even_on_an_idle_cluster() {
    let mut cluster = Cluster::new("queues.small.max_slots = 3", &["a"], 8);
    let id = cluster.submit(big_job_in("small"));
    cluster.finish_wave();
    assert_eq!((cluster.shares([id]), &*cluster.reason(id)), ([3], "queue small uses its limit of 3 slots"));
}

#[test]
fn a_queue_keeps_to_its_running_jobs_and_lets_the_most_urgent_in_next() {
    let mut cluster = Cluster::new("queues.default.max_running_jobs = 1", &["a"], 8);
    let jobs = [Priority::Low, Priority::Normal, Priority::High]
        .map(|priority| cluster.submit_as(job(1, 1), priority));
    cluster.finish_wave();
    assert_eq!(cluster.shares(jobs), [1, 0, 0]);
    assert_eq!(cluster.reason(jobs[1]), "queue default runs its limit of 1 jobs");
    cluster.finish_wave();
    assert_eq!(cluster.shares(jobs), [0, 0, 1]);
}

#[test]
fn new_settings_apply_to_running_jobs() {
    let mut cluster = Cluster::new("queues.other.max_slots = 1", &["a"], 8);
    let jobs = ["other", "default"].map(|queue| cluster.submit(big_job_in(queue)));
    assert_eq!(cluster.shares(jobs), [1, 7]);
    cluster.ask(|scheduler| scheduler.on_config(config("queues.other.weight = 3")));
    cluster.finish_wave();
    assert_eq!(cluster.shares(jobs), [6, 2]);
}

#[test]
fn a_queue_that_is_removed_finishes_its_jobs_and_takes_no_more() {
    let mut cluster = Cluster::new("[queues.old]", &["a"], 8);
    cluster.submit(big_job_in("old"));
    cluster.ask(|scheduler| scheduler.on_config(config("")));
    assert!(cluster.scheduler.check_admission("old", &Default::default()).is_err());
    cluster.finish();
    assert_eq!(cluster.published.len(), 1);
}
