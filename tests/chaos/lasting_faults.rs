//! Full disks and partitions that nobody mends.

use crate::harness::{Cluster, QUICK_EXPIRY, counter};
use crate::isolation::isolated;
use crate::lab::{Lab, fill_disk, free_disk, mount_disk};
use crate::network;

/// A tracker on these disks, which are full from the moment it has started if their name says so.
fn tracker_on(disks: &[&str]) -> Cluster {
    network::build(&[]);
    let mut cluster = Cluster::of(0);
    disks.iter().for_each(|disk| mount_disk(&cluster, disk));
    let work: String = disks.iter().map(|disk| format!(" --work {disk}")).collect();
    let tracker =
        cluster.start(&format!("tasktracker --cluster state/tracker.toml --host node1 --slots 2 {work}"));
    tracker.wait_for_message("connected to the JobTracker");
    cluster.trackers.insert("node1".into(), tracker);
    disks.iter().filter(|disk| disk.starts_with("full")).for_each(|disk| fill_disk(disk));
    cluster
}

#[test]
#[ignore = "needs root"]
fn a_tracker_works_on_while_one_of_many_disks_has_room() {
    isolated(|| {
        let cluster = tracker_on(&["full1", "full2", "roomy", "full3"]);
        cluster.assert_counted(cluster.start_count(8, "-D mapreduce.map.maxattempts=1"));
    });
}

#[test]
#[ignore = "needs root"]
fn with_no_room_anywhere_a_job_fails_by_cause_and_the_next_runs_once_there_is() {
    isolated(|| {
        let cluster = tracker_on(&["full"]);
        cluster.start_count(2, "").finish().exits(1).says("No space left on device").says("host: node1");
        free_disk("full");
        assert_eq!(counter(&cluster.assert_counted(cluster.start_count(2, "")), "NUM_FAILED_MAPS"), 0);
    });
}

#[test]
#[ignore = "needs root"]
fn a_job_gets_around_a_tracker_cut_off_from_its_peers_and_one_cut_off_from_the_jobtracker() {
    isolated(|| {
        let lab = Lab::new(QUICK_EXPIRY);
        let hold = lab.cluster.hold("map");
        let job = lab.cluster.start_count(6, &format!("--reducers 6 {}", hold.option));
        hold.wait_for(6);
        network::cut("node2", network::PEERS);
        network::cut("node3", network::JOBTRACKER);
        hold.release();
        let notes = lab.cluster.assert_counted(job)["notes"].to_string();
        assert!(
            notes.contains("node1 cannot reach node2") || notes.contains("node2 cannot reach node1"),
            "{notes}"
        );
        assert_eq!(lab.cluster.tracker("node3")["state"], "lost");
    });
}
