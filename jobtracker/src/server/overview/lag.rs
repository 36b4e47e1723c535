//! What replicators have reported in the last day. It is only for show, so a restart forgets it.

use std::collections::VecDeque;

use mrs_proto::{LagReport, LagSample, MoveStatus};

use crate::scheduler::Millis;

const SECOND: Millis = 1000;
const KEPT_FOR: Millis = 24 * 3600 * SECOND;
const MAX_PERIODS: u64 = 300;

#[derive(Default)]
pub(super) struct LagHistory {
    latest: Option<LagReport>,
    /// The worst of each second, in order.
    samples: VecDeque<LagSample>,
}

impl LagHistory {
    pub fn add(&mut self, report: LagReport, now: Millis) {
        let sample = LagSample { at: now, ..report.sample.unwrap_or_default() };
        self.latest = Some(LagReport { sample: Some(sample), ..report });
        self.samples.drain(..self.samples.partition_point(|old| old.at + KEPT_FOR < now));
        // The clock may have been set back.
        self.samples.truncate(self.samples.partition_point(|old| old.at <= now));
        keep_worst(&mut self.samples, sample, SECOND);
    }

    /// The fields of a [`MoveStatus`] that tell of lag.
    pub fn over(&self, window: Millis, now: Millis) -> MoveStatus {
        let window = window.min(KEPT_FOR);
        let period_millis = (window / MAX_PERIODS).max(SECOND);
        let mut worst = VecDeque::new();
        let first = self.samples.partition_point(|old| old.at + window < now);
        self.samples.range(first..).for_each(|&sample| keep_worst(&mut worst, sample, period_millis));
        MoveStatus {
            latest: self.latest.clone(),
            lag: worst.into(),
            period_millis,
            now,
            ..MoveStatus::default()
        }
    }
}

fn keep_worst(samples: &mut VecDeque<LagSample>, sample: LagSample, period: Millis) {
    match samples.back_mut().filter(|last| last.at / period == sample.at / period) {
        Some(last) if last.millis <= sample.millis => *last = sample,
        Some(_) => {}
        None => samples.push_back(sample),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(millis: u64) -> LagReport {
        LagReport { sample: Some(LagSample { millis, ..LagSample::default() }), ..LagReport::default() }
    }

    #[test]
    fn a_day_is_kept_and_a_spike_survives_thinning() {
        let (mut history, end) = (LagHistory::default(), 2 * KEPT_FOR);
        for now in (0..=end).step_by(500) {
            history.add(report(if now == end - 5500 { 9000 } else { 10 }), now);
        }
        assert_eq!(history.samples.len() as u64, KEPT_FOR / SECOND + 1);
        for window in [60 * SECOND, 3600 * SECOND, u64::MAX] {
            let lag = history.over(window, end).lag;
            assert!((60..=MAX_PERIODS as usize + 1).contains(&lag.len()), "{}", lag.len());
            assert_eq!(lag.iter().filter(|sample| sample.millis == 9000).count(), 1);
        }
    }

    #[test]
    fn samples_stay_in_order_when_the_clock_is_set_back() {
        let mut history = LagHistory::default();
        [1000, 9000, 5000].into_iter().for_each(|now| history.add(report(1), now));
        assert_eq!(history.samples.iter().map(|sample| sample.at).collect::<Vec<_>>(), [1000, 5000]);
    }
}
