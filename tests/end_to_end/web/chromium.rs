//! Headless Chromium, which can reach nothing but 127.0.0.1.

use std::process::Command;

use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::harness::{Process, Sandbox, wait_for, wait_until};

const OPTIONS: [&str; 10] = [
    "--headless",
    // CI may run as root.
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    // It then ends with its driver.
    "--remote-debugging-pipe",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Chromium {
    client: Client,
    runtime: Runtime,
    _driver: Process,
    _home: Sandbox,
}

impl Chromium {
    pub fn start() -> Self {
        let home = Sandbox::new();
        let mut command = Command::new("chromedriver");
        let driver = Process::start(
            command.arg("--port=0").env("HOME", home.path("")).env("TMPDIR", home.path("tmp")),
        );
        let port: u16 = wait_for("chromedriver", || {
            driver.stdout().split_once("successfully on port ")?.1.split_once('.')?.0.parse().ok()
        });
        let runtime = Runtime::new().unwrap();
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities([("goog:chromeOptions".into(), json!({"args": OPTIONS}))].into_iter().collect());
        let client = runtime.block_on(builder.connect(&format!("http://127.0.0.1:{port}"))).unwrap();
        Self { client, runtime, _driver: driver, _home: home }
    }

    pub fn go(&self, address: &str) {
        self.runtime.block_on(self.client.goto(address)).unwrap();
    }

    /// The value of an expression in the page.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.runtime.block_on(self.client.execute(&format!("return {expression}"), Vec::new())).unwrap()
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.runtime
            .block_on(async { self.client.find(Locator::Css(selector)).await?.click().await })
            .unwrap();
    }

    #[track_caller]
    pub fn type_in(&self, selector: &str, text: &str) {
        let typing = async { self.client.find(Locator::Css(selector)).await?.send_keys(text).await };
        self.runtime.block_on(typing).unwrap();
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        wait_until(text, || {
            // It fails while one page gives way to the next.
            let shown =
                self.runtime.block_on(self.client.execute("return document.body.innerText", Vec::new()));
            shown.is_ok_and(|shown| shown.as_str().is_some_and(|shown| shown.contains(text)))
        });
    }

    pub fn resize(&self, width: u32) {
        self.runtime.block_on(self.client.set_window_size(width, 900)).unwrap();
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(self.client.clone().close());
    }
}
