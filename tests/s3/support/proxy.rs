//! Stands between `mrs` and the real server, to break the requests that a test chooses.

use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::harness::wait_until;

const LAST_HEADER: &str = "connection: close\r\n\r\n";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Neither passes the request on nor answers.
    Stall,
    /// Passes the request on, and never answers.
    StallAnswer,
    /// Passes the request on, and hangs up after this many bytes of the answer.
    Cut(u64),
    Answer(u16),
    /// Answers as the server would have before any of the listed keys were written.
    EmptyListing,
}

struct Rule {
    pattern: String,
    fault: Fault,
    times: usize,
}

#[derive(Default)]
struct State {
    rules: Vec<Rule>,
    /// Each request's first line.
    seen: Vec<String>,
    faults_made: usize,
}

pub struct Proxy {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

/// Whether a request's first line holds each word of the pattern.
fn matches(pattern: &str, line: &str) -> bool {
    pattern.split(' ').all(|word| line.contains(word))
}

impl Proxy {
    pub fn to(server: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let state = proxy.state.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                let state = state.clone();
                std::thread::spawn(move || relay(&client, server, &state));
            }
        });
        proxy
    }

    /// Spoils the next `times` requests that match.
    pub fn spoil(&self, pattern: &str, times: usize, fault: Fault) {
        self.state.lock().unwrap().rules.push(Rule { pattern: pattern.into(), fault, times });
    }

    pub fn mend(&self) {
        self.state.lock().unwrap().rules.clear();
    }

    pub fn count(&self, pattern: &str) -> usize {
        self.state.lock().unwrap().seen.iter().filter(|line| matches(pattern, line)).count()
    }

    #[track_caller]
    pub fn wait_for_faults(&self, count: usize) {
        wait_until("requests to be spoiled", || self.state.lock().unwrap().faults_made >= count);
    }
}

/// Serves one request.
fn relay(mut client: &TcpStream, server: u16, state: &Mutex<State>) -> io::Result<()> {
    let mut incoming = BufReader::new(client);
    let head: Vec<_> =
        (&mut incoming).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(line) = head.first() else { return Ok(()) };
    let length = head.iter().find_map(|header| header.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    incoming.read_exact(&mut body)?;
    let fault = {
        let mut state = state.lock().unwrap();
        state.seen.push(line.clone());
        state.rules.iter_mut().find(|rule| rule.times > 0 && matches(&rule.pattern, line)).map(|rule| {
            rule.times -= 1;
            rule.fault
        })
    };
    let canned = |status: u16, body: &str| -> Box<dyn Read> {
        let length = body.len();
        Box::new(Cursor::new(format!(
            "HTTP/1.1 {status} X\r\ncontent-length: {length}\r\n{LAST_HEADER}{body}"
        )))
    };
    let mut answer = match fault {
        Some(Fault::Stall) => Box::new(io::empty()),
        Some(Fault::Answer(status)) => canned(status, ""),
        Some(Fault::EmptyListing) => canned(200, "<ListBucketResult/>"),
        _ => {
            let mut server = TcpStream::connect(("127.0.0.1", server))?;
            server
                .write_all(&[format!("{}\r\n{LAST_HEADER}", head.join("\r\n")).as_bytes(), &body].concat())?;
            // The request has had its effect once the answer starts.
            server.peek(&mut [0])?;
            Box::new(server)
        }
    };
    state.lock().unwrap().faults_made += usize::from(fault.is_some());
    match fault {
        Some(Fault::Stall | Fault::StallAnswer) => io::copy(&mut incoming, &mut io::sink()),
        Some(Fault::Cut(bytes)) => io::copy(&mut answer.take(bytes), &mut client),
        _ => io::copy(&mut answer, &mut client),
    }
    .map(drop)
}
