//! Many seeds, a few at a time, and the count of what fired.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::fault::Kind;
use crate::isolation;

/// Most of a run is waiting.
const RUNS_AT_ONCE: usize = 4;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
#[ignore = "needs root"]
fn seeded_faults_change_no_output() {
    if let Some(seed) = isolation::argument() {
        return crate::run::run(seed.parse().unwrap());
    }
    let (first, runs) = (setting("MRS_CHAOS_SEED", 0), setting("MRS_CHAOS_RUNS", Kind::ALL.len() as u64));
    let (test, next) = (isolation::this_test(), AtomicU64::new(first));
    let (counts, failed) = (Mutex::new(BTreeMap::<String, u64>::new()), Mutex::new(Vec::new()));
    let work = || {
        for seed in
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|seed| seed - first < runs)
        {
            let run = isolation::run_inside(&test, &seed.to_string());
            if run.code != Some(0) || !run.stdout.contains("\nfired ") {
                println!("seed {seed} failed:\n{}{}", run.stdout, run.stderr);
                failed.lock().unwrap().push(seed);
            }
            for line in
                run.stdout.lines().filter(|line| line.starts_with("fired ") || line.starts_with("compared "))
            {
                let event = line.split(" after ").next().unwrap();
                *counts.lock().unwrap().entry(event.into()).or_default() += 1;
            }
        }
    };
    std::thread::scope(|scope| (0..RUNS_AT_ONCE).for_each(|_| drop(scope.spawn(work))));

    let failed = failed.into_inner().unwrap();
    println!("\n{runs} runs from seed {first}, of which {} failed", failed.len());
    counts.into_inner().unwrap().iter().for_each(|(event, count)| println!("{count:6}  {event}"));
    assert!(
        failed.is_empty(),
        "to repeat one of {failed:?}, set MRS_CHAOS_SEED to it and MRS_CHAOS_RUNS to 1"
    );
}
