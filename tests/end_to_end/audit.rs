//! Commits, changes to files and changes to gates enter the audit log.

use serde_json::Value;

use crate::harness::{Cluster, Sandbox};

/// Each entry's action, and its paths within the sandbox.
fn entries(cluster: &Cluster) -> Vec<String> {
    let root = format!("{}/", cluster.path("store").parent().unwrap().display());
    let describe = |(at, line): (usize, &str)| {
        let entry: Value = serde_json::from_str(line).unwrap();
        assert_eq!(entry["position"], at + 1);
        let paths =
            entry["paths"].as_array().unwrap().iter().map(|path| path.as_str().unwrap().replace(&root, " "));
        entry["action"].as_str().unwrap().to_owned() + &paths.collect::<String>()
    };
    cluster.run("audit tail --json").succeeds().stdout.lines().enumerate().map(describe).collect()
}

#[test]
fn every_change_under_the_warehouse_is_logged_in_order_and_survives_a_crash() {
    let mut cluster = Cluster::start_in(Sandbox::new(), "--warehouse store");
    cluster.add_tracker("node1", "");
    cluster.write("in", "a\n");
    for line in [
        "fs put in warehouse:///in",
        "fs put in elsewhere",
        "submit-job wordcount --input warehouse:///in --output warehouse:///out",
        "fs mv store/out warehouse:///kept",
        "fs rm warehouse:///in",
        "audit record warehouse:///outside",
        "gate close --freeze",
        "gate close --freeze",
    ] {
        cluster.run(line).succeeds();
    }
    cluster.run("fs mkdir warehouse:///late").exits(75).says("admin closed it");
    cluster.restart_jobtracker();
    let expected = [
        "put store/in",
        "commit store/out",
        "mv store/out store/kept",
        "rm store/in",
        "record store/outside",
        "gate",
    ];
    assert_eq!(
        (entries(&cluster), cluster.names("store")),
        (expected.map(String::from).to_vec(), vec!["kept".to_owned()])
    );
}
