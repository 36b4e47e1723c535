//! The gate refuses and admits jobs.

use crate::harness::{Cluster, job_program};

#[test]
fn a_closed_gate_refuses_new_jobs_across_a_restart_and_lets_accepted_ones_finish() {
    let mut cluster = Cluster::of(1);
    cluster.write("in", "a\n");
    let hold = cluster.hold("map");
    let accepted =
        cluster.detach(&format!("{} --input in --output early {}", job_program("probe"), hold.option));
    let closed = cluster.json("gate close --reason 'moving house'");
    assert_eq!(cluster.json("gate close --reason again"), closed);
    cluster.restart_jobtracker();
    assert_eq!(cluster.json("gate status"), closed);

    cluster
        .run("submit-job wordcount --input in --output out")
        .exits(75)
        .says("by admin")
        .says("moving house");
    hold.release();
    cluster.run(&format!("job wait {accepted}")).succeeds();
    cluster.assert_tidy();

    let waiting = cluster.start("submit-job wordcount --input in --output out --wait-for-gate");
    waiting.wait_for_message("waiting: the gate is closed");
    assert_eq!(cluster.json("gate open")["state"], "open");
    waiting.finish().succeeds();
    cluster.restart_jobtracker();
    assert_eq!(cluster.json("gate status")["state"], "open");
}
