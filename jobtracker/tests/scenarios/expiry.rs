//! Trackers that fall silent.

use mrs_proto::{JobState, TaskKind, TaskPolicy, TrackerState};

use crate::cluster::{Cluster, SECOND, job};

#[test]
fn a_tracker_is_lost_after_ten_seconds_of_silence_or_as_set() {
    for (settings, expiry) in [("", 10 * SECOND), ("tracker_expiry = '2s'", 2 * SECOND)] {
        let mut cluster = Cluster::new(settings, &["a", "b"], 1);
        cluster.tracker("a").is_silent = true;
        cluster.pass(expiry - 1);
        assert_eq!(cluster.state_of("a"), TrackerState::Active);
        cluster.pass(1);
        assert_eq!(
            [cluster.state_of("a"), cluster.state_of("b")],
            [TrackerState::Lost, TrackerState::Active]
        );
    }
}

#[test]
fn its_attempts_and_map_output_run_again_at_no_cost() {
    let mut cluster = Cluster::new("", &["a"], 2);
    let mut one_try = job(2, 1);
    one_try.maps = Some(TaskPolicy { max_attempts: 1, speculate: false });
    let id = cluster.submit(one_try);
    cluster.succeed(cluster.on("a")[0]);
    cluster.start_tracker("b", "/rack", 2);
    cluster.tracker("a").is_silent = true;
    cluster.pass(10 * SECOND);
    assert_eq!(cluster.on("b").len(), 2);
    cluster.finish();
    assert_eq!(cluster.status(id).state(), JobState::Succeeded);
    assert_eq!(cluster.counter(id, "NUM_FAILED_MAPS"), 0);
}

#[test]
fn maps_that_nothing_needs_any_more_do_not_run_again() {
    for reducers in [0, 1] {
        let mut cluster = Cluster::new("", &["a", "b"], 1);
        let id = cluster.submit(job(2, reducers));
        cluster.succeed(cluster.on("a")[0]);
        if reducers > 0 {
            cluster.succeed(cluster.on("b")[0]);
        }
        let idle = if cluster.on("a").is_empty() { "a" } else { "b" };
        cluster.tracker(idle).is_silent = true;
        cluster.pass(10 * SECOND);
        cluster.finish();
        assert_eq!(cluster.status(id).state(), JobState::Succeeded);
        assert_eq!(cluster.launches.iter().filter(|attempt| attempt.task.kind == TaskKind::Map).count(), 2);
    }
}

#[test]
fn a_tracker_that_returns_drops_its_stale_attempts_and_dead_jobs() {
    let mut cluster = Cluster::new("", &["a"], 3);
    let (dead, alive) = (cluster.submit(job(1, 0)), cluster.submit(job(2, 0)));
    cluster.start_tracker("b", "/rack", 2);
    cluster.tracker("a").is_silent = true;
    cluster.succeed(cluster.on("a")[1]);
    cluster.ask(|scheduler| scheduler.on_kill(dead, "admin")).unwrap();
    cluster.pass(10 * SECOND);
    let reruns: Vec<_> = cluster.on("b").iter().map(ToString::to_string).collect();
    cluster.connect("a");
    let tracker = cluster.tracker("a");
    assert!(tracker.running.is_empty() && tracker.successes.is_empty() && !tracker.jobs.contains_key(&dead));
    cluster.finish();
    assert_eq!(cluster.published, [(alive, reruns)]);
}

#[test]
fn a_broken_stream_costs_no_work() {
    let mut cluster = Cluster::new("", &["a", "b"], 1);
    let id = cluster.submit(job(2, 0));
    cluster.disconnect("a");
    cluster.finish();
    cluster.pass(9 * SECOND);
    cluster.connect("a");
    assert_eq!((cluster.status(id).state(), cluster.launches.len()), (JobState::Succeeded, 2));
}

#[test]
fn a_job_tracker_that_was_paused_loses_nobody() {
    let mut cluster = Cluster::new("", &["a"], 1);
    cluster.now += 3600 * SECOND;
    let now = cluster.now;
    cluster.ask(|scheduler| scheduler.on_time(now));
    assert_eq!(cluster.state_of("a"), TrackerState::Active);
}
