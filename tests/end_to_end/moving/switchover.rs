//! The replica takes over, and can hand back.

use std::collections::BTreeSet;
use std::fs;

use rustix::process::Signal;

use super::{Pair, add_blind_tracker, admin_file, count_into};
use crate::harness::{Cluster, Process, Sandbox, job_program, wait_until};

/// As the site itself has it, whatever it tells its clients.
fn job_ids(cluster: &Cluster) -> BTreeSet<String> {
    let file = mrs_client::ClusterFile::load(admin_file(cluster).as_ref()).unwrap();
    let jobs = async { mrs_client::Client::pinned(&file).unwrap().jobs().await.unwrap() };
    tokio::runtime::Runtime::new().unwrap().block_on(jobs).into_iter().map(|job| job.id).collect()
}

#[test]
fn accepted_jobs_finish_at_the_old_site_and_waiting_ones_land_on_the_new() {
    let pair = Pair::new();
    let replicator = pair.replicate("");
    pair.old.run("access grant ann --role submitter").succeeds();
    let (hold, probe) = (pair.old.hold("map"), job_program("probe"));
    let own_job =
        |output| format!("submit-job {probe} --input warehouse:///in --output warehouse:///{output}");
    let accepted = pair.old.start(&format!("{} {}", own_job("accepted"), hold.option));
    hold.wait_for(1);

    let switchover = pair.start("switchover --json");
    switchover.wait_for_message("draining: 1 jobs");
    pair.old.run(&count_into("refused")).exits(75).says("the cluster is moving to");
    let waiting = pair.old.start(&format!("{} --wait-for-gate --cluster ann.toml", own_job("waited")));
    waiting.wait_for_message("waiting: the gate is closed");
    pair.old.write("store/unlogged", "found by the verification\n");
    hold.release();
    let switched = switchover.finish().succeeds().json();
    assert_eq!([&switched["verified_files"], &switched["mended_files"]], [5, 1]);
    accepted.finish().succeeds();
    waiting.finish().succeeds().says("the cluster has moved to");
    replicator.finish().succeeds().says("has been promoted");

    pair.old.run(&count_into("later")).succeeds();
    pair.old.run("fs mkdir warehouse:///folder").succeeds();
    assert_eq!(pair.old.names("store"), ["accepted", "in", "table", "unlogged"]);
    assert_eq!(pair.new.names("store"), ["accepted", "folder", "in", "later", "table", "unlogged", "waited"]);
    assert_eq!(pair.new.output("store/waited"), pair.old.output("store/accepted"));
    assert_eq!(pair.run("switchover --json").succeeds().json()["step"], "redirected");
    pair.run("switchover --abort").exits(2).says("too late");
}

#[test]
fn hadoop_commands_that_wait_at_the_gate_use_the_new_warehouse() {
    let pair = Pair::new();
    let _replicator = pair.replicate("");
    let hold = pair.old.hold("map");
    let probe = format!("{} --input warehouse:///in --output warehouse:///held", job_program("probe"));
    pair.old.detach(&format!("{probe} {}", hold.option));
    let switchover = pair.start("switchover");
    switchover.wait_for_message("draining: 1 jobs");

    let lines = [
        "hadoop jar hadoop-examples.jar wordcount hdfs:///in hdfs:///counted",
        "hadoop streaming -input hdfs:///in -output hdfs:///streamed -mapper cat",
        "submit-job wordcount --input warehouse:///in --output warehouse:///submitted",
    ];
    let start = |line, waits| {
        let mut command = pair.old.command(&format!("{line} --cluster state/cluster.toml"));
        Process::start(command.env("MRS_WAIT_FOR_GATE", waits))
    };
    for (line, code) in lines.into_iter().zip([255, 75, 75]) {
        start(line, "0").finish().exits(code).says("the cluster is moving to");
    }
    let waiting = lines.map(|line| start(line, "1"));
    waiting.iter().for_each(|process| process.wait_for_message("waiting: the gate is closed"));
    hold.release();
    switchover.finish().succeeds();
    waiting.into_iter().for_each(|process| drop(process.finish().succeeds()));

    assert_eq!(pair.old.names("store"), ["held", "in", "table"]);
    assert_eq!(fs::read(pair.new.path("store/counted/part-r-00000")).unwrap(), b"a\t2\nb\t1\n");
    assert_eq!(pair.new.lines("store/streamed"), ["a b a\t"]);
    assert_eq!(pair.new.lines("store/submitted"), ["a\t2", "b\t1"]);
}

