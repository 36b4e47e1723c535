//! Broken connections, and credentials that are missing or wrong.

use crate::harness::{Process, prose, sorted};
use crate::support::{ALWAYS, Fault, Site};

#[test]
#[ignore = "needs SeaweedFS"]
fn a_job_rides_out_a_lost_answer_to_each_kind_of_request() {
    let (site, text) = (Site::new(), prose(5, 20_000));
    site.put("in/a", &text);
    let requests = [
        "HEAD",
        "GET list-type",
        "GET in/a",
        "PUT partNumber",
        "PUT _PENDING",
        "POST uploadId",
        "PUT _SUCCESS",
        "DELETE _PENDING",
    ];
    for request in requests {
        site.proxy.spoil(request, 1, Fault::Answer(503));
        site.proxy.spoil(request, 1, Fault::Cut(0));
    }
    let one_try = "-D mapreduce.map.maxattempts=1 -D mapreduce.reduce.maxattempts=1";
    site.run(&format!("submit-job sort --input s3://@/in --output s3://@/out {one_try}")).succeeds();
    site.proxy.wait_for_faults(2 * requests.len());
    assert!(site.lines("out") == sorted(text.lines()));
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_read_resumes_for_as_long_as_it_gets_further() {
    let (site, text) = (Site::new(), prose(6, 10_000));
    site.put("in", &text);
    site.proxy.spoil("GET /in", ALWAYS, Fault::Cut(text.len() as u64 / 12));
    assert!(site.run("fs cat s3://@/in").succeeds().stdout == text);
    assert!(site.proxy.count("GET /in") > 12);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_read_does_not_resume_in_another_version() {
    let site = Site::new();
    site.put("in", &"old\n".repeat(100_000));
    site.proxy.spoil("GET /in", 1, Fault::Cut(10_000));
    site.proxy.spoil("GET /in", ALWAYS, Fault::Answer(503));
    let reader = site.start("fs cat s3://@/in");
    site.proxy.wait_for_faults(2);
    site.put("in", &"new\n".repeat(100_000));
    site.proxy.mend();
    assert!(!reader.finish().exits(1).says("changed").stdout.contains("new"));
}

#[test]
#[ignore = "needs SeaweedFS"]
fn missing_credentials_are_refused_before_any_request() {
    let site = Site::new();
    for line in ["fs ls s3://@/", "submit-job sort --input s3://@/in --output out"] {
        let mut command = site.command(line);
        command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
        // Were the guard to break, this would keep its requests on loopback.
        let proxy = format!("http://127.0.0.1:{}", site.proxy.port);
        command
            .envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, &proxy)))
            .env_remove("no_proxy");
        Process::start(&mut command)
            .finish()
            .exits(2)
            .says("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    }
    assert_eq!(site.proxy.count("HTTP"), 0);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn wrong_credentials_and_a_missing_bucket_are_named() {
    let site = Site::new();
    site.put("in", "a\n");
    for line in ["fs ls s3://@/", "submit-job sort --input s3://@/in --output out"] {
        let refused =
            Process::start(site.command(line).env("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")).finish();
        assert!(!refused.exits(2).says("check AWS_ACCESS_KEY_ID").stderr.contains("a-wrong-secret"));
    }
    site.run("submit-job sort --input s3://@/in --output s3://no-such-bucket/out")
        .exits(2)
        .says("NoSuchBucket");
}
