//! One seed: a job without faults, and then the same job with those that the seed picks.
//!
//! The seed fixes the input and the plan. The machine decides the rest of the timing.

use std::fs;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;

use crate::fault::{Fault, Kind};
use crate::harness::{Process, entries, is_alive, prose, wait_until};
use crate::lab::{HOSTS, Lab};

const SETTINGS: &str = "tracker_expiry = '1s'\nheartbeat = '100ms'\nblacklist_time = '5s'";
const JOB_OPTIONS: &str =
    "--input in/a --input in/b --split-size 32k --reducers 8 -D mapreduce.task.timeout=2000";
/// So that some faults end before anyone gives up on their victim, and some after.
const LONGEST_FAULT_MILLIS: u64 = 2500;
/// A job can end before a fault finds its moment. It is then run again, and the fault comes earlier.
const MAX_JOBS: usize = 12;
const PATIENCE: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(4);

#[derive(Clone, Copy, Debug)]
struct Planned {
    kind: Kind,
    host: &'static str,
    /// It comes once this many attempts have started.
    after_attempts: usize,
    /// From when it has fired.
    lasts: Duration,
}

struct InForce {
    planned: Planned,
    fault: Fault,
    fired_at: Option<Instant>,
}

/// All that must come out the same.
#[derive(PartialEq)]
struct Answer {
    files: Vec<(String, Vec<u8>)>,
    records: [Value; 3],
}

/// Prints `fired KIND` for each fault, and `compared JOB` for each output.
pub fn run(seed: u64) {
    let (mut rng, mut lab) = (Rng::with_seed(seed), Lab::new(SETTINGS));
    let job = ["sort", "wordcount", "join"][seed as usize % 3];
    for name in ["in/a", "in/b"] {
        lab.cluster.write(name, prose(rng.u64(..), 8000));
    }
    let line = format!("--json submit-job {job} --output out {JOB_OPTIONS}");
    let (clean, status) = answer(&lab, lab.cluster.start(&line));
    assert!(clean.records.iter().all(|count| count.as_u64() > Some(0)));
    let tasks = ["maps", "reduces"].map(|kind| status[kind]["total"].as_u64().unwrap() as usize);

    let mut plan = plan(seed, tasks.iter().sum(), &mut rng);
    for _ in 0..MAX_JOBS {
        println!("{job} with {plan:?}");
        let client = lab.cluster.start(&line);
        plan = torment(&mut lab, &client, plan, &mut rng);
        assert!(answer(&lab, client).0 == clean, "the output or its counters differ from the clean run's");
        println!("compared {job}");
        if plan.is_empty() {
            return;
        }
        plan.iter_mut().for_each(|planned| planned.after_attempts /= 2);
    }
    panic!("these faults never fired: {plan:?}");
}

/// One to three kinds of fault. Consecutive seeds lead with each kind in turn.
fn plan(seed: u64, tasks: usize, rng: &mut Rng) -> Vec<Planned> {
    let mut kinds = Kind::ALL;
    kinds.swap(0, seed as usize % Kind::ALL.len());
    rng.shuffle(&mut kinds[1..]);
    let count = rng.usize(1..=3);
    let planned = |&kind| Planned {
        kind,
        // One tracker is spared: with none in working order, a job may rightly fail.
        host: HOSTS[rng.usize(1..HOSTS.len())],
        after_attempts: rng.usize(..=tasks),
        lasts: Duration::from_millis(rng.u64(..LONGEST_FAULT_MILLIS)),
    };
    kinds[..count].iter().map(planned).collect()
}

/// Causes and ends faults until the job's output appears. Returns those that did not fire before that.
fn torment(lab: &mut Lab, client: &Process, mut waiting: Vec<Planned>, rng: &mut Rng) -> Vec<Planned> {
    let (started, output) = (Instant::now(), lab.cluster.path("out"));
    let is_over = || output.exists() || !is_alive(client.id());
    let mut in_force: Vec<InForce> = Vec::new();
    client.wait_for_message("submitted");
    while !(is_over() || waiting.is_empty() && in_force.is_empty()) {
        assert!(started.elapsed() < PATIENCE, "the job is stuck");
        let attempts = attempts_started(lab);
        waiting.retain(|&planned| {
            let Planned { kind, host, after_attempts, .. } = planned;
            let is_taken = in_force
                .iter()
                .any(|other| other.planned.kind.victim(other.planned.host) == kind.victim(host));
            let fault = (attempts >= after_attempts && !is_taken).then(|| Fault::cause(kind, host, lab, rng));
            fault.flatten().map(|fault| in_force.push(InForce { planned, fault, fired_at: None })).is_none()
        });
        for unproved in in_force.iter_mut().filter(|fault| fault.fired_at.is_none()) {
            // In this order: the job was still running after the proof was there.
            if unproved.fault.has_fired(lab) && !is_over() {
                unproved.fired_at = Some(Instant::now());
                println!("fired {:?} after {:?}", unproved.planned.kind, started.elapsed());
            }
        }
        let is_due =
            |fault: &mut InForce| fault.fired_at.is_some_and(|at| at.elapsed() >= fault.planned.lasts);
        in_force.extract_if(.., is_due).for_each(|due| due.fault.end(lab));
        std::thread::sleep(POLL);
    }
    for InForce { planned, fault, fired_at } in in_force {
        fault.end(lab);
        waiting.extend(fired_at.is_none().then_some(planned));
    }
    waiting
}

/// A finished map leaves a folder on its tracker, and a reduce one in the staging.
fn attempts_started(lab: &Lab) -> usize {
    let maps = HOSTS.iter().flat_map(|host| lab.attempts_on(host));
    let reduces = lab.cluster.staging().into_iter().flat_map(|staging| entries(staging.join("attempts")));
    maps.filter(|folder| folder.to_string_lossy().contains("_m_")).chain(reduces).count()
}

/// Takes the job's output away, and checks that the cluster recovers and keeps nothing of the job.
fn answer(lab: &Lab, client: Process) -> (Answer, Value) {
    let (cluster, status) = (&lab.cluster, client.finish().succeeds().json());
    let read = |name: String| (name.clone(), fs::read(cluster.path("out").join(name)).unwrap());
    let files = cluster.names("out").into_iter().map(read).collect();
    let records = ["MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS", "REDUCE_OUTPUT_RECORDS"];
    let records = records.map(|name| status["counters"]["task"][name].clone());
    fs::remove_dir_all(cluster.path("out")).unwrap();
    lab.wait_until_whole();
    cluster.wait_until_scratch_is_gone();
    wait_until("the workers to end", || {
        HOSTS.iter().all(|host| !lab.workers_on(host).into_iter().any(is_alive))
    });
    cluster.assert_tidy();
    (Answer { files, records }, status)
}