#[test]
fn a_chain_that_has_begun_is_drained_to_its_last_job_and_a_waiting_one_takes_its_side_files_along() {
    let pair = Pair::new();
    pair.old.write("store/names", "!wait\nside.txt\n");
    pair.old.write("side.txt", "shipped");
    let (chain, go) = (job_program("chain"), pair.old.path("go"));
    let start = |output| {
        let options = format!("--file side.txt -D chain.go={} --wait-for-gate", go.display());
        pair.old.start(&format!(
            "submit-job {chain} --input warehouse:///names --output warehouse:///{output} {options}"
        ))
    };
    let begun = start("begun");
    begun.wait_for_message("submitted");
    let switchover = pair.start("switchover");
    switchover.wait_for_message("1 chains or file changes left");
    let waiting = start("waited");
    waiting.wait_for_message("waiting: the gate is closed");
    pair.old.write("go", "");
    for process in [switchover, begun, waiting] {
        assert!(!process.finish().succeeds().stderr.contains("set aside /"));
    }
    assert_eq!(pair.old.names("store"), ["begun", "in", "names", "table"]);
    for output in ["store/begun", "store/waited"] {
        assert!(pair.new.output(output).starts_with(b"shipped\t"));
    }
}

#[test]
fn the_new_site_refuses_to_write_into_the_old_warehouse() {
    let pair = Pair::new();
    pair.run("switchover").succeeds();
    std::os::unix::fs::symlink(pair.old.path("store"), pair.new.path("alias")).unwrap();
    pair.new.write("local/file", "x");
    let old = pair.old.path("store").display().to_string();
    for line in [
        format!("submit-job wordcount --input warehouse:///in --output {old}/out"),
        "submit-job wordcount --input warehouse:///in --output alias/out".into(),
        format!("distcp local {old}/copy"),
        format!("fs rm {old}/in"),
    ] {
        pair.new.run(&line).exits(2).says("belongs to the other site");
    }
    pair.new.run(&format!("verify {old} warehouse:///")).succeeds();
    assert_eq!(pair.old.names("store"), ["in", "table"]);
}

#[test]
fn a_waiting_client_follows_a_change_of_address_once_the_old_site_is_off() {
    let mut pair = Pair::new();
    pair.run("switchover --stop-after closed").succeeds();
    let waiting = pair.old.start(&format!("{} --wait-for-gate", count_into("out")));
    waiting.wait_for_message("waiting: the gate is closed");
    pair.run("switchover --stop-after opened").succeeds();

    let address = mrs_client::ClusterFile::load(admin_file(&pair.old).as_ref()).unwrap().address;
    (pair.old.jobtracker, pair.new.jobtracker) = (None, None);
    pair.old.trackers.clear();
    pair.new.trackers.clear();
    let moved = pair.new.start(&format!("jobtracker --state state --warehouse store --listen {address}"));
    moved.wait_for_message("listening at");
    pair.new.add_tracker("new1", "");
    waiting.finish().succeeds();
    assert_eq!(pair.new.lines("store/out"), ["a\t2", "b\t1"]);
}

#[test]
fn replication_runs_in_reverse_and_a_forgotten_forward_replicator_does_no_harm() {
    let mut pair = Pair::new();
    let forgotten = pair.replicate("--compare-every 100ms");
    forgotten.signal(Signal::STOP);
    let first = pair.old.json(&count_into("first"))["id"].as_str().unwrap().to_owned();
    pair.run("switchover").succeeds();
    pair.new.run(&count_into("second")).succeeds();
    pair.new.run("fs rm -r warehouse:///table").succeeds();
    forgotten.signal(Signal::CONT);
    forgotten.finish().succeeds();
    pair.run("replicate").exits(2).says("swap --from and --to");
    assert_eq!(pair.new.names("store"), ["first", "in", "second"]);

    pair.swap();
    let _reverse = pair.replicate("");
    let third = pair.old.json(&count_into("third"))["id"].as_str().unwrap().to_owned();
    pair.wait_until_same();
    for id in [first, third] {
        assert_eq!(pair.new.json(&format!("job status {id}"))["name"], "wordcount");
    }
    pair.run("switchover").succeeds();
    pair.old.run(&count_into("fourth")).succeeds();
    assert_eq!(pair.new.names("store"), ["first", "fourth", "in", "second", "third"]);
    // The stamps may differ by chance, so only the numbers count.
    let numbers = |site| job_ids(site).iter().map(|id| id.rsplit('_').next().unwrap().to_owned()).collect();
    assert!(BTreeSet::is_disjoint(&numbers(&pair.old), &numbers(&pair.new)));
}

