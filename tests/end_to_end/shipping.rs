//! A job's files on a cluster that is too large for the JobTracker to send them to everyone.

use crate::harness::{Cluster, counter};

/// Eight get a file from the JobTracker, and a brief lists at most sixteen holders of map output.
const TRACKERS: usize = 17;

#[test]
fn the_executable_and_the_list_of_holders_pass_from_peer_to_peer_or_else_from_the_jobtracker() {
    let mut cluster = Cluster::with_settings(0, "tracker_expiry = \"2m\"");
    let (maps, reduces) = (cluster.hold("map"), cluster.hold("reduce"));
    let job =
        cluster.start_count(TRACKERS, &format!("--reducers {TRACKERS} {} {}", maps.option, reduces.option));
    for number in 1..=TRACKERS {
        cluster.add_tracker(&format!("node{number}"), "--slots 1");
        maps.wait_for(number);
        if number == 9 {
            // The first tracker is to pass the executable on to three more.
            let hash = &cluster.names("state/uploads")[0];
            std::fs::remove_file(cluster.path("work-node1/mrs-cache").join(hash)).unwrap();
        }
    }
    let said =
        |message: &str, number| cluster.trackers[&format!("node{number}")].stderr().matches(message).count();
    let those_that_said =
        |message| (1..=TRACKERS).filter(|&number| said(message, number) > 0).collect::<Vec<_>>();
    assert_eq!(those_that_said("got a file of the job from a peer"), [9, 13, 14, 15, 16, 17]);
    assert_eq!(those_that_said("turning from a peer to the JobTracker"), [10, 11, 12]);

    maps.release();
    reduces.wait_for(TRACKERS);
    let from_peers: usize =
        (1..=TRACKERS).map(|number| said("got a file of the job from a peer", number)).sum();
    assert_eq!(from_peers, 6 + TRACKERS - 8);
    reduces.release();
    assert_eq!(counter(&cluster.assert_counted(job), "TOTAL_LAUNCHED_MAPS"), TRACKERS as u64);
}
