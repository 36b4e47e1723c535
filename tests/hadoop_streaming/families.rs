//! The kinds of generated job. Each fills in a [`Case`] at random.

use crate::case::Case;
use crate::harness::Sandbox;

const FAMILIES: [fn(&mut Case); 12] = [
    separators,
    repeated_keys,
    splits,
    key_field_partitioner,
    key_field_comparator,
    word_count,
    aggregate,
    text_formats,
    sequence_files,
    protocols,
    side_files,
    key_field_comparator,
];
const LIB: &str = "org.apache.hadoop.mapred.lib";
const MAPS: &str = "mapreduce.job.maps mapred.map.tasks";
const KEY_SEPARATOR: &str = "mapreduce.map.output.key.field.separator map.output.key.field.separator";
const OUTPUT_SEPARATOR: &str =
    "mapreduce.output.textoutputformat.separator mapred.textoutputformat.separator";
const COMPRESS: &str = "mapreduce.output.fileoutputformat.compress mapred.output.compress";
const CODEC: &str = "mapreduce.output.fileoutputformat.compress.codec mapred.output.compression.codec";
const SEPARATORS: [&str; 5] = ["\t", ",", "|", "::", "→"];

pub fn generate(sandbox: &Sandbox, seed: u64) -> Case<'_> {
    let mut case = Case::new(sandbox, seed);
    FAMILIES[seed as usize % FAMILIES.len()](&mut case);
    case
}

/// Lines whose first fields all differ, so that their order is defined, and a few empty ones.
fn distinct_lines(separator: &'static str) -> impl FnMut(&mut Case) -> Vec<u8> {
    let mut count = 0;
    move |case| {
        count += 1;
        let mut fields = vec![[case.word(), format!("#{count}").into()].concat()];
        fields.extend(
            (0..case.rng.usize(..4)).map(|_| if case.rng.u8(..5) == 0 { vec![] } else { case.word() }),
        );
        if count > 1 && case.rng.u8(..20) == 0 { vec![] } else { fields.join(separator.as_bytes()) }
    }
}

fn separators(case: &mut Case) {
    let separator = case.pick(&SEPARATORS);
    case.input(150, distinct_lines(separator));
    case.options(&["-mapper", "cat"]);
    case.maybe_set("stream.map.output.field.separator", &[separator]);
    case.maybe_set("stream.num.map.output.key.fields", &[0, 2, 3]);
    case.maybe_set("stream.reduce.input.field.separator", &SEPARATORS);
    case.maybe_set("stream.reduce.output.field.separator", &[separator, ""]);
    case.maybe_set("stream.num.reduce.output.key.fields", &[2, 3]);
    case.maybe_set(OUTPUT_SEPARATOR, &[";", "", " = "]);
    match case.pick(&["cat", "cat -n", "tr 'a\"' \"\r'\"", "IdentityReducer", ""]) {
        "" => {}
        "IdentityReducer" => case.options(&["-reducer", &format!("{LIB}.IdentityReducer")]),
        command => case.options(&["-reducer", command]),
    }
    case.some_reducers();
}

fn repeated_keys(case: &mut Case) {
    let key_fields = case.rng.usize(1..3);
    case.input(3000, |case| [case.word(), case.word(), case.number(false)].join(&b'\t'));
    case.set("stream.num.map.output.key.fields", key_fields);
    case.maybe_set(MAPS, &[1, 5]);
    case.options(&["-mapper", "/bin/cat", "-reducer", "cat"]);
    case.some_reducers();
    case.group = Some(Box::new(move |line| {
        line.split(|&byte| byte == b'\t').take(key_fields).collect::<Vec<_>>().join(&0)
    }));
}

fn splits(case: &mut Case) {
    case.input(200, distinct_lines("\t"));
    case.maybe_set(MAPS, &[1, 3, 7]);
    case.maybe_set("fs.local.block.size", &[700, 2048]);
    case.maybe_set("mapreduce.input.fileinputformat.split.minsize mapred.min.split.size", &[500, 3000]);
    case.maybe_set("stream.map.input.ignoreKey", &[false]);
    case.maybe_set("textinputformat.record.delimiter", &["#", "lo"]);
    let variables = case.pick(&[
        "$map_input_file $map_input_start $map_input_length $mapred_task_partition $mapred_task_is_map",
        "$mapreduce_map_input_file $mapreduce_map_input_start $mapreduce_job_maps $mapreduce_job_reduces",
    ]);
    case.options(&["-mapper", &format!("bash -c 'echo {variables}; cat'")]);
    let map_only = case.pick(&[["-reducer", "NONE"], ["-numReduceTasks", "0"]]);
    case.options(&map_only);
}

