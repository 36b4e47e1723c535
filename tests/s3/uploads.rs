//! No upload stays open, and billed, once its job has ended.

use rustix::process::Signal;

use crate::harness::{job_program, wait_until};
use crate::support::{ALWAYS, Fault, NONE, Site};

/// Starts a job of two maps and no reduce. Returns once the first map hangs with its upload open.
fn job_with_a_stuck_upload() -> (Site, String) {
    let site = Site::with_cluster(1);
    site.sandbox.write("in", "a\n".repeat(1000));
    site.proxy.spoil("PUT partNumber", 1, Fault::Stall);
    let job = site.detach("grep --input in --output s3://@/out --split-size 1000 -- a");
    site.proxy.wait_for_faults(1);
    assert_eq!(site.open_uploads().len(), 1);
    (site, job)
}

#[track_caller]
fn assert_succeeds_tidily(site: &Site, job: &str) {
    site.run(&format!("job wait {job}")).succeeds();
    assert_eq!(site.lines("out"), ["a"; 1000]);
    assert_eq!(site.open_uploads(), NONE);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn the_upload_of_an_attempt_that_loses_is_aborted() {
    let (mut site, job) = job_with_a_stuck_upload();
    site.trackers[0].signal(Signal::STOP);
    site.add_tracker();
    assert_succeeds_tidily(&site, &job);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn the_upload_of_a_killed_tracker_is_aborted_after_a_jobtracker_restart() {
    let (mut site, job) = job_with_a_stuck_upload();
    site.trackers.clear();
    site.restart_jobtracker();
    site.add_tracker();
    assert_succeeds_tidily(&site, &job);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn the_uploads_of_a_killed_job_are_aborted() {
    let (mut site, job) = job_with_a_stuck_upload();
    site.trackers.clear();
    site.run(&format!("job kill {job}")).succeeds();
    site.run(&format!("job wait {job}")).says("killed");
    assert_eq!([site.names("out"), site.open_uploads()], [NONE; 2]);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn an_abort_that_is_denied_is_tried_again_later() {
    let (mut site, job) = job_with_a_stuck_upload();
    site.trackers.clear();
    site.proxy.spoil("DELETE uploadId", ALWAYS, Fault::Answer(403));
    site.run(&format!("job kill {job}")).succeeds();
    site.run(&format!("job wait {job}")).says("killed");
    assert_eq!(site.open_uploads().len(), 1);
    site.proxy.mend();
    site.restart_jobtracker();
    wait_until("the upload to be aborted", || site.open_uploads().is_empty());
}

#[test]
#[ignore = "needs SeaweedFS"]
fn the_uploads_of_a_failed_job_are_aborted() {
    let site = Site::new();
    site.sandbox.write("in", "a b c d e f !reduce-error\n");
    site.run(&format!("submit-job {} --input in --output s3://@/out --reducers 4", job_program("probe")))
        .exits(1);
    assert!(site.proxy.count("POST ?uploads") > 0);
    wait_until("the uploads to be aborted", || site.open_uploads().is_empty());
    assert_eq!(site.names("out"), NONE);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn an_upload_that_opens_after_its_job_has_ended_gets_no_part() {
    let site = Site::with_cluster(1);
    site.sandbox.write("in", "a\n");
    site.proxy.spoil("POST ?uploads", ALWAYS, Fault::Answer(503));
    let job = site.detach("grep --input in --output s3://@/out -- a");
    site.proxy.wait_for_faults(1);
    site.run(&format!("job kill {job}")).succeeds();
    site.proxy.mend();
    wait_until("the late upload to be aborted", || site.proxy.count("DELETE uploadId") > 0);
    wait_until("the abort to arrive", || site.open_uploads().is_empty());
    assert_eq!(site.proxy.count("PUT partNumber"), 0);
}
