//! Watching and debugging a job from the command line.

use std::process::Stdio;

use rustix::process::Signal;

use crate::harness::{Cluster, Process, Sandbox, job_program, wait_for, wait_until};

/// The attempt that a failure's last lines tell the user to look at.
fn suggested_attempt(stderr: &str) -> &str {
    stderr.split_whitespace().last().unwrap()
}

#[test]
fn a_log_gets_a_few_plain_lines_and_a_summary() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a b\n".repeat(1000));
    let hold = sandbox.hold("reduce");
    let job = sandbox.start(&format!(
        "submit-job {} --input in --output out --reducers 1 {}",
        job_program("probe"),
        hold.option
    ));
    job.wait_for_message("maps 100% 1/1, shuffle 100%, reduces ");
    hold.release();
    let summary = format!(
        "  output: {} (14 bytes)\n  records: read 1,000, wrote 2\n  tasks: 1 map, 1 reduce\n  locality: ",
        sandbox.path("out").display()
    );
    let job = job.finish().succeeds().says("succeeded in").says(&summary);
    assert!(!job.stderr.contains(['\x1b', '\r']) && job.stderr.lines().count() < 12, "{job:?}");
}

#[test]
#[ignore = "needs util-linux's script"]
fn a_terminal_gets_bars() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a b\n");
    let hold = sandbox.hold("reduce");
    let line = format!("submit-job {} --input in --output out {}", job_program("probe"), hold.option);
    let mut command =
        sandbox.command_under(r#"sh -c 'script -qec "stty cols 100 rows 30; $0 $*" /dev/null'"#, &line);
    let job = Process::start(command.env("TERM", "xterm"));
    let has_full_bar =
        |line: &str| line.contains("shuffle") && line.contains("━━━━") && line.contains("100%");
    wait_until("a full bar", || job.stdout().lines().any(has_full_bar));
    hold.release();
    assert!(job.finish().succeeds().stdout.contains("succeeded in"));
}

#[test]
fn a_failure_says_whose_it_is_and_gives_each_cause_once() {
    let cluster = Cluster::of(1);
    let probe = format!("submit-job {} --input in --output out", job_program("probe"));
    cluster.write("in", "fine\n!error\n");
    let failed = cluster.run(&format!("{probe} -D probe.map.failures=2")).exits(1);
    let error = &failed.stderr[failed.stderr.find("error: ").unwrap()..];
    assert!(
        error.lines().next().unwrap().ends_with("failed because of the code: met the word !error"),
        "{error}"
    );
    assert_eq!(["met the word", "failing on purpose"].map(|cause| error.matches(cause).count()), [1, 1]);
    failed
        .says("in all: 2 attempts failed this way, on node1")
        .says("Before that, 2 attempts failed because of the code: failing on purpose\n  input: ")
        .says("Nothing was published.");

    cluster.run(&format!("{probe} -D probe.map.counters=2000")).exits(1).says("because of a limit: ");
    cluster.write("in", b"caf\xe9\n");
    let job = cluster.run(&format!("{probe} --json")).exits(1).says("because of the data: ").json();
    assert!(job["blame"] == "data" && job["failures"][0]["hosts"][0] == "node1", "{job}");
}

#[test]
fn logs_follow_a_running_job_and_outlive_the_tracker() {
    let mut cluster = Cluster::of(1);
    cluster.write("in", "!print !abort\n");
    let hold = cluster.hold("map");
    let options = format!("-D probe.map.print=5 -D mapreduce.map.maxattempts=2 {}", hold.option);
    let job = cluster.detach(&format!("{} --input in --output out {options}", job_program("probe")));
    let (first, _) = hold.wait_for(1).remove(0);
    let (all, one) = (cluster.start(&format!("job logs {job}")), cluster.start(&format!("job logs {first}")));
    let so_far = format!("==> {first} on node1 <==\nxxxxx\n");
    wait_until("the running attempt's line", || all.stdout() == so_far);
    assert_eq!(cluster.run(&format!("job logs --no-follow {job}")).succeeds().stdout, so_far);
    hold.release();
    let whole = format!("{so_far}printed by a map\nabout to abort\n");
    assert_eq!(one.finish().succeeds().stdout, whole);
    assert_eq!(all.finish().succeeds().stdout.matches("about to abort").count(), 2);

    cluster.trackers.clear();
    std::fs::remove_dir_all(cluster.path("work-node1")).unwrap();
    assert_eq!(cluster.run(&format!("job logs {first}")).succeeds().stdout, whole);
}

#[test]
fn status_shows_what_a_slow_job_waits_for_and_its_skew() {
    let cluster = Cluster::of(2);
    cluster.write("in", "a b c d e f g h i j k l\n".to_owned() + &"!slow\n".repeat(3000));
    let go = cluster.path("go");
    let options = format!("--reducers 3 -D mapreduce.reduce.speculative=false -D probe.go={}", go.display());
    let job = cluster.detach(&format!("{} --input in --output out {options}", job_program("probe")));
    let line = format!("job status {job}");
    let is_held = |job: &serde_json::Value| {
        job["reduces"]["done"] == 2 && job["skew"]["reducers"][0]["largest_group"] == 3000
    };
    let status = wait_for("the group to be reported", || Some(cluster.json(&line)).filter(is_held));
    let (slow, text) = (status["running"]["longest"][0]["id"].as_str().unwrap(), cluster.run(&line).stdout);
    for wanted in ["It waits for 1 running attempt", slow, "times the median input", "3,000 so far"] {
        assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
    }
    cluster.write("go", "");
    cluster.run(&format!("job wait {job}")).succeeds();
    assert!(cluster.run(&line).stdout.contains("3,000, of key \"!slow\""));
}

