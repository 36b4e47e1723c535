//! `mrs streaming`, where it does more than Hadoop or does it otherwise. `tests/hadoop_streaming` has the rest.

use std::fs;

use crate::harness::{Cluster, Finished, Sandbox, prose, sorted, word_counts};

const ONE_TRY: &str = "-D mapred.map.max.attempts=1 -D mapreduce.reduce.maxattempts=1";
const WORDS: &str = r#"'awk "{ for (i = 1; i <= NF; i++) print $i, 1 }" OFS=\t'"#;
const SUM: &str = r#"'awk -F\t -v OFS=\t "NR > 1 && $1 != k { print k, n; n = 0 } { k = $1; n += $2 } END { if (NR) print k, n }"'"#;

/// Runs a job from `in` to a new `out`.
#[track_caller]
fn stream(sandbox: &Sandbox, options: &str) -> Finished {
    let _ = fs::remove_dir_all(sandbox.path("out"));
    sandbox.run(&format!("streaming -input in -output out {ONE_TRY} {options}"))
}

#[track_caller]
fn stream_on(cluster: &Cluster, options: &str) -> Finished {
    stream(cluster, &format!("{options} --cluster state/cluster.toml"))
}

fn with_input(text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in", text);
    sandbox
}

#[test]
fn words_are_counted_on_a_cluster_with_a_combiner_that_runs_for_each_spill() {
    let (cluster, text) = (Cluster::of(2), prose(1, 8000));
    cluster.write("in", &text);
    let options = format!("-mapper {WORDS} -combiner {SUM} -reducer {SUM} -numReduceTasks 2 --json");
    let job = stream_on(&cluster, &format!("{options} --memory 1m")).succeeds().json();
    assert_eq!(sorted(cluster.lines("out")), word_counts(&text));
    let count = |name: &str| job["counters"]["task"][name].as_u64().unwrap();
    assert_eq!((count("MAP_OUTPUT_RECORDS"), count("COMBINE_INPUT_RECORDS")), (32_000, 32_000));
    assert!(
        count("COMBINE_OUTPUT_RECORDS") == count("REDUCE_INPUT_RECORDS")
            && count("REDUCE_INPUT_RECORDS") < 32_000
    );
}

#[test]
fn a_job_that_changes_its_side_files_does_not_change_them_for_the_next() {
    let cluster = Cluster::of(1);
    cluster.write("in", "x");
    cluster.write("file", "one\n");
    cluster.write("folder/file", "two\n");
    let run = |script: &str| {
        let options =
            format!("-files file,folder -D mapred.map.tasks=1 -reducer NONE -mapper 'sh -c \"{script}\"'");
        stream_on(&cluster, &options).succeeds();
    };
    run("for f in file folder/file; do chmod u+w $f; echo more >> $f; done; echo new > folder/new");
    run("cat file folder/*");
    assert_eq!(cluster.lines("out"), ["one\t", "two\t"]);
}

#[test]
fn a_secret_among_the_arguments_stays_out_of_the_error() {
    let failed = stream(&with_input("x\n"), "-mapper 'false --password hunter2'");
    assert!(!failed.exits(1).says("the mapper `false …`").stderr.contains("hunter2"));
}

#[test]
fn a_hot_key_shows_as_skew_though_its_copies_cross_the_shuffle_as_one() {
    let cluster = Cluster::of(1);
    let others: String = (0..1000).map(|key| format!("{key}\n")).collect();
    cluster.write("in", "hot\n".repeat(20_000) + &others);
    let job = stream_on(&cluster, "-mapper cat -reducer 'wc -l' -numReduceTasks 3 --json").succeeds().json();
    let status = format!("job status {}", job["id"].as_str().unwrap());
    assert!(cluster.run(&status).succeeds().stdout.contains("times the median input"));
}

#[test]
fn site_files_quoted_commands_and_queue_names_are_taken_as_by_hadoop() {
    let sandbox = with_input("a\tb\tc\n");
    let properties = [
        ("mapred.reduce.tasks", "3"),
        ("mapreduce.output.textoutputformat.separator", ", "),
        ("mapreduce.framework.name", "yarn"),
        ("mapreduce.job.queuename", "etl"),
    ];
    let properties = properties
        .map(|(name, value)| format!("<property><name>{name}</name><value>{value}</value></property>"));
    sandbox.write("conf/mapred-site.xml", format!("<configuration>{}</configuration>", properties.concat()));
    let mut command =
        sandbox.command(r#"streaming -input in -output out -mapper '"cut -f1,2"' -reducer cat"#);
    let output = command.env("HADOOP_CONF_DIR", sandbox.path("conf")).output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("framework"));
    assert_eq!((sandbox.lines("out"), sandbox.names("out").len()), (vec!["a, b".into()], 4));
}

