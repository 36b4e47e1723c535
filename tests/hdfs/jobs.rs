//! Jobs from and to HDFS.

use serde_json::json;

use crate::harness::{
    Cluster, Finished, Sandbox, job_program, manual, prose, sorted, wait_until, word_counts,
};
use crate::server::{HOSTS, Hdfs, MIB, finish, numbers};

fn check_built_in_jobs(hdfs: &Hdfs, run: impl Fn(&str) -> Finished) {
    let text = prose(1, 70_000);
    hdfs.write("text/a", &text);
    hdfs.write("text/empty", "");
    hdfs.write("left", "a\t1\nb\t2\na\t3\n");
    hdfs.write("right", "a\tx\nc\ty\n");
    assert!(hdfs.blocks("text").len() > 1);
    let submit = |job: &str, inputs: &str| {
        run(&format!("submit-job {job} {inputs} --output {hdfs}/{job} --reducers 2 --split-size 1m"))
            .succeeds();
        hdfs.output(job)
    };
    let input = format!("--input {hdfs}/text");
    assert!(sorted(submit("wordcount", &input).lines()) == word_counts(&text));
    assert!(Vec::from_iter(submit("sort", &input).lines()) == sorted(text.lines()));
    let joined = submit("join", &format!("--input {hdfs}/left --input {hdfs}/r*"));
    assert_eq!(sorted(joined.lines()), ["a\t1\tx", "a\t3\tx"]);
    assert_eq!(hdfs.names(""), ["join", "left", "right", "sort", "text", "wordcount"]);
}

#[test]
#[ignore = "needs HDFS"]
fn the_built_in_jobs_run_embedded() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    check_built_in_jobs(&hdfs, |line| sandbox.run(line));
}

#[test]
#[ignore = "needs HDFS"]
fn the_built_in_jobs_run_on_a_cluster() {
    let (hdfs, cluster) = (Hdfs::shared(), Cluster::of(2));
    check_built_in_jobs(&hdfs, |line| cluster.run(line));
}

#[test]
#[ignore = "needs HDFS"]
fn splits_follow_blocks_and_maps_run_where_they_are() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    finish(hdfs.create("in", MIB, 1), numbers(6 * MIB).as_bytes());
    // A busy machine must not make a job give up waiting.
    sandbox.write("conf.toml", "locality_wait = '10m'");
    let mut cluster = Cluster::start_in(sandbox, "--conf conf.toml");
    HOSTS.into_iter().for_each(|host| cluster.add_tracker(host, "--slots 1"));
    let job =
        format!("submit-job grep --input {hdfs}/in --output {hdfs}/out -D mapreduce.map.speculative=false");

    let expected = hdfs.blocks("in").into_iter().enumerate().map(|(index, block)| {
        let rack = if HOSTS[..2].contains(&&*block.hosts[0]) { "/rack1" } else { "/rack2" };
        let part = json!({"path": format!("{hdfs}/in"), "offset": index as u64 * MIB, "length": MIB});
        json!({"parts": [part], "hosts": block.hosts, "racks": [rack]})
    });
    let plan = cluster.json(&format!("{job} --dry-run -- x"));
    assert_eq!(plan["splits"], json!(Vec::from_iter(expected)));

    let counters = &cluster.json(&format!("{job} -- '^77 '"))["counters"]["job"];
    assert_eq!((&counters["TOTAL_LAUNCHED_MAPS"], &counters["DATA_LOCAL_MAPS"]), (&json!(6), &json!(6)));
    assert_eq!(hdfs.output("out").trim_end(), "77");
}

#[test]
#[ignore = "needs HDFS"]
fn output_has_the_clusters_layout_unless_the_job_gives_one() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    sandbox.write("in", "a\n");
    let submit = |options: &str, out: &str| {
        sandbox.run(&format!("submit-job sort --input in --output {hdfs}/{out} {options}"))
    };
    for (out, options, layout) in
        [("a", "", "1048576 3 644"), ("b", "-D dfs.blocksize=2m -D dfs.replication=2", "2097152 2 644")]
    {
        submit(options, out).succeeds();
        assert_eq!(hdfs.hadoop("fs", &format!("-stat '%o %r %a' {hdfs}/{out}/part-00000")).trim(), layout);
    }
    for (option, cause) in [
        ("dfs.blocksize=2000001", "multiple of 512"),
        ("dfs.blocksize=1k", "minimum"),
        ("dfs.replication=999", "maximum"),
    ] {
        submit(&format!("-D {option}"), "c").exits(1).says(cause);
    }
    assert_eq!(hdfs.names(""), ["a", "b"]);
}

#[test]
#[ignore = "needs HDFS"]
fn a_refused_or_failed_job_leaves_nothing() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    hdfs.write("in", "a b !reduce-error c d\n");
    hdfs.write("taken/precious", "kept");
    let job = |input: &str, output: &str| {
        format!(
            "submit-job {} --input {hdfs}/{input} --output {hdfs}/{output} --reducers 3",
            job_program("probe")
        )
    };
    sandbox.run(&job("in", "taken")).exits(2).says("already exists");
    sandbox.run(&job("absent", "out")).exits(2).says("does not exist");
    sandbox.run(&job("in", "a:b")).exits(2).says("colon");
    sandbox.run(&job("in", "out")).exits(1).says("cannot reduce this");
    let as_stranger = crate::harness::Process::start(
        sandbox.command(&job("in", "out")).env("HADOOP_USER_NAME", "stranger"),
    );
    as_stranger.finish().exits(2).says("Permission denied: user=stranger").says("HADOOP_USER_NAME");
    assert_eq!(hdfs.names(""), ["in", "taken"]);
    assert_eq!(hdfs.read("taken/precious"), "kept");
}

#[test]
#[ignore = "needs HDFS"]
fn a_job_fails_if_its_input_is_replaced() {
    let (hdfs, cluster) = (Hdfs::shared(), Cluster::of(1));
    hdfs.write("in", "old\nold\n");
    let hold = cluster.hold("map");
    let job = cluster.start(&format!(
        "submit-job {} --input {hdfs}/in --output {hdfs}/out --split-size 4 {}",
        job_program("probe"),
        hold.option
    ));
    hold.wait_for(1);
    hdfs.folder.join("in").remove().unwrap();
    hdfs.write("in", "new\nnew\n");
    hold.release();
    job.finish().exits(1).says("changed");
    wait_until("the staging to go", || hdfs.names("") == ["in"]);
}

#[test]
#[ignore = "needs HDFS"]
fn the_manual_can_be_followed() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    let mut shell = manual::shell(&sandbox, "docs/hdfs.md", "hdfs");
    shell.env("TEST_HDFS_CONF", std::env::var("HADOOP_CONF_DIR").unwrap());
    assert!(shell.status().unwrap().success());
    assert!(hdfs.hadoop("fs", "-cat /data/counts/part-*").contains("be\t2\n"));
}
