//! Hadoop's rules for where `distcp` puts things.

use std::os::unix::fs::PermissionsExt;

use super::{printed, run};
use crate::harness::Sandbox;

/// Runs the commands beside `a/src/x`, `b/two/y` and `b/f`. Returns each file in `dst` with its content.
#[track_caller]
fn copied(script: &str) -> String {
    let sandbox = sources();
    printed(&sandbox, script);
    printed(&sandbox, "grep -rH . dst | sort").replace('\n', " ").trim().into()
}

fn sources() -> Sandbox {
    let sandbox = Sandbox::new();
    [("a/src/x", "1"), ("b/two/y", "2"), ("b/f", "3")]
        .into_iter()
        .for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

#[test]
fn a_source_lands_where_hadoop_would_put_it() {
    for (script, wanted) in [
        ("hadoop distcp a/src dst", "dst/x:1"),
        ("hadoop distcp a/src dst; hadoop distcp a/src dst", "dst/src/x:1 dst/x:1"),
        ("mkdir dst; hadoop distcp a dst", "dst/a/src/x:1"),
        ("hadoop distcp -m 4 -pb a/src b/two dst", "dst/src/x:1 dst/two/y:2"),
        ("touch b/_SUCCESS b/left; hadoop distcp 'b/{f,two}' dst; test ! -e dst/left", "dst/f:3 dst/two/y:2"),
        ("mkdir dst; hadoop distcp -update a/src b/two b/f dst", "dst/f:3 dst/x:1 dst/y:2"),
        ("printf 'a/src\\r\\nb/f\\r\\n' >list; hadoop distcp -f list dst", "dst/f:3 dst/src/x:1"),
        ("hadoop distcp b/f dst; hadoop distcp a/src/x dst", "dst:1"),
        ("mkdir dst; hadoop distcp b/f dst", "dst/f:3"),
        ("hadoop distcp -atomic a hdfs:///kept; hadoop distcp hdfs:///kept/src dst", "dst/x:1"),
    ] {
        assert_eq!(copied(script), wanted, "{script}");
    }
}

#[test]
fn only_a_flag_replaces_or_deletes() {
    let stale = "mkdir -p dst/src; echo old | tee dst/x dst/src/x dst/extra;";
    for (flags, wanted) in [
        ("", "dst/extra:old dst/src/x:old dst/x:old"),
        ("-update -skipcrccheck", "dst/extra:old dst/src/x:old dst/x:1"),
        ("-overwrite -delete", "dst/x:1"),
    ] {
        assert_eq!(copied(&format!("{stale} hadoop distcp {flags} a/src dst")), wanted, "{flags}");
    }
}

#[test]
fn a_folder_that_takes_sources_keeps_its_own_mode() {
    let sandbox = sources();
    printed(&sandbox, "mkdir -m 700 dst; chmod 777 b; hadoop distcp b/f dst");
    assert_eq!(sandbox.path("dst").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn what_cannot_be_copied_has_hadoops_exit_code() {
    let sandbox = sources();
    sandbox.write("c/x", "4");
    sandbox.write("clash/src", "a file");
    for (line, code, named) in [
        ("-update a/src c dst", 254, "Duplicate files"),
        ("absent dst", 255, "No such file"),
        ("-delete a dst", 255, "needs -update"),
        ("-update -delete a b dst", 255, "several sources"),
        ("-atomic a b", 255, "File exists"),
        ("-px a dst", 255, "not supported"),
        ("a b b/f", 255, "not a directory"),
        ("a/src clash", 25, "already exists"),
        ("a a/src", 25, "overlap"),
        ("b/f b", 25, "overlap"),
    ] {
        run(&sandbox, &format!("hadoop distcp {line}")).exits(code).says(named);
    }
    assert!(!sandbox.path("dst").exists());
}