#[test]
fn repeated_pairs_all_reach_the_reducer_in_their_order_and_are_counted() {
    let lines = ["k\t1\n".repeat(700), "k\ta long value\nk\t1\n".into(), "k\t2\n".repeat(3)].concat();
    let sandbox = with_input(&lines);
    let job = stream(&sandbox, "-D mapred.map.tasks=1 -mapper cat -reducer cat --json").succeeds().json();
    assert!(sandbox.output("out") == lines.as_bytes());
    let counters = &job["counters"]["task"];
    assert!(counters["MAP_OUTPUT_RECORDS"] == 705 && counters["REDUCE_INPUT_RECORDS"] == 705, "{counters}");
}

#[test]
fn a_combiner_that_changes_keys_still_gives_whole_sorted_groups() {
    let sandbox = with_input("B\t1\na\t1\nb\t1\nA\t1\nC\t1\nc\t1\n".repeat(3));
    stream(&sandbox, &format!("-mapper cat -combiner 'tr A-Z a-z' -reducer {SUM} -numReduceTasks 3"))
        .succeeds();
    assert_eq!(sorted(sandbox.lines("out")), ["a\t6", "b\t6", "c\t6"]);
}

#[test]
fn full_pipes_do_not_deadlock_and_a_command_may_stop_reading() {
    let line = format!("{}\n", "x".repeat(99));
    let sandbox = with_input(line.repeat(40_000));
    let floods = "sh -c \"yes reporter:status:busy | head -n 50000 >&2; seq 200000; cat\"";
    stream(&sandbox, &format!("-D mapred.map.tasks=1 -mapper '{floods}' -reducer 'wc -l'")).succeeds();
    assert_eq!(sandbox.lines("out"), ["240000\t"]);
    stream(&sandbox, "-mapper 'head -n 1' -reducer NONE").succeeds();
    assert_eq!(sandbox.lines("out").len(), 2);
    stream(&sandbox, "-mapper cat -reducer 'head -c 3'").succeeds();
    assert_eq!(sandbox.lines("out"), ["xxx\t"]);
    stream(&sandbox, "-mapper 'sh -c \"head -n 1; exit 7\"'").exits(1).says("exited with status 7");
    // What a command leaves in the background does not hold the task up.
    stream(&sandbox, "-mapper 'sh -c \"sleep 1000 >/dev/null & wc -l\"'").succeeds();
    sandbox.assert_tidy();
}

#[test]
fn a_failure_has_the_last_lines_the_status_and_the_input() {
    let sandbox = with_input("a\n");
    sandbox.write("bad.sh", "seq 100 >&2; echo 'ValueError: no good' >&2; exit 3");
    let failed = stream(&sandbox, "-D mapred.map.tasks=1 -mapper 'sh bad.sh'").exits(1);
    let failed =
        failed.says("the mapper `sh bad.sh` exited with status 3: ValueError: no good").says("stderr: 100");
    assert!(!failed.says("/in, bytes 0-2").says("Streaming Command Failed!").stderr.contains("stderr: 50"));
    stream(&sandbox, "-reducer 'sh -c \"kill -SEGV $$\"'").exits(1).says("was killed by signal 11 (SIGSEGV)");
    stream(&sandbox, "-mapper 'echo x' -io rawbytes").exits(1).says("ends in the middle of a record");
    stream(&sandbox, "-mapper 'echo LongValueSum:k\tx' -reducer aggregate")
        .exits(1)
        .says("cannot aggregate \"x\"");
    stream(&sandbox, "-mapper cat -reducer aggregate").exits(1).says("must start with a type and a colon");
    assert!(!sandbox.path("out").exists());
}

#[test]
fn scripts_that_cannot_run_are_explained() {
    let sandbox = with_input("a\n");
    for (script, cause) in [
        ("#!/bin/sh\r\ncat\r\n", "has a Windows line end"),
        ("#!/usr/bin/env sh\r\ncat\r\n", "has a Windows line end"),
        ("\u{feff}#!/bin/sh\ncat\n", "has a byte order mark"),
        ("#!/usr/bin/python1\n", "names the interpreter /usr/bin/python1"),
        ("#!/usr/bin/env python1\n", "names the interpreter python1"),
        ("print(1)\n", "has no #! line"),
    ] {
        sandbox.write("map.py", script);
        stream(&sandbox, "-files map.py -mapper map.py").exits(1).says(cause);
    }
    stream(&sandbox, "-mapper python1")
        .exits(1)
        .says("python1 is neither in the task's folder nor on its PATH");
    stream(&sandbox, "-mapper 'sh gone.sh'").exits(1).says("the task has no file gone.sh");
    stream(&sandbox, "-mapper 'cat | sort'")
        .exits(1)
        .says("hint: the mapper runs without a shell, so `|` is");
}

