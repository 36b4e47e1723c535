//! mrjob from PyPI, unchanged, with `mrs` as its Hadoop. `tests/servers/run` installs it and runs these.

#[allow(dead_code, unused_imports)]
#[path = "../end_to_end/harness/mod.rs"]
mod harness;

use std::path::PathBuf;
use std::process::Command;

use harness::{Cluster, Finished, Process, Sandbox, manual, sorted};

const CHECKS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mrjob/mr_checks.py");
const TWO_REDUCERS: &str = "-D mapreduce.job.reduces=2";

fn programs() -> PathBuf {
    let folder = std::env::var_os("MRS_TEST_SERVERS").expect("run these tests with tests/servers/run");
    PathBuf::from(folder).join("mrjob/bin")
}

/// Runs Python from a shell, on the sandbox's cluster if it has one.
fn python(sandbox: &Sandbox, line: &str) -> Finished {
    let mut python = Command::new("/bin/sh");
    python.args(["-c", &format!("exec python {line}")]).current_dir(sandbox.path(".")).env_clear();
    python.env("PATH", format!("{}:/usr/bin:/bin", programs().display()));
    python.env("HOME", sandbox.path(".")).env("TMPDIR", sandbox.path("tmp"));
    python.envs(Some(("MRS_CLUSTER", sandbox.path("state/cluster.toml"))).filter(|(_, file)| file.exists()));
    Process::start(&mut python).finish()
}

fn on_mrs(sandbox: &Sandbox, job: &str) -> Finished {
    sandbox.run("hadoop install hadoop").succeeds();
    let hadoop = sandbox.path("hadoop/bin/hadoop");
    let python_bin = programs().join("python");
    python(
        sandbox,
        &format!("{job} -r hadoop --hadoop-bin {} --python-bin {}", hadoop.display(), python_bin.display()),
    )
}

fn cluster() -> Cluster {
    let mut cluster = Cluster::start_in(Sandbox::new(), "--warehouse store");
    ["node1", "node2"].into_iter().for_each(|host| cluster.add_tracker(host, "--slots 1"));
    cluster
}

/// The last digits of a sum depend on the order of its terms, which no runner defines.
fn abridge_fractions(line: &str) -> String {
    let abridge = |piece: &str| {
        let digits = piece.bytes().take_while(u8::is_ascii_digit).count();
        format!("{}{}", &piece[..digits.min(8)], &piece[digits..])
    };
    line.split_inclusive('.').map(abridge).collect()
}

/// Nor does any define the order in which a job fills a dictionary.
fn sort_members(field: &str) -> String {
    serde_json::from_str(field).map_or(field.into(), |mut value: serde_json::Value| {
        value.sort_all_objects();
        value.to_string()
    })
}

fn comparable(line: &str) -> Vec<String> {
    // Hadoop ends a line that has no tab with one.
    line.trim_end().split('\t').map(|field| sort_members(&abridge_fractions(field))).collect()
}

/// Each has the poems that come with mrjob as its input. `{}` stands for the folder of the examples.
fn compare_examples(sandbox: &Sandbox, examples: &[&str]) {
    let folder = python(sandbox, "-c 'import mrjob.examples as it; print(it.__path__[0])'").succeeds().stdout;
    for example in examples {
        let job = format!("{{}}/{example}").replace("{}", folder.trim());
        let ours = on_mrs(sandbox, &job).succeeds();
        // The inline runner cannot run shell commands, and the local one can.
        let runner = if job.contains("mr_grep") || job.contains("containing_u") { "local" } else { "inline" };
        let theirs = python(sandbox, &format!("{job} -r {runner}")).succeeds();
        assert!(!theirs.stdout.is_empty(), "{job}");
        let lines = |it: &Finished| sorted(it.stdout.lines().map(|line| comparable(line).join("\t")));
        assert_eq!(lines(&ours), lines(&theirs), "{job}");
    }
}

#[test]
#[ignore = "needs mrjob"]
fn the_bundled_examples_give_what_mrjobs_own_runner_does() {
    let sandbox = Sandbox::new();
    compare_examples(
        &sandbox,
        &[
            "mr_wc.py {}/docs-to-classify/t*.txt",
            "mr_word_freq_count.py {}/docs-to-classify/happiness-milne.txt {}/stop_words.txt",
            "mr_count_lines_right.py {}/stop_words.txt",
            "mr_most_used_word.py {}/docs-to-classify/american_feuillage-whitman-america.txt",
            &format!("mr_next_word_stats.py {TWO_REDUCERS} {{}}/docs-to-classify/to_*.txt"),
            "mr_grep.py -e land {}/docs-to-classify/to_*.txt",
            "mr_words_containing_u_freq_count.py {}/docs-to-classify/to_*.txt",
            "mr_log_sampler.py --sample-size 100000 {}/stop_words.txt",
        ],
    );
    assert_eq!(sandbox.names(".local/share/mrs/hdfs/user").len(), 1);
}

/// The classifier's first step has each task fetch its own file with `hadoop fs`.
#[test]
#[ignore = "needs mrjob"]
fn so_they_do_on_a_cluster() {
    let cluster = cluster();
    compare_examples(
        &cluster,
        &[
            &format!("mr_next_word_stats.py {TWO_REDUCERS} {{}}/docs-to-classify/to_*.txt"),
            "mr_most_used_word.py {}/docs-to-classify/american_feuillage-whitman-america.txt",
            "mr_text_classifier.py --min-df 1 --no-test-set {}/docs-to-classify/t[ow]*.txt",
        ],
    );
    assert_eq!(cluster.names("store"), ["user"]);
}

fn check_counters_side_files_and_failures(sandbox: &Sandbox) {
    sandbox.write("words", "beta ant\nbat axe apple\n");
    sandbox.write("extras/label", "of ");
    let job = format!("{CHECKS} words --dirs extras {TWO_REDUCERS}");
    let finished = on_mrs(sandbox, &format!("{job} --output-dir hdfs:///kept --cat-output")).succeeds();
    assert_eq!(
        sorted(finished.stdout.lines()),
        ["\"of a\"\t[\"ant\", \"apple\", \"axe\"]", "\"of b\"\t[\"bat\", \"beta\"]"]
    );
    finished
        .says("\tmy group\n\t\tlines=2\n")
        .says("\tmy group\n\t\tletters=2\n")
        .says("\t\tMap input records=2\n");

    let failed = on_mrs(sandbox, &format!("{job} --fail")).exits(1).says("Step 2 of 2 failed");
    let (_, cause) = failed.stderr.split_once("Probable cause of failure:").expect(&failed.stderr);
    assert!(cause.contains("Traceback") && cause.matches("the reason").count() > 1, "{cause}");
}

#[test]
#[ignore = "needs mrjob"]
fn counters_side_files_and_failures_reach_mrjob() {
    check_counters_side_files_and_failures(&Sandbox::new());
    check_counters_side_files_and_failures(&cluster());
}

#[test]
#[ignore = "needs mrjob"]
fn the_manual_can_be_followed() {
    let sandbox = Sandbox::new();
    let mut shell = manual::shell(&sandbox, "docs/hadoop-command.md", "mrjob");
    shell.env("HOME", sandbox.path(".")).env("TEST_PYTHON", programs().join("python"));
    assert!(Process::start(&mut shell).finish().succeeds().stdout.contains("\"be\"\t2\n"));
}
