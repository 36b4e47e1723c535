//! Who gets in, what they may do, and what other sites and jobs' text cannot.

use rustix::process::Signal;

use super::http::{Session, open, send};
use super::{ADMIN, MARKUP, gate_state, nth_link, run_job_with_markup, start_ui};
use crate::harness::{Cluster, Sandbox, wait_for};

#[test]
fn a_link_signs_in_once_and_is_followed_by_another() {
    let cluster = Cluster::of(0);
    let (ui, link) = start_ui(&cluster, ADMIN);
    assert!(link.starts_with("http://127.0.0.1:"), "{link}");
    for wrong in [&format!("{link}0"), &link[..link.len() - 32], link.split('?').next().unwrap()] {
        open(wrong).shows(401, &[]);
    }
    let session = Session::sign_in(&link);
    open(&link).shows(401, &["does not work any more"]);
    Session::sign_in(&nth_link(&ui, 1)).get("cluster").shows(200, &[]);
    session.get("cluster").shows(200, &["No tracker has connected"]);

    let port = session.address.split(':').nth(1).unwrap();
    cluster.run(&format!("ui --port {port}")).exits(2).says("choose another port");
    Sandbox::new().run("ui").exits(2).says("no cluster is named");
    ui.signal(Signal::INT);
    ui.finish().succeeds();
}

#[test]
fn cluster_up_prints_a_link() {
    let sandbox = Sandbox::new();
    let up = sandbox.start("cluster up --json --trackers 2 --racks 2");
    let started: serde_json::Value = wait_for("the link", || serde_json::from_str(&up.stdout()).ok());
    let link = started["ui"].as_str().unwrap();
    up.wait_for_message(link);
    Session::sign_in(link).get("cluster").shows(200, &["/rack1", "/rack2", "node2"]);
    up.wait_for_message("the link for another");
    up.signal(Signal::INT);
    up.finish().succeeds();
}

#[test]
fn pages_need_both_the_cookie_and_its_folder_which_other_ports_do_not_learn() {
    let cluster = Cluster::of(0);
    let ((ui, ours), (_other, theirs)) = (Session::start(&cluster, ADMIN), Session::start(&cluster, ADMIN));
    let cookie = open(&nth_link(&ui, 1)).header("set-cookie").to_owned();
    assert_eq!(cookie, format!("{}; Path={}; HttpOnly; SameSite=Lax", ours.cookie, ours.folder));
    assert!(ours.folder.len() > 32 && ours.folder != theirs.folder);

    let get = |path: &str, cookie: &str| {
        send(&ours.address, &format!("GET {path}"), &[("host", &ours.address), ("cookie", cookie)], "")
    };
    for path in ["/", "/cluster", "/sign-in", &format!("{}cluster", theirs.folder)] {
        let answer = get(path, &ours.cookie).shows(401, &[]).lacks(&ours.folder);
        assert!(!answer.head.contains(&ours.folder));
    }
    for page in
        ["cluster", "trackers", "jobs", "job", "attempts", "logs", "migration", "kill", "open-gate", "x"]
    {
        for cookie in ["", "mrs=", &theirs.cookie] {
            get(&format!("{}{page}", ours.folder), cookie).shows(401, &["Not signed in"]);
        }
    }
    // Another port can add cookies, which must not lock the user out.
    get(&format!("{}cluster", ours.folder), &format!("mrs=é; {}; x", ours.cookie)).shows(200, &[]);
}

#[test]
fn other_sites_are_refused_even_with_the_cookie() {
    let cluster = Cluster::of(0);
    let (_ui, session) = Session::start(&cluster, ADMIN);
    let (host, secure) = (("host", &session.address[..]), format!("https://{}", session.address));
    session.send("POST", "close-gate", &[host], "").shows(403, &[]);
    for origin in ["http://other.example", "http://127.0.0.1:1", "http://127.0.0.1", "null", "", &secure] {
        for method in ["GET", "POST"] {
            session.send(method, "close-gate", &[host, ("origin", origin)], "").shows(403, &["Refused"]);
        }
    }
    // A site whose own name has been pointed at loopback.
    for name in ["other.example", "127.0.0.1.other.example", "localhost.other.example:80"] {
        session.send("GET", "cluster", &[("host", name)], "").shows(403, &[]);
        let headers = [("host", name), ("origin", &format!("http://{name}"))];
        session.send("POST", "close-gate", &headers, "").shows(403, &[]);
    }
    let question = session.get("close-gate").shows(200, &["Close the cluster's gate?"]);
    assert!(question.header("content-security-policy").contains("frame-ancestors 'none'"));
    assert_eq!(question.header("referrer-policy"), "same-origin");
    assert_eq!(gate_state(&cluster), "open");

    let through_tunnel = [("host", "localhost:9"), ("origin", "http://localhost:9")];
    session.send("POST", "close-gate", &through_tunnel, "").shows(303, &[]);
    assert_eq!(gate_state(&cluster), "closed");
}

