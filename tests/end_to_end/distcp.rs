//! `mrs distcp` and `mrs verify` between plain paths.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, FileTimes, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::harness::{Cluster, Sandbox};

/// All that a copy must keep of a tree, but for access times.
pub fn snapshot(root: &Path) -> BTreeMap<PathBuf, String> {
    let (mut found, mut left) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(path) = left.pop() {
        let it = path.symlink_metadata().unwrap();
        let content = if it.is_dir() {
            left.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            String::new()
        } else if it.is_symlink() {
            format!("{:?}", fs::read_link(&path).unwrap())
        } else {
            format!("{:x}, {} names", xxhash_rust::xxh3::xxh3_64(&fs::read(&path).unwrap()), it.nlink())
        };
        let facts =
            format!("{:o} {}:{} {}.{} {content}", it.mode(), it.uid(), it.gid(), it.mtime(), it.mtime_nsec());
        found.insert(path.strip_prefix(root).unwrap().to_owned(), facts);
    }
    found
}

#[track_caller]
pub fn assert_copied(sandbox: &Sandbox) {
    assert_eq!(snapshot(&sandbox.path("to")), snapshot(&sandbox.path("from")));
}

pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Each finding of a report, as its kind and path.
pub fn findings(report: &Value) -> Vec<String> {
    let text = |it: &Value| format!("{} {}", it["kind"].as_str().unwrap(), it["path"].as_str().unwrap());
    report["findings"].as_array().unwrap().iter().map(text).collect()
}

#[track_caller]
fn report(sandbox: &Sandbox, line: &str) -> Value {
    sandbox.run(&format!("--json {line}")).succeeds().json()
}

/// Leaves the file's size and modification time as they were.
fn overwrite_quietly(path: PathBuf, content: &str) {
    let modified = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, content).unwrap();
    File::open(path).unwrap().set_modified(modified).unwrap();
}

fn with_files(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    names.iter().for_each(|name| sandbox.write(Path::new("from").join(name), "same"));
    sandbox
}

fn fill_with_oddities(sandbox: &Sandbox) {
    let from = sandbox.path("from");
    for file in 0..300 {
        sandbox.write(format!("from/many/{}/{file}", file % 3), noise(file, file as usize * 7));
    }
    for name in
        [&b"new\nline"[..], b"\xff\xfe", b".hidden", b"a b:%20*", b"out/_SUCCESS", b"locked/in", &[b'n'; 255]]
    {
        sandbox.write(from.join(OsStr::from_bytes(name)), name);
    }
    sandbox.write("from/out/large", noise(1, 9_000_001));
    fs::create_dir_all(from.join("empty/inside")).unwrap();
    symlink("nowhere", from.join("dangling")).unwrap();
    symlink("..", from.join("out/loop")).unwrap();
    fs::hard_link(from.join("out/large"), from.join("second-name")).unwrap();
    fs::hard_link(from.join(".hidden"), from.join("many/2/second-name")).unwrap();
    if rustix::process::geteuid().is_root() {
        std::os::unix::fs::chown(from.join("many/0/0"), Some(12345), Some(54321)).unwrap();
    }
    for (name, mode) in [("many/0/0", 0o4750), ("many/1", 0o700), ("locked", 0o555)] {
        fs::set_permissions(from.join(name), Permissions::from_mode(mode)).unwrap();
    }
}

