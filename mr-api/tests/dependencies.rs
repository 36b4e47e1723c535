//! A job's crate stays quick to build, and needs nothing but a Rust compiler.

use std::process::Command;

#[test]
fn default_features_bring_no_tokio_no_tonic_and_no_c() {
    let tree = Command::new(env!("CARGO"))
        .args(["tree", "--locked", "--package=mr-api", "--edges=normal,build", "--prefix=none"])
        .output()
        .unwrap();
    assert!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));
    let tree = String::from_utf8(tree.stdout).unwrap();
    let names: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(names.contains(&"mrs-engine"), "{tree}");
    // C is compiled or found through one of the last four.
    for banned in ["tokio", "tonic", "cc", "cmake", "bindgen", "pkg-config"] {
        assert!(!names.contains(&banned), "mr-api depends on {banned}:\n{tree}");
    }
}
