//! The gate refuses and admits jobs.

use crate::harness::{Cluster, Sandbox, job_program, wait_until};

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

fn states(cluster: &Cluster) -> Vec<String> {
    cluster
        .json("job list")
        .as_array()
        .unwrap()
        .iter()
        .map(|job| job["state"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn no_racing_submission_slips_through_once_close_has_returned() {
    let cluster = Cluster::of(0);
    let racers: Vec<_> = (0..12).map(|_| cluster.start("submit-job sleep --detach")).collect();
    wait_until("the race to begin", || !states(&cluster).is_empty());
    let accepted = cluster.json("gate close")["unfinished_jobs"].clone();
    let codes: Vec<_> = racers.into_iter().map(|racer| racer.finish().code.unwrap()).collect();
    assert!(codes.iter().all(|code| [0, 75].contains(code)), "{codes:?}");
    assert_eq!(codes.iter().filter(|&&code| code == 0).count(), accepted);
    assert_eq!(states(&cluster).len(), accepted);
}

#[test]
fn one_queue_can_be_closed_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("conf.toml", "[queues.batch]");
    let mut cluster = Cluster::start_in(sandbox, "--conf conf.toml");
    cluster.add_tracker("node1", "");
    cluster.run("gate close --queue bacth").exits(2).says("batch, default");
    cluster.run("gate close --queue batch --drain").succeeds();
    cluster.run("submit-job sleep --queue batch").exits(75).says("for queue batch");
    cluster.run("submit-job sleep").succeeds();
    let waiting = cluster.start("submit-job sleep --queue batch --wait-for-gate");
    waiting.wait_for_message("waiting");
    cluster.run("gate open --queue batch").succeeds();
    waiting.finish().succeeds();
}

#[test]
fn a_drain_that_times_out_lists_what_remains_and_kills_only_when_told() {
    let cluster = Cluster::of(1);
    let id = cluster.detach("sleep -- --each 1h");
    cluster.run("gate close --drain --timeout 100ms").exits(1).says("draining: 1 jobs").says(&id);
    assert_eq!(states(&cluster), ["running"]);
    cluster.run("gate close --drain --timeout 100ms --kill").succeeds().says(&format!("killed {id}"));
    assert_eq!(states(&cluster), ["killed"]);
}

#[test]
fn a_freeze_starts_no_task_and_publishes_nothing_even_across_a_restart() {
    let mut cluster = Cluster::of(1);
    cluster.write("in", "a\n");
    let hold = cluster.hold("reduce");
    let first = cluster.detach(&format!("{} --input in --output out {}", job_program("probe"), hold.option));
    hold.wait_for(1);
    cluster.detach("sleep");
    assert_eq!(cluster.json("gate close --freeze")["frozen"], true);
    hold.release();
    wait_until("the reduce to finish", || {
        cluster.json(&format!("job status {first}"))["reduces"]["done"] == 1
    });
    cluster.restart_jobtracker();
    wait_until("the tracker to return", || cluster.json("tracker list")[0]["state"] == "active");
    assert!(
        cluster.json(&format!("job status {first}"))["waiting"]["reason"]
            .as_str()
            .unwrap()
            .contains("frozen")
    );
    assert_eq!(
        (states(&cluster), cluster.path("out").exists()),
        (vec!["running".into(), "queued".into()], false)
    );
    cluster.run("gate open").succeeds();
    cluster.run("gate close --drain").succeeds();
    assert_eq!(
        (states(&cluster), cluster.lines("out")),
        (vec!["succeeded".to_owned(); 2], vec!["a\t1".to_owned()])
    );
}