#[test]
fn a_copy_keeps_everything_and_running_it_again_nests_nothing() {
    let sandbox = Sandbox::new();
    fill_with_oddities(&sandbox);
    let long_ago = UNIX_EPOCH + Duration::new(1_000_000, 123);
    File::open(sandbox.path("from/many/1/1"))
        .unwrap()
        .set_times(FileTimes::new().set_accessed(long_ago))
        .unwrap();
    let first = report(&sandbox, "distcp --split-size 1m from to");
    assert_eq!(sandbox.path("to/many/1/1").metadata().unwrap().accessed().unwrap(), long_ago);
    assert_eq!((&first["copied_files"], &first["changed"]), (&json!(312), &json!(["."])));
    assert_copied(&sandbox);
    let update = report(&sandbox, "distcp --update from/ to/");
    assert_eq!([&update["unchanged_files"], &update["compared_bytes"], &update["copied_files"]], [312, 0, 0]);
    assert_eq!(report(&sandbox, "distcp --split-size 1m from to")["copied_files"], 312);
    assert_copied(&sandbox);
    sandbox.run("verify --split-size 1m from to").succeeds().says("identical files: 312");
    for (from, to) in [("from", "to"), ("to", "from")] {
        assert_eq!(report(&sandbox, &format!("verify --quick {from} {to}"))["compared_bytes"], 0);
    }
}

#[test]
fn a_cluster_shares_the_work_and_logs_what_changed() {
    let cluster = Cluster::of(2);
    fill_with_oddities(&cluster);
    let job = cluster.json("distcp --split-size 1m from to")["id"].as_str().unwrap().to_owned();
    assert!(cluster.json(&format!("job status {job}"))["maps"]["total"].as_u64().unwrap() > 3);
    assert_copied(&cluster);
    cluster.write("from/many/1/new", "new");
    assert_eq!(cluster.json("distcp --update from to")["changed"], json!(["many/1/new"]));
    cluster.run("verify from to").succeeds();
    let log = cluster.run("audit tail").succeeds().stdout;
    assert_eq!((log.matches("commit").count(), log.matches("to/many/1/new").count()), (2, 1), "{log}");
    cluster.run("gate close").succeeds();
    cluster.run("distcp from other").exits(75);
}

#[test]
fn one_file_is_copied_to_the_name_given() {
    let sandbox = Sandbox::new();
    sandbox.write("from", noise(2, 3 << 20));
    for line in
        ["distcp --split-size 1m from to", "distcp from to", "distcp --update from to", "verify from to"]
    {
        sandbox.run(line).succeeds();
        assert_copied(&sandbox);
    }
    sandbox.write("folder/precious", "");
    sandbox.run("distcp --delete from folder").exits(2).says("the name of the copy itself");
}

#[test]
fn an_update_misses_no_change_on_either_side() {
    let sandbox = with_files(&["source", "target", "mode", "touched", "still"]);
    sandbox.run("distcp from to").succeeds();
    overwrite_quietly(sandbox.path("from/source"), "SAME");
    overwrite_quietly(sandbox.path("to/target"), "SAME");
    overwrite_quietly(sandbox.path("from/touched"), "same");
    fs::set_permissions(sandbox.path("from/mode"), Permissions::from_mode(0o400)).unwrap();
    let update = report(&sandbox, "distcp --update from to");
    assert_eq!(update["changed"], json!(["mode", "source", "target"]));
    assert_eq!([&update["copied_files"], &update["retouched_files"], &update["compared_bytes"]], [2, 1, 16]);
    assert_copied(&sandbox);
    assert_eq!(report(&sandbox, "distcp --update from to")["compared_bytes"], 0);
    assert_eq!(report(&sandbox, "distcp --update --reread from to")["compared_bytes"], 20);
}

#[test]
fn without_records_content_decides() {
    let sandbox = with_files(&["a", "b"]);
    sandbox.write("to/a", "same");
    sandbox.write("to/b", "SAME");
    let inode = sandbox.path("to/a").metadata().unwrap().ino();
    assert_eq!(report(&sandbox, "distcp --update from to")["copied_files"], 1);
    assert_eq!(sandbox.path("to/a").metadata().unwrap().ino(), inode);
    assert_copied(&sandbox);
}

