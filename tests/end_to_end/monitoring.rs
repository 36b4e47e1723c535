//! Metrics, health, reflection and the daemons' logs.

use mrs_client::ClusterFile;
use mrs_proto::transport::{self, JOBTRACKER_NAME, TASKTRACKER_NAME};
use rustix::process::Signal;
use serde_json::Value;
use tokio_stream::StreamExt;
use tonic::transport::Channel;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;

use crate::harness::{Cluster, Sandbox, job_program, wait_until};

#[test]
fn metrics_count_what_a_job_did_and_follow_the_gate() {
    let mut cluster = Cluster::start_in(Sandbox::new(), "--metrics-listen 0");
    ["node1", "node2"].iter().for_each(|host| cluster.add_tracker(host, "--slots 1 --metrics-listen 0"));
    let jobtracker =
        |name: &str| cluster.jobtracker.as_ref().unwrap().metric(&format!("mrs_jobtracker_{name}"));
    let trackers = |name: &str| -> f64 {
        cluster.trackers.values().map(|tracker| tracker.metric(&format!("mrs_tasktracker_{name}"))).sum()
    };
    cluster.write("in", "one two\nthree four\nfive six\n");
    let hold = cluster.hold("map");
    let options = format!("--split-size 10 --reducers 2 -D mapreduce.map.speculative=false {}", hold.option);
    let job = cluster.detach(&format!("{} --input in --output out {options}", job_program("probe")));
    hold.wait_for(2);
    let load = ["slots", "slots_free", "trackers_usable", "queue_running_tasks{queue=\"default\"}"];
    assert_eq!(load.map(jobtracker), [2.0, 0.0, 2.0, 2.0]);
    assert_eq!(["slots", "running_attempts", "connected"].map(trackers), [2.0; 3]);
    wait_until("the third map's wait to show", || jobtracker("longest_wait_seconds") > 0.0);
    hold.release();
    let job = cluster.json(&format!("job wait {job}"));

    assert_eq!(jobtracker("maps_launched_total{locality=\"none\"}"), 3.0);
    assert_eq!(jobtracker("jobs_ended_total{state=\"succeeded\"}"), 1.0);
    assert!(
        jobtracker("shuffle_bytes_total")
            >= job["counters"]["task"]["REDUCE_SHUFFLE_BYTES"].as_f64().unwrap()
    );
    assert!(jobtracker("attempts_ended_total{outcome=\"succeeded\"}") >= 5.0);
    assert!(
        jobtracker("heartbeat_delay_seconds_count") >= 5.0
            && jobtracker("scheduling_delay_seconds_count") >= 2.0
    );
    let fetched = trackers("shuffle_fetched_bytes_total");
    assert!(fetched > 0.0 && trackers("shuffle_served_bytes_total") >= fetched);

    assert_eq!(["gate_closed", "gate_frozen"].map(jobtracker), [0.0, 0.0]);
    cluster.run("gate close --freeze").succeeds();
    assert_eq!(["gate_closed", "gate_frozen"].map(jobtracker), [1.0, 1.0]);
    let taken = cluster.jobtracker.as_ref().unwrap().metrics_address();
    assert!(taken.starts_with("127.0.0.1:"));
    cluster
        .run(&format!("jobtracker --state other --metrics-listen {taken}"))
        .exits(2)
        .says("--metrics-listen");
}

#[test]
fn json_logs_are_all_json_and_name_the_job_and_attempt() {
    let mut cluster = Cluster::start_in(Sandbox::new(), "--log-format json --log-level debug");
    cluster.add_tracker("node1", "--log-format json");
    cluster.write("in", "a\n");
    let line = format!("submit-job {} --input in --output out -D probe.map.failures=1", job_program("probe"));
    let job = cluster.json(&line)["id"].as_str().unwrap().to_owned();
    let attempt = format!("{}_m_000000_0", job.replace("job", "attempt"));
    let find = |log: String, message: &str| {
        let events: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
        events.into_iter().find(|event| event["message"] == message).expect(message)
    };
    let jobtracker = cluster.jobtracker.as_ref().unwrap();
    for daemon in [jobtracker, &cluster.trackers["node1"]] {
        let failed = find(daemon.stderr(), "an attempt failed");
        assert!(failed["job"] == job && failed["attempt"] == attempt, "{failed}");
        assert!(failed["cause"].as_str().unwrap().starts_with("failing on purpose"), "{failed}");
    }
    assert_eq!(find(jobtracker.stderr(), "a job was accepted")["job"], job);
    assert_eq!(find(jobtracker.stderr(), "an attempt started")["host"], "node1");
    let refused = cluster.run("jobtracker --state state --log-format json").exits(2);
    assert_eq!(serde_json::from_str::<Value>(&refused.stderr).unwrap()["level"], "ERROR");
}

async fn wait_for_health(channel: &Channel, wanted: ServingStatus) {
    let mut reports =
        HealthClient::new(channel.clone()).watch(HealthCheckRequest::default()).await.unwrap().into_inner();
    let seen = async { while reports.next().await.unwrap().unwrap().status() != wanted {} };
    tokio::time::timeout(crate::harness::PATIENCE, seen).await.unwrap();
}

#[tokio::test]
async fn health_needs_no_credential_and_a_trackers_follows_its_script_and_its_connection() {
    let mut cluster = Cluster::of(0);
    cluster.add_tracker("node1", "--health-script 'test ! -e broken' --health-interval 50ms");
    let file = ClusterFile::load(&cluster.path("state/cluster.toml")).unwrap();
    let jobtracker = transport::channel(&file.address, JOBTRACKER_NAME, &file.authority).unwrap();
    wait_for_health(&jobtracker, ServingStatus::Serving).await;
    let address = cluster.tracker("node1")["address"].as_str().unwrap().to_owned();
    let tracker = transport::channel(&address, TASKTRACKER_NAME, &file.authority).unwrap();
    wait_for_health(&tracker, ServingStatus::Serving).await;
    cluster.write("broken", "");
    wait_for_health(&tracker, ServingStatus::NotServing).await;
    std::fs::remove_file(cluster.path("broken")).unwrap();
    wait_for_health(&tracker, ServingStatus::Serving).await;
    cluster.jobtracker.as_ref().unwrap().signal(Signal::KILL);
    wait_for_health(&tracker, ServingStatus::NotServing).await;
}

#[tokio::test]
async fn reflection_describes_the_api_to_those_with_a_credential() {
    let cluster = Cluster::of(0);
    let file = ClusterFile::load(&cluster.path("state/cluster.toml")).unwrap();
    let ask = async |token: &str, question| {
        let channel = ClusterFile { token: token.into(), ..file.clone() }.connect().unwrap();
        let request = ServerReflectionRequest { host: String::new(), message_request: Some(question) };
        let answers =
            ServerReflectionClient::new(channel).server_reflection_info(tokio_stream::once(request)).await?;
        answers.into_inner().message().await.map(|answer| format!("{answer:?}"))
    };
    let list = || MessageRequest::ListServices(String::new());
    assert!(ask(&file.token, list()).await.unwrap().contains("\"mrs.v1.JobTracker\""));
    let method = MessageRequest::FileContainingSymbol("mrs.v1.JobTracker.SubmitJob".into());
    assert!(ask(&file.token, method).await.unwrap().contains("FileDescriptorResponse"));
    assert_eq!(ask("wrong", list()).await.unwrap_err().code(), tonic::Code::Unauthenticated);
}
