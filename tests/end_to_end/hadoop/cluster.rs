//! `hadoop fs`, `job` and `mradmin` on a cluster.

use super::{printed, run};
use crate::harness::{Cluster, Sandbox, wait_until};

#[test]
fn hdfs_is_the_warehouse_whose_changes_are_logged_and_stop_in_safe_mode() {
    let cluster = Cluster::start_in(Sandbox::new(), "--warehouse store");
    cluster.write("a", "one\n");
    let changes =
        ["mkdir hdfs:///d", "put a hdfs:///d", "chmod 600 hdfs:///d/a", "touchz hdfs:///z", "rm hdfs:///z"];
    for change in changes {
        printed(&cluster, &format!("hadoop fs -{change}"));
        let last = cluster.json("audit tail -n 1");
        assert_eq!(last["action"].as_str().unwrap().rsplit(' ').next(), change.split(' ').next(), "{last}");
    }
    assert_eq!(printed(&cluster, "hadoop mradmin -safemode enter"), "Safe mode is ON\n");
    assert_eq!(cluster.json("gate status")["frozen"], true);
    for change in ["rm -r hdfs:///d", "mv hdfs:///d out", "appendToFile a hdfs:///d/a", "get -f a store/d/a"]
    {
        run(&cluster, &format!("hadoop fs -{change}")).exits(1).says("takes no changes");
    }
    assert_eq!(printed(&cluster, "hadoop fs -cat hdfs:///d/a"), "one\n");
    let left = printed(&cluster, "for action in get leave wait; do hadoop mradmin -safemode $action; done");
    assert_eq!(left, "Safe mode is ON\nSafe mode is OFF\nSafe mode is OFF\n");

    cluster.run("gate close").succeeds();
    printed(&cluster, "hadoop mradmin -safemode leave");
    assert_eq!(cluster.json("gate status")["state"], "closed");
    run(&cluster, "hadoop mradmin -refreshNodes").exits(255).says("mrs tracker drain");
}

#[test]
fn jobs_can_be_listed_inspected_and_killed() {
    let cluster = Cluster::of(1);
    cluster.write("text", "a b\nc\n");
    let done =
        cluster.json("submit-job wordcount --input text --output out")["id"].as_str().unwrap().to_owned();
    let slow = cluster.detach("sleep -- --each 1h");
    let job = |line: &str| printed(&cluster, &format!("hadoop job {line}"));
    wait_until("its map to start", || {
        job(&format!("-list-attempt-ids {slow} map running")).starts_with("attempt_")
    });

    assert_eq!(job(&format!("-set-priority {slow} VERY_HIGH")), "Changed job priority.\n");
    let listed = job("-list");
    let row: Vec<_> = listed.lines().nth(2).unwrap().split_whitespace().collect();
    assert_eq!(
        (listed.lines().next(), row[0], row[2], row[6]),
        (Some("Total jobs:1"), &*slow, "RUNNING", "VERY_HIGH")
    );
    assert!(job("-list all").starts_with("Total jobs:2\n"));
    assert!(job("-list-active-trackers").starts_with("tracker_node1:"));
    let status = job(&format!("-status {done}"));
    for wanted in ["map() completion: 1.0\n", "Job state: SUCCEEDED\n", "\n\t\tMap input records=2\n"] {
        assert!(status.contains(wanted), "{status}");
    }
    for name in [
        "org.apache.hadoop.mapreduce.TaskCounter MAP_INPUT_RECORDS",
        "'Map-Reduce Framework' 'Map input records'",
    ] {
        assert_eq!(job(&format!("-counter {done} {name}")), "2\n");
    }

    assert_eq!(job(&format!("-kill {slow}")), format!("Killed job {slow}\n"));
    assert!(
        run(&cluster, &format!("hadoop job -kill {done}")).exits(255).stdout.contains("already succeeded")
    );
    assert_eq!(
        run(&cluster, "hadoop job -status job_1_0001").exits(255).stdout,
        "Could not find job job_1_0001\n"
    );
}
