//! What is accepted, and what is refused.

use mrs_jobtracker::scheduler::Refusal;
use mrs_proto::program::Source;
use mrs_proto::{AcceptedJob, JobId, JobState, Priority, Program};

use crate::cluster::{Cluster, job};

fn submit(cluster: &mut Cluster, key: &str, job: AcceptedJob) -> Result<JobId, Refusal> {
    cluster.ask(|scheduler| scheduler.on_submit(AcceptedJob { key: key.into(), ..job }, Priority::Normal))
}

#[test]
fn a_key_means_one_job_through_its_end_a_closed_gate_and_a_restart() {
    let mut cluster = Cluster::new("", &["a"], 1);
    let id = submit(&mut cluster, "key", job(1, 0)).unwrap();
    let close = |cluster: &mut Cluster| {
        cluster.ask(|scheduler| {
            scheduler.on_gate("admin", mrs_proto::GateChange { close: true, ..Default::default() }).unwrap()
        })
    };
    for step in [close, Cluster::finish, Cluster::restart] {
        step(&mut cluster);
        assert_eq!(submit(&mut cluster, "key", job(1, 0)).unwrap(), id);
    }
    assert_eq!(cluster.launches.len(), 1);
}

#[test]
fn a_closed_gate_refuses_new_jobs_and_lets_the_others_finish() {
    let mut cluster = Cluster::new("", &["a"], 1);
    cluster.submit(job(3, 1));
    cluster.ask(|scheduler| {
        scheduler.on_gate("admin", mrs_proto::GateChange { close: true, ..Default::default() }).unwrap()
    });
    assert!(matches!(submit(&mut cluster, "late", job(1, 0)), Err(Refusal::GateClosed(_))));
    cluster.finish();
    assert_eq!(cluster.scheduler.gate("").unfinished_jobs, 0);
    cluster.ask(|scheduler| {
        scheduler.on_gate("admin", mrs_proto::GateChange { close: false, ..Default::default() }).unwrap()
    });
    submit(&mut cluster, "late", job(1, 0)).unwrap();
}

#[test]
fn an_unknown_queue_and_one_job_too_many_are_refused_by_name() {
    let mut cluster = Cluster::new("max_unfinished_jobs = 1\n[queues.gold]", &["a"], 1);
    let refusal =
        submit(&mut cluster, "typo", AcceptedJob { queue: "glod".into(), ..job(1, 0) }).unwrap_err();
    assert!(refusal.to_string().ends_with("default, gold"));
    cluster.submit(job(1, 0));
    assert!(submit(&mut cluster, "more", job(1, 0)).unwrap_err().to_string().contains("max_unfinished_jobs"));
    cluster.finish();
    submit(&mut cluster, "more", job(1, 0)).unwrap();
}

#[test]
fn a_job_that_no_tracker_can_run_is_refused_and_otherwise_keeps_to_those_that_can() {
    let needs = |source, memory| {
        let mut job = job(2, 0);
        let brief = job.brief.as_mut().unwrap();
        brief.program =
            Some(Program { source, platform: "arm".into(), version: "9".into(), ..Program::default() });
        brief.setup.as_mut().unwrap().memory = memory;
        job
    };
    let cases = [
        (needs(Some(Source::Executable(String::new())), 0), "build it for that platform"),
        (needs(Some(Source::BuiltIn(String::new())), 0), "submit it with that version"),
        (needs(None, 2 << 30), "lower --memory"),
    ];
    for (job, cure) in cases {
        let mut cluster = Cluster::new("", &["a", "b"], 1);
        assert!(submit(&mut cluster, "key", job.clone()).unwrap_err().to_string().ends_with(cure));
        let identity = &mut cluster.tracker("b").identity;
        (identity.platform, identity.version, identity.memory) = ("arm".into(), "9".into(), 2 << 30);
        cluster.connect("b");
        cluster.submit(job);
        assert_eq!([cluster.on("a").len(), cluster.on("b").len()], [0, 1]);
    }
}

#[test]
fn a_job_can_be_killed_twice_but_not_once_it_has_succeeded() {
    let mut cluster = Cluster::new("", &["a"], 1);
    let [killed, done] = [(); 2].map(|()| cluster.submit(job(1, 0)));
    let mut kill = |id| cluster.ask(|scheduler| scheduler.on_kill(id, "ann"));
    kill(killed).and_then(|()| kill(killed)).unwrap();
    assert!(matches!(kill(JobId { number: 9, stamp: 1 }), Err(Refusal::UnknownJob(_))));
    cluster.finish();
    assert_eq!(cluster.status(killed).error(), "killed by ann");
    let refusal = cluster.ask(|scheduler| scheduler.on_kill(done, "ann"));
    assert!(matches!(refusal, Err(Refusal::JobEnded { state: JobState::Succeeded, .. })));
}
