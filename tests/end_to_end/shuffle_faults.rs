//! Map output that is damaged, gone or out of reach.

use std::path::Path;

use serde_json::Value;

use crate::harness::{Cluster, counter, flip_byte};

/// Runs all maps on node1, and harms the output of all but the last. The reduce runs there or on a peer.
fn count_despite(maps: usize, reads_remotely: bool, harm: fn(&Path)) -> Value {
    let mut cluster = Cluster::of(1);
    let hold = cluster.hold("map");
    let last = format!("-D probe.map.only=_m_{:06}_0", maps - 1);
    let job = cluster
        .start_count(maps, &format!("--reducers 1 -D mapreduce.reduce.maxattempts=1 {} {last}", hold.option));
    hold.wait_for(1);
    let outputs = cluster.map_outputs("work-node1");
    assert_eq!(outputs.len(), maps - 1);
    outputs.iter().for_each(|output| harm(output));
    if reads_remotely {
        cluster.add_tracker("node2", "--slots 1");
        cluster.run("tracker drain node1").succeeds();
    }
    hold.release();
    let status = cluster.assert_counted(job);
    assert!(status["notes"][0].as_str().unwrap().contains("map output on node1 was damaged or gone"));
    status
}

fn flip(output: &Path) {
    assert!(flip_byte(output, 100));
}

fn delete(output: &Path) {
    std::fs::remove_file(output).unwrap();
}

fn truncate(output: &Path) {
    std::fs::File::options().write(true).open(output).unwrap().set_len(50).unwrap();
}

#[test]
fn a_corrupt_block_is_fetched_again_and_then_its_map_reruns() {
    let status = count_despite(2, true, flip);
    assert_eq!(["MAPS", "REDUCES"].map(|kind| counter(&status, &format!("TOTAL_LAUNCHED_{kind}"))), [3, 3]);
}

#[test]
fn only_the_map_whose_output_is_cut_short_or_gone_reruns() {
    for (reads_remotely, harm) in [(false, truncate as fn(&Path)), (true, truncate), (true, delete)] {
        assert_eq!(counter(&count_despite(2, reads_remotely, harm), "TOTAL_LAUNCHED_MAPS"), 3);
    }
}

#[test]
fn a_disk_that_ruins_many_outputs_costs_only_a_few_reduces() {
    for (reads_remotely, harm) in [(true, flip as fn(&Path)), (false, delete)] {
        assert!(counter(&count_despite(60, reads_remotely, harm), "TOTAL_LAUNCHED_REDUCES") < 10);
    }
}

#[test]
fn a_tracker_that_its_peers_cannot_reach_is_named_and_worked_around() {
    // Bound, so that nothing else takes the port, and not listening.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = closed.local_addr().unwrap();
    let mut cluster = Cluster::of(1);
    cluster.add_tracker("hidden", &format!("--slots 1 --advertise {address}"));
    let hold = cluster.hold("map");
    let job =
        cluster.start_count(2, &format!("--reducers 2 -D mapreduce.reduce.maxattempts=1 {}", hold.option));
    hold.wait_for(2);
    hold.release();
    let notes = cluster.assert_counted(job)["notes"].to_string();
    assert!(
        notes.contains(&format!("node1 cannot reach hidden at {address}: Connection refused")),
        "{notes}"
    );
}
