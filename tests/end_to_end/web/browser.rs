//! The UI as a user meets it. These need Debian's `chromium` and `chromium-driver`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use super::chromium::Chromium;
use super::{ADMIN, MARKUP, gate_state, run_job_with_markup, start_ui};
use crate::harness::{Cluster, Process};

/// Also returns the address of the pages' folder.
fn sign_in(cluster: &Cluster) -> (Process, Chromium, String) {
    let ((ui, link), browser) = (start_ui(cluster, ADMIN), Chromium::start());
    browser.resize(1280);
    browser.go(&link);
    browser.wait_for("Active trackers");
    let folder = browser.evaluate("new URL('.', location).href").as_str().unwrap().into();
    (ui, browser, folder)
}

#[test]
#[ignore = "needs Chromium"]
fn an_admin_watches_a_job_kills_it_and_works_the_gate() {
    let mut cluster = Cluster::of(1);
    let (ui, browser, _) = sign_in(&cluster);

    // What is typed, and where, outlasts an update.
    browser.click("nav a[href=jobs]");
    browser.wait_for("No job matches");
    browser.type_in("input[type=search]", "sle");
    let id = cluster.detach("sleep -- --maps 2 --each 1h");
    browser.wait_for(&id);
    assert_eq!(browser.evaluate("document.activeElement.value"), "sle");

    browser.click("a[href^='job?']");
    browser.wait_for("1 running");
    assert_eq!(browser.evaluate("document.querySelector('.timeline rect').getBBox().width > 0"), true);
    browser.click("a[href^=kill]");
    browser.wait_for("Kill this job?");
    assert_eq!(cluster.json(&format!("job status {id}"))["state"], "running");
    browser.click("button");
    browser.wait_for("Killed.");

    browser.click("nav a[href=cluster]");
    browser.wait_for("Close the gate");
    browser.click("a[href=close-gate]");
    browser.wait_for("Reason");
    browser.type_in("input", "new disks\n");
    browser.wait_for("The gate is closed.");
    assert_eq!(cluster.json("gate status")["reason"], "new disks");
    browser.click(".banner a");
    browser.wait_for("Open the cluster's gate?");
    browser.click("button");
    browser.wait_for("Close the gate");
    assert_eq!(gate_state(&cluster), "open");

    cluster.jobtracker = None;
    browser.wait_for("Not up to date: cannot reach the JobTracker");
    cluster.restart_jobtracker();
    cluster.add_tracker("node2", "");
    browser.wait_for("node2");
    assert_eq!(browser.evaluate("document.getElementById('stale').textContent"), "");
    drop(ui);
    browser.wait_for("mrs ui has stopped");
}

#[test]
#[ignore = "needs Chromium"]
fn pages_fit_a_narrow_window_load_nothing_from_elsewhere_and_keep_text_as_text() {
    let cluster = Cluster::of(2);
    let id = run_job_with_markup(&cluster);
    cluster.run(&format!("gate close --reason '{MARKUP}'")).succeeds();
    let (_ui, browser, folder) = sign_in(&cluster);
    browser.resize(500);
    for page in ["cluster", "trackers", "jobs", "job", "attempts", "logs", "migration", "kill"] {
        browser.go(&format!("{folder}{page}?id={id}"));
        browser.wait_for(MARKUP);
        for check in [
            "document.querySelectorAll('img').length == 1",
            "document.documentElement.scrollWidth <= innerWidth",
            "getComputedStyle(document.querySelector('.card')).borderTopStyle == 'solid'",
            "performance.getEntriesByType('resource').every(it => it.name.startsWith(origin + '/'))",
        ] {
            assert_eq!(browser.evaluate(check), true, "{page}: {check}");
        }
    }
}

/// Serves one page at every path of another loopback port, and passes on the headers that it gets.
fn serve_elsewhere(page: String) -> (String, mpsc::Receiver<String>) {
    let (listener, (headers, received)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = format!("http://{}/", listener.local_addr().unwrap());
    let answer = format!("HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n{page}");
    std::thread::spawn(move || {
        for mut stream in listener.incoming().take(20).flatten() {
            let (headers, answer) = (headers.clone(), answer.clone());
            std::thread::spawn(move || {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                lines.take_while(|line| !line.is_empty()).for_each(|line| drop(headers.send(line)));
                stream.write_all(answer.as_bytes())
            });
        }
    });
    (address, received)
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_on_another_port_gets_no_cookie_and_cannot_close_the_gate() {
    let cluster = Cluster::of(0);
    let (_ui, browser, folder) = sign_in(&cluster);
    let (elsewhere, headers) = serve_elsewhere(format!(
        "<form method=post action={folder}close-gate><button>Try it</button></form>"
    ));
    browser.evaluate(&format!("location.assign('{elsewhere}')"));
    browser.wait_for("Try it");
    let headers = headers.try_iter().collect::<String>().to_lowercase();
    let secret = folder.rsplit('/').nth(1).unwrap();
    assert!(
        headers.contains("host:") && !headers.contains("cookie") && !headers.contains(secret),
        "{headers}"
    );
    browser.click("button");
    browser.wait_for("answers only its own pages");
    assert_eq!(gate_state(&cluster), "open");
}
