//! Retiring a tracker without repeating work.

use mrs_jobtracker::scheduler::Refusal;
use mrs_proto::{JobState, TrackerState};

use crate::cluster::{Cluster, job};

#[test]
fn a_drained_host_finishes_its_tasks_and_serves_its_output_to_the_end() {
    let mut cluster = Cluster::new("", &["a", "b"], 1);
    let id = cluster.submit(job(4, 1));
    cluster.ask(|scheduler| scheduler.on_drain("A", true)).unwrap();
    cluster.finish_wave();
    assert_eq!((cluster.state_of("a"), cluster.on("a").len()), (TrackerState::Draining, 0));
    cluster.finish();
    assert_eq!((cluster.status(id).state(), cluster.launches.len()), (JobState::Succeeded, 5));
    assert_eq!(cluster.state_of("a"), TrackerState::Drained);
}

#[test]
fn a_drain_outlasts_the_trackers_restart_until_it_is_ended() {
    let mut cluster = Cluster::new("", &["a"], 1);
    cluster.ask(|scheduler| scheduler.on_drain("a", true)).unwrap();
    cluster.submit(job(1, 0));
    cluster.start_tracker("a", "/rack", 1);
    assert!(cluster.running().is_empty());
    cluster.ask(|scheduler| scheduler.on_drain("a", false)).unwrap();
    assert_eq!(cluster.running().len(), 1);
}

#[test]
fn a_leaving_tracker_is_released_once_nothing_depends_on_it() {
    let mut cluster = Cluster::new("", &["a", "b"], 1);
    cluster.submit(job(3, 0));
    cluster.tracker("a").leaving = true;
    cluster.pass(0);
    assert!(!cluster.tracker("a").is_retired);
    cluster.succeed(cluster.on("a")[0]);
    assert!(cluster.tracker("a").is_retired && cluster.on("a").is_empty());
}

#[test]
fn an_unknown_host_is_refused() {
    let mut cluster = Cluster::new("", &["a"], 1);
    assert!(matches!(cluster.ask(|scheduler| scheduler.on_drain("b", true)), Err(Refusal::UnknownHost(_))));
}
