//! Seeded records go through every layout and budget, and must come back as a plain stable sort has them.

use std::collections::BTreeMap;
use std::path::Path;

use mrs_engine::*;

type Record = (Vec<u8>, Vec<u8>);

/// Keys that are hard on prefix tricks: zeros, shared starts, repeats, and lengths around 8, 16 and 255.
fn awkward_key(rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut key = vec![b'p'; [0, 0, 6, 7, 14, 15, 40, 253][rng.usize(..8)]];
    key.extend((0..rng.usize(..5)).map(|_| [0, 1, b'p', 255][rng.usize(..4)]));
    key
}

fn random_maps(rng: &mut fastrand::Rng) -> Vec<Vec<Record>> {
    let mut serial = 0u32;
    let mut record = |rng: &mut fastrand::Rng| {
        serial += 1;
        let repeats = if rng.u32(..2000) == 0 { 20_000 } else { rng.usize(..3) };
        (awkward_key(rng), serial.to_le_bytes().repeat(repeats))
    };
    (0..rng.usize(1..6)).map(|_| (0..rng.usize(..3000)).map(|_| record(rng)).collect()).collect()
}

fn run_map(records: &[Record], layout: Layout, path: &Path, budget: usize) -> MapOutput {
    let mut collector = Collector::new(layout, path, budget);
    records.iter().for_each(|(key, value)| collector.collect(key, value).unwrap());
    collector.finish().unwrap()
}

fn run_reduce(
    outputs: &[MapOutput],
    partition: u32,
    order: Order,
    scratch: &Path,
    budget: usize,
) -> Result<Vec<Record>> {
    let share = |(map, output): (u32, &MapOutput)| MapShare {
        map,
        path: scratch.join(map.to_string()),
        extents: output.extents.iter().filter(|extent| extent.partition == partition).copied().collect(),
    };
    let shares: Vec<_> = (0..).zip(outputs).map(share).collect();
    let mut all = Vec::new();
    read_buckets(
        &ReduceInput { shares: &shares, order, scratch, budget, progress: &Progress::default() },
        |mut records| {
            while records.advance()? {
                all.push((records.key().to_vec(), records.value().to_vec()));
            }
            Ok::<_, Error>(())
        },
    )?;
    Ok(all)
}

#[test]
fn every_layout_and_budget_gives_whole_stable_groups() {
    for seed in 0..45 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let scratch = tempfile::tempdir().unwrap();
        let maps = random_maps(&mut rng);
        let (partitions, budget) = (rng.u32(1..5), [20 << 10, 300 << 10, 64 << 20][rng.usize(..3)]);
        let mut sampler = Sampler::new(budget);
        maps.iter().flatten().for_each(|(key, _)| sampler.offer(key));
        let cut_points = sampler.encode_cut_points(3 * partitions);
        let layout = || match seed % 3 {
            0 => Layout::sorted_runs(partitions),
            1 => Layout::by_hash(partitions, Layout::bucket_count(partitions, 40 << 20, 1)),
            _ => Layout::by_range(partitions, CutPoints::decode(&cut_points)),
        };
        let run = |(map, records): (usize, &Vec<Record>)| {
            run_map(records, layout(), &scratch.path().join(map.to_string()), budget)
        };
        let outputs: Vec<_> = maps.iter().enumerate().map(run).collect();
        assert_eq!(run((99, &maps[0])).digest, outputs[0].digest, "seed {seed}");

        let parts: Vec<_> = (0..partitions)
            .map(|at| {
                run_reduce(
                    &outputs,
                    at,
                    [Order::Merge, Order::Group, Order::Sort][seed as usize % 3],
                    scratch.path(),
                    budget,
                )
                .unwrap()
            })
            .collect();
        let mut expected = maps.concat();
        expected.sort_by(|a, b| a.0.cmp(&b.0));
        let mut actual = parts.concat();
        let groups = |records: &[Record]| records.chunk_by(|a, b| a.0 == b.0).count();
        assert_eq!(groups(&actual), groups(&expected), "seed {seed}: a key's group was cut");
        if seed % 3 == 0 {
            assert!(parts.iter().all(|part| part.is_sorted_by_key(|record| &record.0)), "seed {seed}");
        }
        if seed % 3 != 2 {
            actual.sort_by(|a, b| a.0.cmp(&b.0));
        }
        assert!(actual == expected, "seed {seed}");
    }
}

#[test]
fn any_flipped_byte_names_the_map() {
    let records: Vec<Record> = (0..20u8).map(|n| (vec![n], vec![n; 3])).collect();
    for order in [Order::Merge, Order::Group] {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("0");
        let layout = if order == Order::Merge { Layout::sorted_runs(1) } else { Layout::by_hash(1, 1) };
        let outputs = [run_map(&records, layout, &path, 1 << 20)];
        let intact = std::fs::read(&path).unwrap();
        for at in 0..intact.len() {
            let mut damaged = intact.clone();
            damaged[at] ^= 0x80;
            std::fs::write(&path, damaged).unwrap();
            let outcome = run_reduce(&outputs, 0, order, scratch.path(), 1 << 20);
            assert!(matches!(outcome, Err(Error::CorruptMapOutput { map: 0 })), "byte {at}");
        }
    }
}

#[test]
fn the_combine_table_adds_up_like_a_plain_map() {
    for (seed, budget) in [(1, 1 << 10), (2, 400 << 10), (3, 64 << 20)] {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut expected, mut actual) = (BTreeMap::new(), BTreeMap::new());
        let (mut table, mut batch) = (CombineTable::new(budget), KeyBatch::default());
        let mut add_up = |key: &[u8], count: u64| {
            *actual.entry(key.to_vec()).or_insert(0) += count;
            Ok::<_, ()>(())
        };
        for left in (0..60_000).rev() {
            let key = if rng.bool() { awkward_key(&mut rng) } else { rng.u16(..).to_string().into_bytes() };
            *expected.entry(key.clone()).or_insert(0) += 1;
            if batch.push(&key, 1, 0) || left == 0 {
                let sum = |total: &mut u64, count| {
                    *total += count;
                    Ok::<_, ()>(())
                };
                table.absorb(&mut batch, sum).unwrap();
                if !table.make_room() || left == 0 {
                    table.drain(&mut add_up).unwrap();
                }
            }
        }
        assert!(actual == expected, "seed {seed}");
    }
}
