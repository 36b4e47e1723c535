//! A job's commit, stopped or raced at each of its steps.

use crate::harness::{prose, sorted, word_counts};
use crate::support::{ALWAYS, Fault, NONE, Site};

const JOB: &str = "wordcount --input in --output s3://@/out --reducers 3";
const COMPLETE_ONE: &str = "POST part-00001?uploadId";

#[test]
#[ignore = "needs SeaweedFS"]
fn a_commit_is_finished_after_a_crash_at_any_step() {
    let (mut site, text) = (Site::with_cluster(1), prose(3, 100));
    site.sandbox.write("in", &text);
    let steps = ["PUT _PENDING", COMPLETE_ONE, "PUT _SUCCESS", "DELETE _PENDING"];
    let crashes = steps.into_iter().flat_map(|step| [(step, Fault::Stall), (step, Fault::StallAnswer)]);
    for (index, (step, fault)) in crashes.enumerate() {
        let out = format!("out{index}");
        site.proxy.spoil(step, 1, fault);
        let job = site.detach(&JOB.replace("/out", &format!("/{out}")));
        site.proxy.wait_for_faults(index + 1);
        assert_eq!(
            site.names(&out).contains(&"_PENDING".into()),
            (1..7).contains(&index),
            "{step} {fault:?}"
        );
        site.restart_jobtracker();
        site.run(&format!("job wait {job}")).succeeds();
        assert_eq!(sorted(site.lines(&out)), word_counts(&text), "{step} {fault:?}");
    }
    assert_eq!(site.open_uploads(), NONE);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_commit_that_fails_is_undone() {
    let site = Site::new();
    site.sandbox.write("in", "a b c\n");
    site.proxy.spoil("PUT _SUCCESS", ALWAYS, Fault::Answer(403));
    site.run(&format!("submit-job {JOB}")).exits(1).says("cannot publish");
    assert_eq!([site.names("out"), site.open_uploads()], [NONE; 2]);
    site.proxy.mend();
    site.run(&format!("submit-job {JOB}")).succeeds();
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_commit_that_cannot_be_undone_stays_marked_until_it_can() {
    let mut site = Site::with_cluster(1);
    site.sandbox.write("in", "a b c\n");
    site.proxy.spoil(COMPLETE_ONE, ALWAYS, Fault::Answer(403));
    site.proxy.spoil("DELETE part-", ALWAYS, Fault::Answer(403));
    site.run(&format!("submit-job {JOB}")).exits(1).says("cannot publish");
    assert_eq!(site.names("out")[0], "_PENDING");
    site.proxy.mend();
    site.restart_jobtracker();
    crate::harness::wait_until("the commit to be undone", || site.names("out").is_empty());
    assert_eq!(site.open_uploads(), NONE);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn an_existing_output_and_a_second_job_are_refused() {
    let site = Site::with_cluster(0);
    site.sandbox.write("in", "a\n");
    ["file", "folder/a", "marker/"].into_iter().for_each(|key| site.put(key, ""));
    for taken in ["file", "folder", "marker", ""] {
        site.run(&format!("submit-job sort --input in --output s3://@/{taken}"))
            .exits(2)
            .says("already exists");
    }
    site.detach(JOB);
    for claimed in ["s3://@/out", "s3a://@/out/", "s3://@/out/inside"] {
        site.run(&format!("submit-job sort --input in --output {claimed}")).exits(2).says("another job");
    }
}

#[test]
#[ignore = "needs SeaweedFS"]
fn of_two_clusters_at_one_path_only_the_first_to_commit_publishes() {
    let mut site = Site::with_cluster(1);
    site.sandbox.write("in", "first\n");
    site.proxy.spoil("PUT _PENDING", 1, Fault::StallAnswer);
    let first = site.detach(JOB);
    site.sandbox.write("other", "second\n");
    site.proxy.wait_for_faults(1);
    // As if the other job had looked just before the marker was written, when submitted and when publishing.
    site.proxy.spoil("GET prefix=out%2F max-keys", ALWAYS, Fault::EmptyListing);
    let mut embedded = site.command("submit-job wordcount --input other --output s3://@/out --reducers 3");
    crate::harness::Process::start(embedded.env_remove("MRS_CLUSTER")).finish().exits(1).says("another job");
    site.proxy.mend();
    site.restart_jobtracker();
    site.run(&format!("job wait {first}")).succeeds();
    assert_eq!(site.lines("out"), ["first\t1"]);
    assert_eq!(site.open_uploads(), NONE);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_commit_replaces_nothing_that_appeared_before_or_during_it() {
    for step in ["PUT _PENDING", COMPLETE_ONE] {
        for stranger in ["part-00001", "_SUCCESS"] {
            let mut site = Site::with_cluster(1);
            site.sandbox.write("in", "a b c\n");
            site.proxy.spoil(step, 1, Fault::Stall);
            let job = site.detach(JOB);
            site.proxy.wait_for_faults(1);
            site.put(&format!("out/{stranger}"), "theirs");
            site.restart_jobtracker();
            site.run(&format!("job wait {job}")).exits(1).says("already exists");
            assert_eq!(site.names("out"), [stranger]);
            assert_eq!(site.get(&format!("out/{stranger}")), "theirs");
            assert_eq!(site.open_uploads(), NONE);
        }
    }
}
