//! One SeaweedFS for all the tests, and curl as a client that shares no code with `mrs`.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use crate::harness::wait_until;

pub const KEY_ID: &str = "tester";
pub const SECRET: &str = "the-testers-secret";

/// Its input ends when the tests' process does, however that ends.
const SUPERVISOR: &str = r#""$@" >log 2>&1 & read -r _; kill -9 $!; wait; rm -rf "$PWD""#;

pub static SERVER: LazyLock<Server> = LazyLock::new(Server::start);

pub struct Server {
    pub port: u16,
    _supervisor: Child,
}

fn installed(program: &str) -> PathBuf {
    let folder = std::env::var_os("MRS_TEST_SERVERS").map(PathBuf::from);
    let path = folder.map(|folder| folder.join("s3/bin").join(program));
    path.filter(|path| path.exists()).expect("SeaweedFS is missing; run these tests with tests/servers/run")
}

impl Server {
    fn start() -> Self {
        let (weed, folder) = (installed("weed"), tempfile::tempdir().unwrap().keep());
        let identities = serde_json::json!({"identities": [{
            "name": "tester",
            "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}],
            "actions": ["Admin", "Read", "Write", "List"],
        }]});
        std::fs::write(folder.join("identities.json"), identities.to_string()).unwrap();
        let options = ["s3", "master", "volume", "filer"]
            .map(|part| [format!("{part}.port"), format!("{part}.port.grpc")]);
        let listeners: Vec<_> = (0..8).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
        let ports: Vec<_> = listeners.into_iter().map(|free| free.local_addr().unwrap().port()).collect();
        let supervisor = Command::new("sh")
            .args(["-c", SUPERVISOR, "sh"])
            .arg(weed)
            .args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"])
            .args(["-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=1000"])
            .args(["-s3", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-s3.config=identities.json"])
            .args(["-s3.localSocket=s3.socket", "-filer.localSocket=filer.socket"])
            .args(options.as_flattened().iter().zip(&ports).map(|(option, port)| format!("-{option}={port}")))
            .current_dir(&folder)
            .env_clear()
            .envs([("HOME", folder.as_os_str()), ("TMPDIR", folder.as_os_str())])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let server = Self { port: ports[0], _supervisor: supervisor };
        wait_until("SeaweedFS to store an object", || {
            server.curl("ready", &["-XPUT"]);
            server.curl("ready/ready", &["-XPUT", "--data-binary", "ready"]).is_some()
        });
        server
    }

    /// The body of the answer, if that is a success. `target` is escaped, and its query is in name order.
    pub fn curl(&self, target: &str, options: &[&str]) -> Option<String> {
        let output = Command::new(installed("curl"))
            .args(["--disable", "--silent", "--fail", "--fail-early", "--noproxy", "*", "--max-time", "100"])
            .args(["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", &format!("{KEY_ID}:{SECRET}")])
            .args(["--header", "content-type: application/octet-stream"])
            .args(options)
            .arg(format!("http://127.0.0.1:{}/{target}", self.port))
            .output()
            .unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }
}
