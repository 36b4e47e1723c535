//! Trackers that are unhealthy, fail their tasks, or lose a disk. Full disks are in `tests/chaos`.

use std::fs;

use crate::harness::{Cluster, counter};

#[test]
fn a_tracker_gets_no_tasks_while_its_health_script_complains_or_fails() {
    let mut cluster = Cluster::of(0);
    cluster.write("health", "echo fine; echo ERROR the fan has stopped");
    cluster.add_tracker("node1", "--health-script 'sh health' --health-interval 50ms");
    cluster.trackers["node1"].wait_for_message("the fan has stopped");
    let job = cluster.start_count(1, "");
    job.wait_for_message("no tracker takes tasks");
    let tracker = cluster.tracker("node1");
    assert_eq!([&tracker["state"], &tracker["detail"]], ["unhealthy", "ERROR the fan has stopped"]);
    cluster.write("health", "true");
    cluster.assert_counted(job);
    cluster.write("health", "exit 3");
    cluster.wait_for_state("node1", "unhealthy");
}

#[test]
fn a_tracker_that_fails_jobs_which_succeed_elsewhere_is_blacklisted_until_resumed() {
    let cluster = Cluster::of(2);
    // A job runs until node2 has failed it often enough, however the two trackers race.
    for _ in 0..3 {
        let hold = cluster.hold("map");
        let job = cluster.start_count(6, &format!("{} -D probe.map.broken=node2", hold.option));
        job.wait_for_message("stopped using node2 after 3 failures");
        hold.release();
        cluster.assert_counted(job);
        fs::remove_dir_all(cluster.path("out")).unwrap();
    }
    assert_eq!(
        ["node1", "node2"].map(|host| cluster.tracker(host)["state"].clone()),
        ["active", "blacklisted"]
    );
    assert_eq!(cluster.json("tracker resume node2")[0]["state"], "active");
}

#[test]
fn jobs_that_fail_everywhere_blacklist_nobody() {
    let cluster = Cluster::of(2);
    for _ in 0..4 {
        cluster.start_count(8, "-D probe.map.failures=100").finish().exits(1).says("failing on purpose");
    }
    assert!(cluster.trackers.keys().all(|host| cluster.tracker(host)["state"] == "active"));
}

/// Leaves a file where the folder was, so that even root can do nothing under that path.
fn break_disk(cluster: &Cluster, work: &str) {
    fs::rename(cluster.path(work), cluster.path(format!("{work}.dead"))).unwrap();
    cluster.write(work, "");
}

#[test]
fn a_tracker_starts_without_a_dead_work_folder_unless_it_has_no_other() {
    let mut cluster = Cluster::of(0);
    cluster.write("dead", "");
    cluster
        .run("tasktracker --cluster state/tracker.toml --work dead")
        .exits(2)
        .says("none of the work folders");
    cluster.add_tracker("node1", "--work dead");
    cluster.trackers["node1"].wait_for_message("leaving out a work folder");
    cluster.assert_counted(cluster.start_count(2, ""));
}

#[test]
fn either_of_two_disks_may_die_under_a_job_and_the_next_job_runs_too() {
    for dead in ["work-node1", "second"] {
        let mut cluster = Cluster::of(0);
        cluster.add_tracker("node1", "--slots 1 --work second");
        let hold = cluster.hold("map");
        let job = cluster.start_count(5, &format!("{} -D probe.map.only=_m_000004_0", hold.option));
        hold.wait_for(1);
        assert_eq!(["work-node1", "second"].map(|work| cluster.map_outputs(work).len()), [2, 2]);
        break_disk(&cluster, dead);
        hold.release();
        assert!(counter(&cluster.assert_counted(job), "TOTAL_LAUNCHED_MAPS") >= 7);
        fs::remove_dir_all(cluster.path("out")).unwrap();
        assert_eq!(counter(&cluster.assert_counted(cluster.start_count(4, "")), "NUM_FAILED_MAPS"), 0);
    }
}
