//! The JobTracker as Python's own gRPC and Prometheus libraries see it. `tests/servers/run` installs those and
//! runs these.

#[allow(dead_code, unused_imports)]
#[path = "../end_to_end/harness/mod.rs"]
mod harness;

use std::process::Command;

use harness::{Cluster, Process, Sandbox, manual, sorted, word_counts};

fn tools() -> String {
    std::env::var("MRS_TEST_SERVERS").expect("run this with tests/servers/run") + "/python_client/bin"
}

#[test]
#[ignore = "needs Python's gRPC"]
fn the_manuals_python_client_runs_a_job() {
    let sandbox = Sandbox::new();
    let mut shell = manual::shell(&sandbox, "docs/operations.md", "python");
    let path = shell.get_envs().find_map(|(name, value)| value.filter(|_| name == "PATH")).unwrap();
    let path = format!("{}:{}", tools(), path.display());
    assert!(Process::start(shell.env("PATH", path)).finish().succeeds().stdout.contains(" succeeded"));
    let read = |name| std::fs::read_to_string(sandbox.path("books").join(name)).unwrap();
    let books: String = sandbox.names("books").into_iter().map(read).collect();
    assert_eq!(sorted(sandbox.lines("counts")), word_counts(&books));
}

#[test]
#[ignore = "needs Python's gRPC"]
fn standard_clients_understand_the_metrics_health_and_reflection() {
    let mut cluster = Cluster::start_in(Sandbox::new(), "--metrics-listen 0");
    cluster.add_tracker("node1", "--metrics-listen 0");
    cluster.run("submit-job sleep -- --maps 2 --each 1ms").succeeds();
    let daemons = [cluster.jobtracker.as_ref().unwrap(), &cluster.trackers["node1"]];
    let mut probe = Command::new(tools() + "/python");
    probe.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python_client/probe.py"));
    probe.arg(cluster.path("state/cluster.toml")).args(daemons.map(Process::metrics_address));
    let seen = Process::start(&mut probe).finish().succeeds().stdout;
    for line in [
        "SERVING",
        "mrs.v1.JobTracker.SubmitJob takes mrs.v1.Submission",
        "histogram mrs_jobtracker_heartbeat_delay_seconds",
        "counter mrs_tasktracker_shuffle_served_bytes",
    ] {
        assert!(seen.lines().any(|printed| printed == line), "{line:?} is not in:\n{seen}");
    }
}
