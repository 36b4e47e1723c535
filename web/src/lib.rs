//! The web UI: pages rendered on loopback by a client of the JobTracker, with its cluster file's rights.
//!
//! `guard` and `sign_in` decide who gets an answer, `pages` make the answers, and `view` holds what pages
//! share. All pages are in one folder of the address space, so they link to each other by name.

mod guard;
mod pages;
mod problem;
mod sign_in;
mod view;
mod visit;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::Redirect;
use axum::routing::get;
use mrs_client::ClusterFile;
use problem::Problem;
use sign_in::SignIn;
use tokio::net::TcpListener;
use tokio::sync::watch;
use visit::Cluster;

/// By path, each file's type and text. They hold no secret.
const ASSETS: [(&str, &str, &str); 4] = [
    ("/style.css", "text/css", include_str!("../assets/style.css")),
    ("/charts.css", "text/css", include_str!("../assets/charts.css")),
    ("/live.js", "text/javascript", include_str!("../assets/live.js")),
    ("/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

/// Why the UI cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Client(#[from] mrs_client::Error),
    #[error("cannot serve the web UI on {address}: {cause}; choose another port with --port")]
    Listen { address: SocketAddr, cause: std::io::Error },
}

/// A running UI. Dropping it closes its port.
pub struct Ui {
    address: SocketAddr,
    codes: watch::Receiver<String>,
    _server: tokio::task::JoinSet<std::io::Result<()>>,
}

impl Ui {
    /// Port 0 takes a free one.
    pub async fn start(cluster: ClusterFile, port: u16) -> Result<Self, Error> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let failed = |cause| Error::Listen { address, cause };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let (sign_in, codes) = SignIn::new();
        let mut server = tokio::task::JoinSet::new();
        server.spawn(axum::serve(listener, router(Cluster::new(cluster)?, Arc::new(sign_in))).into_future());
        Ok(Self { address, codes, _server: server })
    }

    /// The link that signs one browser in.
    pub fn link(&self) -> String {
        format!("http://{}{}?code={}", self.address, sign_in::PATH, *self.codes.borrow())
    }

    /// Waits until a browser has used the link, which gives it a successor. Safe to cancel.
    pub async fn link_used(&mut self) {
        if self.codes.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

fn router(cluster: Cluster, sign_in: Arc<SignIn>) -> Router {
    let pages = pages::router()
        .with_state(Arc::new(cluster))
        .layer(from_fn(visit::limit_time))
        .layer(from_fn_with_state(sign_in.clone(), sign_in::require_cookie));
    let mut router = Router::new()
        .nest(sign_in.folder(), pages)
        .route(&format!("{}/", sign_in.folder()), get(Redirect::to("cluster")))
        .route(sign_in::PATH, get(sign_in::redeem).with_state(sign_in))
        .fallback(async || Problem::NotSignedIn);
    for (path, kind, text) in ASSETS {
        router = router.route(path, get(([(CONTENT_TYPE, kind)], text)));
    }
    router.layer(from_fn(guard::keep_other_sites_out))
}
