//! Copies that are interrupted, or whose files change under them.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use mrs_client::{Client, ClusterFile};
use mrs_migrate::{Conflicts, Reread, Transfer, TransferError};
use rustix::process::Signal;

use crate::distcp::{assert_copied, findings, noise};
use crate::harness::{Cluster, Sandbox, wait_for};

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    children.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

fn staged(sandbox: &Sandbox) -> Vec<PathBuf> {
    let homes = sandbox.names(".").into_iter().filter(|name| name.starts_with(".mrs-copy"));
    homes.flat_map(|home| files_under(&sandbox.path(home).join("staged"))).collect()
}

/// Waits for a staged file that has this in its path.
#[track_caller]
fn wait_until_staged(sandbox: &Sandbox, part: &str) -> PathBuf {
    wait_for(part, || staged(sandbox).into_iter().find(|path| path.to_string_lossy().contains(part)))
}

#[test]
fn an_interrupted_copy_resumes_with_what_is_still_right() {
    for (signal, pieces) in [(Signal::KILL, ""), (Signal::INT, "--split-size 64k")] {
        let sandbox = Sandbox::new();
        (0..40).for_each(|file| sandbox.write(format!("from/{file:02}"), noise(file, 100_000)));
        let copy = sandbox.start(&format!("distcp --bandwidth 400k {pieces} from to"));
        wait_until_staged(&sandbox, "-3");
        sandbox.run("distcp from to").exits(75).says("another copy");
        copy.signal(signal);
        assert_ne!(copy.finish().code, Some(0));
        assert!(!sandbox.path("to").exists());
        sandbox.write("from/00", noise(100, 100_000));
        let damaged = wait_until_staged(&sandbox, if pieces.is_empty() { "tree/01" } else { "shared/" });
        File::options().write(true).open(damaged).unwrap().write_all_at(b"damage", 9).unwrap();
        let report = sandbox.run(&format!("--json distcp {pieces} from to")).succeeds().json();
        assert!(report["resumed_bytes"].as_u64().unwrap() > 0, "{report}");
        assert_copied(&sandbox);
        assert_eq!(staged(&sandbox), Vec::<PathBuf>::new());
    }
}

#[test]
fn a_file_that_changes_is_copied_again_and_never_torn() {
    let sandbox = Sandbox::new();
    sandbox.write("from/file", noise(1, 4 << 20));
    let copy = sandbox.start("distcp --bandwidth 2m from to");
    wait_until_staged(&sandbox, "tree/file");
    File::options()
        .write(true)
        .open(sandbox.path("from/file"))
        .unwrap()
        .write_all_at(&noise(2, 4 << 20), 0)
        .unwrap();
    copy.finish().succeeds();
    assert_copied(&sandbox);
}

#[test]
fn a_bad_file_fails_the_copy_or_holds_back_only_its_output() {
    for keep_going in ["", "--keep-going"] {
        let sandbox = Sandbox::new();
        sandbox.write("from/out/large", noise(1, 4 << 20));
        ["from/out/_SUCCESS", "from/out/small", "from/other/_SUCCESS"]
            .iter()
            .for_each(|name| sandbox.write(name, ""));
        let copy =
            sandbox.start(&format!("--json distcp --bandwidth 1m --split-size 1m {keep_going} from to"));
        wait_until_staged(&sandbox, "shared/");
        sandbox.write("from/out/large", noise(2, 4 << 20));
        let ended = copy.finish().exits(1);
        if keep_going.is_empty() {
            ended.says("out/large: it changed");
            assert!(!sandbox.path("to").exists());
        } else {
            assert_eq!(findings(&ended.json()), ["set_aside out", "set_aside out/large"]);
            assert_eq!(sandbox.names("to"), ["other"]);
        }
        sandbox.run("distcp --update from to").succeeds();
        assert_copied(&sandbox);
    }
}

#[test]
fn a_copy_outlives_a_tracker_and_the_jobtracker() {
    let mut cluster = Cluster::of(2);
    (0..6).for_each(|file| cluster.write(format!("from/{file}"), noise(file, 3 << 20)));
    let copy = cluster.start("distcp --bandwidth 5m --split-size 1m from to");
    wait_until_staged(&cluster, "checkpoint");

    cluster.restart_tracker("node1");
    cluster.restart_jobtracker();
    copy.finish().succeeds();
    assert_copied(&cluster);
}

