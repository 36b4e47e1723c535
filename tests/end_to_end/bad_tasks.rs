//! Tasks that hang, swell or die, and input that changes under them.

use std::fs;

use rustix::process::Signal;

use crate::harness::{Cluster, counter, signal, wait_for, wait_until_dead};

const ONE_TRY: &str = "-D mapreduce.map.maxattempts=1";

/// The option that gives each map a child, which runs `script` once it has left its id in `child`.
fn with_child(cluster: &Cluster, script: &str) -> String {
    format!("-D 'probe.map.child=echo $$ > {}; {script}'", cluster.path("child").display())
}

/// As [`with_child`], but `script` runs as a daemon does: in a session of its own, with its parent gone.
fn with_daemon(cluster: &Cluster, script: &str) -> String {
    cluster.write("daemon", format!("echo $$ > {}; {script}", cluster.path("child").display()));
    format!("-D 'probe.map.child=setsid --fork sh {}'", cluster.path("daemon").display())
}

fn child(cluster: &Cluster) -> u32 {
    wait_for("the child to start", || fs::read_to_string(cluster.path("child")).ok()?.trim().parse().ok())
}

#[test]
fn a_task_that_makes_no_progress_is_killed_with_its_children() {
    let cluster = Cluster::of(1);
    let options = format!("{ONE_TRY} -D probe.map.hang=1 -D mapreduce.task.timeout=1000");
    let job = cluster.start_count(1, &format!("{options} {}", with_child(&cluster, "exec sleep 300")));
    job.finish().exits(1).says("no progress for 1s").says("mapreduce.task.timeout").says("host: node1");
    wait_until_dead(child(&cluster));
}

#[test]
fn a_task_that_makes_progress_may_outlast_the_timeout() {
    Cluster::of(1).run("submit-job sleep -D mapreduce.task.timeout=1000 -- --each 1500ms").succeeds();
}

#[test]
fn a_stopped_worker_times_out_and_its_task_runs_again() {
    let cluster = Cluster::of(1);
    let hold = cluster.hold("map");
    let job = cluster.start_count(1, &format!("-D mapreduce.task.timeout=1000 {}", hold.option));
    let (_, worker) = hold.wait_for(1)[0];
    signal(worker, Signal::STOP);
    wait_until_dead(worker);
    hold.release();
    assert!(counter(&cluster.assert_counted(job), "NUM_FAILED_MAPS") >= 1);
}

#[test]
fn the_memory_limit_covers_children_and_is_reported_rather_than_the_kill() {
    let cluster = Cluster::of(1);
    let glutton = with_child(&cluster, "dd if=/dev/zero bs=100M count=1 | sleep 300");
    let job = cluster
        .start_count(1, &format!("{ONE_TRY} -D probe.map.hang=1 -D mrs.task.memory.limit=64m {glutton}"));
    let failed = job.finish().exits(1).says("the task and its children reached").says("over the limit of 64");
    assert!(!failed.stderr.contains("signal"));
    wait_until_dead(child(&cluster));
}

#[test]
fn a_worker_killed_from_outside_is_reported_by_its_signal_and_takes_its_children_along() {
    let cluster = Cluster::of(1);
    let hold = cluster.hold("map");
    let job = cluster
        .start_count(1, &format!("{ONE_TRY} {} {}", hold.option, with_child(&cluster, "exec sleep 300")));
    let child = child(&cluster);
    signal(hold.wait_for(1)[0].1, Signal::KILL);
    job.finish().exits(1).says("killed by signal 9 (SIGKILL)").says("input: ");
    wait_until_dead(child);
}

#[test]
fn workers_and_their_children_die_with_the_tracker() {
    let mut cluster = Cluster::of(1);
    let hold = cluster.hold("map");
    let _job = cluster.start_count(1, &format!("{} {}", hold.option, with_child(&cluster, "exec sleep 300")));
    let processes = [hold.wait_for(1)[0].1, child(&cluster)];
    cluster.trackers.clear();
    processes.into_iter().for_each(wait_until_dead);
}

#[test]
fn a_child_that_leaves_the_process_group_counts_towards_the_memory_limit() {
    let cluster = Cluster::of(1);
    let glutton = with_daemon(&cluster, "dd if=/dev/zero bs=100M count=1 | sleep 300");
    let job = cluster
        .start_count(1, &format!("{ONE_TRY} -D probe.map.hang=1 -D mrs.task.memory.limit=64m {glutton}"));
    job.finish().exits(1).says("over the limit of 64");
    wait_until_dead(child(&cluster));
}

#[test]
fn a_child_that_leaves_the_process_group_ends_with_its_job_its_worker_or_its_tracker() {
    for ending in ["job", "worker", "tracker"] {
        let mut cluster = Cluster::of(1);
        let (hold, daemon) = (cluster.hold("map"), with_daemon(&cluster, "exec sleep 300"));
        let _job = cluster.start_count(1, &format!("{ONE_TRY} {} {daemon}", hold.option));
        let (worker, child) = (hold.wait_for(1)[0].1, child(&cluster));
        match ending {
            "job" => hold.release(),
            "worker" => assert!(signal(worker, Signal::KILL)),
            _ => cluster.trackers.clear(),
        }
        wait_until_dead(child);
    }
}

#[test]
fn input_that_changes_or_vanishes_fails_the_job_by_name_and_blames_no_machine() {
    let cluster = Cluster::of(2);
    let input = cluster.path("in");
    let rewrite = || cluster.write("in", fs::read(&input).unwrap().to_ascii_uppercase());
    let harms: [(&dyn Fn(), _); 3] = [
        (&rewrite, "changed while the job ran"),
        (&|| cluster.write("in", "short\n"), "changed while the job ran"),
        (&|| fs::remove_file(&input).unwrap(), "No such file"),
    ];
    for (harm, complaint) in harms {
        let hold = cluster.hold("map");
        let job = cluster.start_count(4, &hold.option);
        hold.wait_for(2);
        harm();
        hold.release();
        job.finish().exits(1).says(&format!("the input {}", input.display())).says(complaint);
        assert!(!cluster.path("out").exists());
    }
    assert!(cluster.trackers.keys().all(|host| cluster.tracker(host)["state"] == "active"));
}
