//! Keeps other sites' pages, which run in the same browser, from reading or using the UI.

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::Problem;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    // Addresses hold the secret folder. With `no-referrer`, our own forms would not name their origin.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

pub async fn keep_other_sites_out(request: Request, next: Next) -> Response {
    let mut response =
        if is_our_own(&request) { next.run(request).await } else { Problem::OtherSite.into_response() };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn is_our_own(request: &Request) -> bool {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    // Another name that leads here is another site's. Any port will do, for the sake of SSH tunnels.
    let is_loopback = |host: &&str| {
        host.parse::<Authority>().is_ok_and(|host| matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]"))
    };
    let Some(host) = header("host").filter(is_loopback) else { return false };
    match header("origin") {
        Some(origin) => origin.strip_prefix("http://") == Some(host),
        None => matches!(*request.method(), Method::GET | Method::HEAD),
    }
}
