//! The JobTracker is killed, and starts again on its journal.

use mrs_proto::{JobState, Priority, TaskKind, TrackerState};

use crate::cluster::{Cluster, SECOND, job};

#[test]
fn nothing_runs_twice_whenever_the_restart_comes() {
    for steps in 0..9 {
        let mut cluster = Cluster::new("", &["a", "b"], 1);
        let id = cluster.submit(job(5, 4));
        (0..steps).for_each(|_| cluster.succeed(cluster.running()[0]));
        cluster.restart();
        // This one ends while nobody listens.
        cluster.succeed(cluster.running()[0]);
        cluster.connect("b");
        cluster.connect("a");
        cluster.finish();
        assert_eq!((cluster.status(id).state(), cluster.launches.len()), (JobState::Succeeded, 9));
    }
}

#[test]
fn a_job_waits_for_the_roster_until_it_expires() {
    let mut cluster = Cluster::new("", &["a", "b"], 1);
    let id = cluster.submit(job(2, 0));
    let stranded = cluster.on("b")[0];
    cluster.restart();
    cluster.connect("a");
    cluster.succeed(cluster.on("a")[0]);
    cluster.pass(10 * SECOND - 1);
    assert!(cluster.on("a").is_empty() && cluster.reason(id).contains("1 of its trackers"));
    cluster.pass(1);
    let rerun = cluster.on("a")[0];
    assert!(rerun.task == stranded.task && rerun != stranded);
}

#[test]
fn committed_reduces_stay_when_their_tracker_is_gone_too() {
    let mut cluster = Cluster::new("", &["a"], 1);
    let id = cluster.submit(job(1, 2));
    cluster.finish_wave();
    let committed = cluster.running()[0];
    cluster.succeed(committed);
    cluster.restart();
    cluster.start_tracker("a", "/rack", 1);
    assert_eq!(cluster.running()[0].task.kind, TaskKind::Map);
    cluster.finish();
    assert_eq!((cluster.published[0].0, &cluster.published[0].1[0]), (id, &committed.to_string()));
}

#[test]
fn a_half_done_commit_completes_with_no_tracker() {
    let mut cluster = Cluster::new("", &["a"], 1);
    cluster.storage_hangs = true;
    let id = cluster.submit(job(2, 2));
    cluster.finish();
    assert!(cluster.ask(|scheduler| scheduler.on_kill(id, "admin")).is_err());
    cluster.storage_hangs = false;
    cluster.restart();
    assert_eq!(cluster.status(id).state(), JobState::Succeeded);
    assert_eq!(cluster.published[0], cluster.published[1]);
}

#[test]
fn the_gate_drains_and_priorities_survive() {
    let mut cluster = Cluster::new("", &["a"], 1);
    cluster.ask(|scheduler| scheduler.on_drain("a", true)).unwrap();
    let id = cluster.submit(job(1, 0));
    cluster.ask(|scheduler| scheduler.on_priority(id, Priority::Low)).unwrap();
    cluster.ask(|scheduler| {
        scheduler
            .on_gate(
                "admin",
                mrs_proto::GateChange { reason: "moving".into(), close: true, ..Default::default() },
            )
            .unwrap()
    });
    cluster.restart();
    cluster.connect("a");
    assert_eq!(cluster.scheduler.gate("").closure.unwrap().reason, "moving");
    assert_eq!(
        (cluster.state_of("a"), cluster.status(id).priority()),
        (TrackerState::Drained, Priority::Low)
    );
}

#[test]
fn queue_limits_hold_while_the_trackers_report() {
    for limit in ["max_running_jobs", "max_slots"] {
        let mut cluster = Cluster::new(&format!("queues.default.{limit} = 1"), &["a", "b"], 1);
        let first = cluster.submit(job(1, 0));
        let urgent = cluster.submit_as(job(1, 0), Priority::High);
        cluster.restart();
        cluster.connect("b");
        let new = cluster.submit(job(1, 0));
        assert!(cluster.reason(new).contains("restarted"));
        cluster.connect("a");
        assert_eq!(cluster.shares([first, urgent, new]), [1, 0, 0], "{limit}");
    }
}
