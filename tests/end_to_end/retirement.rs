//! Taking a tracker out of service.

use rustix::process::Signal;

use crate::harness::{Cluster, counter, wait_until_dead};

#[test]
fn a_drained_tracker_finishes_its_task_serves_its_output_and_stays_drained() {
    let mut cluster = Cluster::of(1);
    let hold = cluster.hold("map");
    let job = cluster.start_count(3, &hold.option);
    hold.wait_for(1);
    assert_eq!(cluster.json("tracker drain NODE1")[0]["state"], "draining");
    hold.release();
    job.wait_for_message("no tracker takes tasks");
    cluster.add_tracker("node2", "--slots 1");
    assert_eq!(counter(&cluster.assert_counted(job), "TOTAL_LAUNCHED_MAPS"), 3);

    cluster.restart_jobtracker();
    cluster.wait_for_state("node1", "drained");
    assert_eq!(cluster.json("tracker resume node1")[0]["state"], "active");
    cluster.run("tracker drain node9").exits(2).says("no tracker has the host name");
}

#[test]
fn after_sigterm_a_tracker_stays_until_no_job_needs_it() {
    let mut cluster = Cluster::of(1);
    let hold = cluster.hold("map");
    let job = cluster.start_count(3, &hold.option);
    hold.wait_for(1);
    let leaving = cluster.trackers.remove("node1").unwrap();
    leaving.signal(Signal::TERM);
    cluster.wait_for_state("node1", "draining");
    cluster.add_tracker("node2", "--slots 1");
    hold.release();
    assert_eq!(counter(&cluster.assert_counted(job), "TOTAL_LAUNCHED_MAPS"), 3);
    leaving.finish().succeeds();
    assert!(cluster.names("work-node1/mrs-scratch").is_empty() && cluster.tracker("node1").is_null());
}

#[test]
fn when_time_runs_out_its_work_moves_at_once_and_at_no_cost() {
    let mut cluster = Cluster::with_settings(0, "tracker_expiry = '1h'");
    cluster.add_tracker("node1", "--slots 1 --drain-timeout 100ms");
    let hold = cluster.hold("map");
    let job = cluster.start_count(2, &format!("-D mapreduce.map.maxattempts=1 {}", hold.option));
    let (_, worker) = hold.wait_for(1)[0];
    let leaving = cluster.trackers.remove("node1").unwrap();
    leaving.signal(Signal::TERM);
    leaving.finish().succeeds();
    wait_until_dead(worker);
    hold.release();
    cluster.add_tracker("node2", "--slots 1");
    assert_eq!(counter(&cluster.assert_counted(job), "TOTAL_LAUNCHED_MAPS"), 3);
}
