//! The connection to a bucket.
//!
//! Data goes through `object_store`. The requests that it cannot make are only signed by it: it drops the
//! `/` that ends a folder marker's key, and cannot complete an upload on condition that the key is free.

use std::io::{self, ErrorKind};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, AwsAuthorizer};
use object_store::client::{HttpClient, HttpConnector, HttpError, HttpRequest, ReqwestConnector};
use object_store::signer::Method;
use object_store::{BackoffConfig, HeaderValue, RetryConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use roxmltree::{Document, Node};
use tokio::runtime::Runtime;

use super::settings::{Settings, SettingsError};

const MAX_RETRIES: usize = 10;
const RETRY_FOR: Duration = Duration::from_secs(300);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const REQUESTS_AT_ONCE: usize = 32;
const QUERY_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const KEY_ESCAPES: &AsciiSet = &QUERY_ESCAPES.remove(b'/');
const CHECK_CREDENTIALS: &str = "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and the bucket's policy";

/// S3's own threads, so that hashing and encrypting parts never delays a heartbeat.
pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_name("s3").enable_all().build();
    runtime.expect("the system can start threads")
});

pub(super) fn wait<T>(work: impl Future<Output = T>) -> T {
    RUNTIME.block_on(work)
}

/// Does `work` for each item, several at a time, up to the first error.
pub(super) async fn for_each<T, E, F: Future<Output = Result<(), E>>>(
    items: impl IntoIterator<Item = T>,
    work: impl FnMut(T) -> F,
) -> Result<(), E> {
    futures_util::stream::iter(items).map(Ok).try_for_each_concurrent(REQUESTS_AT_ONCE, work).await
}

pub(super) struct Bucket {
    pub store: AmazonS3,
    http: HttpClient,
    name: String,
    region: String,
    url: String,
}

#[derive(Default)]
pub(super) struct Request<'a> {
    pub method: Method,
    pub key: &'a str,
    pub query: &'a [(&'a str, &'a str)],
    pub body: Bytes,
    /// Fail with [`ErrorKind::AlreadyExists`] if the key is taken.
    pub if_free: bool,
    /// The key of an object in this bucket that stands for the body.
    pub copy_of: Option<&'a str>,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("cannot reach S3: {}; check the network and AWS_ENDPOINT_URL", root_cause(.0))]
    Transport(#[from] HttpError),
    #[error("S3 answered {status} {code}: {message}{}", cure(*status, code))]
    Answer { status: u16, code: String, message: String },
}

impl Bucket {
    pub fn open(name: &str, settings: Settings) -> Result<Self, SettingsError> {
        let backoff = BackoffConfig { init_backoff: FIRST_PAUSE, max_backoff: LONGEST_PAUSE, base: 3.0 };
        let retry = RetryConfig { backoff, max_retries: MAX_RETRIES, retry_timeout: RETRY_FOR };
        Ok(Self {
            store: settings.builder.with_retry(retry).build()?,
            http: ReqwestConnector::default().connect(&settings.client)?,
            name: name.into(),
            region: settings.region,
            url: settings.bucket_url,
        })
    }

    /// Returns the answer's body. The request may arrive more than once.
    pub async fn send(&self, request: Request<'_>) -> io::Result<String> {
        let (started, mut pause, mut retries) = (Instant::now(), FIRST_PAUSE, 0);
        loop {
            match self.exchange(self.sign(&request).await?).await {
                Err(failure)
                    if failure.may_pass() && retries < MAX_RETRIES && started.elapsed() < RETRY_FOR =>
                {
                    tokio::time::sleep(pause.mul_f64(fastrand::f64())).await;
                    (pause, retries) = ((2 * pause).min(LONGEST_PAUSE), retries + 1);
                }
                outcome => return outcome.map_err(|failure| io::Error::new(failure.kind(), failure)),
            }
        }
    }