fn client(cluster: &Cluster) -> Client {
    Client::new(&ClusterFile::load(&cluster.path("state/cluster.toml")).unwrap()).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_conflicting_write_stops_a_mirror_in_either_direction() {
    let cluster = Cluster::of(1);
    let client = client(&cluster);
    let mirror = async |from: &str, to: &str, conflicts| {
        let mut mirror = Transfer::mirror(cluster.path(from), cluster.path(to));
        mirror.options.set_conflicts(conflicts);
        match mirror.run(&client).await {
            Ok(_) => Vec::new(),
            Err(TransferError::Conflict { report, .. }) => {
                report.findings.iter().map(|it| it.path().display().to_string()).collect()
            }
            Err(error) => panic!("{error}"),
        }
    };
    ["deleted", "longer", "ours", "rewritten", "sized"]
        .iter()
        .for_each(|name| cluster.write(format!("from/{name}"), "1"));
    assert_eq!(mirror("from", "to", Conflicts::ChangedOrUnknown).await, [""; 0]);
    cluster.write("to/ours", "2");
    assert_eq!(mirror("to", "from", Conflicts::ChangedOrUnknown).await, [""; 0]);

    cluster.write("from/ours", "3");
    cluster.write("to/sized", "x");
    cluster.write("to/rewritten", "1");
    assert_eq!(mirror("from", "to", Conflicts::Changed).await, ["sized"]);
    fs::remove_file(cluster.path("from/deleted")).unwrap();
    ["to/deleted", "to/longer", "to/unknown"].iter().for_each(|name| cluster.write(name, "xx"));
    assert_eq!(mirror("from", "to", Conflicts::Changed).await, ["deleted", "longer"]);
    assert_eq!(mirror("from", "to", Conflicts::ChangedOrUnknown).await, ["deleted", "longer", "unknown"]);
    assert_eq!(fs::read(cluster.path("to/ours")).unwrap(), b"2");
    assert_eq!(mirror("from", "to", Conflicts::None).await, [""; 0]);
    assert_copied(&cluster);
}

#[tokio::test(flavor = "multi_thread")]
async fn mirrors_of_unrelated_paths_run_at_once() {
    let cluster = Cluster::of(2);
    let (client, mut mirrors) = (client(&cluster), tokio::task::JoinSet::new());
    let (from, to) = (cluster.path("from"), cluster.path("to"));
    let outputs: Vec<_> = (0..40).map(|job| format!("table/{}/{job}", job % 2)).collect();
    for output in &outputs {
        ["part-0", "_SUCCESS"].iter().for_each(|name| cluster.write(from.join(output).join(name), output));
    }
    for output in outputs {
        let (mut mirror, client) = (Transfer::mirror(&from, &to).only([output]), client.clone());
        mirror.options.set_conflicts(Conflicts::ChangedOrUnknown);
        mirrors.spawn(async move { mirror.run(&client).await.unwrap().copied_files });
    }
    assert_eq!(mirrors.join_all().await, [2; 40]);
    let report = Transfer::verify(&from, &to, Reread::Everything).run(&client).await.unwrap();
    assert!(report.is_clean() && report.unchanged_files == 80, "{report:?}");
}

#[test]
fn an_old_marker_never_vouches_for_an_output_that_is_half_replaced() {
    let sandbox = Sandbox::new();
    let make_output = |seed| {
        sandbox.write("from/out/large", noise(seed, (4 << 20) + seed as usize));
        sandbox.write("from/out/small", seed.to_string());
        sandbox.write("from/out/_SUCCESS", "");
    };
    make_output(1);
    sandbox.run("distcp from to").succeeds();
    std::fs::remove_dir_all(sandbox.path("from/out")).unwrap();
    make_output(2);
    let copy = sandbox.start("distcp --update --keep-going --bandwidth 1m --split-size 1m from to");
    wait_until_staged(&sandbox, "shared/");
    sandbox.write("from/out/large", noise(3, 4 << 20));
    copy.finish().exits(1);
    assert!(!sandbox.path("to/out/_SUCCESS").exists());
    sandbox.run("distcp --update from to").succeeds();
    assert_copied(&sandbox);
}

#[test]
fn names_that_part_at_the_source_part_at_the_target() {
    let sandbox = Sandbox::new();
    sandbox.write("from/a", "same");
    std::fs::hard_link(sandbox.path("from/a"), sandbox.path("from/b")).unwrap();
    sandbox.run("distcp from to").succeeds();
    std::fs::remove_file(sandbox.path("from/b")).unwrap();
    sandbox.write("from/b", "same");
    sandbox.run("distcp --update from to").succeeds();
    assert_copied(&sandbox);
}
