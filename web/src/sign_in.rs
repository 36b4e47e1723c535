//! A link that works once, and the cookie that it gives.
//!
//! Browsers send a host's cookies to all of its ports, and on loopback another port may be another user's.
//! So the pages are in a folder with a random name, and the cookie is for that folder only: another server
//! cannot get it without knowing the name, which only signing in reveals.

use std::sync::Arc;

use axum::extract::{Query, Request, State};
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use mrs_client::proto::transport::random_token;
use tokio::sync::watch;

use crate::Problem;

pub const PATH: &str = "/sign-in";

pub struct SignIn {
    /// Of the one link that works.
    code: watch::Sender<String>,
    folder: String,
    /// As `NAME=VALUE`.
    cookie: String,
}

impl SignIn {
    pub fn new() -> (Self, watch::Receiver<String>) {
        let (code, codes) = watch::channel(random_token());
        let (folder, cookie) = (format!("/{}", random_token()), format!("mrs={}", random_token()));
        (Self { code, folder, cookie }, codes)
    }

    pub fn folder(&self) -> &str {
        &self.folder
    }
}

/// Hashes compare in constant time.
fn is_same(given: &[u8], secret: &str) -> bool {
    blake3::hash(given) == blake3::hash(secret.as_bytes())
}

#[derive(serde::Deserialize)]
pub struct Link {
    #[serde(default)]
    code: String,
}

pub async fn redeem(State(sign_in): State<Arc<SignIn>>, Query(link): Query<Link>) -> Response {
    let spend = |code: &mut String| {
        let is_right = is_same(link.code.as_bytes(), code);
        if is_right {
            *code = random_token();
        }
        is_right
    };
    if !sign_in.code.send_if_modified(spend) {
        return Problem::SpentLink.into_response();
    }
    let SignIn { folder, cookie, .. } = &*sign_in;
    let cookie = format!("{cookie}; Path={folder}/; HttpOnly; SameSite=Lax");
    ([(SET_COOKIE, cookie)], Redirect::to(&format!("{folder}/cluster"))).into_response()
}

pub async fn require_cookie(State(sign_in): State<Arc<SignIn>>, request: Request, next: Next) -> Response {
    // Other servers on this host may have set cookies of any name and content.
    let headers = request.headers().get_all(COOKIE).into_iter();
    let is_signed_in = headers
        .flat_map(|header| header.as_bytes().split(|&byte| byte == b';'))
        .any(|cookie| is_same(cookie.trim_ascii(), &sign_in.cookie));
    if is_signed_in { next.run(request).await } else { Problem::NotSignedIn.into_response() }
}
