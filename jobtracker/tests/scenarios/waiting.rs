//! A waiting job says why, and since when. The topics that own the other reasons test them.

use mrs_proto::{JobState, Waiting};

use crate::cluster::{Cluster, SECOND, job};

#[test]
fn the_reason_follows_the_cluster_and_the_time_stays() {
    let mut cluster = Cluster::new("", &[], 0);
    cluster.pass(SECOND);
    let mut large = job(1, 0);
    large.brief.as_mut().unwrap().program = Some(Default::default());
    large.brief.as_mut().unwrap().setup.as_mut().unwrap().memory = 2 << 30;
    let id = cluster.submit(large);
    assert!(cluster.reason(id).starts_with("no tracker is connected"));
    cluster.start_tracker("a", "/rack", 1);
    assert!(cluster.reason(id).starts_with("no tracker can run it: a task needs"));
    cluster.ask(|scheduler| scheduler.on_drain("a", true)).unwrap();
    assert!(cluster.reason(id).starts_with("no tracker takes tasks"));
    cluster.pass(SECOND);
    let status = cluster.status(id);
    assert_eq!((status.state(), status.waiting.unwrap().since), (JobState::Queued, SECOND));
}

#[test]
fn the_wait_for_a_slot_counts_from_the_last_launch_and_ends_with_the_last_task() {
    let mut cluster = Cluster::new("", &["a"], 1);
    let id = cluster.submit(job(3, 0));
    cluster.pass(SECOND);
    cluster.finish_wave();
    cluster.pass(SECOND);
    assert_eq!(
        cluster.status(id).waiting,
        Some(Waiting { reason: "every slot is busy".into(), since: SECOND })
    );
    cluster.finish_wave();
    assert_eq!(cluster.status(id).waiting, None);
}
