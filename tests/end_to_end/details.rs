//! What the JobTracker tells of one job: its attempts, failures, reducers, settings and logs.

use mrs_client::{Client, ClusterFile};
use mrs_proto::{AttemptKind, AttemptOutcome, AttemptQuery, Blame, LogQuery};

use crate::harness::{Cluster, job_program};

fn client(cluster: &Cluster, file: &str) -> Client {
    Client::new(&ClusterFile::load(&cluster.path(file)).unwrap()).unwrap()
}

#[tokio::test]
async fn a_jobs_details_are_live_and_outlast_the_job_and_a_restart() {
    let mut cluster = Cluster::of(1);
    cluster.write("in", format!("!print a b c\n{}", "hot\n".repeat(500)));
    let hold = cluster.hold("reduce");
    let job = cluster.detach(&format!(
        "{} --input in --output out --reducers 2 -D probe.map.failures=2 -D db.password=hunter2 {}",
        job_program("probe"),
        hold.option
    ));
    let (held, _) = hold.wait_for(1).remove(0);
    let admin = client(&cluster, "state/cluster.toml");
    let all = AttemptQuery { job: job.clone(), limit: 100, ..AttemptQuery::default() };
    let running = AttemptQuery { outcome: Some(AttemptOutcome::Running.into()), ..all.clone() };
    let running = admin.attempts(&running).await.unwrap().attempts;
    assert_eq!(running.iter().map(|it| (&it.id, it.ended_at)).collect::<Vec<_>>(), [(&held, None)]);
    hold.release();
    cluster.run(&format!("job wait {job}")).succeeds();
    cluster.restart_jobtracker();

    let page = admin.attempts(&all).await.unwrap();
    let story: Vec<_> = page.attempts.iter().map(|it| (it.kind(), it.outcome(), it.failure)).collect();
    let (failed, won) = ((AttemptKind::Map, AttemptOutcome::Failed, Some(0)), AttemptOutcome::Succeeded);
    let reduce = (AttemptKind::Reduce, won, None);
    assert_eq!(story, [failed, failed, (AttemptKind::Map, won, None), reduce, reduce]);
    assert!(
        !page.is_partial
            && page.attempts.iter().all(|it| it.host == "node1" && it.ended_at() >= it.started_at)
    );

    let detail = admin.job_detail(&job, 10).await.unwrap();
    let [failure] = &detail.failures[..] else { panic!("{detail:?}") };
    assert_eq!((failure.blame(), &*failure.cause, failure.count), (Blame::Code, "failing on purpose", 2));
    assert!(failure.input.contains("/in, bytes 0-2013"), "{failure:?}");
    assert_eq!(detail.reducers.iter().map(|load| load.input_records).sum::<u64>(), 504);
    let largest = admin.job_detail(&job, 1).await.unwrap().reducers.remove(0).largest_group.unwrap();
    assert_eq!((largest.records, &*largest.key), (500, "hot"));
    assert!(detail.settings.iter().any(|setting| setting.name == "db.password" && setting.is_hidden));
    assert!(!format!("{detail:?}").contains("hunter2"));

    let logs = LogQuery { job: job.clone(), attempt: page.attempts[2].id.clone(), ..LogQuery::default() };
    let log = admin.read_logs(&logs).await.unwrap();
    assert!(log.is_final && log.entries[0].text == b"printed by a map\n", "{log:?}");

    cluster.run("access grant bob --role submitter").succeeds();
    let bob = client(&cluster, "bob.toml");
    assert!(!format!("{:?}", bob.job_detail(&job, 10).await.unwrap().reducers).contains("hot"));
    assert!(bob.read_logs(&logs).await.unwrap_err().to_string().contains("belongs to admin"));
    assert!(bob.map_recipe(&logs.attempt).await.unwrap_err().to_string().contains("belongs to admin"));
}