#[test]
fn a_difference_that_turns_up_behind_the_fence_blocks_the_switch_and_reopens_the_old_site() {
    let mut pair = Pair::without_new_tracker();
    fs::create_dir(pair.old.path("store/hidden")).unwrap();
    add_blind_tracker(&mut pair, "store/hidden");
    pair.run("switchover --stop-after fenced").succeeds();
    pair.old.write("store/hidden/file", "the new site cannot read this");
    pair.run("switchover").exits(1).says("cannot be mended").says("hidden/file").says("was aborted");
    pair.old.run(&count_into("out")).succeeds();
    pair.new.run("submit-job sleep").exits(75);

    fs::remove_file(pair.old.path("store/hidden/file")).unwrap();
    pair.run("switchover --stop-after fenced").succeeds();
    pair.new.write("store/table/stray", "written at the replica");
    pair.run("switchover").exits(1).says("table/stray").says("was aborted");
    assert_eq!(pair.old.json("gate status")["state"], "open");
}

#[test]
fn the_new_site_is_checked_first_and_a_drain_can_time_out() {
    let mut pair = Pair::without_new_tracker();
    pair.run("switchover").exits(2).says("no active tracker");
    pair.new.add_tracker("new1", "");
    pair.run("switchover --min-free 1000p").exits(2).says("lower --min-free");
    pair.run("switchover --max-lag 0s").exits(2).says("does not keep up");
    assert_eq!(pair.old.run("audit tail").succeeds().stdout, "");

    let id = pair.old.detach("sleep -- --each 1h");
    pair.run("switchover --timeout 200ms").exits(1).says("outlasted --timeout").says("was aborted");
    assert_eq!(pair.old.json("gate status")["state"], "open");
    assert_eq!(pair.old.json(&format!("job status {id}"))["state"], "running");
}

#[test]
fn an_abort_stops_a_running_switchover_and_replication_goes_on() {
    let pair = Pair::new();
    let replicator = pair.replicate("");
    pair.old.detach("sleep -- --each 1h");
    let switchover = pair.start("switchover");
    switchover.wait_for_message("draining: 1 jobs");
    replicator.wait_for_message("standing by");
    assert_eq!(pair.run("switchover --abort --json").succeeds().json()["old_gate"], "open");
    switchover.finish().exits(1).says("has taken over");
    pair.old.run(&count_into("out")).succeeds();
    wait_until("the output to arrive", || pair.new.path("store/out/_SUCCESS").exists());

    pair.old.run("gate close --reason mine").succeeds();
    pair.run("switchover --stop-after closed").succeeds();
    assert_eq!(pair.run("switchover --abort --json").succeeds().json()["old_gate"], "closed");
}

#[test]
fn the_demonstration_moves_a_cluster_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    let mut script =
        std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/move-a-cluster"));
    script.env("MRS", env!("CARGO_BIN_EXE_mrs")).env("TMPDIR", sandbox.path("tmp"));
    let shown = Process::start(&mut script).finish().succeeds().stdout;
    assert!(
        shown.contains("results are at the new site") && shown.ends_with("both warehouses are the same\n")
    );
    sandbox.assert_tidy();
}

#[test]
fn a_queue_that_was_closed_stays_closed_at_the_new_site() {
    let pair = Pair::new();
    pair.old.run("gate close --queue default --reason audit").succeeds();
    pair.run("switchover").succeeds();
    pair.new.run("submit-job sleep").exits(75).says("audit");
    pair.new.run("gate open --queue default").succeeds();
    pair.new.run("submit-job sleep").succeeds();
}
