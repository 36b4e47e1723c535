//! Each built-in job against an answer worked out here, with the defaults and when forced to spill.

use crate::harness::{Sandbox, prose, sorted, word_counts};

const SHAPES: [&str; 2] = ["", "--memory 1m --split-size 700k --reducers 3"];

#[test]
fn wordcount_counts_each_word_once_and_sorts_each_part() {
    let (sandbox, text) = (Sandbox::new(), prose(1, 60_000));
    sandbox.write("in", &text);
    for (out, options) in ["a", "b"].into_iter().zip(SHAPES) {
        let job = sandbox
            .run(&format!("submit-job wordcount --input in --output {out} {options} --json"))
            .succeeds()
            .json();
        assert!(sorted(sandbox.lines(out)) == word_counts(&text));
        assert!(std::fs::read_to_string(sandbox.path(out).join("part-00000")).unwrap().lines().is_sorted());
        assert_eq!((&job["state"], &job["error"]), (&"succeeded".into(), &serde_json::Value::Null));
        assert_eq!(job["counters"]["task"]["MAP_INPUT_RECORDS"], 60_000);
        assert_eq!(job["counters"]["task"]["MAP_OUTPUT_RECORDS"], 240_000);
    }
    sandbox.assert_tidy();
}

#[test]
fn sort_orders_lines_across_parts_and_keeps_repeats() {
    let (sandbox, text) = (Sandbox::new(), prose(2, 40_000) + &"the same line\n\n".repeat(50_000));
    sandbox.write("in", &text);
    for (out, options) in ["a", "b"].into_iter().zip(SHAPES) {
        sandbox.run(&format!("submit-job sort --input in --output {out} {options}")).succeeds();
        assert!(sandbox.lines(out) == sorted(text.lines()));
    }
}

#[test]
fn sort_gives_even_parts_even_for_sorted_input() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "in",
        (0..200_000)
            .map(|number| format!("https://example.org/a/long/shared/prefix/{number:07}\n"))
            .collect::<String>(),
    );
    sandbox.run("submit-job sort --input in --output out --reducers 4").succeeds();
    let (size, whole) = (|path: &str| sandbox.path(path).metadata().unwrap().len() as f64, 200_000.0 * 49.0);
    for part in 0..4 {
        assert!((0.2..0.3).contains(&(size(&format!("out/part-0000{part}")) / whole)), "part {part}");
    }
}

#[test]
fn join_pairs_every_match_even_for_a_key_larger_than_memory() {
    let sandbox = Sandbox::new();
    let hot: Vec<_> = (0..60_000).map(|row| format!("hot\tleft row number {row}")).collect();
    sandbox.write("left", format!("a\t1\tx\na\t2\nonly-left\t3\nbare\n\n{}\n", hot.join("\n")));
    sandbox.write("right", "hot\tR\na\tp\nonly-right\tq\n\nbare\tb\na\t\nhot\tS\n");
    let small = ["a\t1\tx\tp", "a\t2\tp", "a\t1\tx\t", "a\t2\t", "bare\t\tb"].map(String::from);
    let expected = sorted(hot.iter().flat_map(|row| [format!("{row}\tR"), format!("{row}\tS")]).chain(small));
    for (out, options) in ["a", "b"].into_iter().zip(SHAPES) {
        sandbox
            .run(&format!("submit-job join --input left --input right --output {out} {options}"))
            .succeeds();
        assert!(sorted(sandbox.lines(out)) == expected);
    }
}

#[test]
fn grep_keeps_matching_lines_in_order_without_a_reduce() {
    let (sandbox, text) = (Sandbox::new(), prose(3, 2000));
    sandbox.write("in", &text);
    let job = sandbox
        .run("--json submit-job grep --input in --output out --split-size 10k -- '-bytes-[0-3]$'")
        .succeeds()
        .json();
    let matches = |line: &&str| (0..4).any(|digit| line.ends_with(&format!("-bytes-{digit}")));
    let expected: Vec<_> = text.lines().filter(matches).collect();
    assert!(!expected.is_empty());
    assert_eq!(sandbox.lines("out"), expected);
    assert_eq!(job["counters"]["job"]["TOTAL_LAUNCHED_REDUCES"], 0);
}

#[test]
fn grep_matches_each_line_by_itself_whatever_its_end() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "x\nab\r\nb a\r\rba\nb\nlast a");
    for (number, (pattern, expected)) in [
        ("^b", &["b a", "ba", "b"][..]),
        (r"\Ab.*a\z", &["b a", "ba"]),
        ("(?-m)a$", &["b a", "ba", "last a"]),
        (r"b\s", &["b a"]),
        ("^$", &[""]),
        ("x[^z]*t|^ba", &["ba"]),
    ]
    .into_iter()
    .enumerate()
    {
        let job = sandbox.run(&format!("--json submit-job grep --input in --output {number} -- '{pattern}'"));
        assert_eq!(job.succeeds().json()["counters"]["task"]["MAP_INPUT_RECORDS"], 7);
        assert_eq!(sandbox.lines(&number.to_string()), expected, "{pattern}");
    }
    sandbox
        .run("submit-job grep --input in --output out -D textinputformat.record.delimiter=x -- 'a..ba'")
        .succeeds();
    assert_eq!(sandbox.output("out"), b"\nab\r\nb a\r\rba\nb\nlast a\n");
}

#[test]
fn sleep_needs_no_input_or_output() {
    let job = Sandbox::new().run("--json submit-job sleep -- --maps 7 --each 1ms").succeeds().json();
    assert_eq!(job["counters"]["job"]["TOTAL_LAUNCHED_MAPS"], 7);
}
