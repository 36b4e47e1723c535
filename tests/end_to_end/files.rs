//! `mrs fs` on plain paths.

use serde_json::json;

use crate::harness::{Cluster, Sandbox};

#[test]
fn files_can_be_copied_listed_printed_moved_and_deleted() {
    let sandbox = Sandbox::new();
    sandbox.write("tree/a", "one\n");
    sandbox.write("tree/_SUCCESS", "");
    sandbox.write("tree/sub/b", "two!\n");
    for line in [
        "mkdir store/deep",
        "put tree store/deep",
        "mv store/deep/tree store/moved",
        "get 'store/moved/[a]' copy",
    ] {
        sandbox.run(&format!("fs {line}")).succeeds();
    }
    assert_eq!(sandbox.run("fs cat copy store/moved").succeeds().stdout, "one\none\ntwo!\n");
    let listed = sandbox.run("fs ls store/moved --json").succeeds().json();
    assert_eq!(
        json!([0, 1, 2].map(|at| [&listed[at]["kind"], &listed[at]["size"]])),
        json!([["file", 0], ["file", 4], ["folder", null]])
    );
    assert_eq!(
        sandbox.run("fs du store --json").succeeds().json(),
        json!([{"path": sandbox.path("store"), "bytes": 9, "files": 3}])
    );
    sandbox.run("fs rm -r store/moved").succeeds();
    assert_eq!(sandbox.names("store"), ["deep"]);
}

#[test]
fn nothing_is_replaced_or_deleted_by_mistake() {
    let sandbox = Sandbox::new();
    sandbox.write("tree/a", "a");
    sandbox.write("b", "b");
    std::os::unix::fs::symlink("tree", sandbox.path("alias")).unwrap();
    for (line, named) in [
        ("put b tree/a", "already exists"),
        ("mv b tree/a", "already exists"),
        ("put tree alias/inner", "is inside"),
        ("rm b tree", "--recursive"),
        ("rm b absent", "absent does not exist"),
        ("rm -r tree/..", "name what to delete"),
        (&*format!("rm file://elsewhere{}", sandbox.path("b").display()), "file:///PATH"),
    ] {
        sandbox.run(&format!("fs {line}")).exits(2).says(named);
    }
    assert_eq!(sandbox.run("fs cat tree b").succeeds().stdout, "ab");
    sandbox.assert_tidy();
}

#[test]
fn a_refusal_comes_before_any_work_and_a_later_error_is_a_failure() {
    let sandbox = Sandbox::new();
    ["a", "b", "to/b"].into_iter().for_each(|name| sandbox.write(name, name));
    assert_eq!(sandbox.run("fs cat a absent").exits(2).stdout, "");
    sandbox.run("fs mv a b to").exits(1).says("already exists");
}

#[test]
fn a_cluster_supplies_the_warehouse_and_the_block_locations() {
    let sandbox = Sandbox::new();
    sandbox.write("topology", "store1 /rack1\n");
    sandbox.write("a \"file\"", vec![b'x'; (1 << 20) + 1]);
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shared-storage/block-map");
    let cluster = Cluster::start_in(
        sandbox,
        &format!("--warehouse store --topology topology --block-map \"'{example}'\""),
    );
    cluster.run("fs put 'a \"file\"' warehouse:///").succeeds();
    let second = &cluster.json("fs locations warehouse:///")[1];
    let path = cluster.path("store/a \"file\"");
    assert_eq!(
        *second,
        json!({"path": path, "offset": 1 << 20, "length": 1 << 20, "hosts": ["store1"], "racks": ["/rack1"]})
    );
}
