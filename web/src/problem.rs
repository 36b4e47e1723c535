//! Why there is no page to show, as a page.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::html;

use crate::view::layout::{self, Updates};

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("Open the link that `mrs ui` printed last. A browser stays signed in until that command ends.")]
    NotSignedIn,
    #[error("Each link signs in one browser. `mrs ui` has printed a newer one.")]
    SpentLink,
    #[error("This server answers only its own pages, at 127.0.0.1 or localhost.")]
    OtherSite,
    #[error("There is no such page.")]
    NoPage,
    #[error("Search for fewer words.")]
    TooLong,
    #[error("{0}")]
    NoJob(String),
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(String),
}

pub type Result<T> = std::result::Result<T, Problem>;

impl From<mrs_client::Error> for Problem {
    fn from(error: mrs_client::Error) -> Self {
        if error.is_temporary() {
            Self::Unavailable(error.to_string())
        } else {
            Self::Refused(error.to_string())
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (status, title, is_signed_in) = match self {
            Self::NotSignedIn => (StatusCode::UNAUTHORIZED, "Not signed in", false),
            Self::SpentLink => (StatusCode::UNAUTHORIZED, "This link does not work any more", false),
            Self::OtherSite => (StatusCode::FORBIDDEN, "Refused", false),
            Self::NoPage => (StatusCode::NOT_FOUND, "Not found", true),
            Self::TooLong => (StatusCode::URI_TOO_LONG, "The address is too long", true),
            Self::NoJob(_) => (StatusCode::NOT_FOUND, "No such job", true),
            Self::Refused(_) => (StatusCode::FORBIDDEN, "The JobTracker refused", true),
            Self::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, "Waiting for the JobTracker", true),
        };
        let body = html! {
            main.dialog { section.card {
                h1 { (title) }
                p #problem { (crate::view::format::prose(&self.to_string())) }
                @if is_signed_in { p { a href="cluster" { "Back to the cluster" } } }
            } }
        };
        let updates = if matches!(self, Self::Unavailable(_)) { Updates::Live } else { Updates::Never };
        (status, layout::document(title, updates, body)).into_response()
    }
}
