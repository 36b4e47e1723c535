//! Our SequenceFiles and codecs against Hadoop's own classes, both ways. `tests/servers/run` runs these.

#[allow(dead_code, unused_imports)]
#[path = "../end_to_end/harness/mod.rs"]
mod harness;

use std::fs;
use std::process::Command;

use harness::{Process, Sandbox, job_program};

/// Each codec's name in Hadoop, and its suffix. Hadoop has zstd only through a native library.
const CODECS: [(&str, &str); 5] =
    [("gzip", "gz"), ("bzip2", "bz2"), ("lz4", "lz4"), ("snappy", "snappy"), ("deflate", "deflate")];
const COMPRESS: &str = "mapreduce.output.fileoutputformat.compress";

fn hadoop(sandbox: &Sandbox, verb: &str, files: &[String]) {
    let servers = std::env::var("MRS_TEST_SERVERS").expect("run this test through tests/servers/run");
    let class_path = format!("{servers}/hadoop_files/classes:{servers}/hadoop_files/jars/*");
    let mut java = Command::new("java");
    java.args(["-cp", &class_path, "HadoopFiles", verb]).args(files.iter().map(|file| sandbox.path(file)));
    Process::start(&mut java).finish().succeeds();
}

fn text_of(sandbox: &Sandbox, file: &str) -> Vec<u8> {
    let text = fs::read(sandbox.path(format!("{file}.txt"))).unwrap();
    assert!(!text.is_empty(), "{file}");
    text
}

#[test]
#[ignore = "needs Hadoop's jars"]
fn sequence_files_go_both_ways() {
    let (sandbox, convert) = (Sandbox::new(), job_program("convert"));
    let classes = ["Text-Long", "Bytes-Null", "VInt-VLong", "Float-Double", "Int-Boolean", "Byte-Short"];
    let mut cases = Vec::from(classes.map(|classes| (classes, "NONE", "deflate")));
    cases.extend(
        CODECS.iter().flat_map(|(codec, _)| ["RECORD", "BLOCK"].map(|kind| ("Text-Long", kind, *codec))),
    );
    cases.extend([("Bytes-Null", "RECORD", "snappy"), ("Bytes-Null", "BLOCK", "lz4")]);
    let theirs: Vec<_> =
        cases.iter().map(|(classes, kind, codec)| format!("{classes}_{kind}_{codec}")).collect();
    hadoop(&sandbox, "write", &theirs);
    for (file, (classes, kind, codec)) in theirs.iter().zip(cases) {
        let job = format!("submit-job {convert} --input {file}");
        sandbox.run(&format!("{job} --output text-{file} --split-size 50k -- dump-sequence")).succeeds();
        assert!(sandbox.output(&format!("text-{file}")) == text_of(&sandbox, file), "{file}");
        let options = format!("-D {COMPRESS}=true -D {COMPRESS}.type={kind} -D {COMPRESS}.codec={codec}");
        sandbox.run(&format!("{job} --output copy-{file} {options} -- {classes}")).succeeds();
    }
    let ours: Vec<_> = theirs.iter().map(|file| format!("copy-{file}/part-00000")).collect();
    hadoop(&sandbox, "read", &ours);
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert!(text_of(&sandbox, ours) == text_of(&sandbox, theirs), "{ours}");
    }
}

#[test]
#[ignore = "needs Hadoop's jars"]
fn compressed_text_goes_both_ways() {
    let sandbox = Sandbox::new();
    let theirs = CODECS.map(|(_, suffix)| format!("text.{suffix}"));
    hadoop(&sandbox, "write", &theirs);
    for (codec, suffix) in CODECS {
        let options = format!("-D {COMPRESS}=true -D {COMPRESS}.codec={codec}");
        sandbox
            .run(&format!("submit-job grep --input text.{suffix} --output {codec} {options} -- ."))
            .succeeds();
    }
    let ours = CODECS.map(|(codec, suffix)| format!("{codec}/part-00000.{suffix}"));
    hadoop(&sandbox, "read", &ours);
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert!(text_of(&sandbox, ours) == text_of(&sandbox, theirs), "{ours}");
    }
}
