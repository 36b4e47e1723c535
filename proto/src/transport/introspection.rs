//! What a server says of itself: its health, its services and its version.

use axum::http::HeaderValue;
use axum::response::Response;
use tokio::sync::watch;
use tonic::metadata::MetadataMap;
use tonic::service::Routes;
use tonic_health::ServingStatus;
use tonic_health::pb::health_server::{Health, HealthServer};
use tonic_reflection::server::{Builder, v1, v1alpha};

use crate::VERSION;

/// On every answer of a JobTracker.
const VERSION_HEADER: &str = "mrs-version";
const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors"));

/// gRPC's standard health service, which follows `is_fit` for the server as a whole.
pub async fn health(mut is_fit: watch::Receiver<bool>) -> HealthServer<impl Health> {
    let (reporter, service) = tonic_health::server::health_reporter();
    let status = |is_fit: bool| if is_fit { ServingStatus::Serving } else { ServingStatus::NotServing };
    let first = status(*is_fit.borrow_and_update());
    reporter.set_service_status("", first).await;
    tokio::spawn(async move {
        while is_fit.changed().await.is_ok() {
            let now = status(*is_fit.borrow_and_update());
            reporter.set_service_status("", now).await;
        }
    });
    service
}

/// Both versions of gRPC's reflection service, since clients are split between them.
pub fn reflection(
    services: &[&str],
) -> (
    v1::ServerReflectionServer<impl v1::ServerReflection + use<>>,
    v1alpha::ServerReflectionServer<impl v1alpha::ServerReflection + use<>>,
) {
    let builder = || {
        let builder = Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
        let names = services.iter().chain(&[tonic_health::pb::health_server::SERVICE_NAME]);
        names.fold(builder, |builder, name| builder.with_service_name(*name))
    };
    let valid = "the descriptors were made by the build";
    (builder().build_v1().expect(valid), builder().build_v1alpha().expect(valid))
}

/// Makes every answer say which version of `mrs` gave it.
pub fn stating_version(routes: Routes) -> Routes {
    let state = async |mut response: Response| {
        response.headers_mut().insert(VERSION_HEADER, HeaderValue::from_static(VERSION));
        response
    };
    routes.into_axum_router().layer(axum::middleware::map_response(state)).into()
}

/// The version that an answer came from, if it is not this program's.
pub fn other_version(answer: &MetadataMap) -> Option<&str> {
    answer.get(VERSION_HEADER)?.to_str().ok().filter(|version| *version != VERSION)
}
