//! Jobs from and to S3, and what they take as input.

use crate::harness::{job_program, prose, sorted, word_counts};
use crate::support::{NONE, Site};

fn run_the_built_in_jobs(site: &Site) {
    let (first, second) = (prose(1, 8000), prose(2, 3000));
    site.put("in/first", &first);
    site.put("in/deep/second", &second);
    site.put("left", "a\t1\na\t2\nb\t3\n");
    site.put("right", "a\tx\nc\ty\n");
    let shape = "--split-size 100k --reducers 3";
    site.run(&format!("submit-job wordcount --input s3://@/in --output s3://@/counts {shape}")).succeeds();
    site.run(&format!("submit-job sort --input s3a://@/in/ --output s3a://@/sorted {shape}")).succeeds();
    site.run(&format!(
        "submit-job join --input s3://@/left --input s3://@/right --output s3://@/joined {shape}"
    ))
    .succeeds();
    let text = first + &second;
    assert!(sorted(site.lines("counts")) == word_counts(&text));
    assert!(site.lines("sorted") == sorted(text.lines()));
    // Two of its three parts are empty.
    assert_eq!(sorted(site.lines("joined")), ["a\t1\tx", "a\t2\tx"]);
    assert_eq!(site.open_uploads(), NONE);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn word_count_sort_and_join_run_embedded() {
    run_the_built_in_jobs(&Site::new());
}

#[test]
#[ignore = "needs SeaweedFS"]
fn word_count_sort_and_join_run_on_a_cluster() {
    run_the_built_in_jobs(&Site::with_cluster(2));
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_listing_goes_on_past_its_first_page() {
    let site = Site::new();
    site.put("in/[1-1100]", "word\n");
    site.run("submit-job wordcount --input s3://@/in --output out").succeeds();
    assert_eq!(site.sandbox.lines("out"), ["word\t1100"]);
    assert_eq!(site.proxy.count("GET continuation-token"), 1);
    let matches = site.run("--json fs locations 's3://@/in/*'").succeeds().json();
    assert_eq!(matches.as_array().unwrap().len(), 1100);
    assert!(site.proxy.count("HEAD") < 100, "a glob's matches need no request each");
}

#[test]
#[ignore = "needs SeaweedFS"]
fn odd_keys_are_read_and_hidden_names_and_markers_are_not() {
    let site = Site::new();
    ["in/", "in/empty/", "in/folder.gz/", "in/nothing"].into_iter().for_each(|key| site.put(key, ""));
    for key in
        ["a%20b%20", "100%25", "%2541", "c%23d%3Fe", "f%2Bg%26h", "gr%C3%BC%C3%9F/%E6%97%A5", "folder.gz/i"]
    {
        site.put(&format!("in/{key}"), "seen\n");
    }
    for key in ["in/_logs/a", "in/_logs/_PENDING", "in/deep/.b", "in/deep/_c/d", "input", "in-2/e"] {
        site.put(key, "unseen\n");
    }
    site.run("submit-job wordcount --input s3://@/in --output 's3://@/o ut%#ü'").succeeds();
    assert_eq!(site.lines("o%20ut%25%23%C3%BC"), ["seen\t7"]);
    site.run("submit-job wordcount --input 's3://@/i?/*%*' --output globbed").succeeds();
    assert_eq!(site.sandbox.lines("globbed"), ["seen\t2"]);
    site.run("submit-job wordcount --input s3://@/i --output none").exits(2).says("does not exist");
}

#[test]
#[ignore = "needs SeaweedFS"]
fn an_input_that_changes_or_goes_under_a_job_fails_it() {
    let mut site = Site::with_cluster(0);
    let jobs = ["changed", "gone"].map(|name| {
        site.put(name, "before\n");
        site.detach(&format!("wordcount --input s3://@/{name} --output s3://@/out/{name}"))
    });
    site.put("changed", "after!\n");
    site.run("fs rm s3://@/gone").succeeds();
    site.add_tracker();
    for job in jobs {
        site.run(&format!("job wait {job}")).exits(1).says("changed or vanished");
    }
    assert!(site.names("out").iter().all(String::is_empty));
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_folder_with_pending_is_refused_however_it_is_reached() {
    let site = Site::new();
    ["all/half/part-00000", "all/half/sub/a", "all/whole/a"].into_iter().for_each(|key| site.put(key, "a\n"));
    site.put("all/half/_PENDING", "");
    for input in
        ["all/half", "all", "", "all/*", "all/*/part-*", "all/half/part-00000", "all/half/sub", "*/half/*/a"]
    {
        site.run(&format!("submit-job wordcount --input 's3://@/{input}' --output out"))
            .exits(2)
            .says("all/half has a _PENDING file");
    }
    for reader in ["cat s3://@/all/half", "get s3://@/all copy", "get s3://@/all/half/part-* ."] {
        site.run(&format!("fs {reader}")).exits(2).says("_PENDING");
    }
    site.run("submit-job wordcount --input s3://@/all/whole --output out").succeeds();
    site.run("fs rm -r s3://@/all/half").succeeds();
    assert_eq!(site.names("all"), ["whole/a"]);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn tasks_on_a_cluster_do_not_get_the_credentials() {
    let site = Site::with_cluster(1);
    site.put("in", "AWS_ACCESS_KEY_ID\nAWS_SECRET_ACCESS_KEY\n");
    site.run(&format!("submit-job {} --input s3://@/in --output s3://@/out -- whoami", job_program("probe")))
        .succeeds();
    assert_eq!(site.lines("out").iter().filter(|line| line.ends_with("\tunset")).count(), 2);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn the_manual_can_be_followed() {
    assert!(Site::new().follow("docs/s3.md").succeeds().stdout.contains("be\t2\n"));
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_failed_map_runs_again_on_its_object() {
    let site = Site::new();
    site.put("in", "fine\n!error\n");
    let failed = site
        .run(&format!("submit-job {} --input s3://@/in --output s3://@/out", job_program("probe")))
        .exits(1);
    let attempt = failed.stderr.split_whitespace().last().unwrap();
    site.run(&format!("job rerun-task {attempt}"))
        .exits(1)
        .says("met the word !error")
        .says("record at byte 5");
}
