//! Maps that write something else each time they run.

use std::collections::BTreeSet;

use crate::harness::{Cluster, Process};

/// One map, which stamps what it sends to each of three reduces. The first commits, and the second is held.
fn start_stamping(cluster: &Cluster, hold: &str) -> Process {
    cluster.write("in", "!stamp\n");
    cluster.start_probe(&format!("--reducers 3 {hold} -D probe.reduce.only=_r_000001_"))
}

#[test]
fn reduces_that_read_the_old_output_run_again() {
    for jobtracker_dies_too in [false, true] {
        let mut cluster = Cluster::of(1);
        let hold = cluster.hold("reduce");
        let job = start_stamping(&cluster, &hold.option);
        hold.wait_for(1);
        assert_eq!(cluster.json("job list")[0]["reduces"]["done"], 1);
        cluster.trackers.clear();
        if jobtracker_dies_too {
            cluster.restart_jobtracker();
        }
        hold.release();
        cluster.restart_tracker("node1");
        job.finish().succeeds().says("wrote different output, so every reduce ran again");
        let lines = cluster.lines("out");
        let stamps: BTreeSet<_> = lines.iter().map(|line| line.split_once('\t').unwrap().1).collect();
        assert!(lines.len() == 64 && stamps.len() == 1 && !stamps.contains("0"), "{lines:?}");
    }
}

#[test]
fn they_do_so_only_a_few_times_even_if_the_jobtracker_restarts() {
    let mut cluster = Cluster::of(1);
    let hold = cluster.hold("reduce");
    let job = start_stamping(&cluster, &hold.option);
    for losses in 1..=4 {
        hold.wait_for(losses);
        cluster.trackers.clear();
        if losses == 3 {
            cluster.restart_jobtracker();
        }
        cluster.restart_tracker("node1");
    }
    job.finish().exits(1).says("more than 3 times").says("make the map deterministic");
    assert!(!cluster.path("out").exists());
}