    /// Deletes an object, or with a `query` something that belongs to it, if it is there.
    pub async fn delete(&self, key: &str, query: &[(&str, &str)]) -> io::Result<()> {
        // A request without a key would delete the bucket.
        if key.is_empty() {
            return Ok(());
        }
        match self.send(Request { method: Method::DELETE, key, query, ..Request::default() }).await {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause),
            _ => Ok(()),
        }
    }

    async fn sign(&self, request: &Request<'_>) -> io::Result<HttpRequest> {
        // A URL's `..` would lead to another key.
        if request.key.split('/').any(|step| matches!(step, "." | "..")) {
            return Err(unusable_key(request.key));
        }
        let mut url = self.url.clone();
        if !request.key.is_empty() {
            url += &format!("/{}", utf8_percent_encode(request.key, KEY_ESCAPES));
        }
        for (index, (name, value)) in request.query.iter().enumerate() {
            let separator = if index == 0 { '?' } else { '&' };
            url += &format!("{separator}{name}={}", utf8_percent_encode(value, QUERY_ESCAPES));
        }
        let mut signed = HttpRequest::new(request.body.clone().into());
        *signed.method_mut() = request.method.clone();
        *signed.uri_mut() = url.parse().map_err(io::Error::other)?;
        if matches!(request.method, Method::PUT | Method::POST) {
            signed.headers_mut().insert("content-length", request.body.len().into());
        }
        if let Some(key) = request.copy_of {
            let source = format!("/{}/{}", self.name, utf8_percent_encode(key, KEY_ESCAPES));
            signed.headers_mut().insert("x-amz-copy-source", source.parse().map_err(io::Error::other)?);
        }
        if request.if_free {
            signed.headers_mut().insert("if-none-match", HeaderValue::from_static("*"));
        }
        let credential = self.store.credentials().get_credential().await?;
        AwsAuthorizer::new(&credential, "s3", &self.region).try_authorize(&mut signed, None)?;
        Ok(signed)
    }

    async fn exchange(&self, request: HttpRequest) -> Result<String, Failure> {
        let response = self.http.execute(request).await?;
        let status = response.status();
        let body = String::from_utf8_lossy(&response.into_body().bytes().await?).into_owned();
        // A slow request is answered 200 at once, and may still end in an error.
        if status.is_success() && !body.contains("<Error>") {
            return Ok(body);
        }
        let error = Document::parse(body.trim_start()).ok();
        let text = |name| error.as_ref().map_or("", |error| field(error.root_element(), name)).to_owned();
        Err(Failure::Answer { status: status.as_u16(), code: text("Code"), message: text("Message") })
    }
}

impl Failure {
    fn may_pass(&self) -> bool {
        match self {
            Self::Transport(_) | Self::Answer { status: 408 | 429 | 500 | 502..=504, .. } => true,
            Self::Answer { code, .. } => {
                ["InternalError", "SlowDown", "RequestTimeout", "ConditionalRequestConflict"]
                    .contains(&&**code)
            }
        }
    }

    fn kind(&self) -> ErrorKind {
        match self {
            Self::Answer { status: 404, code, .. } if code != "NoSuchBucket" => ErrorKind::NotFound,
            Self::Answer { status: 412, .. } => ErrorKind::AlreadyExists,
            Self::Answer { status: 401 | 403, .. } => ErrorKind::PermissionDenied,
            _ => ErrorKind::Other,
        }
    }
}

fn cure(status: u16, code: &str) -> String {
    match (status, code) {
        (401 | 403, _) => format!("; {CHECK_CREDENTIALS}"),
        (301, _) | (_, "AuthorizationHeaderMalformed") => "; set AWS_REGION to the bucket's region".into(),
        (412, _) => "; an object with that key already exists".into(),
        (_, "NoSuchBucket") => "; check the bucket's name, or create it".into(),
        _ => String::new(),
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |cause| cause.source()).last().unwrap_or(error).to_string()
}

/// The text of an XML element's child.
pub(super) fn field<'a>(element: Node<'a, '_>, name: &str) -> &'a str {
    element
        .children()
        .find(|child| child.has_tag_name(name))
        .and_then(|child| child.text())
        .unwrap_or_default()
}

pub(super) fn unusable_key(key: &str) -> io::Error {
    let why = "has an empty, . or .. step, or a character that is not printable; store it under another";
    io::Error::new(ErrorKind::InvalidFilename, format!("the key {key:?} {why}"))
}

/// For `map_err` on what `object_store` returns.
pub(super) fn explain(error: object_store::Error) -> io::Error {
    use object_store::Error::{AlreadyExists, NotFound, PermissionDenied, Precondition, Unauthenticated};
    match error {
        NotFound { .. } | Precondition { .. } => io::Error::new(ErrorKind::NotFound, "it changed or is gone"),
        AlreadyExists { .. } => ErrorKind::AlreadyExists.into(),
        PermissionDenied { .. } | Unauthenticated { .. } => {
            io::Error::new(ErrorKind::PermissionDenied, format!("S3 denied access; {CHECK_CREDENTIALS}"))
        }
        other => io::Error::other(format!(
            "the request to S3 failed: {}; check the network, AWS_ENDPOINT_URL and AWS_REGION",
            root_cause(&other)
        )),
    }
}
