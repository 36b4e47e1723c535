//! Every port needs TLS and a credential, and the daemons' own folders are closed to jobs.

use std::os::unix::fs::PermissionsExt;

use mrs_client::ClusterFile;
use mrs_proto::FetchRequest;
use mrs_proto::map_outputs_client::MapOutputsClient;
use mrs_proto::transport::{self, TASKTRACKER_NAME};

use crate::harness::{Cluster, job_program};

#[test]
fn the_cluster_files_and_the_journal_are_private_and_the_ports_are_on_loopback() {
    let cluster = Cluster::of(1);
    for name in ["state/cluster.toml", "state/tracker.toml", "state/journal.db"] {
        assert_eq!(cluster.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o600, "{name}");
    }
    assert!(
        ClusterFile::load(&cluster.path("state/cluster.toml")).unwrap().address.starts_with("127.0.0.1:")
    );
    assert!(cluster.json("tracker list")[0]["address"].as_str().unwrap().starts_with("127.0.0.1:"));
}

#[test]
fn a_wrong_token_authority_or_role_is_turned_away() {
    let (cluster, other) = (Cluster::of(0), Cluster::of(0));
    let [ours, theirs] =
        [&cluster, &other].map(|cluster| ClusterFile::load(&cluster.path("state/cluster.toml")).unwrap());
    cluster.write("token.toml", ClusterFile { token: theirs.token, ..ours.clone() }.to_text());
    cluster.write("authority.toml", ClusterFile { authority: theirs.authority, ..ours.clone() }.to_text());
    cluster.write("newer.toml", ClusterFile { format: 99, ..ours }.to_text());
    cluster.run("job list --cluster token.toml").exits(2).says("credential is not valid");
    cluster.run("job list --cluster authority.toml").exits(75).says("certificate");
    cluster.run("job list --cluster newer.toml").exits(2).says("newer mrs");
    cluster.run("gate close --cluster state/tracker.toml").exits(2).says("needs the admin role");
    cluster.run("submit-job sleep --cluster state/tracker.toml").exits(2).says("has the tracker role");
    cluster.run("tasktracker --work work").exits(2).says("tracker.toml");
}

#[tokio::test]
async fn the_shuffle_port_serves_nobody_without_the_jobs_secret() {
    let cluster = Cluster::of(1);
    cluster.write("in", "a\n");
    let hold = cluster.hold("reduce");
    let job = cluster.detach(&format!("{} --input in --output out {}", job_program("probe"), hold.option));
    hold.wait_for(1);
    let file = ClusterFile::load(&cluster.path("state/tracker.toml")).unwrap();
    let address = cluster.json("tracker list")[0]["address"].as_str().unwrap().to_owned();
    let channel = transport::channel(&address, TASKTRACKER_NAME, &file.authority).unwrap();
    for token in ["", &file.token] {
        let mut shuffle = MapOutputsClient::new(transport::authorize(channel.clone(), token).unwrap());
        let refusal = shuffle.fetch(FetchRequest { job: job.clone(), partition: 0 }).await.unwrap_err();
        assert_eq!(refusal.code(), tonic::Code::Unauthenticated);
    }
}

#[test]
fn paths_that_lead_into_a_state_or_work_folder_are_refused() {
    let cluster = Cluster::of(1);
    cluster.write("data/in", "a\n");
    std::os::unix::fs::symlink("../state/cluster.toml", cluster.path("data/link")).unwrap();
    for (input, output) in [
        ("state/cluster.toml", "out"),
        ("data", "out"),
        ("st*", "out"),
        (".", "out"),
        ("data/in", "work-node1/new/out"),
    ] {
        cluster
            .run(&format!("submit-job sort --input '{input}' --output {output}"))
            .exits(2)
            .says("a state or work folder");
    }
}

#[test]
fn two_daemons_cannot_share_a_folder() {
    let cluster = Cluster::of(1);
    cluster.run("jobtracker --state state").exits(2).says("in use by another mrs process");
    cluster
        .run("tasktracker --cluster state/tracker.toml --work work-node1")
        .exits(2)
        .says("in use by another mrs process");
}
