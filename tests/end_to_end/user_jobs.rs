//! A user's own executable: shipping, reuse, logs, types, chains, and its failures.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::harness::{Cluster, Process, Sandbox, job_program, sorted};

#[test]
fn it_is_cached_by_hash_and_each_tracker_reuses_one_worker() {
    let cluster = Cluster::of(2);
    cluster.write("in", "v\n".repeat(20));
    for out in ["a", "b"] {
        cluster
            .run(&format!(
                "submit-job {} --input in --output {out} --split-size 2 -- whoami",
                job_program("probe")
            ))
            .succeeds();
    }
    let uploads = cluster.names("state/uploads");
    assert!(uploads.len() == 1 && uploads[0].len() == 64, "{uploads:?}");
    let workers: BTreeSet<_> = cluster.lines("a").into_iter().collect();
    assert!(workers.len() <= 2, "{workers:?}");
    for worker in workers {
        let fields: Vec<_> = worker.split('\t').collect();
        assert!(fields[3].ends_with(&format!("work-{}/mrs-cache/{}", fields[1], uploads[0])), "{worker}");
    }
}

#[test]
fn printing_goes_to_the_log_and_not_into_the_data() {
    let cluster = Cluster::of(1);
    cluster.write("in", "a !print a\n");
    let probe = job_program("probe");
    let job = cluster.json(&format!("submit-job {probe} --input in --output out"));
    assert_eq!(cluster.lines("out"), ["!print\t1", "a\t2"]);
    assert_eq!(job["counters"]["probe"]["words"], 3);
    let id = job["id"].as_str().unwrap();
    let heading = format!("==> {}_m_000000_0 on node1 <==", id.replace("job", "attempt"));
    assert_eq!(
        cluster.run(&format!("job logs {id}")).succeeds().stdout,
        format!("{heading}\nprinted by a map\n")
    );

    Sandbox::run(&cluster, &format!("submit-job {probe} --input in --output embedded --logs -"))
        .succeeds()
        .says("printed by a map");
}

#[test]
fn typed_keys_sort_as_ord_does_and_values_keep_their_order() {
    let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(5));
    let sales: Vec<_> = (0..20_000)
        .map(|_| (rng.u8(..40).to_string(), rng.i32(-300..300), rng.lowercase(), rng.i64(-99..99)))
        .collect();
    sandbox.write(
        "in",
        sales
            .iter()
            .map(|(shop, year, item, cents)| format!("{shop} {year} {item} {cents}\n"))
            .collect::<String>(),
    );
    let mut totals = BTreeMap::<_, (String, i64)>::new();
    for (shop, year, item, cents) in sales {
        let total = totals.entry((shop, -year)).or_default();
        *total = (format!("{}{item}", total.0), total.1 + cents);
    }
    let expected: Vec<_> = totals
        .iter()
        .map(|((shop, year), (items, cents))| format!("{shop}\t{}\t{items}\t{cents}", -year))
        .collect();
    let options = "--split-size 100k --reducers 3 --memory 1m";
    sandbox
        .run(&format!("submit-job {} --input in --output out {options} -- sales", job_program("probe")))
        .succeeds();
    assert!(sandbox.lines("out") == expected);
}

#[test]
fn a_driver_can_chain_jobs_but_not_detach_from_them() {
    let cluster = Cluster::of(1);
    cluster.write("in", "a b a\n");
    let chain = |options: &str| {
        cluster
            .run(&format!("submit-job {} --input in --output out {options} -- chain", job_program("probe")))
    };
    chain("--detach").exits(2).says("waits for a job's result");
    assert_eq!(chain("").succeeds().stdout, "the first job saw 3 words\n");
    assert_eq!(sorted(cluster.lines("out")), ["1\t1", "2\t1", "a\t1", "b\t1"]);
}

#[test]
fn run_directly_it_hands_itself_to_mrs() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a a\n");
    let mut probe = std::process::Command::new(job_program("probe"));
    probe.args(["--input", "in", "--output", "out"]).current_dir(sandbox.path(".")).env_remove("MRS_CLUSTER");
    Process::start(probe.env("PATH", "/nonexistent")).finish().exits(2).says("put `mrs` on the PATH");
    Process::start(probe.env("PATH", Path::new(env!("CARGO_BIN_EXE_mrs")).parent().unwrap()))
        .finish()
        .succeeds();
    assert_eq!(sandbox.lines("out"), ["a\t2"]);
}

#[test]
fn one_built_for_another_platform_is_told_so() {
    const MACHINE_FIELD: usize = 18;
    const RISC_V: u8 = 243;
    let sandbox = Sandbox::new();
    let mut executable = std::fs::read(job_program("probe")).unwrap();
    executable[MACHINE_FIELD] = RISC_V;
    sandbox.write("foreign", executable);
    sandbox
        .run("submit-job ./foreign --input foreign --output out")
        .exits(2)
        .says("built for another platform")
        .says("riscv64");
}

#[test]
fn a_failed_attempt_is_retried_up_to_four_and_only_the_winner_counts() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a b\n");
    let run = |out, failures| {
        sandbox.run(&format!(
            "--json submit-job {} --input in --output {out} -D probe.map.failures={failures}",
            job_program("probe")
        ))
    };
    let counters = &run("a", 3).succeeds().json()["counters"];
    assert_eq!((&counters["job"]["NUM_FAILED_MAPS"], &counters["probe"]["starts"]), (&3.into(), &1.into()));
    let job = run("b", 4).exits(1).says("failing on purpose").says("the last of 4").json();
    assert_eq!(
        (&job["state"], &job["counters"]["job"]["TOTAL_LAUNCHED_MAPS"]),
        (&"failed".into(), &4.into())
    );
    assert!(!sandbox.path("b").exists());
    sandbox.assert_tidy();
}

#[test]
fn a_failure_gives_its_message_host_file_and_byte_range() {
    let cluster = Cluster::of(1);
    let fail_on = |line: &[u8]| {
        cluster.write("in", [b"fine\nfine\nfine\n", line].concat());
        cluster
            .run(&format!("submit-job {} --input in --output out --split-size 12", job_program("probe")))
            .exits(1)
            .says("host: node1")
    };
    let place = format!("{}, bytes 12-21", cluster.path("in").display());
    let panic =
        fail_on(b"!panic").says("panicked at tests/jobs/probe.rs").says(&place).says("record at byte 15");
    assert!(panic.says("met the word \\u{1b}[31m!panic").stderr.bytes().all(|byte| byte != 0x1b));
    fail_on(b"!error").says("met the word !error").says(&place);
    fail_on(b"!abort").says("SIGABRT").says("log: about to abort").says(&place);
    fail_on(b"caf\xe9  ").says("not UTF-8").says(&place);
    fail_on(b"!reduce-error").says("cannot reduce this").says("key \"!reduce-error\"");
    cluster.assert_tidy();
    cluster.wait_until_scratch_is_gone();
}
