//! The replica is promoted without the old site.

use super::{Pair, admin_file, count_into};

#[test]
fn a_forced_promotion_says_how_far_it_came_and_the_old_site_is_fenced_when_it_returns() {
    let mut pair = Pair::new();
    pair.old.run("access grant ann --role submitter").succeeds();
    pair.old.run(&count_into("saved")).succeeds();
    pair.run("replicate --once").succeeds();
    pair.old.run(&count_into("lost")).succeeds();
    let stranded = pair.old.detach("sleep -- --each 1h");
    pair.old.jobtracker = None;

    let forced = pair.new.run(&format!("switchover --force --json --to {}", admin_file(&pair.new)));
    assert_eq!(forced.succeeds().says("must stay off, or be fenced").json()["position"], 1);
    pair.new.run(&count_into("after")).succeeds();
    assert_eq!(pair.new.names("store"), ["after", "in", "saved", "table"]);

    pair.old.restart_jobtracker();
    pair.run("replicate").exits(2).says("not a replica");
    pair.run("switchover").succeeds().says(&format!("killed {stranded}"));
    pair.old.run(&format!("{} --cluster ann.toml", count_into("redirected"))).succeeds();
    assert!(pair.new.path("store/redirected").exists());
    // What only the old site has is not thrown away unasked.
    pair.swap();
    pair.run("replicate --once").exits(1).says("lost/part-00000");
    pair.run("replicate --once --overwrite").succeeds();
    assert!(pair.is_same());
}

#[test]
fn a_forced_promotion_fences_an_old_site_that_answers() {
    let pair = Pair::new();
    let stranded = pair.old.detach("sleep -- --each 1h");
    let forced = pair.run("switchover --force").succeeds().says(&format!("killed {stranded}"));
    assert!(forced.stdout.contains("any file may be missing") && !forced.stderr.contains("must stay off"));
    pair.old.run("submit-job sleep").succeeds().says("the cluster has moved to");
}

#[test]
fn a_fenced_site_takes_its_role_back_when_the_new_one_is_lost() {
    let mut pair = Pair::new();
    pair.run("switchover --stop-after fenced").succeeds();
    pair.new.jobtracker = None;
    pair.run("switchover --abort").exits(75);
    pair.old.run(&format!("switchover --force --to {}", admin_file(&pair.old))).succeeds();
    pair.old.run(&count_into("out")).succeeds();
}
