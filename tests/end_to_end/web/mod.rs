//! The web UI: over plain HTTP, and in Chromium.

mod browser;
mod chromium;
mod http;
mod pages;
mod safety;

use crate::harness::{Cluster, Process, job_program, wait_for};

const ADMIN: &str = "state/cluster.toml";
/// Would end an attribute, a title or a block of text, and run a script.
const MARKUP: &str = r#""></title></pre><img src=x onerror=document.title=1>&amp;"#;

/// Starts `mrs ui` with a cluster file, and returns it with its link.
fn start_ui(cluster: &Cluster, file: &str) -> (Process, String) {
    let ui = cluster.start(&format!("ui --cluster {file}"));
    let link = nth_link(&ui, 0);
    (ui, link)
}

fn nth_link(ui: &Process, index: usize) -> String {
    wait_for("a link", || Some(ui.stdout().split_inclusive('\n').nth(index)?.strip_suffix('\n')?.to_owned()))
}

/// Runs a job whose name, setting, counter, log and error all are [`MARKUP`], and returns its id.
fn run_job_with_markup(cluster: &Cluster) -> String {
    cluster.write("in", "a b a\n");
    let options =
        format!("-D 'mapreduce.job.name={MARKUP}' -D 'probe.map.say={MARKUP}' -D db.password=hunter2");
    let id =
        cluster.detach(&format!("{} --input in --output out --reducers 2 {options}", job_program("probe")));
    cluster.run(&format!("job wait {id}")).succeeds();
    id
}

fn gate_state(cluster: &Cluster) -> serde_json::Value {
    cluster.json("gate status")["state"].take()
}
