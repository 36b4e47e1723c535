//! What is kept of a job's attempts.

use mrs_proto::attempt_result::Outcome;
use mrs_proto::{AttemptOutcome, Blame, Failure, JobChronicle, JobId};

use crate::cluster::{Cluster, job};

fn chronicle(cluster: &mut Cluster, id: JobId) -> JobChronicle {
    cluster.ask(|scheduler| scheduler.job_snapshot(id)).unwrap().into_chronicle()
}

#[test]
fn an_attempt_that_goes_with_its_tracker_is_lost_and_a_restart_says_that_it_forgot() {
    let mut cluster = Cluster::new("", &["a"], 1);
    let id = cluster.submit(job(1, 0));
    cluster.pass(500);
    cluster.start_tracker("a", "/rack", 1);
    let kept = chronicle(&mut cluster, id);
    let story: Vec<_> = kept.attempts.iter().map(|entry| (entry.outcome(), entry.millis)).collect();
    assert_eq!(story, [(AttemptOutcome::Lost, 500), (AttemptOutcome::Running, 0)]);
    assert!(!kept.is_partial);
    cluster.restart();
    assert!(chronicle(&mut cluster, id).is_partial);
}

#[test]
fn causes_beyond_the_first_twenty_are_only_counted() {
    let mut cluster = Cluster::new("", &["a"], 30);
    let id = cluster.submit(job(30, 0));
    for (attempt, letter) in cluster.running().into_iter().zip('a'..='y') {
        cluster.end(attempt, Outcome::Failed(Failure::new(Blame::Code, letter)));
    }
    let kept = chronicle(&mut cluster, id);
    assert_eq!((kept.failures.len(), kept.other_failures), (20, 5));
}

#[test]
fn a_huge_job_keeps_a_sample_of_its_successes_and_all_its_failures() {
    let mut cluster = Cluster::new("", &["a"], 4);
    let id = cluster.submit(job(200_001, 0));
    let running = cluster.running();
    running[..3].iter().for_each(|&attempt| cluster.succeed(attempt));
    cluster.fail(running[3], Blame::Code);
    let kept = chronicle(&mut cluster, id);
    let ended = kept.attempts.iter().filter(|entry| entry.outcome() != AttemptOutcome::Running);
    assert_eq!((ended.map(|entry| entry.task).collect::<Vec<_>>(), kept.is_partial), (vec![0, 2, 3], true));
}
