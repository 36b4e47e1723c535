//! Chains of jobs: their datasets, their tasks' status, and the records that they skip.

use rustix::process::Signal;

use crate::harness::{Cluster, Process, Sandbox, job_program, wait_until};

fn start(cluster: &Cluster, input: impl AsRef<[u8]>, options: &str) -> Process {
    cluster.write("in", input);
    let (chain, go) = (job_program("chain"), cluster.path("go"));
    cluster
        .start(&format!("submit-job {chain} --input in --output out -D chain.go={} {options}", go.display()))
}

fn datasets(sandbox: &Sandbox) -> Vec<String> {
    sandbox.names(".").into_iter().filter(|name| name.starts_with(".mrs-dataset-")).collect()
}

fn wait_for_status(cluster: &Cluster) {
    wait_until("the task's status", || cluster.json("job list").to_string().contains("looking at !wait"));
}

#[test]
fn datasets_are_deleted_after_failure_interruption_and_success() {
    let cluster = Cluster::of(1);
    start(&cluster, "!fail\n", "").finish().exits(1).says("failing on purpose");
    cluster.assert_tidy();

    let chain = start(&cluster, "!wait\n", "");
    wait_for_status(&cluster);
    assert_eq!(datasets(&cluster).len(), 1);
    chain.signal(Signal::INT);
    chain.finish().exits(1).says("was killed");
    cluster.assert_tidy();

    start(&cluster, "", "").finish().succeeds();
    cluster.assert_tidy();
    let refused = start(&cluster, "", "").finish().exits(2).says("exists");
    assert!(!refused.stderr.contains("submitted"), "{refused:?}");
}

#[test]
fn a_chain_that_has_begun_passes_a_closed_gate() {
    let cluster = Cluster::of(1);
    let chain = start(&cluster, "!wait\n", "");
    wait_for_status(&cluster);
    cluster.run("gate close").succeeds();
    cluster.write("go", "");
    chain.finish().succeeds();
    cluster.run("gate close --drain").succeeds();
}

#[test]
fn skipped_records_outlast_their_dataset() {
    let cluster = Cluster::of(1);
    start(&cluster, b"caf\xe9\n", "--skip-bad-records 1").finish().succeeds().says("skipped 1 bad records");
    let [dataset] = &datasets(&cluster)[..] else { panic!("{:?}", cluster.names(".")) };
    assert_eq!(cluster.names(dataset), ["_skipped"]);
}

#[test]
fn the_limit_on_skipping_is_for_the_whole_job_and_the_records_cross_the_shuffle() {
    let cluster = Cluster::of(2);
    cluster.write("in", "v\t1\t/a\nbroken\n".repeat(4));
    let run = |limit: u32| {
        cluster.run(&format!(
            "submit-job clickpaths --input in --output out --split-size 14 --reducers 2 --skip-bad-records {limit}"
        ))
    };
    run(3).exits(1).says("4 bad records, more than the 3");
    run(4).succeeds();
    let kept = std::fs::read_to_string(cluster.path("out/_skipped/records-00001")).unwrap();
    let offsets: Vec<_> = kept.lines().filter_map(|line| line.split('\t').nth(1)).collect();
    assert_eq!(offsets, ["7", "21", "35", "49"]);
}

#[test]
fn the_sort_benchmark_and_pi_run_embedded() {
    let sandbox = Sandbox::new();
    sandbox.run("submit-job teragen --output rows -- 1000 --maps 3").succeeds();
    sandbox.run("submit-job teravalidate --input rows --output report").exits(1).says("out of order");
    sandbox.run("submit-job terasort --input rows --output sorted --reducers 3").succeeds();
    sandbox.run("submit-job teravalidate --input sorted --output report").succeeds();
    assert_eq!(sandbox.lines("report"), ["checksum\t1f9ffe645ec"]);
    assert_eq!(sandbox.run("submit-job pi -- 10 100").succeeds().stdout, "Estimated value of Pi is 3.148\n");
}
