//! `hadoop jar`. `tests/mrjob` runs the streaming jar as mrjob does.

use rustix::process::Signal;

use super::{printed, run, shell};
use crate::harness::{Cluster, Process, Sandbox};

const EXAMPLES: &str = "hadoop jar /absent/hadoop-mapreduce-examples-*.jar";
const STREAMING: &str = "hadoop jar /absent/hadoop-streaming-3.4.1.jar";

#[test]
fn the_examples_take_hadoops_arguments_and_write_its_files() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "dfs.b x dfs.a\n");
    sandbox.write("in/b", "dfs.b\n");
    sandbox.write("pairs", "k\tv\n");
    for (line, wanted) in [
        ("wordcount in/a in/b out", "dfs.a\t1\ndfs.b\t2\nx\t1\n"),
        ("grep in out 'dfs[a-z.]+'", "2\tdfs.b\n1\tdfs.a\n"),
        ("grep -Dmapreduce.job.reduces=2 in out '-?dfs.(.)' 1", "2\tb\n1\ta\n"),
        ("sort -r 1 in out", "dfs.b\ndfs.b x dfs.a\n"),
        ("join -joinOp inner pairs pairs out", "k\tv\tv\n"),
    ] {
        assert_eq!(printed(&sandbox, &format!("{EXAMPLES} {line}; cat out/part-r-*; rm -r out")), wanted);
    }
    assert!(printed(&sandbox, &format!("{EXAMPLES} pi 2 1000")).starts_with("Estimated value of Pi is 3.1"));
    let tera = format!(
        "{EXAMPLES} teragen -D mapred.map.tasks=3 1k hdfs:///in; {EXAMPLES} terasort hdfs:///in hdfs:///sorted
        {EXAMPLES} teravalidate hdfs:///sorted report; hadoop fs -stat '%n %b' hdfs:///in/*2 hdfs:///sorted/p*"
    );
    assert_eq!(printed(&sandbox, &tera), "part-m-00002 33300\npart-r-00000 100000\n");
    sandbox.assert_tidy();
}

#[test]
fn what_needs_java_is_refused_with_a_pointer() {
    let sandbox = Sandbox::new();
    sandbox.write("my-examples.jar", "PK");
    sandbox.write("packed", b"SEQ\x06");
    run(&sandbox, "hadoop jar my-examples.jar wordcount a b").exits(255).says("from-hadoop-java.md");
    run(&sandbox, &format!("{EXAMPLES} sudoku")).exits(255).says("Unknown program 'sudoku'");
    run(&sandbox, &format!("{EXAMPLES} sort packed out")).exits(255).says("SequenceFile");
    run(&sandbox, &format!("{EXAMPLES} wordcount in")).exits(2).says("Usage: wordcount <in>");
}

#[test]
fn the_streaming_jar_logs_and_exits_as_hadoops_does() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "b\na\n");
    sandbox.write("fail", "#!/bin/sh\necho 'bad JSON input: x' >&2; exit 3\n");
    let job = format!("{STREAMING} -input in -output hdfs:///out -mapper cat");
    run(&sandbox, &job)
        .succeeds()
        .says(" INFO mapreduce.Job: Running job: job_")
        .says(" INFO mapreduce.Job:  map 100% reduce 100%\n")
        .says("\n\tMap-Reduce Framework\n")
        .says(" INFO streaming.StreamJob: Output directory: hdfs:///out\n");
    assert_eq!(printed(&sandbox, "hadoop fs -cat hdfs:///out/part-00000"), "a\t\nb\t\n");
    run(&sandbox, &job).exits(4).says("already exists").says("\nStreaming Command Failed!\n");
    run(&sandbox, "mapred streaming -files fail -input in -output out -mapper fail")
        .exits(1)
        .says(", Status : FAILED\n")
        .says("bad JSON input:\tx");
}

#[test]
fn an_interrupt_kills_the_job() {
    let cluster = Cluster::of(1);
    let hadoop = Process::start(&mut shell(&cluster, &format!("exec {EXAMPLES} sleep -m 1 -mt 3600000")));
    hadoop.wait_for_message("Running job");
    hadoop.signal(Signal::INT);
    hadoop.finish().exits(1).says("failed with state KILLED");
    assert_eq!(cluster.json("job list")[0]["state"], "killed");
}
