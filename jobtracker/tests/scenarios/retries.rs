//! Attempts that fail.

use mrs_proto::{Blame, Counter, JobState, TaskOutput};

use crate::cluster::{Cluster, job};

#[test]
fn a_task_tries_each_tracker_and_fails_its_job_at_the_limit() {
    let mut cluster = Cluster::new("", &["a", "b", "c"], 2);
    let id = cluster.submit(job(1, 0));
    let mut hosts = Vec::new();
    while let Some(&attempt) = cluster.running().first() {
        hosts.push(cluster.host_of(attempt));
        cluster.fail(attempt, Blame::Code);
    }
    assert_eq!((hosts.len(), &hosts[..3]), (4, &["a", "b", "c"].map(String::from)[..]));
    assert!(cluster.status(id).error().starts_with("it broke"));
    assert!(cluster.published.is_empty());
}

#[test]
fn bad_data_gets_no_second_attempt() {
    let mut cluster = Cluster::new("", &["a", "b"], 1);
    let id = cluster.submit(job(2, 0));
    cluster.fail(cluster.running()[0], Blame::Data);
    assert_eq!(cluster.status(id).state(), JobState::Failed);
    assert!(cluster.running().is_empty());
}

#[test]
fn a_machines_fault_costs_the_task_nothing_while_there_is_another() {
    let mut cluster = Cluster::new("", &["a", "b", "c", "d", "e", "f"], 1);
    let id = cluster.submit(job(1, 0));
    (0..5).for_each(|_| cluster.fail(cluster.running()[0], Blame::Machine));
    cluster.finish();
    assert_eq!(cluster.status(id).state(), JobState::Succeeded);
}

#[test]
fn a_task_that_keeps_killing_its_tracker_fails_its_job_in_the_end() {
    let mut cluster = Cluster::new("", &["a"], 1);
    let id = cluster.submit(job(1, 0));
    (0..100).for_each(|_| cluster.start_tracker("a", "/rack", 1));
    assert!(cluster.status(id).error().contains("started 100 times"));
}

#[test]
fn too_many_counters_fail_the_job_by_name() {
    let mut cluster = Cluster::new("", &["a"], 1);
    let id = cluster.submit(job(2, 0));
    let counter = |name: u32| Counter { group: "mine".into(), name: name.to_string(), value: 1 };
    let output = TaskOutput { counters: (0..1001).map(counter).collect(), ..TaskOutput::default() };
    cluster.succeed_with(cluster.running()[0], output);
    assert!(cluster.status(id).error().contains("limit of 1000 counters"));
}
