//! Tells both JobTrackers the lag, for the web UI.

use std::time::Duration;

use mrs_proto::{LagReport, LagSample};

use crate::event::Lag;
use crate::sites::Sites;

/// The next report is due by then.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Does not wait. A report that is lost leaves a gap in a chart, and no more.
pub(super) fn send(sites: &Sites, lag: &Lag) {
    let (files, bytes) = lag.size.unzip();
    let millis = lag.time.as_millis() as u64;
    let sample = Some(LagSample { at: 0, millis, files, bytes, is_bulk_copying: lag.is_bulk_copying });
    for (site, other, peer_receives) in [(&sites.old, &sites.new, true), (&sites.new, &sites.old, false)] {
        let (site, report) = (site.impatient(), LagReport { sample, peer: other.address(), peer_receives });
        tokio::spawn(async move { tokio::time::timeout(TIMEOUT, site.report_lag(report)).await });
    }
}
