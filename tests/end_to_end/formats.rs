//! Formats and codecs in whole jobs.

use std::fs;
use std::process::Command;

use crate::harness::{Sandbox, job_program, prose, sorted, word_counts};

const SALES: &str = "shop,day,price,count\n\"a,\nb\",mon,1.5,2\n007,tue,3.0,\n";

fn parts_by_split(sandbox: &Sandbox, job: &str) -> Vec<usize> {
    let plan = sandbox.run(&format!("submit-job --dry-run --json --output unused {job}")).succeeds().json();
    plan["splits"].as_array().unwrap().iter().map(|split| split["parts"].as_array().unwrap().len()).collect()
}

#[test]
fn every_codec_is_written_and_read_back_in_one_part() {
    let (sandbox, text) = (Sandbox::new(), prose(1, 3000));
    sandbox.write("text", &text);
    for suffix in ["gz", "bz2", "zst", "lz4", "snappy", "deflate"] {
        let codec = format!("-D mapreduce.output.fileoutputformat.compress.codec={suffix}");
        let packing = sandbox.run(&format!("submit-job grep --input text --output {suffix} {codec} -- ."));
        assert!(!packing.succeeds().stderr.contains("no effect"));
        assert_eq!(sandbox.names(suffix), ["_SUCCESS".into(), format!("part-00000.{suffix}")]);
        assert_eq!(parts_by_split(&sandbox, &format!("sort --input {suffix} --split-size 1k")), [1]);
        sandbox
            .run(&format!("submit-job sort --input {suffix} --output sorted-{suffix} --reducers 2"))
            .succeeds();
        assert_eq!(sandbox.lines(&format!("sorted-{suffix}")), sorted(text.lines()));
    }
    let unpacked = Command::new("gzip").arg("-dc").arg(sandbox.path("gz/part-00000.gz")).output().unwrap();
    assert_eq!(unpacked.stdout, text.as_bytes());
}

#[test]
fn joined_gzip_is_read_to_its_end_and_truncated_gzip_fails_by_name() {
    let (sandbox, text) = (Sandbox::new(), prose(2, 500));
    sandbox.write("text", &text);
    let packed = Command::new("gzip").arg("-c").arg(sandbox.path("text")).output().unwrap().stdout;
    sandbox.write("in/twice.GZ", packed.repeat(2));
    sandbox.write("in/nothing.gz", "");
    sandbox.run("submit-job wordcount --input in --output out").succeeds();
    assert_eq!(sorted(sandbox.lines("out")), word_counts(&text.repeat(2)));
    sandbox.write("in/short.gz", &packed[..packed.len() - 1]);
    sandbox.run("submit-job wordcount --input in --output bad").exits(1).says("short.gz: it is truncated");
    let lzo = "-D mapred.output.compression.codec=com.hadoop.compression.lzo.LzoCodec";
    sandbox
        .run(&format!("submit-job sort --input text --output bad {lzo}"))
        .exits(2)
        .says("LzoCodec is unknown");
}

#[test]
fn utf16_is_one_part() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "\u{feff}a\nb\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(parts_by_split(&sandbox, "sort --input in --split-size 2"), [1]);
}

#[test]
fn csv_becomes_json_lines_and_comes_back_at_any_split_size() {
    let (sandbox, convert) = (Sandbox::new(), job_program("convert"));
    sandbox.write("sales.csv", SALES);
    let run = |options: &str| sandbox.run(&format!("submit-job {convert} {options}")).succeeds();
    run("--input sales.csv --output json --split-size 9 -- csv-to-json");
    run("--input json --output csv -- json-to-csv");
    assert_eq!(fs::read_to_string(sandbox.path("csv/part-00000.csv")).unwrap(), SALES);
    run(
        "--input sales.csv --output shops --reducers 2 -D mapreduce.output.textoutputformat.separator=: -- count-shops",
    );
    assert_eq!(sandbox.output("shops"), b"007:1\na,\nb:1\n");
}

#[test]
fn a_bad_row_fails_the_job_with_its_file_place_and_column() {
    let (sandbox, convert) = (Sandbox::new(), job_program("convert"));
    sandbox.write("sales.csv", format!("{SALES}c,wed,cheap,1\n"));
    let job = sandbox.run(&format!("submit-job {convert} --input sales.csv --output out -- csv-to-json"));
    job.exits(1)
        .says(&format!("byte {} of", SALES.len()))
        .says("sales.csv")
        .says("column \"price\" holds \"cheap\"");
}

#[test]
fn whole_files_are_one_record_each() {
    let (sandbox, convert) = (Sandbox::new(), job_program("convert"));
    sandbox.write("in/a", "one\ntwo\n");
    sandbox.write("in/b", "");
    sandbox
        .run(&format!("submit-job {convert} --input in --output out --split-size 3 -- file-sizes"))
        .succeeds();
    assert_eq!(sandbox.lines("out"), ["8", "0"]);
}

#[test]
fn the_format_decides_where_a_file_is_cut() {
    let (sandbox, convert) = (Sandbox::new(), job_program("convert"));
    sandbox.write("in", SALES);
    let csv = |option| {
        parts_by_split(&sandbox, &format!("{convert} --input in --split-size 20 {option} -- csv-to-json"))
    };
    assert_eq!((csv(""), csv("-D csv.multiline=false")), (vec![1], vec![1, 1, 1]));

    sandbox.write("lines", "a\r\nb\r\nc\n\ne");
    let job = format!("submit-job {convert} --input lines -D mapreduce.input.lineinputformat.linespermap");
    sandbox.run(&format!("{job}=2 --output out -- n-lines")).succeeds();
    let part = |index| fs::read_to_string(sandbox.path(format!("out/part-0000{index}"))).unwrap();
    assert_eq!([0, 1, 2].map(part), ["a\nb\n", "c\n\n", "e\n"]);
    sandbox.run(&format!("{job}=0 --output none -- n-lines")).exits(2).says("at least 1");
}
