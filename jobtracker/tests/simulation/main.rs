//! Drives the real scheduler and journal through seeded faults, checks every step, and demands that all
//! jobs end once the faults stop.
//!
//! `MRS_SEEDS=0..100000 cargo test --release -p mrs-jobtracker --test simulation -- --nocapture` runs more
//! seeds and prints how often each fault fired. With a range of one seed, it prints every event.

#[path = "../support/agenda.rs"]
mod agenda;
#[path = "../support/builders.rs"]
mod builders;
mod clients;
mod faults;
mod gates;
mod network;
mod oracle;
mod shell;
mod tasks;
mod tracker;
mod world;

use std::ops::Range;

use faults::{Counts, Fault};
use world::World;

const USUAL_SEEDS: Range<u64> = 0..300;

/// Seeds that fail without the fix for a bug. A change to what the simulator draws changes what they mean, so each bug
/// also has a scenario test.
const REGRESSIONS: &[(u64, &str)] = &[
    (346, "a restart let a queue past its limit on running jobs"),
    (16414, "two jumps of the clock and a pause added up to a tracker's expiry"),
    (41562, "ending a drain lifted the bars by which a job avoided a cut link"),
];

fn run(seeds: impl Iterator<Item = u64>, trace: bool) -> Counts {
    let mut counts = Counts::new();
    let mut failed = Vec::new();
    for seed in seeds {
        match std::panic::catch_unwind(|| World::new(seed, trace).run()) {
            Ok(fired) => {
                fired.into_iter().for_each(|(fault, count)| *counts.entry(fault).or_default() += count)
            }
            Err(_) => {
                eprintln!("to see that again, set MRS_SEEDS={seed}..{}", seed + 1);
                failed.push(seed);
            }
        }
        if failed.len() == 20 {
            break;
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    counts
}

#[test]
fn jobs_survive_every_kind_of_fault() {
    let parse = |text: String| {
        let (from, to) = text.split_once("..")?;
        Some(from.parse().ok()?..to.parse().ok()?)
    };
    let seeds = std::env::var("MRS_SEEDS")
        .map_or(USUAL_SEEDS, |text| parse(text).expect("MRS_SEEDS is a range, such as 0..1000"));
    let size = seeds.clone().count();
    let counts = run(seeds, size == 1);
    println!("{size} seeds fired {counts:#?}");
    let idle: Vec<_> = Fault::ALL.into_iter().filter(|fault| !counts.contains_key(fault)).collect();
    assert!(idle.is_empty() || size < USUAL_SEEDS.count(), "these faults never fired: {idle:?}");
}

#[test]
fn seeds_that_found_bugs_pass() {
    run(REGRESSIONS.iter().map(|&(seed, _)| seed), false);
}

#[test]
fn a_seed_runs_the_same_way_twice() {
    assert_eq!(run(0..10, false), run(0..10, false));
}
