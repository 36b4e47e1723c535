//! The pages, one to a file or folder.

mod actions;
mod cluster;
mod job;
mod jobs;
mod migration;
mod trackers;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

use crate::Problem;
use crate::visit::Cluster;

pub fn router() -> Router<Arc<Cluster>> {
    Router::new()
        .route("/cluster", get(cluster::show))
        .route("/trackers", get(trackers::show))
        .route("/jobs", get(jobs::show))
        .route("/job", get(job::overview))
        .route("/attempts", get(job::attempts::show))
        .route("/logs", get(job::logs::show))
        .route("/migration", get(migration::show))
        .route("/kill", get(actions::ask_to_kill).post(actions::kill))
        .route("/close-gate", get(actions::ask_to_close).post(actions::close))
        .route("/open-gate", get(actions::ask_to_open).post(actions::open))
        .route("/{other}", get(async || Problem::NoPage))
}
