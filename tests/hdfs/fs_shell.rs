//! `mrs hadoop` on HDFS, with Hadoop's own FsShell as the judge.

use std::io::Write;

use flate2::write::GzEncoder;

use crate::harness::{Finished, Process, Sandbox, sorted};
use crate::server::Hdfs;

const BAD_USAGE: Option<i32> = Some(255);

fn fill_local_folder(sandbox: &Sandbox) {
    let _ = std::fs::remove_dir_all(sandbox.path("local"));
    let long: String = (0..400).map(|number| format!("{number}\n")).collect();
    let small = [("a", "one\n"), ("b", "two two\n"), ("empty", ""), ("long", &long)];
    for (name, text) in
        small.into_iter().chain([("tree/x", "x\n"), ("tree/_y", "y\n"), ("tree/sub/z", "z\n")])
    {
        sandbox.write(format!("local/{name}"), text);
    }
    let sequence_file = "-outputformat SequenceFileOutputFormat -D mapred.output.compress=true";
    sandbox
        .run(&format!("streaming -input local/long -output local/made -mapper cat {sequence_file}"))
        .succeeds();
    std::fs::rename(sandbox.path("local/made/part-00000"), sandbox.path("local/pairs")).unwrap();
    let mut packed = GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(b"packed\n").unwrap();
    sandbox.write("local/packed.gz", packed.finish().unwrap());
}

/// Runs each line of `fs_shell.txt`, on folders that are as new.
fn session(hdfs: &Hdfs, sandbox: &Sandbox, run: impl Fn(&str) -> Finished) -> Vec<(String, Finished)> {
    fill_local_folder(sandbox);
    hdfs.folder.remove().unwrap();
    let (top, local) = (format!("hdfs://{}", hdfs.folder.path.display()), sandbox.path("local/"));
    let lines = include_str!("fs_shell.txt").lines().filter(|line| !line.starts_with('#'));
    let lines = ["-mkdir @"].into_iter().chain(lines);
    let finish =
        |line: &str| (line.into(), run(&line.replace('@', &top).replace("%/", local.to_str().unwrap())));
    lines.map(finish).collect()
}

/// Times of day differ from run to run. Hadoop lists a local folder in any order.
fn comparable(finished: &Finished) -> (Option<i32>, String, Vec<String>) {
    let is_time =
        |word: &str| word.as_bytes().get(2) == Some(&b':') || word.starts_with("20") && word.len() == 10;
    let words = finished.stdout.split_inclusive([' ', '\n', '|']);
    let stdout = words.map(|word| if is_time(word.trim_end()) { "TIME " } else { word }).collect();
    let stderr = finished.stderr.lines().filter(|_| finished.code != BAD_USAGE);
    (finished.code, stdout, sorted(stderr))
}

#[test]
#[ignore = "needs HDFS"]
fn each_verb_prints_and_exits_as_hadoops_does() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    let theirs = session(&hdfs, &sandbox, |line| hdfs.try_hadoop("fs", line));
    let ours = session(&hdfs, &sandbox, |line| sandbox.run(&format!("hadoop fs {line}")));
    let without_hdfs = session(&hdfs, &sandbox, |line| {
        let mut command = sandbox.command(&format!("hadoop fs {line}"));
        command.env_remove("HADOOP_CONF_DIR").env_remove("HADOOP_HOME").env("MRS_HDFS_FOLDER", "stand-in");
        Process::start(&mut command).finish()
    });

    assert!(theirs.iter().filter(|(_, it)| !it.stdout.is_empty()).count() > 40);
    let mut differences = Vec::new();
    for (((line, theirs), (_, ours)), (_, stood_in)) in theirs.iter().zip(&ours).zip(&without_hdfs) {
        if comparable(theirs) != comparable(ours) {
            differences.push(format!("{line}\n  Hadoop: {theirs:?}\n  mrs:    {ours:?}"));
        }
        // A plain folder has other owners, replicas and sizes of folders, but the same names.
        let names =
            |it: &Finished| sorted(it.stdout.lines().map(|line| line.rsplit([' ', '|']).next().unwrap()));
        if theirs.code != stood_in.code || !line.starts_with("-stat") && names(theirs) != names(stood_in) {
            differences.push(format!("{line}\n  Hadoop:   {theirs:?}\n  stand-in: {stood_in:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
#[ignore = "needs HDFS"]
fn plain_paths_are_on_the_default_file_system_and_a_trash_is_used() {
    let (hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    sandbox.write("text", "a b a\n");
    let top = hdfs.folder.path.display();
    let home = hdfs.hadoop("fs", "-stat %u /").trim().to_owned();
    for line in [
        format!("fs -put text {top}/text"),
        format!("jar hadoop-mapreduce-examples.jar wordcount {top}/text counted"),
        format!("distcp counted {top}"),
        format!("fs -D fs.trash.interval=60 -rm {top}/text"),
    ] {
        sandbox.run(&format!("hadoop {line}")).succeeds();
    }
    assert_eq!(hdfs.names(""), ["counted"]);
    let kept = format!("-cat counted/part-r-00000 {top}/counted/part* /user/{home}/.Trash/Current{top}/text");
    assert_eq!(hdfs.hadoop("fs", &kept), "a\t2\nb\t1\na\t2\nb\t1\na b a\n");
}
