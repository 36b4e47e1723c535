//! `hadoop fs` where there is no HDFS.

use super::{STAND_IN, printed, run};
use crate::harness::Sandbox;

#[test]
fn hdfs_is_a_folder_that_lasts_and_plain_paths_are_local() {
    let sandbox = Sandbox::new();
    printed(&sandbox, "hadoop fs -mkdir -p hdfs:///user/ada; echo one | hadoop fs -put - hdfs:///user/ada/a");
    assert_eq!(sandbox.names(&format!("{STAND_IN}/user/ada")), ["a"]);
    let listed = printed(&sandbox, "hadoop fs -ls hdfs:///user/ada");
    assert!(
        listed.starts_with("Found 1 items\n-rw") && listed.ends_with(" hdfs:///user/ada/a\n"),
        "{listed}"
    );
    assert_eq!(printed(&sandbox, "hadoop fs -cp hdfs:/user/*/a copy; cat copy"), "one\n");
    assert_eq!(printed(&sandbox, "hadoop fs -fs hdfs:/// -cat a /user/ada/a"), "one\none\n");
    assert_eq!(printed(&sandbox, "hadoop fs -getmerge hdfs:///user/ada /dev/stdout | cat"), "one\n");
    run(&sandbox, "hadoop fs -ls hdfs:///gone")
        .exits(1)
        .says("ls: `hdfs:///gone': No such file or directory\n");
}

#[test]
fn the_records_of_a_copy_are_out_of_sight_but_keep_their_folder() {
    let sandbox = Sandbox::new();
    let script = "echo one | hadoop fs -put /dev/stdin a; hadoop distcp a hdfs:///d/a
        hadoop fs -ls -C hdfs:///d; hadoop fs -cat 'hdfs:///d/*'; hadoop fs -test -d 'hdfs:///d/.mrs-*'";
    assert_eq!(printed(&sandbox, script), "hdfs:///d/a\none\n");
    run(&sandbox, "hadoop fs -rm hdfs:///d/a; hadoop fs -rmdir hdfs:///d").exits(1).says("not empty");
}

#[test]
fn merging_into_a_link_to_a_source_reads_the_source_first() {
    let script = "echo one > a; echo two > b; ln -s a link; hadoop fs -getmerge a b link; cat link";
    assert_eq!(printed(&Sandbox::new(), script), "one\ntwo\n");
}

#[test]
fn nothing_is_lost_by_mistake() {
    let sandbox = Sandbox::new();
    sandbox.write(format!("{STAND_IN}/kept"), "kept");
    sandbox.write("data-home/mrs/beside", "beside");
    sandbox.write("tree/a", "a");
    std::os::unix::fs::symlink("tree", sandbox.path("alias")).unwrap();
    for (line, code, named) in [
        ("-rm -r hdfs:///", 1, "it is the root"),
        ("-rm -r hdfs:///x/..", 1, "it is the root"),
        ("-mv hdfs:/// moved", 1, "it is the root"),
        ("-rm hdfs:///../beside", 1, "above the root"),
        ("-rm -r ''", 255, "empty string"),
        ("-cp -f tree/a alias/a", 1, "are identical"),
        ("-cp tree alias/inner", 1, "subdirectory of itself"),
        ("-moveFromLocal -f tree/a tree/a", 1, "are identical"),
        ("-appendToFile tree/a absent hdfs:///kept", 1, "No such file"),
        ("-getmerge tree absent tree/a", 1, "No such file"),
    ] {
        run(&sandbox, &format!("hadoop fs {line}")).exits(code).says(named);
    }
    assert_eq!(printed(&sandbox, "hadoop fs -rm -r alias"), "Deleted alias\n");
    assert_eq!(printed(&sandbox, "hadoop fs -cat hdfs:///* tree/* data-home/mrs/beside"), "keptabeside");
}

#[test]
fn a_reader_that_leaves_is_no_error_and_a_name_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("big", vec![b'\n'; 4 << 20]);
    sandbox.write("odd/\x1b[2J", "");
    let finished = run(&sandbox, "{ hadoop fs -cat big big; echo $? >&2; } | head -1");
    assert_eq!(finished.stderr, "0\n");
    assert_eq!(printed(&sandbox, "hadoop fs -ls -C odd"), "odd/\\u{1b}[2J\n");
}
