//! DataNodes and NameNodes that die. The NameNode is never told of a dead DataNode, and goes on offering it.

use std::io::{Read, Write};
use std::net::TcpListener;

use crate::harness::{Cluster, Process, Sandbox, job_program, prose, sorted, word_counts};
use crate::server::{Hdfs, MIB, finish, numbers};

/// Runs a word count, with a fault as its maps start and another as its reduces do.
fn count_words_through(hdfs: &Hdfs, before_reading: impl FnOnce(), before_writing: impl FnOnce()) {
    let (cluster, text) = (Cluster::of(2), prose(2, 100_000));
    hdfs.write("in", &text);
    let (maps, reduces) = (cluster.hold("map"), cluster.hold("reduce"));
    // With one attempt for each task, the storage alone must get over the fault.
    let job = cluster.start(&format!(
        "submit-job {} --input {hdfs}/in --output {hdfs}/out --split-size 1m --reducers 4 {} {} \
         -D mapreduce.map.maxattempts=1 -D mapreduce.reduce.maxattempts=1 --json",
        job_program("probe"),
        maps.option,
        reduces.option
    ));
    maps.wait_for(1);
    before_reading();
    maps.release();
    reduces.wait_for(1);
    before_writing();
    reduces.release();
    let job = job.finish().succeeds().json();
    for failures in ["NUM_FAILED_MAPS", "NUM_FAILED_REDUCES"] {
        assert_eq!(job["counters"]["job"][failures].as_u64().unwrap_or(0), 0);
    }
    assert!(sorted(hdfs.output("out").lines()) == word_counts(&text));
}

#[test]
#[ignore = "needs HDFS"]
fn a_job_outlives_datanodes() {
    let hdfs = Hdfs::alone();
    count_words_through(&hdfs, || hdfs.kill_datanode("node1"), || hdfs.kill_datanode("node3"));
    for block in hdfs.blocks("out") {
        assert_eq!(sorted(block.hosts), ["node2", "node4"]);
    }
}

#[test]
#[ignore = "needs HDFS"]
fn a_job_and_an_open_file_outlive_namenodes() {
    let (hdfs, text) = (Hdfs::alone(), numbers(8 * MIB));
    let (first, rest) = text.as_bytes().split_at(7 * MIB as usize / 2);
    let mut file = hdfs.create("open", 0, 0);
    file.write_all(first).unwrap();
    count_words_through(&hdfs, || hdfs.fail_over(), || hdfs.fail_over());
    finish(file, rest);
    assert!(hdfs.read("open") == text);
}

#[test]
#[ignore = "needs HDFS"]
fn a_block_is_finished_without_the_datanodes_that_die_under_it() {
    let (hdfs, text) = (Hdfs::alone(), numbers(9 * MIB + 77));
    // More than a writer can hold back, so its block is under way.
    let (first, rest) = text.as_bytes().split_at(6 * MIB as usize);
    // Every pipeline has all four nodes, in an order of its own.
    let mut files = Vec::from_iter((0..4).map(|number| hdfs.create(&format!("file{number}"), 8 * MIB, 4)));
    files.iter_mut().for_each(|file| file.write_all(first).unwrap());
    hdfs.kill_datanode("node2");
    finish(files.remove(0), rest);
    finish(files.remove(0), b"");
    hdfs.kill_datanode("node3");
    files.into_iter().for_each(|file| finish(file, rest));
    for (number, expected) in [&text, &text[..first.len()], &text, &text].into_iter().enumerate() {
        assert!(hdfs.hadoop("fs", &format!("-cat {hdfs}/file{number}")) == expected);
    }
    for block in hdfs.blocks("file[23]") {
        assert_eq!(sorted(block.hosts), ["node1", "node4"]);
    }
}

#[test]
#[ignore = "needs HDFS"]
fn a_read_moves_to_another_replica_and_fails_only_with_the_last() {
    // More than a reader and its socket can take in ahead.
    let (hdfs, text) = (Hdfs::alone(), numbers(32 * MIB));
    finish(hdfs.create("file", 32 * MIB, 3), text.as_bytes());
    let hosts = hdfs.blocks("file").remove(0).hosts;
    let mut readers = [(); 4].map(|()| hdfs.open("file"));
    readers.iter_mut().for_each(|reader| reader.read_exact(&mut [0; 10]).unwrap());
    hosts[..2].iter().for_each(|host| hdfs.kill_datanode(host));
    for reader in readers {
        assert!(std::io::read_to_string(reader).unwrap() == text[10..]);
    }
    hdfs.kill_datanode(&hosts[2]);
    let sandbox = Sandbox::new();
    for line in [format!("fs cat {hdfs}/file"), format!("fs get {hdfs}/file copy")] {
        let failed = sandbox.run(&line).exits(1).says("no DataNode can serve");
        assert_eq!(failed.stderr.lines().count(), 1, "{}", failed.stderr);
    }
}

#[test]
#[ignore = "needs HDFS"]
fn a_namenode_that_is_down_or_silent_is_an_error() {
    let (_hdfs, sandbox) = (Hdfs::shared(), Sandbox::new());
    let timeout = "<property><name>ipc.client.rpc-timeout.ms</name><value>500</value></property>";
    sandbox.write("conf/core-site.xml", format!("<configuration>{timeout}</configuration>"));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    // Its port is ours, and nothing listens there.
    let refusing = std::net::TcpStream::connect(silent.local_addr().unwrap()).unwrap();
    for (address, cause) in
        [(refusing.local_addr().unwrap(), "refused"), (silent.local_addr().unwrap(), "Timed out")]
    {
        let job = format!("submit-job wordcount --input hdfs://{address}/in --output out");
        let job = Process::start(sandbox.command(&job).env("HADOOP_CONF_DIR", "conf"));
        job.finish().exits(2).says("no NameNode is serving").says(cause);
    }
}