#[test]
fn the_ui_has_the_rights_of_its_cluster_file() {
    let cluster = Cluster::of(0);
    for (name, role) in [("ann", "submitter"), ("bob", "submitter"), ("vic", "viewer"), ("box", "tracker")] {
        cluster.run(&format!("access grant {name} --role {role}")).succeeds();
    }
    cluster.run("ui --cluster box.toml").exits(2).says("has the tracker role");
    let [(_a, ann), (_b, bob), (_v, vic), (_e, admin)] =
        ["ann.toml", "bob.toml", "vic.toml", ADMIN].map(|file| Session::start(&cluster, file));
    let [first, second] = [(); 2].map(|()| cluster.detach("sleep --cluster ann.toml"));

    for (user, refusal) in [(&vic, "needs the submitter role"), (&bob, "belongs to ann")] {
        user.get(&format!("job?id={first}")).shows(200, &["by ann"]).lacks("kill?");
        user.get(&format!("logs?id={first}")).shows(200, &["only its owner and admins"]);
        user.post(&format!("kill?id={first}"), "").shows(403, &[refusal]);
    }
    for user in [&vic, &ann] {
        user.get("cluster").shows(200, &[]).lacks("close-gate");
        user.post("close-gate", "").shows(403, &["needs the admin role"]);
        user.post("open-gate", "").shows(403, &["needs the admin role"]);
    }
    for (user, job) in [(&ann, &first), (&admin, &second)] {
        user.get(&format!("job?id={job}")).shows(200, &["kill?"]);
        user.get(&format!("kill?id={job}")).shows(200, &["Kill this job?"]);
        assert_eq!(cluster.json(&format!("job status {job}"))["state"], "queued");
        user.post(&format!("kill?id={job}"), "").shows(303, &[]);
        cluster.run(&format!("job wait {job}")).exits(1).says("killed");
    }
    cluster.run("access revoke vic").succeeds();
    vic.get("jobs").shows(403, &["revoked"]).lacks(&first);
}

#[test]
fn what_users_write_stays_text_and_secrets_stay_hidden() {
    let cluster = Cluster::of(1);
    let id = run_job_with_markup(&cluster);
    cluster.run(&format!("gate close --reason '{MARKUP}'")).succeeds();
    let (_ui, session) = Session::start(&cluster, ADMIN);
    let escaped = "&quot;&gt;&lt;/title&gt;&lt;/pre&gt;&lt;img src=x onerror=document.title=1&gt;&amp;amp;";
    let encoded: String = MARKUP.bytes().map(|byte| format!("%{byte:02x}")).collect();
    // The banner has it once. A job's pages add their title and heading.
    for (page, times) in [
        ("cluster".into(), 2),
        ("migration".into(), 2),
        ("open-gate".into(), 1),
        (format!("jobs?q={encoded}"), 3),
        (format!("trackers?rack={encoded}"), 3),
        (format!("job?id={id}"), 7),
        (format!("logs?id={id}"), 5),
        (format!("attempts?id={id}&host={encoded}"), 4),
        (format!("kill?id={id}"), 1),
    ] {
        let answer = session.get(&page).shows(200, &[]).lacks("<img src=x").lacks("hunter2");
        assert!(answer.body.matches(escaped).count() >= times, "{page}: {}", answer.body);
    }
    session.get(&format!("job?id={id}")).shows(200, &["db.password", "hidden"]);
    session.get(&format!("job?id={encoded}")).shows(404, &["&lt;img"]).lacks("<img src=x");
}
