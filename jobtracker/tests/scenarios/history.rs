//! How long finished jobs are remembered.

use crate::cluster::{Cluster, config, job};

#[test]
fn the_latest_to_finish_are_kept_across_a_restart() {
    let mut cluster = Cluster::new("history_jobs = 2", &["a"], 4);
    let jobs = [(); 4].map(|()| cluster.submit(job(1, 0)));
    let attempts = cluster.running();
    [2, 1, 0].into_iter().for_each(|at| cluster.succeed(attempts[at]));
    let kept = cluster.status(jobs[0]);
    cluster.restart();
    assert_eq!(jobs.map(|id| cluster.scheduler.knows(id)), [true, true, false, true]);
    assert_eq!((cluster.status(jobs[0]), &cluster.forgotten), (kept, &[jobs[2]].into()));
}

#[test]
fn a_lower_limit_applies_at_a_reload_and_at_a_start_and_no_id_comes_back() {
    let mut cluster = Cluster::new("", &["a"], 1);
    let jobs = [(); 3].map(|()| cluster.submit(job(1, 0)));
    cluster.finish();
    cluster.ask(|scheduler| scheduler.on_config(config("history_jobs = 2")));
    assert_eq!(cluster.forgotten, [jobs[0]].into());
    cluster.config = config("history_jobs = 1");
    cluster.restart();
    assert_eq!(cluster.forgotten, [jobs[0], jobs[1]].into());
    assert!(cluster.submit(job(1, 0)) > jobs[2]);
}