fn key_field_partitioner(case: &mut Case) {
    let separator = case.pick(&SEPARATORS);
    case.input(300, distinct_lines(separator));
    case.set(KEY_SEPARATOR, separator);
    case.set("stream.num.map.output.key.fields", 9);
    match case.pick(&[
        "",
        "1",
        "2",
        "-k1,1",
        "-k2,2",
        "-k3",
        "-k2,3 -k1.1,1.2",
        "-k 1.2,2.1",
        "-k3,3 -k2.2,2",
        "-r",
    ]) {
        "" => {}
        count @ ("1" | "2") => case.set("num.key.fields.for.partition", count),
        options => case
            .set("mapreduce.partition.keypartitioner.options mapred.text.key.partitioner.options", options),
    }
    case.options(&["-mapper", "cat", "-partitioner", &format!("{LIB}.KeyFieldBasedPartitioner")]);
    case.options(&["-numReduceTasks", "5"]);
}

fn key_field_comparator(case: &mut Case) {
    let (separator, mut count) = (case.pick(&["\t", ",", "|"]), 0);
    let flag = case.pick(&["ties", "ties", "-r", "-rn", "", "", ""]);
    case.input(400, |case| {
        count += 1;
        [case.word(), case.number(flag != "ties"), case.word(), format!("{count}").into()]
            .join(separator.as_bytes())
    });
    case.set(KEY_SEPARATOR, separator);
    case.set("stream.num.map.output.key.fields", 4);
    let class = case.pick(&[LIB, "org.apache.hadoop.mapreduce.lib.partition"]);
    let names = "mapreduce.job.output.key.comparator.class mapred.output.key.comparator.class";
    case.set(names, format!("{class}.KeyFieldBasedComparator"));
    let spans =
        ["-k1,1", "-k1,1r", "-k2,2n", "-k2n,2r", "-k2,2", "-k3.1,3.2", "-k 3,3r", "-k1.2,2.1", "-k3r"];
    let options = match flag {
        "ties" => {
            case.group = Some(Box::new(move |line| {
                let field = line.split(|&byte| byte == separator.as_bytes()[0]).nth(1).unwrap();
                (str::from_utf8(field).unwrap().parse::<f64>().unwrap() + 0.0).to_be_bytes().into()
            }));
            case.pick(&["-k2,2nr", "-k2nr", "-n -k2,2", "-nr -k2,2"]).into()
        }
        _ => format!("{flag} {} {} -k4,4n", case.pick(&spans), case.pick(&spans)),
    };
    case.set("mapreduce.partition.keycomparator.options mapred.text.key.comparator.options", options);
    case.options(&["-mapper", "cat", "-reducer", "cat"]);
    if case.rng.bool() {
        case.set("mapreduce.partition.keypartitioner.options", "-k1,1");
        case.options(&["-partitioner", &format!("{LIB}.KeyFieldBasedPartitioner")]);
    }
    case.some_reducers();
}

