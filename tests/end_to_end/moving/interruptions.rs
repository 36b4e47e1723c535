//! A switchover is cut short at each of its steps.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Pair, admin_file, count_into};
use crate::harness::{Cluster, Process, Sandbox, sorted};

const STEPS: [&str; 7] = ["checked", "closed", "drained", "fenced", "verified", "promoted", "opened"];

/// The site's own entries: when, what was done, and to which output.
fn log(site: &Cluster) -> Vec<mrs_proto::AuditEntry> {
    let file = mrs_client::ClusterFile::load(admin_file(site).as_ref()).unwrap();
    let read = async {
        mrs_client::Client::pinned(&file).unwrap().read_audit(Some(0), 10_000, Default::default()).await
    };
    tokio::runtime::Runtime::new().unwrap().block_on(read).unwrap().entries
}

/// Checks that every job was committed once, and only by the one site whose turn it was.
fn assert_each_ran_once(pair: &Pair, first_site: &str, outputs: Vec<String>) {
    let mut entries: Vec<_> = [&pair.old, &pair.new]
        .into_iter()
        .flat_map(|site| log(site).into_iter().map(|it| (admin_file(site), it)))
        .collect();
    // Within a millisecond, a fence goes before a promotion. The sort keeps each log's own order otherwise.
    entries.sort_by_key(|(_, entry)| (entry.at, entry.detail.starts_with("promoted")));
    let (mut publisher, mut committed) = (Some(first_site.to_owned()), Vec::new());
    for (site, entry) in entries {
        match entry.action.as_str() {
            "site" if entry.detail.starts_with("promoted") => assert_eq!(publisher.replace(site), None),
            "site" => assert_eq!(publisher.take(), Some(site)),
            "commit" => {
                assert_eq!(publisher, Some(site));
                committed.push(
                    mrs_proto::bytes_to_path(&entry.paths[0]).file_name().unwrap().display().to_string(),
                );
            }
            _ => {}
        }
    }
    for output in &outputs {
        assert_eq!(pair.old.lines(&format!("store/out/{output}")), ["a\t2", "b\t1"]);
    }
    assert_eq!(sorted(committed), sorted(outputs));
}

/// Sets its flag when it is dropped, so that a failing test does not leave the clients going.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Does `round` for each step, while a client that knows only the first site submits job after job.
/// Afterwards the site that takes jobs must be `pair.old`.
fn with_jobs_arriving(steps: &[&str], round: impl Fn(&mut Pair, &str)) {
    let (mut pair, is_over) = (Pair::new(), AtomicBool::new(false));
    let first_site = admin_file(&pair.old);
    let outputs = std::thread::scope(|scope| {
        let submit = || {
            let (desk, mut outputs) = (Sandbox::new(), Vec::new());
            while !is_over.load(Relaxed) {
                let name = format!("job{}", outputs.len());
                let job = count_into(&format!("out/{name}"));
                desk.run(&format!("{job} --wait-for-gate --cluster {first_site}")).succeeds();
                outputs.push(name);
            }
            outputs
        };
        let (client, stop) = (scope.spawn(submit), Stop(&is_over));
        steps.iter().for_each(|step| round(&mut pair, step));
        drop(stop);
        client.join().unwrap()
    });
    assert_each_ran_once(&pair, &first_site, outputs);
}

/// A switchover that has just completed `step`, or is a little further.
fn switchover_past(pair: &Pair, step: &str) -> Process {
    let switchover = pair.start("switchover");
    switchover.wait_for_message(&format!("{step}: "));
    switchover
}

#[test]
fn a_switchover_that_is_killed_at_any_step_resumes() {
    with_jobs_arriving(&STEPS, |pair, step| {
        // Exactly at the step, and then wherever the signal catches it.
        pair.run(&format!("switchover --stop-after {step}")).succeeds();
        pair.run("switchover").succeeds();
        pair.swap();
        drop(switchover_past(pair, step));
        pair.run("switchover").succeeds();
        pair.swap();
    });
}

#[test]
fn a_switchover_can_be_aborted_at_any_step_before_the_promotion() {
    with_jobs_arriving(&STEPS[..5], |pair, step| {
        pair.run(&format!("switchover --stop-after {step}")).succeeds();
        pair.swap();
        for line in ["switchover", "switchover --abort", "replicate"] {
            pair.run(line).exits(2);
        }
        pair.swap();
        pair.run("switchover --abort").succeeds();
        pair.run("switchover --abort").succeeds();
        assert_eq!(
            [&pair.old, &pair.new].map(|site| site.json("gate status")["state"].clone()),
            ["open", "closed"]
        );
    });
}

#[test]
fn an_abort_that_races_the_promotion_leaves_one_site_taking_jobs() {
    with_jobs_arriving(&["drained", "fenced", "fenced", "verified"], |pair, step| {
        let switchover = switchover_past(pair, step);
        let is_aborted = pair.run("switchover --abort").code == Some(0);
        assert_eq!(switchover.finish().code == Some(0), !is_aborted);
        if !is_aborted {
            pair.swap();
        }
    });
}

fn kill_jobtracker_at_each_step(site: fn(&mut Pair) -> &mut Cluster) {
    with_jobs_arriving(&STEPS, |pair, step| {
        pair.run(&format!("switchover --stop-after {step}")).succeeds();
        site(pair).restart_jobtracker();
        pair.run("switchover").succeeds();
        pair.swap();
        let switchover = switchover_past(pair, step);
        site(pair).restart_jobtracker();
        switchover.finish().succeeds();
        pair.swap();
    });
}

#[test]
fn a_switchover_outlives_the_old_jobtracker_being_killed_at_any_step() {
    kill_jobtracker_at_each_step(|pair| &mut pair.old);
}

#[test]
fn a_switchover_outlives_the_new_jobtracker_being_killed_at_any_step() {
    kill_jobtracker_at_each_step(|pair| &mut pair.new);
}
