//! Each stated limit is named when it is passed, and the cluster carries on.

use std::fs;

use crate::harness::{Cluster, Process, Sandbox, job_program};

#[test]
fn splits_per_job() {
    let cluster = Cluster::of(0);
    fs::File::create(cluster.path("in")).unwrap().set_len(1 << 36).unwrap();
    for job in ["wordcount --input in --output out --split-size 1", "sleep -- --maps 2000001"] {
        cluster.run(&format!("submit-job {job}")).exits(2).says("limit of 2000000 maps");
    }
    cluster.assert_tidy();
}

#[test]
fn record_size() {
    let cluster = Cluster::of(1);
    cluster.write("in", format!("a\n{}\n", "x".repeat(65 << 20)));
    let job = "submit-job grep --input in --output out --split-size 1g";
    cluster
        .run(&format!("{job} -D mapreduce.map.maxattempts=1 -- ^a"))
        .exits(1)
        .says("larger than the limit of 64 MiB");
    cluster.run(&format!("{job} --memory 600m -- ^a")).succeeds();
}

#[test]
fn counters_in_one_task_and_over_all_tasks() {
    let cluster = Cluster::of(1);
    for (maps, each) in [(1, 1001), (3, 400)] {
        let job = cluster.start_count(maps, &format!("-D probe.map.counters={each}"));
        job.finish().exits(1).says("more than the limit of 1000 counters");
    }
    cluster.assert_counted(cluster.start_count(3, "-D probe.map.counters=333"));
}

#[test]
fn upload_size() {
    let cluster = Cluster::of(0);
    fs::copy(job_program("probe"), cluster.path("padded")).unwrap();
    fs::File::options().write(true).open(cluster.path("padded")).unwrap().set_len(3 << 30).unwrap();
    cluster.write("in", "a\n");
    cluster.run("submit-job ./padded --input in --output out").exits(2).says("limit of 2 GiB for an upload");
    assert!(cluster.names("state/uploads").is_empty());
}

#[test]
fn log_size_for_an_attempt_and_for_a_job() {
    let cluster = Cluster::of(1);
    let status = cluster.assert_counted(cluster.start_count(17, "-D probe.map.print=4300000"));
    let log = cluster.run(&format!("job logs {}", status["id"])).succeeds().stdout;
    assert!(log.contains("the attempt's log has reached the limit of 4 MiB"));
    assert!(log.ends_with("the job's log has reached the limit of 64 MiB; the rest is dropped]\n"));
    assert!(log.len() < 69 << 20);
}

#[test]
fn unfinished_jobs() {
    let cluster = Cluster::with_settings(0, "max_unfinished_jobs = 2");
    let [first, _] = [(); 2].map(|()| cluster.detach("sleep"));
    cluster.run("submit-job sleep").exits(75).says("limit of 2 unfinished jobs (max_unfinished_jobs)");
    cluster.run(&format!("job kill {first}")).succeeds();
    cluster.detach("sleep");
}

#[test]
fn a_reduce_reads_more_maps_than_it_may_open_files() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "word\n".repeat(600));
    let line = "submit-job wordcount --input in --output out --split-size 10";
    Process::start(&mut sandbox.command_under("prlimit --nofile=256", line)).finish().succeeds();
    assert_eq!(sandbox.lines("out"), ["word\t600"]);
}
