//! `mrs fs`, and the file system's own operations.

use std::io::ErrorKind;

use mrs_storage::{Attributes, Location};
use serde_json::json;

use crate::harness::{Process, Sandbox, sorted};
use crate::server::{Hdfs, MIB, finish, numbers};

#[test]
#[ignore = "needs HDFS"]
fn the_fs_verbs_work_beside_hadoops() {
    let (hdfs, sandbox, text) = (Hdfs::shared(), Sandbox::new(), numbers(2 * MIB + 5));
    let fs = |line: String| sandbox.run(&format!("fs {line}")).succeeds();
    sandbox.write("tree/größe 100%", &text);
    fs(format!("mkdir {hdfs}/a/b"));
    fs(format!("put tree {hdfs}/a/b"));
    // By way of fs.defaultFS.
    fs(format!("mv hdfs://{}/a/b/tree {hdfs}/moved", hdfs.folder.path.display()));
    assert!(hdfs.hadoop("fs", &format!("-cat {hdfs}/moved/*")) == text);
    hdfs.hadoop("fs", &format!("-cp {hdfs}/moved {hdfs}/theirs"));
    assert!(fs(format!("cat {hdfs}/theirs")).stdout == text);
    fs(format!("get {hdfs}/theirs back"));
    assert!(std::fs::read_to_string(sandbox.path("back/größe 100%")).unwrap() == text);
    assert_eq!(fs(format!("ls --json {hdfs}/moved")).json()[0]["path"], format!("{hdfs}/moved/größe 100%"));
    assert_eq!(fs(format!("du --json {hdfs}")).json()[0]["bytes"], 2 * text.len());
    let blocks = fs(format!("locations --json {hdfs}/moved")).json();
    assert_eq!(json!([0, 1, 2].map(|index| &blocks[index]["length"])), json!([MIB, MIB, 5]));
    assert!(["/rack1", "/rack2"].iter().all(|rack| blocks[0]["racks"].to_string().contains(rack)));
    fs(format!("rm -r {hdfs}/a {hdfs}/theirs"));
    assert_eq!(hdfs.names(""), ["moved"]);
}

#[test]
#[ignore = "needs HDFS"]
fn any_length_is_written_and_any_range_is_read() {
    let hdfs = Hdfs::shared();
    // Not a whole number of packets.
    let block = MIB + 512;
    let mut rng = fastrand::Rng::with_seed(1);
    for length in [0, 1, 512, 256 << 10, block - 1, block, block + 1, 2 * block] {
        let (file, text) = (hdfs.folder.join(length.to_string()), numbers(length));
        finish(hdfs.create(&length.to_string(), block, 2), text.as_bytes());
        assert!(hdfs.hadoop("fs", &format!("-cat {file}")) == text);
        let start = rng.u64(..=length);
        for range in [0..length, start..rng.u64(start..=length), length..length] {
            let reader = file.file_system.read(&file.path, range.clone(), &file.existing().unwrap()).unwrap();
            assert!(
                std::io::read_to_string(reader).unwrap() == text[range.start as usize..range.end as usize]
            );
        }
    }
    assert_eq!(hdfs.names("").len(), 8);
}

#[test]
#[ignore = "needs HDFS"]
fn an_erasure_coded_folder_is_written_and_read() {
    let (hdfs, text) = (Hdfs::shared(), numbers(3 * MIB + 1));
    hdfs.hadoop("ec", "-enablePolicy -policy XOR-2-1-1024k");
    hdfs.hadoop("ec", &format!("-setPolicy -path {hdfs} -policy XOR-2-1-1024k"));
    hdfs.write("file", &text);
    assert!(hdfs.hadoop("ec", &format!("-getPolicy -path {hdfs}/file")).contains("XOR"));
    assert!(hdfs.hadoop("fs", &format!("-cat {hdfs}/file")) == text && hdfs.read("file") == text);
}

#[test]
#[ignore = "needs HDFS"]
fn another_file_of_the_same_length_and_time_is_a_change() {
    let hdfs = Hdfs::shared();
    let (file, file_system) = (hdfs.folder.join("file"), &hdfs.folder.file_system);
    hdfs.write("file", "old");
    let (listed, attributes) = (file.existing().unwrap(), file_system.attributes(&file.path).unwrap());
    for content in ["new", ""] {
        file.remove().unwrap();
        hdfs.write("file", content);
        file_system.set_attributes(&file.path, &attributes).unwrap();
        let read = file_system.read(&file.path, 0..3, &listed).and_then(std::io::read_to_string);
        assert_eq!(read.unwrap_err().kind(), ErrorKind::NotFound);
    }
}

