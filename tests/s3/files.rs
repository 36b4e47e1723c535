//! `mrs fs` on S3.

use crate::support::{ALWAYS, Fault, NONE, Site};

/// Two parts and a bit.
fn large_text() -> String {
    (0..1700).map(|line| format!("{line:9999}\n")).collect()
}

#[test]
#[ignore = "needs SeaweedFS"]
fn files_and_folders_can_be_put_listed_moved_fetched_and_removed() {
    let site = Site::new();
    [("tree/a b%", "one\n"), ("tree/sub/c#ü", "two\n"), ("tree/sub/empty", "")]
        .into_iter()
        .for_each(|(name, text)| site.sandbox.write(name, text));
    site.run("fs put tree s3://@/first").succeeds();
    site.run("fs mkdir s3://@/first/hollow").succeeds();
    site.run("fs put 'tree/a b%' s3://@/first").exits(2).says("exists");
    site.run("fs mv s3://@/first s3://@/second").succeeds();
    site.run("fs mv 's3://@/second/a b%' s3://@/second/b").succeeds();
    site.run("fs mv s3://@/second s3://@/second/sub").exits(2).says("is inside");
    assert_eq!(site.names("first"), NONE);

    let listed = site.run("--json fs ls s3://@/second").succeeds().json();
    let kinds: Vec<_> = listed.as_array().unwrap().iter().map(|row| &row["kind"]).collect();
    assert_eq!(kinds, ["file", "folder", "folder"]);
    let used = &site.run("--json fs du s3://@/second").succeeds().json()[0];
    assert_eq!([&used["bytes"], &used["files"]], [8, 3]);
    assert_eq!(site.run("fs cat s3://@/second").succeeds().stdout, "one\ntwo\n");
    site.run("fs locations s3://@/second").succeeds();
    site.run("fs get s3://@/second back").succeeds();
    assert_eq!(site.sandbox.names("back"), ["b", "hollow", "sub"]);
    assert_eq!(std::fs::read(site.sandbox.path("back/sub/c#ü")).unwrap(), b"two\n");

    site.put("second-hand", "kept");
    site.run("fs rm s3://@/second").exits(2);
    site.run("fs rm -r s3://@/second").succeeds();
    site.run("fs ls s3://@/second").exits(2).says("does not exist");
    assert_eq!(site.get("second-hand"), "kept");
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_large_file_goes_up_in_parts() {
    let (site, text) = (Site::new(), large_text());
    site.sandbox.write("large", &text);
    site.run("fs put large s3://@/large").succeeds();
    assert_eq!(site.proxy.count("PUT partNumber"), 3);
    assert!(site.get("large") == text);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_file_that_loses_a_part_leaves_nothing() {
    let site = Site::new();
    site.sandbox.write("large", large_text());
    site.proxy.spoil("PUT partNumber=2", ALWAYS, Fault::Answer(403));
    site.run("fs put large s3://@/to/large").exits(1).says("denied");
    assert!(site.names("to").iter().all(String::is_empty));
    assert_eq!(site.open_uploads(), NONE);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn an_upload_is_not_completed_over_an_object_that_came_first() {
    let site = Site::new();
    site.sandbox.write("large", large_text());
    site.proxy.spoil("POST uploadId", ALWAYS, Fault::Answer(503));
    let put = site.start("fs put large s3://@/large");
    site.proxy.wait_for_faults(1);
    site.put("large", "theirs");
    site.proxy.mend();
    put.finish().exits(1).says("exists");
    assert_eq!(site.get("large"), "theirs");
    assert_eq!(site.open_uploads(), NONE);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn hadoops_shell_works_on_a_bucket() {
    let site = Site::new();
    site.sandbox.write("a", "one\n");
    site.sandbox.write("b", "two\n");
    let fs = |line: &str| site.run(&format!("hadoop fs -fs s3a://@ {line}"));
    for line in ["-put a /d/x", "-put -f b /d/x", "-put a /d", "-touchz /d/z", "-mv /d/a /d/y", "-rm /d/z"] {
        fs(line).succeeds();
    }
    // The first is the marker of the folder that `-put` made.
    assert_eq!(site.names("d"), ["", "x", "y"]);
    assert_eq!(fs("-cat /d/*").succeeds().stdout, "two\none\n");
    assert_eq!(fs("-du -s /d").succeeds().stdout, "8  8  /d\n");
    assert!(fs("-ls /d").succeeds().stdout.starts_with("Found 2 items\n-rw-rw-rw-   1 "));
    fs("-put a /d/x").exits(1).says("File exists");
    site.put("d/_PENDING", "");
    fs("-cat /d/x").exits(1).says("only part of a job's output");
}
