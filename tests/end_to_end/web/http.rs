//! Requests with exactly the headers that a test gives them.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::start_ui;
use crate::harness::{Cluster, Process, wait_for};

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Answer {
    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        let value = self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or_else(|| panic!("no {name} in {}", self.head))
    }

    /// Checks the status, and that the page holds each of these.
    #[track_caller]
    pub fn shows(self, status: u16, wanted: &[&str]) -> Self {
        assert_eq!(self.status, status, "{}", self.body);
        for text in wanted {
            assert!(self.body.contains(text), "expected {text:?} in:\n{}", self.body);
        }
        self
    }

    #[track_caller]
    pub fn lacks(self, text: &str) -> Self {
        assert!(!self.body.contains(text), "did not expect {text:?} in:\n{}", self.body);
        self
    }
}

/// `line` is a method and a path.
pub fn send(address: &str, line: &str, headers: &[(&str, &str)], form: &str) -> Answer {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let content =
        format!("content-type: application/x-www-form-urlencoded\r\ncontent-length: {}", form.len());
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    let request = format!("{line} HTTP/1.1\r\n{headers}connection: close\r\n{content}\r\n\r\n{form}");
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    Answer { status: head.split(' ').nth(1).unwrap().parse().unwrap(), head: head.into(), body: body.into() }
}

/// A link's `HOST:PORT`, and the rest.
pub fn split(link: &str) -> (&str, &str) {
    let rest = link.strip_prefix("http://").unwrap();
    rest.split_at(rest.find('/').unwrap())
}

pub fn open(link: &str) -> Answer {
    let (address, path) = split(link);
    send(address, &format!("GET {path}"), &[("host", address)], "")
}

/// What a browser keeps once it has signed in.
pub struct Session {
    pub address: String,
    /// With both its slashes.
    pub folder: String,
    pub cookie: String,
}

impl Session {
    pub fn start(cluster: &Cluster, file: &str) -> (Process, Self) {
        let (ui, link) = start_ui(cluster, file);
        (ui, Self::sign_in(&link))
    }

    pub fn sign_in(link: &str) -> Self {
        let answer = open(link).shows(303, &[]);
        Self {
            address: split(link).0.into(),
            folder: answer.header("location").strip_suffix("cluster").unwrap().into(),
            cookie: answer.header("set-cookie").split(';').next().unwrap().into(),
        }
    }

    /// With the cookie, and no other header than these.
    pub fn send(&self, method: &str, page: &str, headers: &[(&str, &str)], form: &str) -> Answer {
        let headers = [headers, &[("cookie", &self.cookie)]].concat();
        send(&self.address, &format!("{method} {}{page}", self.folder), &headers, form)
    }

    pub fn get(&self, page: &str) -> Answer {
        self.send("GET", page, &[("host", &self.address)], "")
    }

    pub fn post(&self, page: &str, form: &str) -> Answer {
        let origin = format!("http://{}", self.address);
        self.send("POST", page, &[("host", &self.address), ("origin", &origin)], form)
    }

    #[track_caller]
    pub fn wait_for(&self, page: &str, text: &str) -> Answer {
        wait_for(text, || Some(self.get(page)).filter(|answer| answer.body.contains(text)))
    }
}
