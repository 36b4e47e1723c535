//! `mrs hadoop`, through its link. `tests/hdfs/fs_shell.rs` compares `fs` with Hadoop's own.

mod cluster;
mod distcp;
mod files;
mod jars;

use std::process::Command;

use crate::harness::{Finished, Process, Sandbox};

/// Where `hdfs:///` is if there is no warehouse.
const STAND_IN: &str = "data-home/mrs/hdfs";

/// A shell in which `hadoop` is ours, on the sandbox's cluster if it has one.
fn shell(sandbox: &Sandbox, script: &str) -> Command {
    let export = sandbox.run("hadoop install home").succeeds().stdout;
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("{export}{script}")]).current_dir(sandbox.path("."));
    for name in ["HADOOP_CONF_DIR", "HADOOP_HOME", "MRS_HDFS_FOLDER", "MRS_CLUSTER"] {
        shell.env_remove(name);
    }
    shell.envs(
        [("XDG_DATA_HOME", "data-home"), ("XDG_STATE_HOME", "state-home"), ("TMPDIR", "tmp")]
            .map(|(name, it)| (name, sandbox.path(it))),
    );
    shell.envs(Some(("MRS_CLUSTER", sandbox.path("state/cluster.toml"))).filter(|(_, file)| file.exists()));
    shell.env("HADOOP_USER_NAME", "ada");
    shell
}

#[track_caller]
fn run(sandbox: &Sandbox, script: &str) -> Finished {
    Process::start(&mut shell(sandbox, script)).finish()
}

#[track_caller]
fn printed(sandbox: &Sandbox, script: &str) -> String {
    run(sandbox, script).succeeds().stdout
}

#[test]
fn each_link_stands_in_and_says_what_it_lacks() {
    let sandbox = Sandbox::new();
    assert!(printed(&sandbox, "hadoop version").starts_with("Hadoop 3.5.0\nThis is mrs "));
    assert_eq!(
        printed(&sandbox, "hdfs dfs -ls -C home/bin"),
        "home/bin/hadoop\nhome/bin/hdfs\nhome/bin/mapred\n"
    );
    run(&sandbox, "hadoop namenode").exits(1).says("not a command that mrs stands in for");
    run(&sandbox, "hadoop com.example.Main").exits(1).says("from-hadoop-java.md");
    run(&sandbox, "mapred job -list").exits(255).says("no cluster is named");
}

#[test]
fn installing_leaves_a_real_hadoop_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("real/bin/hadoop", "theirs");
    sandbox.run("hadoop install real").exits(255).says("File exists");
    assert_eq!(std::fs::read(sandbox.path("real/bin/hadoop")).unwrap(), b"theirs");
}
