//! Text input as people really have it.

use std::os::unix::ffi::OsStrExt;

use crate::harness::{Sandbox, sorted};

#[test]
fn line_ends_marks_and_odd_bytes_give_the_same_lines_at_any_split_size() {
    let sandbox = Sandbox::new();
    sandbox.write("in/unix", "a 1\na 2\n");
    sandbox.write("in/windows", "\u{feff}b 1\r\nb 2\r\n");
    sandbox.write("in/mac", "c 1\rc 2");
    sandbox.write("in/empty", "");
    sandbox.write("in/mark only", "\u{feff}");
    sandbox
        .write("in/utf16", "\u{feff}d é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.write(std::ffi::OsStr::from_bytes(b"in/latin-\xe9"), b"e \xe9\xff\x00\n");
    for size in ["1", "2", "3", "5", "64m"] {
        sandbox.run(&format!("submit-job sort --input in --output out{size} --split-size {size}")).succeeds();
        assert_eq!(
            sandbox.output(&format!("out{size}")),
            b"a 1\na 2\nb 1\nb 2\nc 1\nc 2\nd \xc3\xa9\ne \xe9\xff\x00\n"
        );
    }
}

#[test]
fn folders_are_read_to_any_depth_and_hidden_names_are_skipped_and_reported() {
    let sandbox = Sandbox::new();
    for name in ["in/top", "in/a/b/deep", "in/_SUCCESS", "in/.hidden", "in/_logs/inside"] {
        sandbox.write(name, name);
    }
    sandbox
        .run("submit-job sort --input in --output out")
        .succeeds()
        .says("in/.hidden")
        .says("in/_SUCCESS")
        .says("in/_logs");
    assert_eq!(sandbox.lines("out"), ["in/a/b/deep", "in/top"]);
    let plan = sandbox.run("submit-job sort --input in --output other --dry-run --json").succeeds().json();
    assert_eq!(plan["skipped"].as_array().unwrap().len(), 3);
    assert_eq!(
        plan["splits"][0]["parts"][1],
        serde_json::json!({"path": sandbox.path("in/top"), "offset": 0, "length": 6})
    );
    assert!(!sandbox.path("other").exists());
}

#[test]
fn globs_match_by_name_and_a_name_that_exists_is_not_a_glob() {
    let sandbox = Sandbox::new();
    for name in ["d[1]/x1.txt", "d[1]/x2.log", "d[1]/_x3.txt", "d[1]/sub/x4.txt", "d1/x5.txt", "d2/x6.txt"] {
        sandbox.write(name, name);
    }
    let file_url = format!("file://{}", sandbox.path("d2").display());
    for (at, (input, expected)) in [
        ("d[1]/*.txt", &["d[1]/x1.txt"][..]),
        ("d[12]/x?.txt", &["d1/x5.txt", "d2/x6.txt"]),
        ("d*/{sub,x2.log}", &["d[1]/sub/x4.txt", "d[1]/x2.log"]),
        (&file_url, &["d2/x6.txt"]),
    ]
    .into_iter()
    .enumerate()
    {
        sandbox.run(&format!("submit-job sort --input '{input}' --output out{at}")).succeeds();
        assert_eq!(sandbox.lines(&format!("out{at}")), expected);
    }
}

#[test]
fn a_recursive_glob_is_refused_rather_than_read_one_level_deep() {
    let sandbox = Sandbox::new();
    for name in ["in/top.txt", "in/a/middle.txt", "in/a/b/deep.txt"] {
        sandbox.write(name, name);
    }
    sandbox.run("submit-job sort --input 'in/**/*.txt' --output out").exits(2).says("name the folder");
}

#[test]
fn many_small_files_are_packed_into_few_maps() {
    let sandbox = Sandbox::new();
    (0..1500).for_each(|number| sandbox.write(format!("in/{number}"), format!("word {}\n", number % 2)));
    let job = sandbox.run("--json submit-job wordcount --input in --output out").succeeds().json();
    assert!(job["maps"]["total"].as_u64().unwrap() <= 12, "{job}");
    assert_eq!(sorted(sandbox.lines("out")), ["0\t750", "1\t750", "word\t1500"]);
}

#[test]
fn empty_input_gives_an_empty_output() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    std::fs::create_dir(sandbox.path("folder")).unwrap();
    sandbox.run("submit-job wordcount --input file --output a").succeeds();
    sandbox.run("submit-job sort --input folder --output b --reducers 2").succeeds().says("holds no files");
    assert_eq!((sandbox.output("a"), sandbox.output("b")), (vec![], vec![]));
}
