//! Map output that is damaged, gone, out of reach, or different the second time.

use mrs_proto::attempt_result::Outcome;
use mrs_proto::{AttemptId, InputLost, JobState, TaskKind, TaskOutput, TrackerState};

use crate::cluster::{Cluster, SECOND, job};

fn missing(maps: &[u32]) -> Outcome {
    Outcome::InputLost(InputLost { missing_maps: maps.into(), ..InputLost::default() })
}

fn corrupt(map: u32) -> Outcome {
    Outcome::InputLost(InputLost { corrupt_maps: vec![map], ..InputLost::default() })
}

fn unreachable<'a>(hosts: impl IntoIterator<Item = &'a str>) -> Outcome {
    let unreachable = hosts.into_iter().map(|host| (host.into(), "timed out".into())).collect();
    Outcome::InputLost(InputLost { unreachable, ..InputLost::default() })
}

fn maps_launched(cluster: &Cluster) -> usize {
    cluster.launches.iter().filter(|attempt| attempt.task.kind == TaskKind::Map).count()
}

/// Runs all that runs, on a network where `is_cut(reader, holder)` says who cannot fetch from whom.
fn finish_despite(cluster: &mut Cluster, is_cut: impl Fn(&str, &str) -> bool) {
    while let Some(&attempt) = cluster.running().first() {
        let reader = cluster.host_of(attempt);
        let brief = cluster.trackers[&reader].jobs[&attempt.job()].clone();
        let holders = brief.map_holders.keys().map(String::as_str);
        // As many as a reduce asks at once.
        let cut: Vec<_> =
            holders.filter(|&holder| holder != reader && is_cut(&reader, holder)).take(8).collect();
        if attempt.task.kind == TaskKind::Reduce && !cut.is_empty() {
            cluster.end(attempt, unreachable(cut));
        } else {
            cluster.succeed(attempt);
        }
    }
}

#[test]
fn a_corrupt_block_is_fetched_again_and_then_its_map_runs_again() {
    let mut cluster = Cluster::new("", &["a"], 1);
    let id = cluster.submit(job(1, 1));
    cluster.finish_wave();
    cluster.end(cluster.running()[0], corrupt(0));
    assert_eq!(maps_launched(&cluster), 1);
    cluster.end(cluster.running()[0], corrupt(0));
    assert_eq!(maps_launched(&cluster), 2);
    cluster.finish();
    assert_eq!(
        (cluster.status(id).state(), cluster.counter(id, "NUM_FAILED_REDUCES")),
        (JobState::Succeeded, 0)
    );
}

#[test]
fn a_disk_that_damages_every_map_is_given_up_as_a_whole() {
    let mut cluster = Cluster::new("", &["bad"], 60);
    let id = cluster.submit(job(60, 1));
    cluster.start_tracker("good", "/rack", 1);
    while let Some(&attempt) = cluster.running().first() {
        match cluster.trackers["bad"]
            .successes
            .keys()
            .next()
            .filter(|_| attempt.task.kind == TaskKind::Reduce)
        {
            Some(damaged) => cluster.end(attempt, corrupt(damaged.task.index)),
            None => cluster.succeed(attempt),
        }
    }
    assert_eq!(cluster.status(id).state(), JobState::Succeeded);
}

#[test]
fn a_late_complaint_does_not_cost_the_map_that_has_run_again() {
    let mut cluster = Cluster::new("", &["a"], 2);
    cluster.submit(job(1, 2));
    cluster.finish_wave();
    let reduces = cluster.running();
    cluster.end(reduces[0], missing(&[0]));
    cluster.succeed(cluster.running()[0]);
    cluster.end(reduces[1], missing(&[0]));
    assert_eq!(maps_launched(&cluster), 2);
}

#[test]
fn a_tracker_that_nobody_reaches_is_named_with_both_ends_and_avoided() {
    let mut cluster = Cluster::new("", &["a", "b", "c"], 1);
    let id = cluster.submit(job(3, 3));
    finish_despite(&mut cluster, |_, holder| holder == "c");
    let status = cluster.status(id);
    assert_eq!((status.state(), maps_launched(&cluster)), (JobState::Succeeded, 4));
    let (reader, _) = status.notes[0].split_once(" cannot reach c").unwrap();
    assert!(["a", "b"].contains(&reader), "{:?}", status.notes);
}

