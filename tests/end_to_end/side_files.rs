//! Side files and archives.

use std::io::Write;
use std::path::Path;

use tar::EntryType;
use zip::write::SimpleFileOptions;

use crate::harness::{Cluster, Finished, job_program};

/// Runs the job that shows each named file's content and real path.
fn show(cluster: &Cluster, names: &str, options: &str) -> Finished {
    cluster.write("in", names);
    let _ = std::fs::remove_dir_all(cluster.path("out"));
    cluster.run(&format!("submit-job {} --input in --output out {options}", job_program("chain")))
}

/// From each entry's kind, name, and content or target.
fn tar(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(kind, name, text) in entries {
        let (mut header, content) = (tar::Header::new_gnu(), if kind.is_file() { text } else { "" });
        // The builder's own setter would refuse the names under test.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        if !kind.is_file() {
            header.set_link_name_literal(text).unwrap();
        }
        header.set_entry_type(kind);
        header.set_mode(0o555);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip(link: Option<(&str, &str)>, name: &str, content: &str) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    if let Some((name, target)) = link {
        archive.add_symlink(name, target, SimpleFileOptions::default()).unwrap();
    }
    archive.start_file(name, SimpleFileOptions::default()).unwrap();
    archive.write_all(content.as_bytes()).unwrap();
    archive.finish().unwrap().into_inner()
}

#[test]
fn they_are_linked_into_the_working_folder_from_the_trackers_cache() {
    let cluster = Cluster::of(1);
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&tar(&[(EntryType::Directory, "d", ""), (EntryType::Regular, "d/b", "2")])).unwrap();
    cluster.write("words.txt", "1");
    cluster.write("model.TGZ", packed.finish().unwrap());
    cluster.write("lib.zip", zip(None, "c", "3"));
    let run = || {
        let options = "--file 'words.txt#a' --archive 'model.TGZ#model' --archive lib.zip";
        show(&cluster, "a\nmodel/d/b\nlib.zip/c\n", options).succeeds();
        cluster.lines("out")
    };
    let first = run();
    for (line, content) in first.iter().zip(["1", "2", "3"]) {
        let path = Path::new(line.strip_prefix(&format!("{content}\t")).unwrap());
        assert!(
            path.starts_with(cluster.path("work-node1")) && path.metadata().unwrap().permissions().readonly()
        );
    }
    assert_eq!((first.len(), &first), (3, &run()));
    cluster.write("words.txt", "changed");
    assert!(run()[0].starts_with("changed\t"));
}

#[test]
fn mistakes_are_refused_before_anything_runs() {
    let cluster = Cluster::of(0);
    for (options, cause) in [
        ("--file missing", "cannot read"),
        ("--file tmp", "pack a folder as an archive"),
        ("--file in --file in", "two side files are named"),
        ("--file 'in#..'", "cannot be the name of a side file"),
        ("--archive in", "must end in .tar"),
    ] {
        show(&cluster, "", options).exits(2).says(cause);
    }
}

#[test]
fn an_archive_cannot_unpack_outside_its_folder() {
    let cluster = Cluster::of(1);
    cluster.write("outside/kept", "");
    let outside = cluster.path("outside").display().to_string();
    let (link, climbing) = ((EntryType::Symlink, "link", &outside[..]), "../../../../outside/new");
    for (name, archive) in [
        ("a.tar", tar(&[(EntryType::Regular, climbing, "x")])),
        ("a.tar", tar(&[(EntryType::Regular, &format!("{outside}/new"), "x")])),
        ("a.tar", tar(&[link, (EntryType::Regular, "link/new", "x")])),
        ("a.tar", tar(&[link, (EntryType::Directory, "link", "")])),
        ("a.tar", tar(&[(EntryType::Link, "hard", &format!("{outside}/kept"))])),
        ("a.zip", zip(None, climbing, "x")),
        ("a.zip", zip(Some(("link", &outside)), "link/new", "x")),
        ("a.tgz", b"no archive at all".into()),
    ] {
        cluster.write(name, archive);
        show(&cluster, "", &format!("--archive {name}")).exits(1).says("cannot unpack the archive");
        assert_eq!(cluster.names("outside"), ["kept"]);
    }
}
