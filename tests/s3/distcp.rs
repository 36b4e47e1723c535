//! `mrs distcp` and `mrs verify` to, on and from S3.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Fault, NONE, Site};

/// Three pieces of the least size, the last a short one.
fn large_text() -> String {
    (0..1100).map(|line| format!("{line:9999}\n")).collect()
}

#[track_caller]
fn report(site: &Site, line: &str) -> Value {
    site.run(&format!("--json {line}")).succeeds().json()
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_tree_goes_to_s3_across_it_and_back() {
    let (site, large) = (Site::new(), large_text());
    for (name, text) in [("out/a b%#ü", "one"), ("out/_SUCCESS", ""), ("large +", &large)] {
        site.sandbox.write(format!("from/{name}"), text);
    }
    fs::create_dir(site.sandbox.path("from/empty")).unwrap();
    let up = report(&site, "distcp --split-size 1m from s3://@/a");
    assert_eq!(up["lost_attributes"], json!({"times, mode and owners": 6}));
    assert_eq!(site.proxy.count("PUT /a/large partNumber"), 3);
    site.run("distcp s3://@/a s3://@/b").succeeds();
    site.run("distcp --split-size 1m s3://@/b back").succeeds();
    assert!(fs::read_to_string(site.sandbox.path("back/large +")).unwrap() == large);
    assert_eq!(site.sandbox.names("back"), ["empty", "large +", "out"]);
    assert_eq!(site.sandbox.names("back/out"), ["_SUCCESS", "a b%#ü"]);
    for trees in ["from s3://@/a", "s3://@/b s3://@/a", "s3://@/b back"] {
        assert_eq!(report(&site, &format!("verify {trees}"))["unchanged_files"], 3);
        assert_eq!(report(&site, &format!("verify --quick {trees}"))["compared_bytes"], 0);
    }
    assert_eq!(site.open_uploads(), NONE);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_mirror_of_a_whole_bucket_goes_by_etags() {
    let site = Site::new();
    ["changed", "folder/gone", "old/file", "still"]
        .iter()
        .for_each(|name| site.sandbox.write(format!("from/{name}"), "same"));
    site.run("distcp from s3://@").succeeds();
    site.put("changed", "SAME");
    fs::remove_file(site.sandbox.path("from/folder/gone")).unwrap();
    fs::remove_dir_all(site.sandbox.path("from/old")).unwrap();
    let mirror = report(&site, "distcp --update --delete from s3://@");
    assert_eq!(
        (&mirror["changed"], &mirror["compared_bytes"]),
        (&json!(["changed", "folder/gone", "old"]), &json!(4))
    );
    assert_eq!(site.get("changed"), "same");
    assert_eq!(
        site.run(&format!("fs cat {}/old/file", mirror["trash"].as_str().unwrap())).succeeds().stdout,
        "same"
    );
    site.run("verify from s3://@").succeeds();
}

#[test]
#[ignore = "needs SeaweedFS"]
fn publishing_goes_on_after_a_crash_at_any_step() {
    let mut site = Site::with_cluster(1);
    [("_SUCCESS", ""), ("small", "small"), ("large", &large_text())]
        .iter()
        .for_each(|(name, text)| site.sandbox.write(format!("from/{name}"), text));
    let steps =
        ["PUT @/_PENDING", "PUT @/small", "POST @/large uploadId", "PUT @/_SUCCESS", "DELETE @/_PENDING"];
    let crashes = steps.into_iter().flat_map(|step| [(step, Fault::Stall), (step, Fault::StallAnswer)]);
    for (index, (step, fault)) in crashes.enumerate() {
        let to = format!("to{index}");
        site.proxy.spoil(&step.replace('@', &to), 1, fault);
        let copy = site.start(&format!("distcp --split-size 5m from s3://@/{to}"));
        site.proxy.wait_for_faults(index + 1);
        let has = |name: &str| site.names(&to).contains(&name.to_owned());
        assert!(if has("_SUCCESS") {
            has("small") && has("large")
        } else {
            has("_PENDING") || !has("small")
        });
        site.restart_jobtracker();
        copy.finish().succeeds();
        site.run(&format!("verify from s3://@/{to}")).succeeds();
    }
    assert_eq!(site.open_uploads(), NONE);
}
