//! Built-in jobs against answers that are worked out without them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use mr_api::testing::Trial;

fn trial(name: &str) -> Trial {
    Trial::new(mrs_examples::BUILT_IN.iter().find(|job| job.name == name).unwrap().program)
}

fn generated(rows: &str, maps: &str) -> Vec<u8> {
    trial("teragen").args([rows, "--maps", maps]).run().unwrap().files().values().flatten().copied().collect()
}

#[test]
fn teragen_writes_hadoops_records_whatever_the_number_of_maps() {
    let records = generated("1000", "1");
    assert_eq!((records.len(), &records[..12]), (100_000, &b"JimGrayRIP\0\x11"[..]));
    assert_eq!(&records[99_912..99_948], b"000000000000000000000000000003E7\x88\x99\xAA\xBB");
    assert!(generated("1000", "7") == records);
    assert_eq!(trial("teragen").args(["1"]).run().unwrap().counter("teragen", "CHECKSUM"), 0x97503e23);
}

#[test]
fn terasort_sorts_and_teravalidate_gives_hadoops_checksum() {
    let records = generated("1000", "2");
    let mut expected: Vec<_> = records.chunks(100).collect();
    expected.sort();
    let sorted = trial("terasort").input(&records[..]).maps_per_file(3).reducers(4).run().unwrap();
    assert!(sorted.files().values().flatten().eq(&expected.concat()));
    let validate = sorted.files().values().fold(trial("teravalidate"), |trial, part| trial.input(&part[..]));
    assert_eq!(validate.run_varied().unwrap().lines(), ["checksum\t1f9ffe645ec"]);
}

#[test]
fn teravalidate_fails_on_disorder_within_a_map_between_maps_and_between_files() {
    let (low, high) = ([1; 100], [2; 100]);
    let one_file = || trial("teravalidate").input([high, low].concat());
    for disordered in [one_file(), one_file().maps_per_file(2), trial("teravalidate").input(high).input(low)]
    {
        assert!(disordered.run().unwrap_err().to_string().contains("out of order"));
    }
    assert!(trial("teravalidate").input([0; 150]).run().is_err());
}

#[test]
fn index_lists_each_words_files_once() {
    let index =
        trial("index").named_input("a.txt", "x y x\nx\n").named_input("b.txt", "y z\n").maps_per_file(2);
    let file_names = |line: &String| {
        line.split('\t').filter_map(|field| field.rsplit('/').next()).collect::<Vec<_>>().join(" ")
    };
    let lines: Vec<_> = index.run().unwrap().lines().iter().map(file_names).collect();
    assert_eq!(lines, ["x a.txt", "y a.txt b.txt", "z b.txt"]);
}

#[test]
fn pi_counts_the_points_that_hadoops_example_does() {
    // Hadoop prints 3.6, 3.148 and 3.1425 for these.
    for (maps, samples, inside) in [("2", "5", 9), ("10", "100", 787), ("16", "1000", 12_570)] {
        assert_eq!(trial("pi").args([maps, samples]).run().unwrap().counter("pi", "INSIDE"), inside);
    }
}

#[test]
fn clickpaths_are_in_time_order() {
    let mut rng = Rng::with_seed(3);
    let mut clicks: Vec<_> =
        (0..500).map(|_| (rng.u8(..30).to_string(), rng.u64(..200), rng.lowercase())).collect();
    let input: String =
        clicks.iter().map(|(visitor, time, page)| format!("{visitor}\t{time}\t/{page}\n")).collect();
    clicks.sort();
    let path = |clicks: &[(String, u64, char)]| {
        clicks.iter().fold(clicks[0].0.clone(), |path, click| format!("{path}\t/{}", click.2))
    };
    let mut lines = trial("clickpaths").input(input).reducers(3).run_varied().unwrap().lines();
    lines.sort();
    assert_eq!(lines, clicks.chunk_by(|a, b| a.0 == b.0).map(path).collect::<Vec<_>>());
}

#[test]
fn pagerank_agrees_with_the_power_method() {
    let mut rng = Rng::with_seed(4);
    // Pages from 40 up link to nothing, and some links are given twice.
    let edges: Vec<_> = (0..300).map(|_| (rng.u8(..40), rng.u8(..50))).collect();
    let mut links = BTreeMap::<u8, BTreeSet<u8>>::new();
    for &(from, to) in &edges {
        links.entry(from).or_default().insert(to);
        links.entry(to).or_default();
    }
    let count = links.len() as f64;
    let mut ranks: BTreeMap<_, _> = links.keys().map(|&page| (page, 1.0 / count)).collect();
    for _ in 0..10 {
        let chance = |from: u8, to: u8| match &links[&from] {
            none if none.is_empty() => 1.0 / count,
            some => f64::from(some.contains(&to)) / some.len() as f64,
        };
        let received = |to| ranks.iter().map(|(&from, rank)| rank * chance(from, to)).sum::<f64>();
        ranks = links.keys().map(|&page| (page, 0.15 / count + 0.85 * received(page))).collect();
    }
    let input: String = edges.iter().map(|(from, to)| format!("{from} {to}\n")).collect();
    let lines = trial("pagerank").input(format!("# from to\n{input}")).reducers(2).run().unwrap().lines();
    assert_eq!(lines.len(), ranks.len());
    for (page, rank) in lines.iter().filter_map(|line| line.split_once('\t')) {
        let expected = ranks.remove(&page.parse().unwrap()).unwrap();
        assert!((rank.parse::<f64>().unwrap() - expected).abs() < 1e-9, "{page}: {rank}, not {expected}");
    }
}
