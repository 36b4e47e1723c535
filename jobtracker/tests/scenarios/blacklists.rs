//! Bad machines, and good ones that bad jobs run on.

use mrs_proto::{Blame, JobId, JobState, TrackerState};

use crate::cluster::{Cluster, SECOND, job};

/// Runs a job whose tasks all fail on these hosts.
fn run_failing_on(cluster: &mut Cluster, bad: &[&str]) -> JobId {
    let id = cluster.submit(job(30, 0));
    while let Some(&attempt) = cluster.running().first() {
        if bad.contains(&&*cluster.host_of(attempt)) {
            cluster.fail(attempt, Blame::Code);
        } else {
            cluster.succeed(attempt);
        }
    }
    id
}

fn with_a_blacklisted(settings: &str) -> Cluster {
    let mut cluster = Cluster::new(settings, &["a", "b"], 1);
    for _ in 0..3 {
        assert_eq!(cluster.state_of("a"), TrackerState::Active);
        run_failing_on(&mut cluster, &["a"]);
    }
    assert_eq!(cluster.state_of("a"), TrackerState::Blacklisted);
    cluster
}

#[test]
fn a_job_avoids_a_tracker_for_a_time_after_three_failures_there() {
    let mut cluster = Cluster::new("blacklist_time = '5s'", &["a", "b"], 1);
    let id = cluster.submit(job(30, 0));
    (0..3).for_each(|_| cluster.fail(cluster.on("a")[0], Blame::Code));
    // That lifts only the cluster's blacklisting.
    cluster.ask(|scheduler| scheduler.on_drain("a", false)).unwrap();
    assert!(cluster.on("a").is_empty() && cluster.status(id).notes[0].starts_with("stopped using a"));
    assert_eq!(cluster.reason(id), "the only free slots are on trackers that it avoids");
    let other = cluster.submit(job(1, 0));
    assert_eq!(cluster.on("a")[0].job(), other);
    cluster.succeed(cluster.on("a")[0]);
    cluster.pass(5 * SECOND);
    assert_eq!(cluster.on("a")[0].job(), id);
}

#[test]
fn three_jobs_that_succeed_elsewhere_blacklist_a_tracker_for_a_time() {
    let mut cluster = with_a_blacklisted("blacklist_time = '5s'");
    cluster.submit(job(2, 0));
    cluster.pass(5 * SECOND - 1);
    assert!(cluster.on("a").is_empty());
    cluster.pass(1);
    assert_eq!((cluster.state_of("a"), cluster.on("a").len()), (TrackerState::Active, 1));
}

#[test]
fn old_strikes_do_not_count() {
    let mut cluster = Cluster::new("blacklist_time = '5s'", &["a", "b"], 1);
    for _ in 0..4 {
        cluster.pass(3 * SECOND);
        run_failing_on(&mut cluster, &["a"]);
    }
    assert_eq!(cluster.state_of("a"), TrackerState::Active);
}

#[test]
fn bad_jobs_blacklist_nobody() {
    let mut cluster = Cluster::new("", &["a", "b", "c"], 4);
    for _ in 0..5 {
        let id = run_failing_on(&mut cluster, &["a", "b", "c"]);
        assert_eq!(cluster.status(id).state(), JobState::Failed);
    }
    assert_eq!(["a", "b", "c"].map(|host| cluster.state_of(host)), [TrackerState::Active; 3]);
}

#[test]
fn a_job_that_fails_now_and_then_everywhere_keeps_all_its_trackers() {
    let mut cluster = Cluster::new("", &["a", "b", "c"], 1);
    let id = cluster.submit(job(100, 0));
    while let Some(&attempt) = cluster.running().first() {
        if attempt.task.index % 7 == 0 && attempt.number == 0 {
            cluster.fail(attempt, Blame::Code);
        } else {
            cluster.succeed(attempt);
        }
    }
    assert_eq!((cluster.status(id).state(), cluster.status(id).notes), (JobState::Succeeded, vec![]));
}

#[test]
fn at_most_half_of_the_trackers_are_blacklisted() {
    let mut cluster = Cluster::new("", &["a", "b", "c"], 1);
    for _ in 0..6 {
        run_failing_on(&mut cluster, &["a", "b"]);
    }
    let states = ["a", "b"].map(|host| cluster.state_of(host));
    assert_eq!(states.iter().filter(|&&state| state == TrackerState::Blacklisted).count(), 1);
}

#[test]
fn the_blacklist_gives_way_when_no_other_tracker_is_left() {
    let mut cluster = with_a_blacklisted("");
    cluster.tracker("b").is_silent = true;
    cluster.pass(10 * SECOND);
    cluster.submit(job(1, 0));
    assert_eq!(cluster.on("a").len(), 1);
}

#[test]
fn ending_a_drain_lifts_a_blacklisting() {
    let mut cluster = with_a_blacklisted("");
    cluster.ask(|scheduler| scheduler.on_drain("a", false)).unwrap();
    assert_eq!(cluster.state_of("a"), TrackerState::Active);
}

#[test]
fn an_unhealthy_tracker_gets_no_tasks_until_it_is_well() {
    let mut cluster = Cluster::new("", &["a"], 1);
    cluster.tracker("a").unhealthy = Some("disk full".into());
    cluster.pass(0);
    cluster.submit(job(1, 0));
    assert_eq!((cluster.state_of("a"), cluster.on("a").len()), (TrackerState::Unhealthy, 0));
    cluster.tracker("a").unhealthy = None;
    cluster.pass(0);
    assert_eq!(cluster.on("a").len(), 1);
}