#[test]
fn a_tracker_that_reaches_nobody_costs_its_peers_no_maps() {
    for size in [3, 40] {
        let hosts: Vec<_> = (0..size).map(|at| format!("n{at}")).collect();
        let mut cluster = Cluster::new("", &hosts.iter().map(String::as_str).collect::<Vec<_>>(), 1);
        let id = cluster.submit(job(size, size as u32));
        finish_despite(&mut cluster, |reader, _| reader == "n0");
        assert_eq!((cluster.status(id).state(), maps_launched(&cluster)), (JobState::Succeeded, size));
    }
}

#[test]
fn a_job_finishes_on_one_side_of_a_partition() {
    let mut cluster = Cluster::new("", &["a1", "a2", "a3", "b1", "b2", "b3"], 2);
    let id = cluster.submit(job(24, 12));
    finish_despite(&mut cluster, |reader, holder| reader[..1] != holder[..1]);
    assert_eq!(cluster.status(id).state(), JobState::Succeeded);
}

fn with_three_jobs_shuffling() -> Cluster {
    let mut cluster = Cluster::new("", &["a", "b"], 3);
    for _ in 0..3 {
        cluster.submit(job(2, 2));
    }
    cluster.finish_wave();
    cluster
}

#[test]
fn a_crash_during_the_shuffle_is_not_held_against_the_machine() {
    let mut cluster = with_three_jobs_shuffling();
    cluster.disconnect("b");
    cluster.on("a").into_iter().for_each(|reduce| cluster.end(reduce, unreachable(["b"])));
    cluster.start_tracker("b", "/rack", 3);
    cluster.finish();
    assert_eq!((cluster.published.len(), cluster.state_of("b")), (3, TrackerState::Active));
}

#[test]
fn nor_is_a_freeze_that_lasts_until_it_is_lost() {
    let mut cluster = with_three_jobs_shuffling();
    cluster.tracker("b").is_silent = true;
    cluster.on("a").into_iter().for_each(|reduce| cluster.end(reduce, unreachable(["b"])));
    cluster.pass(10 * SECOND);
    cluster.finish();
    cluster.connect("b");
    assert_eq!((cluster.published.len(), cluster.state_of("b")), (3, TrackerState::Active));
}

/// One reduce succeeds, the other finds the one map gone, and that map then writes `digest`.
fn rerun_map(cluster: &mut Cluster, digest: u64) -> AttemptId {
    let reduces = cluster.running();
    cluster.succeed(reduces[0]);
    cluster.end(reduces[1], missing(&[0]));
    cluster.succeed_with(cluster.running()[0], TaskOutput { digest, ..TaskOutput::default() });
    reduces[0]
}

#[test]
fn finished_reduces_run_again_only_if_a_rerun_map_differs() {
    for (digest, is_kept) in [(1, true), (2, false)] {
        let mut cluster = Cluster::new("", &["a"], 2);
        cluster.submit(job(1, 2));
        cluster.finish_wave();
        let early = rerun_map(&mut cluster, digest);
        cluster.finish();
        assert_eq!(cluster.published[0].1.contains(&early.to_string()), is_kept);
    }
}

#[test]
fn a_reduce_that_read_another_version_does_not_win() {
    let mut cluster = Cluster::new("", &["a"], 1);
    let id = cluster.submit(job(1, 1));
    cluster.finish_wave();
    cluster.succeed_with(cluster.running()[0], TaskOutput { digest: 77, ..TaskOutput::default() });
    assert_eq!((cluster.status(id).state(), cluster.running().len()), (JobState::Running, 1));
}

#[test]
fn reduces_are_redone_three_times_at_most_across_restarts() {
    let mut cluster = Cluster::new("", &["a"], 2);
    let id = cluster.submit(job(1, 2));
    cluster.finish_wave();
    for digest in 2..6 {
        assert_eq!(cluster.status(id).state(), JobState::Running);
        rerun_map(&mut cluster, digest);
        cluster.restart();
        cluster.connect("a");
        // Reduces from before a restart cannot say which version of the maps they missed.
        cluster.running().into_iter().for_each(|reduce| cluster.end(reduce, missing(&[])));
    }
    assert!(cluster.status(id).error().contains("make the map deterministic"));
}
