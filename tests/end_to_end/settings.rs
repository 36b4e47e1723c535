//! The settings file, changed under a running JobTracker, and what waiting jobs say.

use crate::harness::{Cluster, wait_until};

const ENDLESS: &str = "-- --maps 2 --each 1h";

#[track_caller]
fn wait_for_reason(cluster: &Cluster, job: &str, reason: &str) {
    wait_until(reason, || {
        let status = cluster.json(&format!("job status {job}"));
        let (waiting, submitted) = (&status["waiting"], status["submitted"].as_str());
        waiting["reason"] == reason && waiting["since"].as_str() >= submitted
    });
}

#[test]
fn a_change_takes_effect_and_a_broken_file_changes_nothing() {
    let cluster = Cluster::with_settings(1, "");
    cluster.run("submit-job sleep --queue nightly").exits(2).says("the queues are: default");
    cluster.write("conf.toml", "[queues.nightly]");
    cluster.jobtracker().wait_for_message("reloaded the settings");
    cluster.write("conf.toml", "[queues.other]\nwieght = 2");
    cluster.jobtracker().wait_for_message("keeping the last good settings");
    cluster.jobtracker().wait_for_message("wieght");
    cluster.run("submit-job sleep --queue nightly").succeeds();
    cluster.run("submit-job sleep --queue other").exits(2).says("there is no queue");
    cluster.run("jobtracker --state state2 --conf conf.toml").exits(2).says("wieght");
}

#[test]
fn a_waiting_job_says_why_and_since_when_and_starts_when_the_limit_is_lifted() {
    let mut cluster =
        Cluster::with_settings(0, "[queues.narrow]\nmax_slots = 1\n[queues.single]\nmax_running_jobs = 1");
    cluster.add_tracker("node1", "--slots 4");
    let narrow = cluster.detach(&format!("sleep --queue narrow {ENDLESS}"));
    wait_for_reason(&cluster, &narrow, "queue narrow uses its limit of 1 slots");
    let [_, second] = [(); 2].map(|()| cluster.detach(&format!("sleep --queue single {ENDLESS}")));
    wait_for_reason(&cluster, &second, "queue single runs its limit of 1 jobs");

    cluster.write("conf.toml", "[queues.narrow]\nmax_slots = 1\n[queues.single]");
    wait_for_reason(&cluster, &second, "every slot is busy");
    assert_eq!(cluster.json(&format!("job status {second}"))["maps"]["running"], 1);
}

#[test]
fn a_small_job_overtakes_a_huge_one() {
    let cluster = Cluster::of(1);
    let huge = cluster.detach("sleep -- --maps 10000 --each 100ms");
    cluster.run("submit-job sleep").succeeds();
    assert_eq!(cluster.json(&format!("job status {huge}"))["state"], "running");
}

#[test]
fn a_job_that_no_tracker_could_run_is_refused() {
    Cluster::of(1).run("submit-job sleep --memory 1000t").exits(2).says("lower --memory");
}

#[test]
fn an_option_wins_over_the_clusters_default_even_when_it_names_the_usual_value() {
    let cluster = Cluster::with_settings(0, "[job_defaults]\n'mapreduce.job.priority' = 'low'");
    for (option, priority) in [("", "low"), ("--priority normal", "normal")] {
        assert_eq!(cluster.json(&format!("submit-job sleep --detach {option}"))["priority"], priority);
    }
}
