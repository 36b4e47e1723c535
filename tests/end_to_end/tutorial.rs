//! Follows the tutorial in `docs/writing-jobs.md`, in a crate outside the workspace.

use std::path::Path;
use std::process::Command;

use crate::harness::{Cluster, sorted};

/// One script of the tutorial's blocks. Its Rust goes into `src/main.rs`.
fn script() -> String {
    let (_, tutorial) = include_str!("../../docs/writing-jobs.md").split_once("\n## Tutorial\n").unwrap();
    let blocks = tutorial.split("\n## ").next().unwrap().split("```").skip(1).step_by(2);
    let mut redirections = [">", ">>"].into_iter();
    let step = |block: &str| match block.split_once('\n').unwrap() {
        ("sh", commands) => commands.to_owned(),
        ("rust", code) => format!("cat {} src/main.rs <<'END'\n{code}END\n", redirections.next().unwrap()),
        (language, _) => panic!("cannot follow a block of {language:?}"),
    };
    blocks.map(step).collect()
}

#[test]
#[ignore = "builds a new crate in release"]
fn it_leads_from_cargo_new_to_a_cluster_run() {
    let cluster = Cluster::of(2);
    let folder_of_mrs = Path::new(env!("CARGO_BIN_EXE_mrs")).parent().unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-euxc", &script()]).current_dir(cluster.path("."));
    shell.env("PATH", format!("{}:{}", folder_of_mrs.display(), std::env::var("PATH").unwrap()));
    shell
        .env("MRS_SOURCE", env!("CARGO_MANIFEST_DIR"))
        .env("CLUSTER_FILE", cluster.path("state/cluster.toml"));
    assert!(shell.env_remove("MRS_CLUSTER").env_remove("CARGO_TARGET_DIR").status().unwrap().success());

    for output in ["traffic/here", "traffic/there"] {
        assert_eq!(sorted(cluster.lines(output)), ["/\t2\t300", "/about\t1\t50"]);
    }
    assert_eq!(cluster.json("job list")[0]["state"], "succeeded");
}