fn word_count(case: &mut Case) {
    let sum = r#"awk -F\t '$1 "" != key { if (NR > 1) print key FS total; key = $1; total = 0 } { total += $2 }
        END { print NR ? key FS total : "nothing" }'"#;
    case.input(2000, |case| (0..case.rng.usize(..5)).map(|_| case.word()).collect::<Vec<_>>().join(&b' '));
    case.options(&["-mapper", r#"awk '{ for (i = 1; i <= NF; i++) print $i "\t1" }'"#, "-reducer", sum]);
    let reducers = case.pick(&["1", "3", "11"]);
    case.options(&["-cmdenv", "LC_ALL=C", "-numReduceTasks", reducers]);
    for option in [&["-combiner", sum][..], &["-lazyOutput"]] {
        if case.rng.bool() {
            case.options(option);
        }
    }
    case.maybe_set(COMPRESS, &["true", "TRUE", "false"]);
    case.maybe_set(CODEC, &["org.apache.hadoop.io.compress.GzipCodec"]);
}

fn aggregate(case: &mut Case) {
    case.input(500, |case| {
        let (long, text) =
            (case.rng.i64(-1000..1 << 40).to_string(), case.pick(&["a", "b c", "é", "😀", "～", ""]));
        let (kind, value) = match case.rng.u8(..4) {
            0 => (case.pick(&["LongValueSum", "LongValueMax", "LongValueMin", "longvaluesum"]), long),
            1 => ("DoubleValueSum", case.pick(&["0.5", "-3", "1e7", "0.000244140625"]).into()),
            2 => (case.pick(&["StringValueMax", "StringValueMin", "UniqValueCount"]), text.into()),
            _ => ("ValueHistogram", format!("{text}{}", case.pick(&["", "\t3"]))),
        };
        format!("{kind}:{}\t{value}", case.pick(&["k", "k:2", "ключ", ""])).into()
    });
    let reducer = case.pick(&["aggregate", "AGGREGATE"]);
    case.options(&["-mapper", "cat", "-reducer", reducer]);
    case.some_reducers();
}

fn text_formats(case: &mut Case) {
    let (separator, kind) = (case.pick(&["\t", ","]), case.seed / 12 % 5);
    let text = case.text(if kind == 1 { 12 } else { 100 }, distinct_lines(separator));
    case.maybe_set("stream.map.input.field.separator", &SEPARATORS);
    case.input_file(if kind == 4 {
        b"<all>\n<r>1</r> <r>2\n\tb</r>x<r></r>\n</all>".repeat(9)
    } else {
        text
    });
    match kind {
        0 => {
            let names = "mapreduce.input.keyvaluelinerecordreader.key.value.separator key.value.separator.in.input.line";
            case.maybe_set(names, &[",", ",x"]);
            case.options(&["-inputformat", "KeyValueTextInputFormat", "-mapper", "cat"]);
            return case.some_reducers();
        }
        1 => {
            case.maybe_set(
                "mapreduce.input.lineinputformat.linespermap mapred.line.input.format.linespermap",
                &[2, 5],
            );
            case.options(&["-inputformat", &format!("{LIB}.NLineInputFormat"), "-mapper", "cat"]);
        }
        2 => {
            case.input(30, distinct_lines(separator));
            case.options(&["-inputformat", &format!("{LIB}.CombineTextInputFormat"), "-mapper", "wc"]);
        }
        3 => {
            if case.rng.bool() {
                case.options(&["-mapper", &format!("{LIB}.IdentityMapper")]);
            }
            return case.some_reducers();
        }
        _ => case.options(&["-inputreader", "StreamXmlRecordReader,begin=<r>,end=</r>", "-mapper", "cat"]),
    }
    case.options(&["-reducer", "NONE"]);
}

/// `mrs` writes the input of those that read one, so both sides read its files.
fn sequence_files(case: &mut Case) {
    let output_format = "org.apache.hadoop.mapred.SequenceFileOutputFormat";
    let text = case.text(200, distinct_lines("\t"));
    let io = case.pick(&["text", "rawbytes", "typedbytes"]);
    if case.rng.bool() {
        case.input_file(text);
        case.options(&["-io", io, "-outputformat", output_format, "-mapper", "cat", "-reducer", "cat"]);
        case.maybe_set(COMPRESS, &[true]);
        case.maybe_set(
            "mapreduce.output.fileoutputformat.compress.type mapred.output.compression.type",
            &["BLOCK"],
        );
        return case.some_reducers();
    }
    let (source, input) = (case.path("text"), case.path("in"));
    case.sandbox.write(&source, text);
    let mapper = case.pick(&["-mapper cat", ""]);
    let job =
        format!("streaming -input {source} -output {input} -outputformat {output_format} -io {io} {mapper}");
    case.sandbox.run(&job).succeeds();
    let formats = ["SequenceFileInputFormat", "SequenceFileAsTextInputFormat", "AutoInputFormat"];
    let format = case.pick(&formats);
    case.maybe_set("stream.map.input", &["rawbytes", "typedbytes"]);
    case.options(&["-input", &input, "-inputformat", format, "-mapper", "od -An -c", "-reducer", "NONE"]);
}

fn protocols(case: &mut Case) {
    let text = case.text(100, distinct_lines("\t"));
    case.input_file(text);
    let io = case.pick(&["keyonlytext", "rawbytes", "typedbytes", "TypedBytes"]);
    match case.rng.u8(..4) {
        0 => case.options(&["-io", io, "-mapper", "cat", "-reducer", "cat"]),
        1 => {
            case.set("stream.map.input", io);
            case.set("stream.map.output", io);
            case.options(&["-mapper", "cat", "-reducer", "cat"]);
        }
        2 => {
            case.set("stream.reduce.input", io);
            case.maybe_set("stream.reduce.output", &["keyonlytext"]);
            case.options(&["-mapper", "cat", "-reducer", "od -An -c"]);
        }
        _ => {
            let objects = r"\11\3\0\0\0\7\2\1\1\377\377\10\0\0\0\2\6\100\11\0\0\0\0\0\0\0\0\0\0\2\12\376";
            case.set("stream.map.output", "typedbytes");
            case.options(&["-mapper", &format!(r#"bash -c 'cat >/dev/null; printf "{objects}"'"#)]);
        }
    }
    case.some_reducers();
}

fn side_files(case: &mut Case) {
    case.input(50, distinct_lines("\t"));
    let (data, link) = (case.script("data", "shipped\n").0, format!("link{}", case.seed));
    case.generic("-files", format!("{data}#{link}"));
    case.set("my.own-setting", "a b=c");
    let first_line = case.pick(&["#!/bin/sh\n", "#!/usr/bin/env bash\n", ""]);
    let ending = case.pick(&["", "", "exit 3"]);
    let mapper = format!(
        "{first_line}cat
        echo \"task$mapred_task_partition $(cat {link}) $GREETING $my_own_setting $1\"
        echo reporter:counter:group,name,1 >&2
        folder=${{mapreduce_task_output_dir#file:}}
        mkdir -p $folder && echo \"$map_input_start\" > \"$folder/side-$mapred_task_partition\"
        {ending}"
    );
    let (path, name) = case.script("mapper", &mapper);
    let program = case.pick(&[&path[..], &name]).to_owned();
    case.options(&[
        "-file",
        &path,
        "-mapper",
        &format!("{program} 'an argument'"),
        "-cmdenv",
        "GREETING=hello",
    ]);
    if case.rng.bool() {
        case.set("stream.non.zero.exit.is.failure", false);
    } else if !ending.is_empty() {
        case.exit_code = 1;
    }
    let reducers = case.pick(&["0", "2"]);
    case.options(&["-numReduceTasks", reducers]);
}
