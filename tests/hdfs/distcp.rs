//! `mrs distcp` and `mrs verify` to, on and from HDFS.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::server::{Hdfs, MIB, numbers};

#[track_caller]
fn report(sandbox: &Sandbox, line: &str) -> Value {
    sandbox.run(&format!("--json {line}")).succeeds().json()
}

#[test]
#[ignore = "needs HDFS"]
fn a_tree_goes_to_hdfs_across_it_and_back() {
    let (hdfs, sandbox, large) = (Hdfs::shared(), Sandbox::new(), numbers(5 * MIB + 7));
    (0..12).for_each(|file| sandbox.write(format!("from/out/part {file}%ü"), numbers(file)));
    sandbox.write("from/out/_SUCCESS", "");
    sandbox.write("from/large", &large);
    fs::create_dir(sandbox.path("from/empty")).unwrap();
    fs::set_permissions(sandbox.path("from/large"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("large", sandbox.path("from/link")).unwrap();
    let up = report(&sandbox, &format!("distcp --split-size 2m from {hdfs}/a"));
    assert_eq!([&up["findings"][0]["kind"], &up["findings"][0]["path"]], ["left_out", "link"]);
    assert!(hdfs.hadoop("fs", &format!("-cat {hdfs}/a/large")) == large);
    sandbox.run(&format!("distcp --split-size 2m -D dfs.blocksize=2m {hdfs}/a {hdfs}/b")).succeeds();
    assert_eq!([hdfs.blocks("a/large").len(), hdfs.blocks("b/large").len()], [6, 3]);
    sandbox.run(&format!("distcp --split-size 1m {hdfs}/b back")).succeeds();
    assert!(fs::read_to_string(sandbox.path("back/large")).unwrap() == large);
    assert_eq!(sandbox.names("back"), ["empty", "large", "out"]);
    let facts = |path: &str| {
        sandbox.path(path).metadata().map(|it| (it.mode(), it.mtime(), it.mtime_nsec() / 1_000_000))
    };
    for name in ["large", "out", "empty"] {
        assert_eq!(facts(&format!("back/{name}")).unwrap(), facts(&format!("from/{name}")).unwrap());
    }
    for trees in [format!("from {hdfs}/a"), format!("{hdfs}/b {hdfs}/a"), format!("{hdfs}/b back")] {
        assert_eq!(report(&sandbox, &format!("verify {trees}"))["unchanged_files"], 14);
        assert_eq!(report(&sandbox, &format!("verify --quick {trees}"))["compared_bytes"], 0);
    }
}

#[test]
#[ignore = "needs HDFS"]
fn a_mirror_follows_content_attributes_and_deletions() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    ["gone/file", "mode", "quiet", "still"].iter().for_each(|name| hdfs.write(&format!("a/{name}"), "same"));
    let hadoop = |line: &str| hdfs.hadoop("fs", &line.replace('@', &format!("{hdfs}/a")));
    hadoop("-touch -m -t 20200101:000000 @/quiet");
    sandbox.run(&format!("distcp {hdfs}/a {hdfs}/b")).succeeds();
    hadoop("-rm -r -skipTrash @/gone @/quiet");
    hdfs.write("a/quiet", "SAME");
    for line in ["-touch -m -t 20200101:000000 @/quiet", "-chmod 600 @/mode", "-chown ann:staff @/mode"] {
        hadoop(line);
    }
    let mirror = report(&sandbox, &format!("distcp --update --delete {hdfs}/a {hdfs}/b"));
    assert_eq!(
        (&mirror["changed"], &mirror["compared_bytes"]),
        (&json!(["gone", "mode", "quiet"]), &json!(4))
    );
    assert_eq!(hdfs.read("b/quiet"), "SAME");
    assert_eq!(hdfs.hadoop("fs", &format!("-stat '%a %u %g' {hdfs}/b/mode")).trim(), "600 ann staff");
    assert_eq!(hdfs.hadoop("fs", &format!("-cat {}/gone/file", mirror["trash"].as_str().unwrap())), "same");
    sandbox.run(&format!("verify {hdfs}/a {hdfs}/b")).succeeds();
    sandbox.run(&format!("distcp {hdfs}/a {hdfs}/a/inside")).exits(2).says("overlap");
}

#[test]
#[ignore = "needs HDFS"]
fn a_name_that_hdfs_cannot_hold_is_reported() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    ["from/12:30", "from/fine"].iter().for_each(|name| sandbox.write(name, "data"));
    assert!(sandbox.run(&format!("distcp from {hdfs}/to")).exits(1).stdout.contains("12:30"));
    assert_eq!(hdfs.names("to"), ["fine"]);
}

#[test]
#[ignore = "needs HDFS"]
fn a_file_that_is_still_being_written_is_not_copied() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    let open = hdfs.create("from/log", 0, 0);
    sandbox.run(&format!("distcp {hdfs}/from to")).exits(1).says("still being written");
    assert!(!sandbox.path("to").exists());
    crate::server::finish(open, b"whole");
    sandbox.run(&format!("distcp {hdfs}/from to")).succeeds();
    assert_eq!(fs::read(sandbox.path("to/log")).unwrap(), b"whole");
}
