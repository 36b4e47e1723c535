//! An output appears whole or not at all, replaces nothing, and nothing else is left behind.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::harness::{Cluster, Process, Sandbox, is_alive, job_program, wait_until};

#[test]
fn an_existing_output_is_refused_and_untouched() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "x\n");
    sandbox.write("full/precious", "kept");
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    std::os::unix::fs::symlink("nowhere", sandbox.path("link")).unwrap();
    for output in ["full", "empty", "in", "link"] {
        sandbox
            .run(&format!("submit-job wordcount --input in --output {output}"))
            .exits(2)
            .says("already exists");
    }
    assert_eq!((sandbox.names("full"), sandbox.names("empty")), (vec!["precious".to_owned()], vec![]));
    sandbox.assert_tidy();
}

#[test]
fn a_second_job_cannot_take_the_path_which_stays_absent_until_the_first_is_done() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "x\n");
    let hold = sandbox.hold("reduce");
    let first = sandbox.start(&format!(
        "submit-job {} --input in --output new/out {}",
        job_program("probe"),
        hold.option
    ));
    hold.wait_for(1);
    for output in ["new/out", "./new/../new/out/", "new/out/inside"] {
        sandbox
            .run(&format!("submit-job wordcount --input in --output {output}"))
            .exits(2)
            .says("another job is writing");
    }
    assert!(!sandbox.path("new/out").exists());
    hold.release();
    first.finish().succeeds();
    assert_eq!(
        (sandbox.lines("new/out"), sandbox.names("new")),
        (vec!["x\t1".to_owned()], vec!["out".to_owned()])
    );
}

#[test]
fn a_folder_that_appears_meanwhile_is_not_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "x\n");
    let hold = sandbox.hold("reduce");
    let job = sandbox.start(&format!(
        "submit-job {} --input in --output out {}",
        job_program("probe"),
        hold.option
    ));
    hold.wait_for(1);
    std::fs::create_dir(sandbox.path("out")).unwrap();
    hold.release();
    job.finish().exits(1).says("already exists");
    assert!(sandbox.names("out").is_empty());
    sandbox.assert_tidy();
}

#[test]
fn an_output_can_go_into_a_folder_that_its_user_may_not_list() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "x\n");
    let allow = |mode| std::fs::set_permissions(sandbox.path("drop"), Permissions::from_mode(mode)).unwrap();
    std::fs::create_dir(sandbox.path("drop")).unwrap();
    allow(0o300);
    let is_root = rustix::process::geteuid().is_root();
    let wrapper = if is_root { "setpriv --bounding-set -dac_override,-dac_read_search" } else { "" };
    let mut job = sandbox.command_under(wrapper, "submit-job wordcount --input in --output drop/out");
    Process::start(&mut job).finish().succeeds();
    allow(0o700);
    assert_eq!((sandbox.lines("drop/out"), sandbox.names("drop")), (vec!["x\t1".into()], vec!["out".into()]));
}

#[tokio::test]
async fn ctrl_c_kills_the_job_and_leaves_no_file_or_worker() {
    // Under `nohup`, children would inherit an ignored SIGHUP. They do not inherit a handler.
    let _handler = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()).unwrap();
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let sandbox = Sandbox::new();
        sandbox.write("in", "x\n");
        let hold = sandbox.hold("reduce");
        let job = sandbox.start(&format!(
            "--json submit-job {} --input in --output out {}",
            job_program("probe"),
            hold.option
        ));
        let worker = hold.wait_for(1)[0].1;
        job.signal(signal);
        assert_eq!(job.finish().exits(1).says("Nothing was published").json()["state"], "killed");
        assert!(!is_alive(worker) && !sandbox.path("out").exists());
        sandbox.assert_tidy();
    }
}

#[test]
fn a_job_under_nohup_outlives_its_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "x\n");
    let hold = sandbox.hold("reduce");
    let line = format!("submit-job {} --input in --output out {}", job_program("probe"), hold.option);
    let job = Process::start(&mut sandbox.command_under("nohup", &line));
    hold.wait_for(1);
    job.signal(Signal::HUP);
    hold.release();
    job.finish().succeeds();
}

#[test]
fn after_sigkill_the_workers_die_and_the_next_job_clears_the_staging() {
    let sandbox = Sandbox::new();
    sandbox.write("data/in", "x\n");
    let hold = sandbox.hold("map");
    let job = sandbox.start(&format!(
        "submit-job {} --input data/in --output data/out {}",
        job_program("probe"),
        hold.option
    ));
    let worker = hold.wait_for(1)[0].1;
    drop(job);
    wait_until("the worker to die", || !is_alive(worker));
    sandbox.run("submit-job wordcount --input data/in --output data/out").succeeds();
    assert_eq!(sandbox.names("data"), ["in", "out"]);
}

#[test]
fn killing_a_job_on_a_cluster_leaves_no_file_or_worker() {
    let cluster = Cluster::of(2);
    cluster.write("in", "x\ny\n");
    let hold = cluster.hold("reduce");
    let id = cluster.detach(&format!(
        "{} --input in --output out --split-size 2 --reducers 2 {}",
        job_program("probe"),
        hold.option
    ));
    let workers = hold.wait_for(2);
    cluster.run("submit-job wordcount --input in --output out").exits(2).says("another job is writing");
    assert_eq!(cluster.json(&format!("job kill {id}"))["state"], "killed");
    cluster.run(&format!("job wait {id}")).exits(1).says("killed by admin");
    cluster.assert_tidy();
    cluster.wait_until_scratch_is_gone();
    assert!(workers.iter().all(|(_, worker)| !is_alive(*worker)) && !cluster.path("out").exists());
}
