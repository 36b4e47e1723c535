//! Generated jobs, run by Hadoop Streaming and by `mrs streaming`, must give the same files.
//! `tests/servers/run` runs a sample. `MRS_STREAMING_SEEDS=0..300` asks for other seeds.

mod case;
mod families;
#[allow(dead_code, unused_imports)]
#[path = "../end_to_end/harness/mod.rs"]
mod harness;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use case::Case;
use harness::{Process, Sandbox};

/// Runs every case in one JVM, and returns their exit codes.
fn run_on_hadoop(sandbox: &Sandbox, cases: &[Case]) -> Vec<i32> {
    let servers = std::env::var("MRS_TEST_SERVERS").expect("run this test through tests/servers/run");
    let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/servers/hadoop_streaming");
    let mut java = Command::new("java");
    java.current_dir(sandbox.path("")).env("LC_ALL", "C.UTF-8").args(["-XX:TieredStopAtLevel=1", "-cp"]);
    java.arg(format!("{sources}:{servers}/hadoop_streaming/classes:{servers}/hadoop_streaming/jars/*"));
    java.arg(format!("-Djava.io.tmpdir={}", sandbox.path("tmp").display())).arg("StreamingJobs");
    for case in cases {
        let generic = ["-D", "mapreduce.task.io.sort.mb=2"].map(String::from);
        sandbox.write(case.path("arguments"), [&generic[..], &case.arguments("hadoop")].concat().join("\0"));
        java.arg(case.path("arguments"));
    }
    let output = java.output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{stdout}\n{stderr}");
    stdout.lines().filter_map(|line| line.strip_prefix("ended ")?.split(' ').next()?.parse().ok()).collect()
}

/// Each file of an output, unpacked and as text.
fn files_of(sandbox: &Sandbox, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let read = |name: String| {
        let path = format!("{folder}/{name}");
        let mut content = fs::read(sandbox.path(&path)).unwrap();
        if content.starts_with(b"SEQ") {
            // All but the sync marker, which is random: the classes and flags, and then the records.
            let key_end = 5 + usize::from(content[4]);
            content.truncate(key_end + 1 + usize::from(content[key_end]) + 2);
            let job = "streaming -inputformat SequenceFileInputFormat -reducer NONE -D mapred.map.tasks=1";
            sandbox.run(&format!("{job} -input {path} -output {folder}-{name}")).succeeds();
            content.extend(sandbox.output(&format!("{folder}-{name}")));
        } else if let Some((_, suffix)) = name.split_once('.') {
            let mut text = Vec::new();
            match suffix {
                "gz" => std::io::copy(&mut flate2::read::MultiGzDecoder::new(&content[..]), &mut text),
                _ => std::io::copy(&mut flate2::read::ZlibDecoder::new(&content[..]), &mut text),
            }
            .unwrap();
            content = text;
        }
        (name, content)
    };
    sandbox.names(folder).into_iter().filter(|name| !name.ends_with(".crc")).map(read).collect()
}

/// How the two sides differ, if they do.
fn compare(sandbox: &Sandbox, case: &Case, their_code: i32) -> Option<String> {
    let mut mrs = sandbox.command("streaming");
    let ours = Process::start(mrs.env("LC_ALL", "C.UTF-8").args(case.arguments("mrs"))).finish();
    if (ours.code, their_code) != (Some(case.exit_code), case.exit_code) {
        return Some(format!(
            "Hadoop exited with {their_code}, and mrs with {:?}: {}",
            ours.code, ours.stderr
        ));
    }
    if case.exit_code != 0 {
        return None;
    }
    let [theirs, ours] = ["hadoop", "mrs"].map(|side| files_of(sandbox, &case.path(side)));
    if !theirs.keys().eq(ours.keys()) {
        return Some(format!("Hadoop wrote {:?}, and mrs {:?}", theirs.keys(), ours.keys()));
    }
    theirs.iter().find_map(|(name, content)| {
        let [theirs, ours] = [content, &ours[name]].map(|content| case.comparable_lines(content));
        let at = (0..theirs.len().max(ours.len())).find(|&at| theirs.get(at) != ours.get(at))?;
        let [theirs, ours] =
            [theirs, ours].map(|lines| lines.get(at).map(|line| line.escape_ascii().to_string()));
        Some(format!("in line {} of {name}, Hadoop has {theirs:?} and mrs {ours:?}", at + 1))
    })
}

#[test]
#[ignore = "needs Hadoop's jars"]
fn part_files_are_those_of_hadoop() {
    let seeds = std::env::var("MRS_STREAMING_SEEDS").unwrap_or("0..36".into());
    let (first, end) = seeds.split_once("..").expect("a range of seeds");
    let sandbox = Sandbox::new();
    let seeds = first.parse().unwrap()..end.parse().unwrap();
    let cases: Vec<_> = seeds.map(|seed| families::generate(&sandbox, seed)).collect();
    let codes = run_on_hadoop(&sandbox, &cases);
    assert!(!cases.is_empty() && codes.len() == cases.len());
    let describe = |(case, code): (&Case, i32)| {
        compare(&sandbox, case, code)
            .map(|how| format!("{}\n  {how}", shell_words::join(case.arguments("OUT"))))
    };
    let differences: Vec<_> = cases.iter().zip(codes).filter_map(describe).collect();
    assert!(differences.is_empty(), "{} cases differ:\n{}", differences.len(), differences.join("\n"));
}
