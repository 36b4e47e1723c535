//! The commands in the README and in `docs/`, as they are printed there.

use crate::harness::{Cluster, Process, Sandbox, manual, sorted};

/// `MRS_PAGE=storage` keeps to the pages with that in their names.
#[test]
fn each_page_can_be_followed() {
    let wanted = std::env::var("MRS_PAGE").unwrap_or_default();
    for page in manual::pages().iter().filter(|page| page.contains(&wanted)) {
        if !manual::script(page, "").is_empty() {
            Process::start(&mut manual::shell(&Sandbox::new(), page, "")).finish().succeeds();
        }
    }
}

#[test]
fn bash_completes_commands_and_each_has_a_man_page() {
    let sandbox = Sandbox::new();
    sandbox.write("completions", sandbox.run("completions bash").succeeds().stdout);
    let mut bash = std::process::Command::new("bash");
    let script = ". ./completions; COMP_WORDS=(mrs '') COMP_CWORD=1; _mrs mrs '' mrs; echo ${COMPREPLY[*]}";
    let offered =
        Process::start(bash.args(["-c", script]).current_dir(sandbox.path("."))).finish().succeeds().stdout;
    assert!(offered.contains(" submit-job "), "{offered}");

    sandbox.run("man pages").succeeds();
    for command in offered.split_whitespace().filter(|word| !word.starts_with('-') && *word != "help") {
        let page = std::fs::read_to_string(sandbox.path(format!("pages/mrs-{command}.1"))).unwrap();
        assert!(
            page.contains(&format!("mrs {}", command.replace('-', "\\-"))) && page.contains("\n.nf\n"),
            "{page}"
        );
    }
}

#[test]
#[ignore = "builds a new crate in release"]
fn the_tutorial_leads_from_cargo_new_to_a_cluster_run() {
    let cluster = Cluster::of(2);
    let mut shell = manual::shell(&cluster, "docs/writing-jobs.md", "tutorial");
    shell.env("CLUSTER_FILE", cluster.path("state/cluster.toml")).env_remove("CARGO_TARGET_DIR");
    assert!(shell.status().unwrap().success());

    for output in ["traffic/here", "traffic/there"] {
        assert_eq!(sorted(cluster.lines(output)), ["/\t2\t300", "/about\t1\t50"]);
    }
    assert_eq!(cluster.json("job list")[0]["state"], "succeeded");
}
