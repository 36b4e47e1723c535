//! Second attempts at stragglers.

use mrs_proto::{AcceptedJob, AttemptId, Counter, JobState, Progress, TaskOutput, TaskPolicy};

use crate::cluster::{Cluster, SECOND, job};

fn speculating(maps: usize, reducers: u32) -> AcceptedJob {
    let policy = Some(TaskPolicy { max_attempts: 4, speculate: true });
    AcceptedJob { maps: policy, reduces: policy, ..job(maps, reducers) }
}

fn report(cluster: &mut Cluster, attempt: AttemptId, done: u64, total: u64) {
    cluster.tracker(&cluster.host_of(attempt)).running.insert(attempt, Some(Progress { done, total }));
}

/// Starts the job, and lets its last task take two seconds.
fn with_one_finished(slots: u32, job: AcceptedJob) -> Cluster {
    let mut cluster = Cluster::new("", &["a", "b"], slots);
    cluster.submit(job);
    cluster.pass(2 * SECOND);
    cluster.succeed(*cluster.running().last().unwrap());
    cluster
}

#[test]
fn a_straggler_gets_one_rival_elsewhere_and_the_first_to_finish_wins() {
    for winner in 0..2 {
        let mut cluster = with_one_finished(4, speculating(2, 0));
        cluster.pass(30 * SECOND);
        let rivals = cluster.running();
        assert!(rivals.len() == 2 && cluster.host_of(rivals[0]) != cluster.host_of(rivals[1]));
        cluster.succeed(rivals[winner]);
        assert!(cluster.running().is_empty());
        assert_eq!(cluster.published[0].1[0], rivals[winner].to_string());
        assert_eq!(cluster.status(rivals[0].job()).state(), JobState::Succeeded);
    }
}

#[test]
fn an_attempt_that_will_finish_before_a_fresh_one_is_left_alone() {
    for (percent, attempts) in [(80, 1), (20, 2)] {
        let mut cluster = with_one_finished(4, speculating(2, 0));
        let slow = cluster.running()[0];
        report(&mut cluster, slow, percent, 100);
        cluster.pass(SECOND);
        assert_eq!(cluster.running().len(), attempts);
    }
}

#[test]
fn rivals_are_capped_at_a_tenth_of_the_tasks_and_go_to_the_slowest() {
    let mut cluster = with_one_finished(40, speculating(40, 0));
    for attempt in cluster.running() {
        report(&mut cluster, attempt, 1 + u64::from(attempt.task.index), 1000);
    }
    cluster.pass(5 * SECOND);
    let rivals = cluster.running().into_iter().filter(|attempt| attempt.number > 0);
    assert_eq!(rivals.map(|attempt| attempt.task.index).collect::<Vec<_>>(), [0, 1, 2, 3]);
}

#[test]
fn a_map_that_is_merely_larger_gets_no_rival() {
    let mut job = speculating(2, 0);
    job.splits[0].parts[0].length *= 10;
    let mut cluster = with_one_finished(4, job);
    cluster.pass(20 * SECOND);
    assert_eq!(cluster.running().len(), 1);
    cluster.pass(20 * SECOND);
    assert_eq!(cluster.running().len(), 2, "it is slow even for its size");
}

#[test]
fn a_reduce_that_is_merely_larger_gets_no_rival() {
    for (size, attempts) in [(1000, 1), (100, 2)] {
        let mut cluster = Cluster::new("", &["a", "b"], 4);
        cluster.submit(speculating(1, 2));
        cluster.finish_wave();
        cluster.pass(2 * SECOND);
        let reduces = cluster.running();
        let read = Counter { group: "task".into(), name: "REDUCE_SHUFFLE_BYTES".into(), value: 100 };
        cluster.succeed_with(
            reduces[0],
            TaskOutput { digest: 1, counters: vec![read], ..TaskOutput::default() },
        );
        for second in 2..19 {
            report(&mut cluster, reduces[1], size * second / 20, size);
            cluster.pass(SECOND);
        }
        assert_eq!(cluster.running().len(), attempts);
    }
}

#[test]
fn a_job_can_turn_it_off() {
    let mut cluster = with_one_finished(4, job(2, 0));
    cluster.pass(30 * SECOND);
    assert_eq!(cluster.running().len(), 1);
}
