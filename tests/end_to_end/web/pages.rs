//! What the pages say.

use super::ADMIN;
use super::http::Session;
use crate::harness::{Cluster, Sandbox, job_program};

#[test]
fn the_cluster_page_follows_trackers_queues_and_gates() {
    let sandbox = Sandbox::new();
    sandbox.write("racks", "node1 /left\nnode2 /right\n");
    sandbox.write("conf.toml", "[queues.etl]\nweight = 3\nmax_slots = 7\n");
    let mut cluster = Cluster::start_in(sandbox, "--topology racks --conf conf.toml");
    ["node1", "node2"].into_iter().for_each(|host| cluster.add_tracker(host, "--slots 2"));
    cluster.run("tracker drain node2").succeeds();
    cluster.detach("sleep --queue etl -- --maps 1 --each 1h");
    let (_ui, session) = Session::start(&cluster, ADMIN);

    let page = session.wait_for("cluster", "node1: active, 1 of 2 slots busy");
    page.shows(200, &["/left", "node2: drained", "75%", "at most 7 slots"]).lacks("is closed");
    session.get("trackers?state=troubled").shows(200, &["1 tracker<", "node2"]).lacks("node1");
    session.get("trackers?q=LEFT").shows(200, &["1 tracker<", "node1"]).lacks("node2");

    session.post("close-gate?queue=etl", "reason=new+disks").shows(303, &[]);
    session.get("jobs").shows(200, &["The gate of queue <bdi>etl</bdi> is closed", "By admin", "new disks"]);
    cluster.run("submit-job sleep --queue etl").exits(75).says("new disks");
    session.post("open-gate?queue=etl", "").shows(303, &[]);
    let page = session.get("migration").lacks("is closed");
    page.shows(200, &["No replicator has reported", "closed queue etl: new disks", "opened queue etl"]);

    cluster.jobtracker = None;
    session.get("cluster").shows(503, &["Waiting for the JobTracker"]);
    cluster.restart_jobtracker();
    session.wait_for("cluster", "/left");
}

#[test]
fn jobs_are_searched_and_paged() {
    let cluster = Cluster::of(0);
    let submit = |number| cluster.detach(&format!("sleep -D 'mapreduce.job.name=Daily report {number}.'"));
    let ids: Vec<_> = (1..=27).map(submit).collect();
    cluster.run(&format!("job kill {}", ids[20])).succeeds();
    cluster.run(&format!("job wait {}", ids[20])).exits(1);
    let (_ui, session) = Session::start(&cluster, ADMIN);
    let found = |query: &str| {
        let page = session.get(&format!("jobs?{query}")).shows(200, &[]).body;
        let number = |rest: &str| rest.split_once('.').unwrap().0.parse().unwrap();
        page.split(">Daily report ").skip(1).map(number).collect::<Vec<u32>>()
    };
    assert_eq!(found(""), (2..=27).rev().filter(|&number| number != 21).collect::<Vec<_>>());
    assert_eq!(found("page=2"), [1, 21]);
    assert_eq!(found("state=killed"), [21]);
    assert_eq!(found("q=7.+DAILY"), [27, 17, 7]);
    assert_eq!(found("q=1.&state=queued"), [11, 1]);
    assert_eq!(found(&format!("q={}", ids[4])), [5]);
    assert_eq!(found(&format!("page={}", u32::MAX)), [0; 0]);
    session.get("jobs?q=daily").shows(200, &["1–25 of 27", "jobs?q=daily&amp;page=2"]);
    session.get("jobs?page=x").shows(400, &[]);
    session.get(&format!("jobs?q={}", "x".repeat(9000))).shows(414, &[]);
    session.get("job?id=job_1_9999").shows(404, &["No such job"]);
}

#[test]
fn a_jobs_pages_show_its_attempts_skew_errors_and_logs() {
    let cluster = Cluster::of(1);
    cluster.write("in", format!("!print a b c d e f g\n{}", "hot ".repeat(5000)));
    cluster.write("bad", "!error\n");
    let probe = job_program("probe");
    let skewed =
        cluster.detach(&format!("{probe} --input in --output out --reducers 3 -D probe.map.failures=1"));
    let failed = cluster.detach(&format!("{probe} --input bad --output out2"));
    cluster.run(&format!("job wait {skewed}")).succeeds();
    cluster.run(&format!("job wait {failed}")).exits(1);
    let (_ui, session) = Session::start(&cluster, ADMIN);

    let wanted = [
        "failing on purpose",
        "times the median",
        "5,000 records",
        "MAP_INPUT_RECORDS",
        "probe.map.failures",
    ];
    let page = session.get(&format!("job?id={skewed}")).shows(200, &wanted).lacks("kill?");
    assert_eq!(page.body.matches("<title>attempt_").count(), 5);
    assert_eq!(page.body.matches("<rect class=\"failure\"").count(), 1);
    session.get(&format!("attempts?id={skewed}&show=failed")).shows(200, &["1 attempt<", ">m_000000_0<"]);
    session.get(&format!("logs?id={skewed}")).shows(200, &["printed by a map", "on node1"]);
    let wanted = ["Failed because of the code", "Nothing was published", "met the word !error", "4 ×"];
    session.get(&format!("job?id={failed}")).shows(200, &wanted);
}

#[test]
fn a_move_looks_the_same_from_both_sites() {
    let mut pair = crate::moving::Pair::new();
    let _replicator = pair.replicate("");
    let sessions = [&pair.old, &pair.new].map(|site| Session::start(site, ADMIN));
    for (_, session) in &sessions {
        session
            .wait_for("migration", "Caught up")
            .shows(200, &["Primary", "Replica", "class=\"curve\"", "not begun"]);
    }
    pair.run("switchover --stop-after closed").succeeds();
    for (_, session) in &sessions {
        let page = session.get("migration").shows(200, &["closed the cluster: the cluster is moving to"]);
        assert_eq!(page.body.matches("<li class=\"done\"").count(), 3);
    }
    sessions[0].1.get("open-gate").shows(200, &["A switchover closed it"]);
    pair.run("switchover --abort").succeeds();
    sessions[0]
        .1
        .get("migration")
        .shows(200, &[">aborted<", "opened the cluster"])
        .lacks("<li class=\"done\"");
    pair.run("switchover").succeeds();
    for (_, session) in &sessions {
        let page = session
            .get("migration")
            .shows(200, &["New jobs were refused for", "Sends its clients to", "Replication ended"]);
        assert_eq!(page.body.matches("<li class=\"done\"").count(), 9);
    }
    pair.old.jobtracker = None;
    sessions[1].1.get("migration").shows(200, &["unreachable", "New jobs were refused for"]);
}
