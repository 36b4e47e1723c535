//! The client crate, as a Rust service uses it.

use mrs_client::{Client, ClusterFile, Error, JobRequest, JobState};

use crate::harness::{Cluster, job_program};

#[tokio::test]
async fn a_service_submits_watches_and_kills_jobs_and_works_the_gate() {
    let cluster = Cluster::of(1);
    let client = Client::new(&ClusterFile::load(&cluster.path("state/cluster.toml")).unwrap()).unwrap();
    cluster.write("in", "!wait\n");
    let count = JobRequest::built_in("wordcount").mrs(Some(env!("CARGO_BIN_EXE_mrs").into()));
    let count = count.input(cluster.path("in")).output(cluster.path("counts"));

    client.close_gate("for the test").await.unwrap();
    assert!(matches!(client.start(&count).await, Err(Error::GateClosed(_))));
    client.open_gate().await.unwrap();
    assert_eq!(client.start(&count).await.unwrap().wait().await.unwrap().state(), JobState::Succeeded);
    assert_eq!(cluster.lines("counts"), ["!wait\t1"]);

    let chain =
        JobRequest::executable(job_program("chain")).input(cluster.path("in")).output(cluster.path("out"));
    let mut run = client.start(&chain.property("chain.go", cluster.path("go").display())).await.unwrap();
    let first = run.status().id;
    while run.next_status().await.unwrap().task_statuses.is_empty() {}
    run.kill();
    let last = run.wait().await.unwrap();
    assert!(last.state() == JobState::Killed && last.id != first, "{last:?}");
    cluster.assert_tidy();
}
