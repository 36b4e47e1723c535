//! Publishing a transfer, stopped part of the way and run again.

use std::fs;
use std::path::Path;

use mrs_proto::{
    Conflicts, FileLayout, Message, OutputFile, TransferBatch, TransferOptions, TransferPlace, TransferSpec,
};
use mrs_storage::Location;
use mrs_storage::commit::Winner;
use mrs_storage::transfer::{Meter, Stopped, Trees, plan, publish, run_task};

struct Unlimited;

impl Meter for Unlimited {
    fn step(&self, _: u64) -> Result<(), Stopped> {
        Ok(())
    }
}

fn write(folder: &Path, name: &str, text: &str) {
    fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    fs::write(folder.join(name), text).unwrap();
}

/// Plans a mirror of `from` to `to`, and runs its tasks.
fn stage(folder: &Path, options: TransferOptions) -> (TransferPlace, Vec<Winner>) {
    let [from, to] = ["from", "to"].map(|name| Location::parse(folder.join(name)).unwrap());
    let options = Some(TransferOptions { update: true, delete: true, piece_size: 4096, ..options });
    let (spec, unique) =
        (TransferSpec { options, ..Default::default() }, mrs_proto::transport::random_token());
    let planned =
        plan(&Trees::resolve(&from, &to).unwrap(), &spec, &unique, FileLayout::default(), 4).unwrap();
    let run = |(index, split): (usize, &mrs_proto::Split)| {
        let (batch, attempt) =
            (TransferBatch::decode(split.parts[0].batch.clone()).unwrap(), format!("attempt-{index}"));
        let receipt = run_task(&planned.setup, &batch, &attempt, &Unlimited).unwrap().encode_to_vec();
        Winner { attempt, files: vec![OutputFile { receipt, ..OutputFile::default() }] }
    };
    let winners = planned.splits.iter().enumerate().map(run).collect();
    (planned.place.transfer.unwrap(), winners)
}

#[test]
fn publishing_can_be_repeated_and_a_marker_waits_for_its_folder() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    (0..300).for_each(|file| write(folder, &format!("from/new/{file}"), "new"));
    write(folder, "from/new/large", &"large".repeat(3000));
    ["from/_SUCCESS", "from/blocked", "from/clash/in", "to/clash", "to/extra"]
        .iter()
        .for_each(|name| write(folder, name, name));
    fs::hard_link(folder.join("from/new/large"), folder.join("from/second-name")).unwrap();
    let (place, winners) = stage(folder, TransferOptions::default());
    assert!(winners.len() > 2);

    // First the assembling stops, and then the placing.
    let job = fs::read_dir(folder)
        .unwrap()
        .map(|it| it.unwrap().path().join("staged"))
        .find(|it| it.exists())
        .unwrap();
    let job =
        fs::read_dir(job).unwrap().map(|it| it.unwrap().path()).find(|it| !it.ends_with("shared")).unwrap();
    let last = job.join(&winners[winners.len() - 2].attempt);
    fs::rename(&last, folder.join("away")).unwrap();
    assert!(publish(&place, &winners).is_err());
    assert!(!folder.join("to/new").exists());
    fs::rename(folder.join("away"), last).unwrap();
    fs::create_dir(folder.join("to/blocked")).unwrap();
    assert!(publish(&place, &winners).is_err());
    assert_eq!(
        ["to/new/299", "to/_SUCCESS", "to/extra"].map(|name| folder.join(name).exists()),
        [true, false, true]
    );
    fs::remove_dir(folder.join("to/blocked")).unwrap();
    for _ in 0..2 {
        let report = publish(&place, &winners).unwrap().report;
        assert_eq!((report.copied_files, report.deleted_files), (305, 2));
    }
    let (place, winners) = stage(folder, TransferOptions { dry_run: true, ..Default::default() });
    let report = publish(&place, &winners).unwrap().report;
    assert!(report.is_clean() && report.unchanged_files == 305, "{report:?}");
}

#[test]
fn a_write_between_listing_and_publishing_is_a_conflict() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    ["from/a", "from/b", "to/.mrs-keep"].iter().for_each(|name| write(folder, name, "ours"));
    let (place, winners) =
        stage(folder, TransferOptions { conflicts: Conflicts::Changed.into(), ..Default::default() });
    write(folder, "to/b", "theirs");
    let refusal = publish(&place, &winners).unwrap().refusal.unwrap().to_string();
    assert!(refusal.contains("to/b"), "{refusal}");
    assert!(!folder.join("to/a").exists() && fs::read(folder.join("to/b")).unwrap() == b"theirs");
}
