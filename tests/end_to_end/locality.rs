//! Maps go to their data: the node if it runs a tracker, or else the rack.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Cluster, Sandbox, job_program, wait_for};

/// Says that a file `HOST.anything` is on that host.
const BLOCK_MAP: &str = r#"for path; do
    name=${path##*/}
    printf '{"path": "%s", "offset": 0, "length": 99, "hosts": ["%s"]}\n' "$path" "${name%%.*}"
done"#;

fn two_racks(block_map: &str) -> Cluster {
    let sandbox = Sandbox::new();
    sandbox.write("topology", "node1 /dc1/rack1\nnode2 /dc1/rack2\nNODE3 /dc1/rack2\nstore1 /dc1/rack1\n");
    sandbox.write("block-map.sh", block_map);
    // A busy machine must not make a job give up waiting.
    sandbox.write("conf.toml", "locality_wait = '10m'");
    let mut cluster =
        Cluster::start_in(sandbox, "--topology topology --block-map 'sh block-map.sh' --conf conf.toml");
    ["node1", "node2", "node3"].into_iter().for_each(|host| cluster.add_tracker(host, "--slots 1"));
    cluster
}

#[test]
fn maps_run_on_their_node_or_else_in_its_rack() {
    let cluster = two_racks(BLOCK_MAP);
    for name in ["node2.a", "node2.b", "node2.c", "node3.a", "store1.a", "store1.b", "faraway.$(true)"] {
        cluster.write(format!("in/{name}"), format!("{}\n", &name[..5]));
    }
    let submit = |options| {
        cluster.json(&format!(
            "submit-job {} --input in --output out --split-size 6 {options} -- whoami",
            job_program("probe")
        ))
    };
    let split = &submit("--dry-run")["splits"][4];
    assert_eq!((&split["hosts"], &split["racks"]), (&json!(["node3"]), &json!(["/dc1/rack2"])));

    let counters = &submit("-D mapreduce.map.speculative=false")["counters"]["job"];
    let names = ["TOTAL_LAUNCHED_MAPS", "DATA_LOCAL_MAPS", "RACK_LOCAL_MAPS", "OTHER_LOCAL_MAPS"];
    assert_eq!(json!(names.map(|name| &counters[name])), json!([7, 4, 2, 1]));
    for line in cluster.lines("out") {
        let fields: Vec<_> = line.split('\t').collect();
        assert!(fields[0] == "faraw" || fields[0].replace("store", "node1") == fields[1], "{line}");
    }
}

#[test]
fn if_the_block_map_fails_the_job_runs_without_locality_and_says_so() {
    let cluster = two_racks("echo no such file system >&2; exit 3");
    cluster.write("in", "a\n");
    cluster
        .run("submit-job wordcount --input in --output out")
        .succeeds()
        .says("without locality")
        .says("no such file system");
}

#[test]
fn a_bad_topology_line_is_an_error_with_its_number() {
    let sandbox = Sandbox::new();
    sandbox.write("topology", "node1 /rack1\nnode2\n");
    sandbox.run("jobtracker --state state --topology topology").exits(2).says("line 2");
}

#[test]
fn the_shared_storage_example_runs_every_map_in_its_best_rack() {
    let sandbox = Sandbox::new();
    sandbox.write("in", format!("{}\n", "x".repeat(1023)).repeat(16 << 10));
    let block_map = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shared-storage/block-map");
    let up = sandbox.start(&format!("cluster up --json --racks 2 --block-map \"'{block_map}'\""));
    let started: Value = wait_for("the cluster file", || serde_json::from_str(&up.stdout()).ok());
    let submit = |options: &str| {
        let job = format!("submit-job grep --input in --output out --split-size 8m --json {options}");
        sandbox.run(&format!("{job} --cluster {} -- y", started["cluster"])).succeeds().json()
    };
    let splits = &submit("--dry-run")["splits"];
    assert_eq!(
        json!([splits[0]["racks"], splits[1]["racks"]]),
        json!([["/rack1", "/rack2"], ["/rack2", "/rack1"]])
    );
    let counters = &submit("-D mapreduce.map.speculative=false")["counters"]["job"];
    assert_eq!(json!([counters["RACK_LOCAL_MAPS"], counters["RACK_LOCAL_BYTES"]]), json!([2, 16 << 20]));
    up.signal(Signal::INT);
    up.finish().succeeds();
}
