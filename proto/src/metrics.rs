//! Prometheus metrics: a sheet that is filled in afresh for each scrape, and the port that serves it.

use std::io;
use std::sync::atomic::AtomicU64;

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::exponential_buckets;
pub use prometheus_client::metrics::{counter::Counter, histogram::Histogram};
use prometheus_client::registry::{Metric, Registry};
use tokio::net::TcpListener;

use crate::attempt_result::Outcome;

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// For delays, in seconds from a quarter of a millisecond to 16.
pub fn delay_histogram() -> Histogram {
    Histogram::new(exponential_buckets(0.000_25, 2.0, 17))
}

/// Attempts that have ended, by how.
#[derive(Default)]
pub struct Endings([Counter; 4]);

impl Endings {
    pub fn count(&self, outcome: &Outcome) {
        let at = match outcome {
            Outcome::Succeeded(_) => 0,
            Outcome::Failed(_) => 1,
            Outcome::Killed(_) => 2,
            Outcome::InputLost(_) => 3,
        };
        self.0[at].inc();
    }

    pub fn by_outcome(&self) -> impl Iterator<Item = (&'static str, u64)> {
        ["succeeded", "failed", "killed", "input_lost"].into_iter().zip(self.0.iter().map(Counter::get))
    }
}

/// One process's metrics at one moment.
pub struct Sheet(Registry);

impl Sheet {
    /// Each name will start with `mrs_` and the name of the part.
    pub fn of(part: &str) -> Self {
        let mut sheet = Self(Registry::with_prefix(format!("mrs_{part}")));
        sheet.gauges("version", "The version of mrs, as a label", "version", [(crate::VERSION, 1.0)]);
        sheet
    }

    /// For a counter or histogram that is kept between scrapes. A counter's name gains `_total`.
    pub fn add(&mut self, name: &str, help: &str, metric: &(impl Metric + Clone)) {
        self.0.register(name, help, metric.clone());
    }

    pub fn gauge(&mut self, name: &str, help: &str, value: impl Into<f64>) {
        let gauge = Gauge::<f64, AtomicU64>::default();
        gauge.set(value.into());
        self.add(name, help, &gauge);
    }

    pub fn gauges<Name: ToString>(
        &mut self,
        name: &str,
        help: &str,
        label: &'static str,
        values: impl IntoIterator<Item = (Name, f64)>,
    ) {
        let family = Family::<[(&str, String); 1], Gauge<f64, AtomicU64>>::default();
        for (labelled, value) in values {
            family.get_or_create(&[(label, labelled.to_string())]).set(value);
        }
        self.add(name, help, &family);
    }

    pub fn counter(&mut self, name: &str, help: &str, total: u64) {
        let counter = Counter::<u64>::default();
        counter.inc_by(total);
        self.add(name, help, &counter);
    }

    pub fn counters<Name: ToString>(
        &mut self,
        name: &str,
        help: &str,
        label: &'static str,
        totals: impl IntoIterator<Item = (Name, u64)>,
    ) {
        let family = Family::<[(&str, String); 1], Counter>::default();
        for (labelled, total) in totals {
            family.get_or_create(&[(label, labelled.to_string())]).inc_by(total);
        }
        self.add(name, help, &family);
    }

    fn to_text(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.0).expect("a String grows to fit");
        text
    }
}

/// Answers `GET /metrics` with what `read` gives, or with 503 if that is nothing.
pub async fn serve<Reading: Future<Output = Option<Sheet>> + Send>(
    listener: TcpListener,
    read: impl Fn() -> Reading + Clone + Send + Sync + 'static,
) -> io::Result<()> {
    let scrape = move || async move {
        match read().await {
            Some(sheet) => ([(header::CONTENT_TYPE, CONTENT_TYPE)], sheet.to_text()).into_response(),
            None => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        }
    };
    axum::serve(listener, axum::Router::new().route("/metrics", axum::routing::get(scrape))).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_labels_value_stays_text() {
        let mut sheet = Sheet::of("test");
        sheet.gauges("jobs", "Jobs", "queue", [("a\"} 1\n\\", 2.0)]);
        assert!(
            sheet.to_text().contains("mrs_test_jobs{queue=\"a\\\"} 1\\n\\\\\"} 2.0\n"),
            "{}",
            sheet.to_text()
        );
    }
}
