//! Trackers that die or fall silent, and a JobTracker that does.

use std::time::Duration;

use rustix::process::Signal;

use crate::harness::{Cluster, QUICK_EXPIRY, counter, is_alive, signal, wait_until, wait_until_dead};

/// One failure would end the job.
const NO_RETRIES: &str = "-D mapreduce.map.maxattempts=1 -D mapreduce.reduce.maxattempts=1";

#[test]
fn a_killed_trackers_attempts_and_finished_maps_run_again_at_no_cost() {
    let mut cluster = Cluster::with_settings(1, QUICK_EXPIRY);
    let hold = cluster.hold("reduce");
    let job = cluster.start_count(3, &format!("--reducers 2 {NO_RETRIES} {}", hold.option));
    let (_, worker) = hold.wait_for(1)[0];
    cluster.trackers.remove("node1");
    wait_until_dead(worker);
    hold.release();
    cluster.add_tracker("node2", "--slots 1");
    assert!(counter(&cluster.assert_counted(job), "TOTAL_LAUNCHED_MAPS") >= 6);
    assert_eq!(cluster.tracker("node1")["state"], "lost");
}

#[test]
fn a_restarted_tracker_is_not_waited_for_and_clears_its_scratch() {
    let mut cluster = Cluster::with_settings(1, "tracker_expiry = '1h'");
    let hold = cluster.hold("reduce");
    let job = cluster.start_count(3, &format!("{NO_RETRIES} {}", hold.option));
    hold.wait_for(1);
    cluster.restart_tracker("node1");
    hold.release();
    assert_eq!(counter(&cluster.assert_counted(job), "TOTAL_LAUNCHED_MAPS"), 6);
    cluster.wait_until_scratch_is_gone();
}

#[test]
fn a_tracker_that_returns_kills_its_stale_attempts_and_deletes_its_dead_jobs() {
    let mut cluster = Cluster::with_settings(1, QUICK_EXPIRY);
    let hold = cluster.hold("reduce");
    let job = cluster.start_count(2, &format!("{NO_RETRIES} {} -D probe.reduce.only=@node1", hold.option));
    let (_, stale) = hold.wait_for(1)[0];
    cluster.trackers["node1"].signal(Signal::STOP);
    cluster.add_tracker("node2", "--slots 1");
    cluster.assert_counted(job);
    assert!(is_alive(stale) && cluster.map_outputs("work-node1").len() == 2);

    cluster.trackers["node1"].signal(Signal::CONT);
    wait_until_dead(stale);
    cluster.wait_until_scratch_is_gone();
    cluster.wait_for_state("node1", "active");
}

#[test]
fn a_reduce_stops_waiting_for_a_silent_peer_once_that_is_declared_lost() {
    let mut cluster = Cluster::with_settings(1, "tracker_expiry = '4s'\nheartbeat = '100ms'");
    let hold = cluster.hold("map");
    let job = cluster.start_count(2, &format!("--reducers 1 {} -D probe.map.only=_m_000001_", hold.option));
    let first = hold.wait_for(1)[0].1;
    // node1 keeps the output of the first map, and the second moves to node2.
    cluster.add_tracker("node2", "--slots 1");
    cluster.run("tracker drain node1").succeeds();
    signal(first, Signal::KILL);
    hold.wait_for(2);
    cluster.trackers["node1"].signal(Signal::STOP);
    hold.release();
    cluster.assert_counted(job);
    assert!(cluster.trackers["node2"].stderr().contains("the JobTracker declared it lost"));
}

#[test]
fn a_zombie_that_finishes_its_task_too_neither_commits_nor_counts() {
    let mut cluster = Cluster::with_settings(1, QUICK_EXPIRY);
    let hold = cluster.hold("reduce");
    let job = cluster.start_count(2, &format!("--reducers 1 {}", hold.option));
    let (zombie, _) = hold.wait_for(1).remove(0);
    cluster.trackers["node1"].signal(Signal::STOP);
    cluster.add_tracker("node2", "--slots 1");
    let (rival, _) = hold.wait_for(2).remove(1);
    // Both finish while nobody is there to choose, and then both report.
    cluster.jobtracker().signal(Signal::STOP);
    hold.release();
    let attempts = cluster.staging().unwrap().join("attempts");
    let has_written =
        |attempt| attempts.join(attempt).join("part-00000").metadata().is_ok_and(|file| file.len() > 0);
    wait_until("both attempts to write", || has_written(&zombie) && has_written(&rival));
    cluster.trackers["node1"].signal(Signal::CONT);
    cluster.jobtracker().signal(Signal::CONT);
    cluster.assert_counted(job);
}

#[test]
fn a_jobtracker_that_was_paused_declares_nobody_lost() {
    let cluster = Cluster::with_settings(2, "tracker_expiry = '2500ms'\nheartbeat = '100ms'");
    let hold = cluster.hold("map");
    let job = cluster.start_count(2, &hold.option);
    hold.wait_for(2);
    // The trackers stop too, as when a whole machine is suspended, so no heartbeat waits to be read.
    let daemons = || [cluster.jobtracker()].into_iter().chain(cluster.trackers.values());
    daemons().for_each(|daemon| daemon.signal(Signal::STOP));
    std::thread::sleep(Duration::from_millis(2600));
    daemons().for_each(|daemon| daemon.signal(Signal::CONT));
    hold.release();
    assert_eq!(counter(&cluster.assert_counted(job), "TOTAL_LAUNCHED_MAPS"), 2);
    assert!(!cluster.jobtracker().stderr().contains("is lost"));
}
