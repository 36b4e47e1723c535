//! A replica is kept current.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use super::{Pair, add_blind_tracker, admin_file, count_into, wait_for_report};
use crate::harness::wait_until;

#[test]
fn the_bulk_copy_is_followed_by_creations_renames_deletions_and_metadata() {
    let pair = Pair::new();
    std::os::unix::fs::symlink("in", pair.old.path("store/link")).unwrap();
    pair.new.run("submit-job sleep").exits(75).says("this site is a replica");
    pair.new.run("gate open").exits(2).says("only `mrs switchover`");
    pair.new.run("gate close --freeze").succeeds();
    let replicator = pair.replicate("");
    assert!(pair.is_same());

    pair.old.write("local/file", "copied\n");
    for line in [
        &count_into("counts/today"),
        "distcp local warehouse:///imported",
        "fs mv warehouse:///table warehouse:///renamed",
        "fs mkdir warehouse:///empty",
        "fs rm warehouse:///in",
    ] {
        pair.old.run(line).succeeds();
        pair.wait_until_same();
    }
    fs::set_permissions(pair.old.path("store/renamed/day1/part"), Permissions::from_mode(0o600)).unwrap();
    pair.old.run("audit record warehouse:///renamed/day1/part").succeeds();
    pair.wait_until_same();
    assert_eq!(pair.new.names("store"), ["counts", "empty", "imported", "link", "renamed"]);
    assert_eq!(pair.new.lines("store/counts/today"), ["a\t2", "b\t1"]);
    replicator.signal(Signal::TERM);
    replicator.finish().succeeds();
}

#[test]
fn a_burst_of_changes_to_one_path_ends_in_its_last_state() {
    let pair = Pair::new();
    let _replicator = pair.replicate("");
    for round in 0..8 {
        pair.old.write("file", format!("round {round}\n"));
        for line in [
            "fs put file warehouse:///a/b/file",
            "fs mv warehouse:///a/b warehouse:///c",
            "fs rm -r warehouse:///c",
        ] {
            pair.old.run(line).succeeds();
        }
    }
    pair.old.run("fs put file warehouse:///c").succeeds();
    pair.wait_until_same();
}

#[test]
fn lag_is_shown_and_a_killed_replicator_resumes_from_the_log() {
    let pair = Pair::new();
    let replicator = pair.replicate("");
    pair.new.run("tracker drain new1").succeeds();
    pair.old.write("batch/one", "12345");
    pair.old.write("batch/two", "678");
    pair.old.run("fs put batch warehouse:///batch").succeeds();
    let lag =
        wait_for_report(&replicator, |lag| lag["lag_seconds"].as_f64() > Some(1.0) && lag["lag_files"] == 2);
    assert_eq!([&lag["lag_bytes"], &lag["position"], &lag["source_position"]], [8, 0, 1]);

    drop(replicator);
    pair.old.run("fs rm warehouse:///in").succeeds();
    // A second bulk copy would find this.
    pair.old.write("store/unlogged", "");
    pair.new.run("tracker resume new1").succeeds();
    pair.run("replicate --once").succeeds().says("lag 0.0 s, 0 files, 0 bytes; log position 2 of 2");
    assert_eq!(pair.new.names("store"), ["batch", "table"]);
}

#[test]
fn a_comparison_finds_what_nobody_logged_but_an_emptied_source_wipes_nothing() {
    let pair = Pair::new();
    let replicator = pair.replicate("--compare-every 100ms");
    pair.old.write("store/quiet/file", "unlogged\n");
    pair.old.write("store/in", "b a b\n");
    fs::remove_dir_all(pair.old.path("store/table")).unwrap();
    pair.wait_until_same();

    replicator.signal(Signal::STOP);
    fs::rename(pair.old.path("store"), pair.old.path("unmounted")).unwrap();
    fs::create_dir(pair.old.path("store")).unwrap();
    replicator.signal(Signal::CONT);
    replicator.finish().exits(1).says("has lost most of its files");
    assert_eq!(pair.new.names("store"), ["in", "quiet"]);
}

#[test]
fn a_bad_file_is_set_aside_and_holds_up_nothing_but_the_switchover() {
    let mut pair = Pair::without_new_tracker();
    add_blind_tracker(&mut pair, "store/table");
    let replicator = pair.replicate("");
    replicator.wait_for_message(&format!("set aside {}", pair.old.path("store/table/day1/part").display()));
    pair.old.run(&count_into("out")).succeeds();
    wait_for_report(&replicator, |lag| lag["position"] == 1 && lag["set_aside"] == 1);
    assert_eq!(pair.new.lines("store/out"), ["a\t2", "b\t1"]);

    pair.run("switchover").exits(1).says("cannot be mended").says("day1/part").says("was aborted");
    assert!(!pair.old.run("audit tail").succeeds().stdout.contains("closed"));
    pair.new.trackers["blind"].signal(Signal::TERM);
    pair.new.trackers.remove("blind").unwrap().finish();
    pair.new.add_tracker("new1", "");
    drop(replicator);
    pair.run("replicate --once").succeeds();
    assert!(pair.is_same());
}

