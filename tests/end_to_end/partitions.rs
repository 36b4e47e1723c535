//! Named outputs, and outputs partitioned by key.

use std::fs;

use crate::harness::{Finished, Sandbox, job_program, sorted};

fn partition(sandbox: &Sandbox, lines: impl AsRef<[u8]>, options: &str) -> Finished {
    sandbox.write("in", lines);
    let convert = job_program("convert");
    sandbox
        .run(&format!("submit-job {convert} --input in --output out --split-size 1g {options} -- partition"))
}

#[test]
fn no_key_leads_outside_the_output_or_hides_its_file() {
    let sandbox = Sandbox::new();
    let lines =
        b"2027-01-02\ta\n../../up\tb\n/\tc\n%2F\td\n_hidden\te\n\tf\n\xff\x00\tg\nodd\txyz\nnamed\terrors\n";
    partition(&sandbox, lines, "").succeeds();
    let keys =
        ["2027-01-02", "..%2F..%2Fup", "%2F", "%252F", "_hidden", "__HIVE_DEFAULT_PARTITION__", "%FF%00"];
    let folders =
        keys.iter().map(|key| format!("key={key}")).chain(["_SUCCESS", "errors", "odd"].map(Into::into));
    assert_eq!(sandbox.names("out"), sorted(folders));
    assert_eq!(fs::read(sandbox.path("out/odd/size=any/part-00000.jsonl")).unwrap(), b"3\n");
    sandbox.run("submit-job sort --input out --output all").succeeds();
    assert_eq!(sandbox.lines("all"), ["3", "a", "b", "c", "d", "e", "errors", "f", "g"]);
    sandbox.assert_tidy();
}

#[test]
fn unfit_names_and_too_many_partitions_fail_the_job_and_publish_nothing() {
    let many: String = (0..=5000).map(|key| format!("{key}\tx\n")).collect();
    for (lines, message) in [
        ("a\tb\nnamed\t../up\n".into(), "cannot name an output"),
        ("named\t_hidden\n".into(), "cannot name an output"),
        (format!("{}\tx\n", "é".repeat(130)), "longer than a folder's name"),
        (many, "limit of 5000 partitions"),
    ] {
        let sandbox = Sandbox::new();
        partition(&sandbox, lines, "").exits(1).says(message);
        assert_eq!(sandbox.names("."), ["in", "tmp"]);
    }
}

#[test]
fn interleaved_keys_beyond_the_memory_get_one_file_each_in_order() {
    let sandbox = Sandbox::new();
    let key_of = |number: usize| if number.is_multiple_of(3) { number % 101 } else { 0 };
    let lines: String = (0..60_000).map(|number| format!("{}\t{number:0100}\n", key_of(number))).collect();
    partition(&sandbox, lines, "--memory 16m").succeeds();
    for key in 0..101 {
        let expected: String =
            (0..60_000).filter(|&it| key_of(it) == key).map(|it| format!("{it:0100}\n")).collect();
        assert_eq!(sandbox.names(&format!("out/key={key}")), ["part-00000"]);
        assert!(fs::read_to_string(sandbox.path(format!("out/key={key}/part-00000"))).unwrap() == expected);
    }
}
