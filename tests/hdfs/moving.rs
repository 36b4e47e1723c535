//! A cluster whose warehouse is on HDFS moves to another site.

use crate::harness::{Cluster, Sandbox, wait_until};
use crate::server::Hdfs;

/// The first NameNode's own address, which is a second name for `hdfs://test`.
fn namenode() -> String {
    let mut site = mrs_storage::SiteProperties::default();
    let folder = std::path::PathBuf::from(std::env::var_os("HADOOP_CONF_DIR").unwrap());
    site.add_file(&folder.join("core-site.xml")).unwrap();
    site.expanded().into_iter().find(|(key, _)| key.ends_with(".nn0")).unwrap().1
}

#[test]
#[ignore = "needs HDFS"]
fn a_warehouse_is_replicated_and_switched_under_any_address_of_its_namenode() {
    let hdfs = Hdfs::shared();
    hdfs.write("old/in", "a b a\n");
    let mut old = Cluster::start_in(Sandbox::new(), &format!("--warehouse {hdfs}/old"));
    let from = old.path("state/cluster.toml").display().to_string();
    let mut new = Cluster::start_in(Sandbox::new(), &format!("--warehouse {hdfs}/new --replica-of {from}"));
    old.add_tracker("old1", "");
    new.add_tracker("new1", "");
    let sites = format!("--from {from} --to state/cluster.toml");
    let replicator = new.start(&format!("replicate {sites}"));
    let arrives = |name: &str| wait_until(name, || hdfs.folder.join(name).stat().unwrap().is_some());
    arrives("new/in");

    let count = |output: &str| format!("submit-job wordcount --input warehouse:///in --output {output}");
    old.run(&count("warehouse:///counts")).succeeds();
    arrives("new/counts");
    old.run("fs mv warehouse:///counts warehouse:///renamed").succeeds();
    arrives("new/renamed");
    hdfs.write("old/loaded", "by an outside writer");
    let by_address = format!("hdfs://{}{}/old", namenode(), hdfs.folder.path.display());
    old.run(&format!("audit record {by_address}/loaded")).succeeds();
    arrives("new/loaded");

    new.run(&format!("switchover {sites}")).succeeds();
    replicator.finish().succeeds();
    old.run(&count("warehouse:///later")).succeeds();
    assert_eq!(hdfs.names("new"), ["in", "later", "loaded", "renamed"]);
    assert_eq!([hdfs.output("new/later"), hdfs.output("new/renamed")], ["a\t2\nb\t1\n"; 2]);
    new.run(&format!("audit record {by_address}/loaded")).exits(2).says("belongs to the other site");
}