#[test]
fn verify_lists_every_difference_and_a_mirror_mends_them() {
    let sandbox = with_files(&["corrupt", "fine", "folder/in", "longer", "missing", "mode", "was-file"]);
    symlink("fine", sandbox.path("from/link")).unwrap();
    sandbox.run("distcp from to").succeeds();
    overwrite_quietly(sandbox.path("to/corrupt"), "SAME");
    fs::remove_dir_all(sandbox.path("to/folder")).unwrap();
    ["to/missing", "to/link", "to/was-file"]
        .iter()
        .for_each(|name| fs::remove_file(sandbox.path(name)).unwrap());
    ["to/longer", "to/folder", "to/extra/file", "to/was-file/in"]
        .iter()
        .for_each(|name| sandbox.write(name, "other"));
    symlink("elsewhere", sandbox.path("to/link")).unwrap();
    fs::set_permissions(sandbox.path("to/mode"), Permissions::from_mode(0o400)).unwrap();
    let expected = "content corrupt, extra extra, extra extra/file, type folder, missing folder/in, content link, \
                    content longer, missing missing, attributes mode, type was-file, extra was-file/in";
    let before = snapshot(&sandbox.path("to"));
    for (line, code) in [("verify", 1), ("verify --quick", 1), ("distcp --update --delete --dry-run", 0)] {
        let found = sandbox.run(&format!("--json {line} from to")).exits(code).json();
        assert_eq!(findings(&found).join(", "), expected);
    }
    assert_eq!(snapshot(&sandbox.path("to")), before);
    assert_eq!(report(&sandbox, "distcp --only corrupt from to")["changed"], json!(["corrupt"]));
    sandbox.run("verify --only corrupt from to").succeeds();
    let trash =
        PathBuf::from(report(&sandbox, "distcp --update --delete from to")["trash"].as_str().unwrap());
    assert_copied(&sandbox);
    for name in ["folder", "extra/file", "was-file/in"] {
        assert_eq!(fs::read(trash.join(name)).unwrap(), b"other");
    }
}

#[test]
fn deleting_is_asked_for_and_capped() {
    let sandbox = with_files(&["kept"]);
    (0..11).for_each(|file| sandbox.write(format!("to/old/{file}"), ""));
    sandbox.run("distcp from to").succeeds();
    sandbox.run("distcp --delete from to").exits(2).says("11 of the 12 files").says("--max-delete 11");
    assert_eq!(sandbox.names("to/old").len(), 11);
    assert_eq!(report(&sandbox, "distcp --delete --max-delete 11 from to")["deleted_files"], 11);
    fs::create_dir(sandbox.path("unmounted")).unwrap();
    sandbox.run("distcp --delete unmounted to").exits(2).says("cap of 0");
    sandbox.run("distcp --delete --only kept unmounted to").exits(2).says("cap of 0");
    sandbox.run("distcp --delete absent to").exits(2).says("does not exist");
    assert_copied(&sandbox);
}

#[test]
fn named_paths_are_mirrored_and_an_output_arrives_whole() {
    let sandbox = with_files(&["a/gone", "a/unnamed", "b/file"]);
    sandbox.run("distcp from to").succeeds();
    fs::remove_dir_all(sandbox.path("from/a")).unwrap();
    ["new/out/_SUCCESS", "new/out/0", "new/out/1", "new/other", "b/other"]
        .iter()
        .for_each(|name| sandbox.write(format!("from/{name}"), ""));
    let mirror = report(
        &sandbox,
        "distcp --update --delete --only a/gone --only ./new/out/0 --only never/was from to",
    );
    assert_eq!(mirror["changed"], json!(["a/gone", "new"]));
    let names = ["a", "b", "new", "new/out"].map(|folder| sandbox.names(&format!("to/{folder}")).join(" "));
    assert_eq!(names, ["unnamed", "file", "out", "0 1 _SUCCESS"]);
    for path in ["../from", "/etc", "a/.mrs-claim-1"] {
        sandbox.run(&format!("distcp --only {path} from to")).exits(2).says("not a path inside");
    }
}