#[test]
fn a_map_runs_again_here_on_the_same_input_and_under_a_debugger() {
    let cluster = Cluster::of(1);
    cluster.write("in", "fine\nfine\nfine\n!print !panic\n");
    let mut archive = tar::Builder::new(Vec::new());
    cluster.write("text", "beside");
    archive.append_path_with_name(cluster.path("text"), "text").unwrap();
    cluster.write("side.tar", archive.into_inner().unwrap());
    std::fs::copy(job_program("probe"), cluster.path("job")).unwrap();
    let failed =
        cluster.run("submit-job ./job --input in --output out --split-size 13 --archive side.tar").exits(1);
    let attempt = suggested_attempt(&failed.stderr);
    ["job", "side.tar"].iter().for_each(|name| std::fs::remove_file(cluster.path(name)).unwrap());

    let again = cluster.run(&format!("job rerun-task {attempt}")).exits(1);
    let again =
        again.says("in, bytes 13-").says("stack backtrace").says("failed because of the code: panicked");
    assert!(again.stdout.contains("printed by a map"), "{again:?}");
    // Like a debugger, this looks around and starts the program twice.
    let twice = r#"-- sh -c '"$0"; cat "$(dirname "$0")/work/side.tar/text"; "$0"'"#;
    let debugged = cluster.run(&format!("job rerun-task {attempt} {twice}")).exits(1);
    assert!(debugged.stdout.matches("printed by a map").count() == 2 && debugged.stdout.contains("beside"));

    let sound = attempt.replace("_m_000001_", "_m_000000_");
    assert_eq!(cluster.json(&format!("job rerun-task {sound}"))["counters"]["probe"]["words"], 3);
    cluster.run(&format!("job rerun-task {}", attempt.replace("_m_", "_r_"))).exits(2).says("only a map");
    cluster
        .run(&format!("job rerun-task {}", attempt.replace("_m_000001", "_m_000007")))
        .exits(2)
        .says("has 3 maps");
    cluster.write("in", "changed\n");
    cluster.run(&format!("job rerun-task {attempt}")).exits(1).says("changed");
    cluster.assert_tidy();
}

#[test]
fn a_map_only_jobs_rerun_can_keep_its_output() {
    let cluster = Cluster::of(1);
    cluster.write("in", "one\ntwo\n");
    let job = cluster.json("submit-job grep --input in --output out -- tw");
    let line = format!(
        "job rerun-task {}_m_000000_0 --output again",
        job["id"].as_str().unwrap().replace("job", "attempt")
    );
    cluster.run(&line).succeeds();
    cluster.run(&line).exits(2).says("exists");
    assert_eq!(std::fs::read(cluster.path("again/part-00000")).unwrap(), b"two\n");
}

#[test]
fn the_attempt_that_failed_an_embedded_job_can_be_read_and_run_again() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "!abort\n");
    let failed =
        sandbox.run(&format!("submit-job {} --input in --output out", job_program("probe"))).exits(1);
    let attempt = suggested_attempt(&failed.stderr);
    assert!(sandbox.run(&format!("job logs {attempt}")).succeeds().stdout.ends_with("<==\nabout to abort\n"));
    sandbox.run(&format!("job rerun-task {attempt}")).exits(1).says("about to abort").says("SIGABRT");
    sandbox.run("job logs job_1_0001").exits(2).says("--cluster");
    sandbox.assert_tidy();
}

#[test]
fn a_closed_pipe_is_no_error() {
    let cluster = Cluster::of(1);
    cluster.write("in", "!print\n");
    let job =
        cluster.json(&format!("submit-job {} --input in --output out", job_program("probe")))["id"].clone();
    let submit = "--json submit-job wordcount --input in --output other".into();
    for line in
        ["job list".into(), format!("job status {job}"), format!("job logs {job}"), submit, "--help".into()]
    {
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        let mut command = cluster.command(&format!("--cluster state/cluster.toml {line}"));
        assert!(command.stdout(closed()).stderr(closed()).status().unwrap().success(), "{line}");
    }
}

#[test]
fn a_second_cluster_leaves_a_folder_in_use_alone() {
    let sandbox = Sandbox::new();
    let first = sandbox.start("cluster up --trackers 1 --folder here");
    first.wait_for_message("trackers are up");
    let files = || {
        ["state/topology", "jobtracker.log"]
            .map(|name| std::fs::read(sandbox.path("here").join(name)).unwrap())
    };
    let before = files();
    sandbox.run("cluster up --trackers 3 --racks 2 --folder here").exits(2).says("in use by another mrs");
    assert!(
        files().iter().zip(&before).all(|(now, before)| now.starts_with(before)) && files()[0] == before[0]
    );
    first.signal(Signal::INT);
    first.finish().succeeds();
}