/// What every file system that can rename must do alike, in an empty folder.
fn check_operations(folder: &Location) {
    let (file_system, path) = (&folder.file_system, |name: &str| folder.path.join(name));
    let create = |name| file_system.create(&path(name), Default::default());
    let read = |name| {
        let file = folder.join(name);
        std::io::read_to_string(file.open(&file.existing().unwrap()).unwrap()).unwrap()
    };
    for (name, content) in [("a", "1"), ("b", "22"), ("c", ""), ("d", "333"), ("whole", "old")] {
        finish(create(name).unwrap(), content.as_bytes());
    }
    file_system.make_folder(&path("folder"), false).unwrap();
    for (outcome, kind) in [
        (create("a").map(drop), ErrorKind::AlreadyExists),
        (create("no/a").map(drop), ErrorKind::NotFound),
        (file_system.make_folder(&path("folder"), false), ErrorKind::AlreadyExists),
        (file_system.make_folder(&path("no/folder"), false), ErrorKind::NotFound),
        (file_system.rename(&path("a"), &path("b")), ErrorKind::AlreadyExists),
        (file_system.rename(&path("no"), &path("new")), ErrorKind::NotFound),
        (file_system.read_folder(&path("a")).map(drop), ErrorKind::NotADirectory),
    ] {
        assert_eq!(outcome.unwrap_err().kind(), kind);
    }
    assert_eq!(file_system.stat(&path("a/under")).unwrap(), None);

    file_system.concat(&path("a"), &[&path("b"), &path("c"), &path("d")]).unwrap();
    file_system.replace(&path("a"), &path("whole")).unwrap();
    assert_eq!(read("whole"), "122333");
    let names = folder.read_folder().unwrap().into_iter().map(|(name, _)| name.into_string().unwrap());
    assert_eq!(sorted(names), ["folder", "whole"]);

    let before = file_system.attributes(&path("whole")).unwrap();
    let change = Attributes {
        modified_nanos: Some(1_234_000_000),
        mode: Some(0o640),
        owner: before.owner.clone(),
        ..Attributes::default()
    };
    file_system.set_attributes(&path("whole"), &change).unwrap();
    let expected = Attributes { modified_nanos: change.modified_nanos, mode: change.mode, ..before };
    assert_eq!(file_system.attributes(&path("whole")).unwrap(), expected);
}

#[test]
#[ignore = "needs HDFS"]
fn operations_mean_the_same_as_on_a_local_disk() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    check_operations(&Location::parse(sandbox.path("tmp")).unwrap());
    check_operations(&hdfs.folder);
    let owners =
        Attributes { owner: Some("ann".into()), group: Some("staff".into()), ..Attributes::default() };
    hdfs.folder.file_system.set_attributes(&hdfs.folder.path.join("whole"), &owners).unwrap();
    assert_eq!(hdfs.hadoop("fs", &format!("-stat '%u %g %a %Y' {hdfs}/whole")).trim(), "ann staff 640 1234");
}

#[test]
#[ignore = "needs HDFS"]
fn site_files_may_use_includes_and_variables() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    hdfs.write("file", "found");
    let site = format!(
        "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'><xi:include href='{}/core-site.xml'/>\
         <property name='fs.defaultFS' value='hdfs://${{dfs.nameservices}}'/></configuration>",
        std::env::var("HADOOP_CONF_DIR").unwrap()
    );
    sandbox.write("conf/core-site.xml", site);
    let line = format!("fs cat hdfs://{}/file", hdfs.folder.path.display());
    let cat = Process::start(sandbox.command(&line).env("HADOOP_CONF_DIR", "conf"));
    assert_eq!(cat.finish().succeeds().stdout, "found");
}

#[test]
#[ignore = "needs HDFS"]
fn a_folder_is_not_moved_into_itself_by_way_of_another_address() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    hdfs.write("tree/file", "kept");
    let site = std::fs::read_to_string(std::env::var("HADOOP_CONF_DIR").unwrap() + "/core-site.xml").unwrap();
    sandbox.write("conf/core-site.xml", site.replace(".test", ".alias"));
    sandbox.write("conf/hdfs-site.xml", site);
    let line = format!("fs mv {hdfs}/tree hdfs://alias{}/tree/inner", hdfs.folder.path.display());
    Process::start(sandbox.command(&line).env("HADOOP_CONF_DIR", "conf")).finish().exits(2).says("is inside");
    assert_eq!(hdfs.read("tree/file"), "kept");
}
