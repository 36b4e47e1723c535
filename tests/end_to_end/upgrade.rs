//! A cluster goes from one version of `mrs` to another, a daemon at a time.

use std::process::Command;

use mrs_proto::VERSION;
use rustix::process::Signal;

use crate::harness::{Cluster, Process, job_program};

/// This very program, with the bytes of its version changed.
fn make_newer(cluster: &Cluster) -> String {
    let newer = format!("9{}", &VERSION[1..]);
    let script =
        format!("LC_ALL=C sed 's/{}/{newer}/g' \"$0\" >newer && chmod +x newer", VERSION.replace('.', "[.]"));
    let mut patch = Command::new("sh");
    assert!(
        patch
            .args(["-c", &script, env!("CARGO_BIN_EXE_mrs")])
            .current_dir(cluster.path("."))
            .status()
            .unwrap()
            .success()
    );
    newer
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "the optimiser scatters the version's bytes")]
fn a_job_runs_through_a_rolling_upgrade_and_mismatches_say_so() {
    let mut cluster = Cluster::of(2);
    let newer = make_newer(&cluster);
    let start_newer = |cluster: &Cluster, line: &str| {
        Process::start(
            Command::new(cluster.path("newer")).args(line.split(' ')).current_dir(cluster.path(".")),
        )
    };
    cluster.write("in", "a b a\n");
    let hold = cluster.hold("reduce");
    let job = cluster.detach(&format!("{} --input in --output out {}", job_program("probe"), hold.option));
    hold.wait_for(1);

    cluster.jobtracker = None;
    let jobtracker = start_newer(&cluster, "jobtracker --state state");
    jobtracker.wait_for_message(&format!("a tracker runs another version than this JobTracker's {newer}"));
    let mismatch = format!("the JobTracker runs mrs {newer}, and this");
    cluster.trackers.values().for_each(|tracker| tracker.wait_for_message(&mismatch));
    let list = cluster.run("tracker list").succeeds().says(&mismatch);
    assert!(list.stdout.contains(&format!("it runs mrs {VERSION}, and the JobTracker {newer}")), "{list:?}");

    for host in ["node1", "node2"] {
        let older = cluster.trackers.remove(host).unwrap();
        older.signal(Signal::INT);
        older.finish().succeeds();
        let tracker = start_newer(
            &cluster,
            &format!("tasktracker --cluster state/tracker.toml --work work-{host} --host {host}"),
        );
        tracker.wait_for_message("connected to the JobTracker");
        cluster.trackers.insert(host.into(), tracker);
    }
    hold.release();
    cluster.run(&format!("job wait {job}")).succeeds();
    assert_eq!(cluster.lines("out"), ["a\t2", "b\t1"]);

    let built_in = "submit-job wordcount --input in --output again --cluster state/cluster.toml";
    cluster.run(built_in).exits(2).says(&format!("it is built into mrs {VERSION}, and node"));
    assert!(!start_newer(&cluster, built_in).finish().succeeds().stderr.contains("runs mrs"));
}
