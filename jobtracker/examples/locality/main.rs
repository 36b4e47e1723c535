//! Measures locality on simulated clusters, and prints Markdown tables.
//!
//! `cargo run --release -p mrs-jobtracker --example locality`. With `-- cost`, it times the scheduler
//! at several sizes of cluster instead. `workload.rs` states the jobs and the clusters.

#[path = "../../tests/support/agenda.rs"]
mod agenda;
#[path = "../../tests/support/builders.rs"]
mod builders;
mod hadoop;
mod ours;
mod run;
mod workload;

use std::time::Duration;

use hadoop::Hadoop;
use mrs_jobtracker::Config;
use ours::Ours;
use run::{Figures, run};
use workload::{Cluster, Storage, Workload};

// The one that `mrs` runs the scheduler on.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MINUTE: u64 = 60_000;

fn main() {
    if std::env::args().any(|argument| argument == "cost") {
        print_cost();
    } else {
        print_replicated();
        println!();
        print_shared();
    }
}

fn compare(workload: &Workload) -> [(&'static str, Figures); 3] {
    let no_delay = Config { locality_wait: Duration::ZERO, ..Config::default() };
    [
        ("mrs", run(workload, &mut Ours::new(workload, Config::default()))),
        ("mrs, `locality_wait = \"0s\"`", run(workload, &mut Ours::new(workload, no_delay))),
        ("Hadoop 1's rule", run(workload, &mut Hadoop::new(workload))),
    ]
}

fn print_replicated() {
    println!(
        "| 1,000 nodes, 25 racks, 3 replicas | Rule | Maps | Slots busy | Node-local | At least rack-local | Mean job time |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    for slots in [8, 4] {
        let workload =
            Workload::draw(Cluster { racks: 25, nodes_in_rack: 40, slots }, Storage::Hdfs, 30 * MINUTE);
        for (rule, figures) in compare(&workload) {
            let share = |maps| 100.0 * maps as f64 / figures.maps as f64;
            println!(
                "| {slots} slots a node | {rule} | {} | {:.1}% | {:.2}% | {:.3}% | {:.1} s |",
                figures.maps,
                100.0 * figures.busy,
                share(figures.node_local),
                share(figures.node_local + figures.rack_local),
                figures.mean_job_seconds,
            );
        }
    }
}

fn print_shared() {
    println!(
        "| Shared storage, 2 racks | Rule | Maps | Bytes across racks | Least possible | Excess | Mean job time |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    let layouts = [
        ("blocks at random", Storage::Shared { run: 1, replicated: 0.0, in_first_rack: 0.5 }),
        ("a quarter in both racks", Storage::Shared { run: 1, replicated: 0.25, in_first_rack: 0.5 }),
        ("runs of 6 blocks", Storage::Shared { run: 6, replicated: 0.0, in_first_rack: 0.5 }),
        ("60% in one rack", Storage::Shared { run: 1, replicated: 0.0, in_first_rack: 0.6 }),
    ];
    for (layout, storage) in layouts {
        let workload =
            Workload::draw(Cluster { racks: 2, nodes_in_rack: 20, slots: 8 }, storage, 240 * MINUTE);
        let least: f64 = workload.maps().map(|map| map.share_beyond(0).min(map.share_beyond(1))).sum();
        for (rule, figures) in compare(&workload) {
            println!(
                "| {layout} | {rule} | {} | {:.2}% | {:.2}% | {:.1}% | {:.1} s |",
                figures.maps,
                100.0 * figures.across_racks / figures.maps as f64,
                100.0 * least / figures.maps as f64,
                100.0 * (figures.across_racks / least - 1.0),
                figures.mean_job_seconds,
            );
        }
    }
}

fn print_cost() {
    println!("| Trackers | Maps | Node-local | Placements a second | With indexing and freeing jobs |");
    println!("|--:|--:|--:|--:|--:|");
    for racks in [10, 100, 1000] {
        let cluster = Cluster { racks, nodes_in_rack: 40, slots: 8 };
        let workload = Workload::draw(cluster, Storage::Hdfs, MINUTE.max(400 * MINUTE / racks as u64));
        let mut ours = Ours::new(&workload, Config::default());
        let Figures { maps, node_local, .. } = run(&workload, &mut ours);
        let [alone, in_all] =
            [ours.time_spent, ours.time_spent + ours.time_aside].map(|time| maps as f64 / time.as_secs_f64());
        let local = 100.0 * node_local as f64 / maps as f64;
        println!("| {} | {maps} | {local:.1}% | {alone:.0} | {in_all:.0} |", cluster.nodes());
    }
}
