//! Jobs on separate daemons, and the commands that show them.

use rustix::process::Signal;

use crate::harness::{Cluster, Sandbox, job_program, prose, sorted, wait_for, word_counts};

#[test]
fn jobs_give_the_same_answers_across_three_trackers() {
    let (cluster, text) = (Cluster::of(3), prose(4, 30_000));
    cluster.write("in", &text);
    for job in ["wordcount", "sort"] {
        cluster
            .run(&format!("submit-job {job} --input in --output {job} --split-size 100k --reducers 4"))
            .succeeds();
    }
    assert!(sorted(cluster.lines("wordcount")) == word_counts(&text));
    assert!(cluster.lines("sort") == sorted(text.lines()));
    cluster.wait_until_scratch_is_gone();
    cluster.assert_tidy();
}

#[test]
fn a_detached_job_can_be_listed_inspected_and_waited_for() {
    let mut cluster = Cluster::of(0);
    cluster.write("in", "a\n");
    let hold = cluster.hold("map");
    let id = cluster.detach(&format!("{} --input in --output out {}", job_program("probe"), hold.option));
    let fields: Vec<_> = id.split('_').collect();
    assert_eq!((fields[0], fields[1].len(), fields[2]), ("job", 12, "0001"));
    let queued = cluster.json(&format!("job status {id}"));
    assert_eq!(queued["state"], "queued");
    assert!(queued["waiting"]["reason"].as_str().unwrap().contains("no tracker"));

    cluster.add_tracker("Node5", "--slots 2");
    assert_eq!(hold.wait_for(1)[0].0, format!("{}_m_000000_0", id.replace("job", "attempt")));
    assert_eq!(cluster.json("job list")[0]["state"], "running");
    let tracker = &cluster.json("tracker list")[0];
    let expected = serde_json::json!(["Node5", "/default-rack", 2, "active", 1]);
    assert_eq!(
        serde_json::json!(["host", "rack", "slots", "state", "running"].map(|field| &tracker[field])),
        expected
    );

    hold.release();
    assert_eq!(cluster.json(&format!("job wait {id}"))["state"], "succeeded");
    assert!(
        cluster
            .run("job list")
            .succeeds()
            .stdout
            .lines()
            .nth(1)
            .unwrap()
            .starts_with(&format!("{id}  succeeded  probe"))
    );
    cluster.run(&format!("job kill {id}")).exits(2).says("already succeeded");
    cluster.run("job status job_1_9").exits(2).says("no job job_1_0009");
    cluster.run("job status nonsense").exits(2).says("not an id");
}

#[test]
fn slots_default_to_the_cores_or_fewer() {
    let mut cluster = Cluster::of(0);
    cluster.add_tracker("node1", "");
    let slots = cluster.json("tracker list")[0]["slots"].as_u64().unwrap();
    assert!((1..=std::thread::available_parallelism().unwrap().get() as u64).contains(&slots));
}

#[test]
fn warehouse_paths_resolve_at_the_jobtracker() {
    let mut cluster = Cluster::start_in(Sandbox::new(), "--warehouse store");
    cluster.add_tracker("node1", "");
    cluster.write("store/in", "a a\n");
    cluster.run("submit-job wordcount --input warehouse:///in --output warehouse:///out").succeeds();
    assert_eq!(cluster.lines("store/out"), ["a\t2"]);
}

#[test]
fn a_cluster_out_of_reach_means_try_later() {
    let mut cluster = Cluster::of(0);
    cluster.jobtracker = None;
    cluster.run("submit-job sleep").exits(75).says("cannot reach the JobTracker");
}

#[test]
fn cluster_up_runs_until_ctrl_c_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a b a\n");
    let up = sandbox.start("cluster up --trackers 3 --racks 2");
    let file = wait_for("the cluster file", || {
        Some(up.stdout().strip_prefix("export MRS_CLUSTER=")?.strip_suffix('\n')?.to_owned())
    });
    let trackers = sandbox.run(&format!("tracker list --json --cluster {file}")).succeeds().json();
    assert_eq!([0, 1, 2].map(|at| trackers[at]["rack"].as_str().unwrap()), ["/rack1", "/rack2", "/rack1"]);
    sandbox.run(&format!("submit-job wordcount --input in --output out --cluster {file}")).succeeds();
    assert_eq!(sandbox.lines("out"), ["a\t2", "b\t1"]);
    up.signal(Signal::INT);
    up.finish().succeeds();
    sandbox.assert_tidy();
}

#[test]
fn a_job_too_large_for_a_row_of_the_journal_survives_a_restart_and_leaves_no_file() {
    let mut cluster = Cluster::of(0);
    (0..1200).for_each(|number| cluster.write(format!("in/{number:0240}"), "a\n"));
    let id = cluster.detach("wordcount --input in --output out");
    assert_eq!(cluster.names("state/journal.jobs").len(), 1);
    cluster.restart_jobtracker();
    cluster.add_tracker("node1", "");
    assert_eq!(cluster.json(&format!("job wait {id}"))["name"], "wordcount");
    assert_eq!(
        (cluster.lines("out"), cluster.names("state/journal.jobs")),
        (vec!["a\t1200".to_owned()], vec![])
    );
}