#[test]
fn what_belongs_to_mrs_is_neither_copied_nor_deleted() {
    let sandbox = with_files(&["data", ".mrs-1234/attempts/part", ".mrs-claim-1"]);
    sandbox.write("to/extra/.mrs-5678/result/part", "");
    sandbox.write("to/extra/file", "");
    rustix::fs::mkfifoat(rustix::fs::CWD, sandbox.path("from/pipe"), rustix::fs::Mode::RUSR).unwrap();
    assert_eq!(findings(&report(&sandbox, "distcp --delete from to")), ["left_out pipe"]);
    assert_eq!(
        [sandbox.names("to").join(" "), sandbox.names("to/extra").join(" ")],
        ["data extra", ".mrs-5678"]
    );
    sandbox.run("verify from to").succeeds();
    sandbox.write("from/state/.mrs-private", "");
    sandbox.write("from/state/secret", "");
    for line in ["distcp from to", "distcp --only state/secret from to", "distcp to from/state/in"] {
        sandbox.run(line).exits(2).says("state or work folder");
    }
}

#[test]
fn overlapping_trees_are_refused() {
    let sandbox = with_files(&["in/file"]);
    symlink("from/in", sandbox.path("alias")).unwrap();
    for trees in [
        "from from",
        "from from/in/new",
        "from/in from",
        "from alias/new",
        "alias from",
        "from/in/../in alias",
    ] {
        sandbox.run(&format!("distcp --delete {trees}")).exits(2).says("overlap");
    }
    assert_eq!(sandbox.names("from/in"), ["file"]);
}

#[test]
fn a_link_on_the_target_is_replaced_and_not_followed() {
    let sandbox = with_files(&["folder/file", "file"]);
    sandbox.write("outside/file", "outside");
    fs::create_dir(sandbox.path("to")).unwrap();
    symlink("../outside", sandbox.path("to/folder")).unwrap();
    symlink("../outside/file", sandbox.path("to/file")).unwrap();
    sandbox.run("distcp --only folder/file --only file from to").succeeds();
    assert_copied(&sandbox);
    assert_eq!(fs::read(sandbox.path("outside/file")).unwrap(), b"outside");
}

#[test]
fn the_bandwidth_is_for_all_trackers_together() {
    let cluster = Cluster::of(3);
    (0..3).for_each(|file| cluster.write(format!("from/{file}"), noise(file, 4 << 20)));
    let started = Instant::now();
    cluster.run("distcp --bandwidth 8m from to").succeeds();
    assert!(started.elapsed() > Duration::from_millis(1350));
    assert_copied(&cluster);
}

#[tokio::test]
async fn a_copy_too_large_for_one_job_goes_in_rounds_and_deletes_in_the_last() {
    let cluster = Cluster::of(1);
    let names =
        (0..300).flat_map(|day| ["_SUCCESS", "a/part", "b/part"].map(|name| format!("from/{day}/{name}")));
    names.for_each(|name| cluster.write(&name, &name));
    cluster.write("to/extra", "");
    let file = mrs_client::ClusterFile::load(&cluster.path("state/cluster.toml")).unwrap();
    let client = mrs_client::Client::new(&file).unwrap();
    let mut mirror = mrs_migrate::Transfer::mirror(cluster.path("from"), cluster.path("to"));
    mirror.options.round_size = 400;

    let (mut rounds, mut jobs) = (mirror.rounds(), 0);
    let report = loop {
        let job = client.submit(&rounds.job_spec()).await.unwrap().job;
        jobs += 1;
        if let Some(report) = rounds.on_end(&client, client.wait(&job, |_| ()).await.unwrap()).await.unwrap()
        {
            break report;
        }
        let (extra, outputs): (Vec<_>, _) = cluster.names("to").into_iter().partition(|name| name == "extra");
        assert_eq!(extra.len(), 1);
        for output in outputs {
            assert_eq!(snapshot(&cluster.path("to").join(&output)).len(), 6);
        }
    };
    assert!(jobs > 1);
    assert_eq!([report.copied_files, report.unchanged_files, report.deleted_files], [900, 0, 1]);
    assert_copied(&cluster);

    (0..20).for_each(|file| cluster.write(format!("unrelated/{file}"), ""));
    mirror.target = cluster.path("unrelated");
    assert!(mirror.run(&client).await.unwrap_err().to_string().contains("more than the cap of 10"));
}