#[test]
fn shipped_scripts_folders_and_archives_are_found_and_can_run() {
    let cluster = Cluster::of(1);
    cluster.write("in", "a\n");
    cluster
        .write("src/map.sh", "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/beside.txt\" lib/deep/x");
    cluster.write("src/beside.txt", "1\n");
    cluster.write("folder/deep/x", "2\n");
    let mut archive = tar::Builder::new(Vec::new());
    cluster.write("reduce", "#!/bin/sh\ncat -n");
    archive.append_path_with_name(cluster.path("reduce"), "bin/reduce").unwrap();
    cluster.write("tools.tar", archive.into_inner().unwrap());
    let files =
        "-file src/map.sh -files src/beside.txt,folder#lib -archives tools.tar#t -D mapred.map.tasks=1";
    for mapper in ["src/map.sh", "./map.sh", "'sh src/map.sh'"] {
        stream_on(&cluster, &format!("{files} -mapper {mapper} -reducer t/bin/reduce")).succeeds();
        assert_eq!(cluster.lines("out"), ["     1\t1\t", "     2\t2\t"]);
    }
    stream_on(&cluster, "-mapper src/map.sh").exits(1).says("add -files src/map.sh");
}

#[test]
fn counters_side_files_and_dropped_output_are_reported() {
    let sandbox = with_input("a\n");
    let script = "echo reporter:counter:job,seen,2 >&2; echo reporter:counter:bad >&2; cat; echo \"$NOTE\"
        mkdir $mapred_work_output_dir/extra; seq 300000 > $mapred_work_output_dir/extra/$mapred_tip_id";
    sandbox.write("step.sh", script);
    let options = "-mapper 'sh step.sh' -reducer 'sh step.sh' -cmdenv 'NOTE=\tb c' -D mapred.map.tasks=1";
    let done = stream(&sandbox, &format!("{options} -numReduceTasks 3 --json --logs -")).succeeds();
    let done = done.says("is dropped; records: 1").says("cannot parse this report: reporter:counter:bad");
    assert_eq!(done.json()["counters"]["job (user)"]["seen"], 6);
    assert_eq!(fs::read(sandbox.path("out/part-00001")).unwrap(), b"\tb c\n\tb c\n");
    let read =
        |name: &String| fs::read_to_string(sandbox.path("out/extra").join(name)).unwrap().lines().count();
    assert_eq!(sandbox.names("out/extra").iter().map(read).collect::<Vec<_>>(), [300_000; 4]);
    stream(&sandbox, "-mapper 'sh -c \"touch $mapred_work_output_dir/x\"'").exits(1).says("two tasks wrote");
}

#[test]
fn options_that_have_no_effect_are_named() {
    let sandbox = with_input("a\n");
    let comparator =
        "-D mapred.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator";
    for (options, warning) in [
        ("-D mapred.text.key.comparator.options=-n", "keycomparator.options has no effect: add -D"),
        (&format!("{comparator} -D mapred.text.key.comparator.options=-rn"), "-rn in mapreduce"),
        (
            &format!("{comparator} -D mapred.text.key.comparator.options=-k2"),
            "stream.num.map.output.key.fields=2",
        ),
        ("-D num.key.fields.for.partition=1", "add -partitioner"),
        ("-D mapred.max.split.size=1", "only the combine formats"),
        ("-D mapred.output.compression.codec=gzip", "compress=true"),
        ("-D stream.num.map.ouput.key.fields=2", "ouput.key.fields has no effect"),
        ("-D mapreduce.map.java.opts=-Xmx1g", "java.opts has no effect"),
        (r"-D 'stream.map.output.field.separator=\t'", "is a backslash"),
        ("-combiner cat -reducer NONE", "-combiner has no effect"),
        ("-D mapred.textoutputformat.separator=", "an empty value leaves the default"),
        ("-libjars x.jar", "-libjars x.jar has no effect"),
    ] {
        stream(&sandbox, &format!("-mapper cat {options}")).succeeds().says(warning);
    }
    sandbox.write(
        "job.xml",
        "<configuration><property name='mapred.reduce.tasks' value='2'/>
        <property name='mapred.textoutputformat.separator' value=' '/></configuration>",
    );
    assert!(
        !stream(&sandbox, "-conf job.xml -mapper cat -reducer cat").succeeds().stderr.contains("warning")
    );
    assert_eq!((sandbox.names("out").len(), sandbox.output("out")), (3, b"a \n".to_vec()));
}

#[test]
fn mistakes_are_refused_with_hadoops_exit_codes() {
    let sandbox = with_input("a\n");
    for (options, cause) in [
        ("-mapper com.example.WordMapper", "cannot run the Java class com.example.WordMapper"),
        ("-inputformat com.example.TextInputFormat", "for -inputformat it has built in: TextInputFormat"),
        ("-partitioner org.apache.hadoop.mapred.lib.TotalOrderPartitioner", "TotalOrderPartitioner"),
        ("-mapper grep x", "put a command that has arguments in quotes"),
        ("-mapper", "-mapper needs a value"),
        ("-maper cat", "-maper is not an option"),
        ("-numReduceTasks many", "many is not valid"),
        ("-files gone", "cannot ship"),
    ] {
        stream(&sandbox, options).exits(1).says(cause);
    }
    sandbox.run("streaming -output out").exits(1).says("-input is required");
    sandbox.run("streaming -input in -output tmp").exits(4).says("already exists");
    sandbox.run("streaming -input gone -output out").exits(5).says("does not exist");
    assert!(sandbox.run("streaming -info").succeeds().stdout.contains("-numReduceTasks"));
    sandbox.assert_tidy();
}
