//! Roles, revocation, and what tasks see of the environment.

use std::os::unix::fs::PermissionsExt;

use crate::harness::{Cluster, Finished, Process, QUICK_EXPIRY, Sandbox, job_program, wait_until_dead};

fn run_as(cluster: &Cluster, user: &str, line: &str) -> Finished {
    cluster.run(&format!("--cluster {user}.toml {line}"))
}

#[test]
fn each_role_may_do_its_part_and_no_more() {
    let cluster = Cluster::of(0);
    for (name, role) in
        [("ann", "submitter"), ("bob", "submitter"), ("vic", "viewer"), ("eve", "admin"), ("box", "tracker")]
    {
        cluster.run(&format!("access grant {name} --role {role}")).succeeds();
    }
    assert_eq!(cluster.path("ann.toml").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let submit = || run_as(&cluster, "ann", "submit-job --detach sleep").succeeds().stdout;
    let job = submit();

    assert_eq!(
        run_as(&cluster, "vic", &format!("--json job status {job}")).succeeds().json()["owner"],
        "ann"
    );
    run_as(&cluster, "vic", "submit-job sleep").exits(2).says("needs the submitter role");
    run_as(&cluster, "box", "job list").exits(2).says("has the tracker role");
    for line in [format!("job kill {job}"), format!("job set-priority {job} high"), format!("job logs {job}")]
    {
        run_as(&cluster, "bob", &line).exits(2).says("belongs to ann");
        run_as(&cluster, "vic", &line).exits(2).says("needs the submitter role");
    }
    for line in [
        "gate close",
        "tracker drain node1",
        "access list",
        "access revoke bob",
        "access grant x --role admin",
    ] {
        run_as(&cluster, "ann", line).exits(2).says("needs the admin role");
    }
    run_as(&cluster, "ann", &format!("job kill {job}")).succeeds();
    run_as(&cluster, "eve", &format!("job kill {}", submit())).succeeds();
    run_as(&cluster, "eve", "access revoke eve").exits(2).says("your own access");
}

#[test]
fn a_revoked_file_stays_useless_after_a_restart_and_a_new_grant_of_its_name() {
    let mut cluster = Cluster::of(0);
    cluster.run("access grant ann --role submitter").succeeds();
    let waiting = cluster.start("--cluster ann.toml submit-job sleep");
    waiting.wait_for_message("submitted");
    cluster.run("access revoke ann").succeeds();
    waiting.finish().exits(1).says("revoked");
    cluster.run("access grant ann --role viewer --output new.toml").succeeds();
    cluster.restart_jobtracker();
    run_as(&cluster, "ann", "job list").exits(2).says("revoked");
    run_as(&cluster, "new", "job list").succeeds();
}

#[test]
fn a_revoked_tracker_stops_and_its_work_moves() {
    let mut cluster = Cluster::with_settings(0, QUICK_EXPIRY);
    cluster.run("access grant box --role tracker").succeeds();
    let revoked = cluster.start("tasktracker --cluster box.toml --work box --host box --slots 1");
    let hold = cluster.hold("reduce");
    let job = cluster.start_count(2, &hold.option);
    let (_, worker) = hold.wait_for(1)[0];
    cluster.run("access revoke box").succeeds();
    revoked.finish().exits(2).says("turned this tracker away");
    wait_until_dead(worker);
    assert!(cluster.names("box/mrs-scratch").is_empty());
    hold.release();
    cluster.add_tracker("node1", "--slots 1");
    cluster.assert_counted(job);
}

/// What a task finds in `SECRET`, `MRS_CLUSTER` and `TZ`.
fn variables_seen(sandbox: &Sandbox, submit: impl FnOnce(&str) -> Finished) -> Vec<String> {
    sandbox.write("in", "SECRET\nMRS_CLUSTER\nTZ\n");
    submit(&format!("submit-job {} --input in --output out -- whoami", job_program("probe"))).succeeds();
    sandbox.lines("out").iter().map(|line| line.rsplit('\t').next().unwrap().to_owned()).collect()
}

fn start_with_secret(sandbox: &Sandbox, line: &str, cluster_file: Option<&str>) -> Process {
    let variables =
        [("SECRET", "hush"), ("TZ", "UTC")].into_iter().chain(cluster_file.map(|file| ("MRS_CLUSTER", file)));
    Process::start(sandbox.command(line).envs(variables))
}

#[test]
fn on_a_cluster_tasks_get_a_clean_environment() {
    let cluster = Cluster::of(0);
    let _tracker = start_with_secret(&cluster, "tasktracker --work work", Some("state/tracker.toml"));
    let submit = |line: &str| start_with_secret(&cluster, line, Some("state/cluster.toml")).finish();
    assert_eq!(variables_seen(&cluster, submit), ["unset", "unset", "UTC"]);
}

#[test]
fn embedded_they_inherit_the_callers() {
    let sandbox = Sandbox::new();
    let submit = |line: &str| start_with_secret(&sandbox, line, None).finish();
    assert_eq!(variables_seen(&sandbox, submit), ["hush", "unset", "UTC"]);
}