#[test]
fn a_conflicting_write_at_the_replica_stops_replication_and_is_kept() {
    let pair = Pair::new();
    let replicator = pair.replicate("");
    pair.new.run("fs mkdir warehouse:///mine").exits(75).says("replica");
    pair.new.write("store/in", "written at the replica\n");
    pair.old.run("fs rm warehouse:///in").succeeds();
    replicator.finish().exits(1).says(&pair.new.path("store/in").display().to_string());
    pair.run("replicate --once").exits(1).says("--overwrite");
    assert_eq!(fs::read(pair.new.path("store/in")).unwrap(), b"written at the replica\n");
    pair.run("replicate --once --overwrite").succeeds();
    assert!(pair.is_same());
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_copied() {
    let mut pair = Pair::without_new_tracker();
    pair.run("replicate").exits(2).says("no active tracker");
    add_blind_tracker(&mut pair, "store");
    pair.run("replicate").exits(2).says("the new site cannot read").says("its trackers fail on");
    pair.run(&format!("replicate --tree {} users", pair.old.path("store/table").display()))
        .exits(2)
        .says("overlap");
    pair.run("replicate --tree missing users").exits(2).says("has no folder");
    pair.old.run(&format!("replicate --from {0} --to {0}", admin_file(&pair.old))).exits(2).says("same site");
    pair.swap();
    pair.run("replicate").exits(2).says("swap --from and --to");
    assert!(!pair.old.path("store/in").exists());
}

#[test]
fn further_trees_are_logged_remembered_and_switched() {
    let pair = Pair::new();
    pair.old.write("users/ann/notes", "hers\n");
    let tree = format!("--tree {} homes", pair.old.path("users").display());
    let first = pair.replicate(&tree);
    let _second = pair.replicate("");
    first.finish().exits(1).says("has taken over");
    pair.old.run("fs mv users/ann users/anne").succeeds();
    wait_until("the rename to arrive", || pair.new.names("homes") == ["anne"]);

    pair.old.write("users/bob", "unlogged\n");
    pair.run("switchover").succeeds();
    assert_eq!(pair.new.names("homes"), ["anne", "bob"]);
    pair.old.run("fs mkdir users/late").exits(2).says("belongs to the other site");
}

#[test]
fn one_stray_file_on_a_bare_mount_point_wipes_nothing() {
    let pair = Pair::new();
    (0..20).for_each(|file| pair.old.write(format!("store/many/{file}"), "x"));
    let replicator = pair.replicate("--compare-every 100ms");
    pair.wait_until_same();
    pair.old.write("bare/stray", "x");
    replicator.signal(Signal::STOP);
    fs::rename(pair.old.path("store"), pair.old.path("unmounted")).unwrap();
    fs::rename(pair.old.path("bare"), pair.old.path("store")).unwrap();
    replicator.signal(Signal::CONT);
    replicator.finish().exits(1).says("has lost most of its files");
    assert_eq!(pair.new.names("store/many").len(), 20);
}

#[test]
fn a_change_is_followed_by_whichever_name_it_was_made() {
    let pair = Pair::new();
    std::os::unix::fs::symlink("store", pair.old.path("alias")).unwrap();
    std::os::unix::fs::symlink("table/day1", pair.old.path("store/latest")).unwrap();
    let _replicator = pair.replicate("");
    for line in [
        "submit-job wordcount --input store/in --output alias/counts",
        "fs put store/in warehouse:///latest/more",
        "fs mv alias/latest alias/newest",
        "fs rm alias/in",
    ] {
        pair.old.run(line).succeeds();
        pair.wait_until_same();
    }
    assert_eq!(pair.new.names("store/table/day1"), ["more", "part"]);
}

#[test]
fn a_log_that_went_back_with_a_restored_backup_costs_one_comparison() {
    let mut pair = Pair::new();
    let copy_state = |pair: &mut Pair, script: &str| {
        pair.old.jobtracker = None;
        let status =
            std::process::Command::new("sh").args(["-c", script]).current_dir(pair.old.path(".")).status();
        assert!(status.unwrap().success());
        pair.old.restart_jobtracker();
    };
    copy_state(&mut pair, "cp -a state backup");
    pair.old.run("fs mkdir warehouse:///logged").succeeds();
    pair.run("replicate --once").succeeds();
    copy_state(&mut pair, "rm -r state && mv backup state");
    pair.old.write("store/unlogged", "");
    pair.run("replicate --once").succeeds();
    assert!(pair.is_same());
}

#[test]
fn the_replicators_metrics_show_its_lag() {
    let mut pair = Pair::new();
    let replicator = pair.replicate("--metrics-listen 0");
    let metric = |name: &str| replicator.metric(&format!("mrs_replicator_{name}"));
    pair.old.run(&count_into("first")).succeeds();
    wait_until("the copy to show", || metric("copied_bytes_total") > 0.0 && metric("lag_seconds") == 0.0);
    pair.new.trackers.clear();
    pair.old.run(&count_into("counts")).succeeds();
    wait_until("the lag to show", || metric("lag_seconds") > 0.0 && metric("lag_entries") > 0.0);
}
