//! What cannot run is refused at once, by name, with exit code 2 and nothing left behind.

use crate::harness::Sandbox;

#[test]
fn each_mistake_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "x\n");
    sandbox.write("packed/a.XZ", "x");
    sandbox.write("loop/file", "x");
    std::os::unix::fs::symlink(".", sandbox.path("loop/again")).unwrap();
    for (line, named) in [
        ("wordcount --input nowhere --output out", "nowhere does not exist"),
        ("wordcount --input 'in*.csv' --output out", "in*.csv matches no file"),
        ("wordcount --input 'in[' --output out", "not a valid pattern"),
        ("wordcount --input /dev/null --output out", "/dev/null is not a regular file"),
        ("wordcount --input /proc/cpuinfo --output out", "save its data to a file"),
        ("wordcount --input loop --output out", "loop/again leads back"),
        ("wordcount --input packed --output out", "a.XZ is packed or compressed"),
        ("wordcount --input ftp://example.org/in --output out", "ftp://example.org/in"),
        ("wordcount --input warehouse:///in --output out", "--warehouse"),
        ("wordcount --output out", "--input is required"),
        ("wordcount --input in", "--output is required"),
        ("wordcount --input in --output in/out", "in/out"),
        ("wordcount --input in --output out --reducer 2", "--reducer"),
        ("wordcount --input in --output out --reducers 0", "--reducers must be"),
        ("wordcount --input in --output out --split-size 0", "--split-size"),
        ("wordcount --input in --output out --memory lots", "--memory"),
        ("wordcount --input in --output out --memory 1k", "--memory must be at least"),
        ("wordcount --input in --output out --memory 900t", "lower --memory"),
        ("wordcount --input in --output out --priority soon", "very_high"),
        ("wordcount --input in --output out --queue fast", "no queue \"fast\""),
        ("wordcount --input in --output out -D mapred.task.timeout=soon", "mapred.task.timeout=soon"),
        ("wordcount --input in --output out --detach", "--detach needs a cluster"),
        ("wordcount --input in --output out -- extra", "extra"),
        ("wordcont --input in --output out", "wordcount, sort"),
        ("./in --input in --output out", "not a program built on mr-api"),
        ("/bin/cat --input in --output out", "not a program built on mr-api"),
        ("join --input in --output out", "exactly 2 --input"),
        ("grep --input in --output out", "REGEX"),
        ("grep --input in --output out -- '('", "unclosed group"),
        ("sleep -- --maps 99999999", "limit of 2000000 maps"),
    ] {
        sandbox.run(&format!("submit-job {line}")).exits(2).says(named);
    }
    assert!(!sandbox.path("out").exists());
    sandbox.assert_tidy();
}

#[test]
fn commands_that_need_a_cluster_say_how_to_name_one() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.toml", "title = 3");
    sandbox.run("job list").exits(2).says("--cluster");
    sandbox.run("job list --cluster missing.toml").exits(2).says("missing.toml");
    sandbox.run("job list --cluster notes.toml").exits(2).says("not a cluster file");
}
