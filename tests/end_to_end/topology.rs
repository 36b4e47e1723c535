//! Racks from a table, a script or Hadoop's own settings files.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{Cluster, Sandbox, wait_until};

fn site(properties: &[(&str, &str)]) -> String {
    let property = |(name, value): &(&str, &str)| {
        format!("<property><name> {name} </name><value>{value}</value></property>\r\n")
    };
    format!(
        "\u{feff}<?xml version=\"1.0\"?>\r\n<configuration>{}</configuration>",
        properties.iter().map(property).collect::<String>()
    )
}

#[test]
fn an_unmapped_host_is_shown_as_such_until_the_table_gains_it_and_a_bad_table_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("table", "# none yet\n");
    let mut cluster = Cluster::start_in(sandbox, "--topology table");
    cluster.add_tracker("Node1", "");
    let tracker = || cluster.json("tracker list")[0].clone();
    assert_eq!((&tracker()["rack"], &tracker()["unmapped"]), (&json!("/default-rack"), &json!(true)));
    cluster.write("table", "NODE1\t/dc1/rack7\r\n");
    wait_until("the table to reload", || tracker()["rack"] == "/dc1/rack7");
    cluster.write("table", "node1 /dc1/rack8\nnonsense\n");
    cluster.jobtracker.as_ref().unwrap().wait_for_message("line 2");
    assert_eq!((&tracker()["rack"], &tracker()["unmapped"]), (&json!("/dc1/rack7"), &json!(false)));
}

#[test]
fn site_files_give_the_table_the_split_size_and_job_defaults_and_the_rest_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("etc/hosts.table", "127.0.0.2 /dc1/rack2\n");
    sandbox.write(
        "etc/core-site.xml",
        site(&[
            ("net.topology.node.switch.mapping.impl", "org.apache.hadoop.net.TableMapping"),
            ("net.topology.table.file.name", "${table.base}.table"),
            ("table.base", "hosts"),
        ]),
    );
    sandbox.write(
        "etc/mapred-site.xml",
        site(&[("mapred.reduce.tasks", "3"), ("mapred.child.java.opts", "-Xmx1g")]),
    );
    sandbox.write("etc/gpfs-site.xml", site(&[("gpfs.storage.type", "rackaware"), ("dfs.block.size", "4")]));
    let mut cluster =
        Cluster::start_in(sandbox, "--conf etc/core-site.xml --conf etc/mapred-site.xml etc/gpfs-site.xml");
    cluster.jobtracker.as_ref().unwrap().wait_for_message("not used: mapred.child.java.opts, table.base");
    cluster.add_tracker("node1", "--listen 127.0.0.2:0");
    assert_eq!(cluster.json("tracker list")[0]["rack"], "/dc1/rack2");
    cluster.write("in", "a b\nc d\n");
    let tasks = |options: &str| {
        let job = cluster.json(&format!("submit-job wordcount --input in {options}"));
        json!([job["maps"]["total"], job["reduces"]["total"]])
    };
    assert_eq!(tasks("--output a"), json!([2, 3]));
    assert_eq!(tasks("--output b --split-size 1m -D mapreduce.job.reduces=2"), json!([1, 2]));
}

#[test]
fn a_script_under_its_old_name_is_asked_by_name_and_by_address() {
    let sandbox = Sandbox::new();
    let script = "#!/bin/sh\nfor host; do case $host in 127.0.0.2) echo /by/address;; node2) echo /by/name;; *) echo /default-rack;; esac; done";
    sandbox.write("racks.sh", script);
    std::fs::set_permissions(sandbox.path("racks.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    sandbox.write(
        "core-site.xml",
        site(&[("topology.script.file.name", "racks.sh"), ("topology.script.number.args", "1")]),
    );
    let mut cluster = Cluster::start_in(sandbox, "--conf core-site.xml");
    cluster.add_tracker("node1", "--listen 127.0.0.2:0");
    cluster.add_tracker("node2", "");
    let trackers = cluster.json("tracker list");
    assert_eq!(json!([trackers[0]["rack"], trackers[1]["rack"]]), json!(["/by/address", "/by/name"]));
}

#[test]
fn settings_that_cannot_be_honoured_stop_the_start_by_name() {
    let sandbox = Sandbox::new();
    for (content, named) in [
        (site(&[("topology.node.switch.mapping.impl", "com.example.Racks")]), "cannot run a Java class"),
        (site(&[("dfs.blocksize", "large")]), "dfs.blocksize=large"),
        (site(&[("net.topology.table.file.name", "absent")]), "absent"),
        ("<configuration><property>".into(), "site.xml is not valid"),
    ] {
        sandbox.write("site.xml", content);
        sandbox.run("jobtracker --state state --conf site.xml").exits(2).says(named);
    }
}
