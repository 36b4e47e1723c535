//! A reduce: its groups, one pair after another, through the reducer to its part file.

use mr_api::{Output, Reducer, Result, Tagged, Values};

use super::last_step::LastStep;
use super::shuffle::FILE_PIECE;
use super::step::Running;
use super::{COUNTER_GROUP, DROPPED_RECORDS, Shuffle};
use crate::config::Settings;
use crate::formats::PairOutput;

pub struct Reduce {
    reducer: LastStep,
    shuffle: Shuffle,
    key: Vec<u8>,
    has_input: bool,
}

impl<F: PairOutput> Reducer<[u8], Tagged<[u8]>, F> for Reduce {
    type Settings = Settings;

    fn start(settings: Settings, out: &mut Output<F>) -> Result<Self> {
        let reducer = LastStep::start(&settings.reducer, &settings, out)?;
        Ok(Self { reducer, shuffle: settings.shuffle, key: Vec::new(), has_input: false })
    }

    #[inline(always)]
    fn reduce(
        &mut self,
        encoded: &[u8],
        mut values: Values<'_, '_, Tagged<[u8]>>,
        out: &mut Output<F>,
    ) -> Result {
        let [key_class, value_class] = self.shuffle.classes;
        let key = key_class.of(self.shuffle.order.decode(encoded, &mut self.key));
        while let Some((copies, value)) = values.next_value() {
            if copies == FILE_PIECE {
                self.reducer.side_output.receive(value)?;
                continue;
            }
            self.has_input = true;
            self.reducer.take([key, value_class.of(value)], copies, out)?;
            let bytes = encoded.len() + size_of_val(&copies) + value.len();
            values.count_copies((copies - 1).into(), bytes);
        }
        Ok(())
    }

    /// As in Hadoop, a command runs even without input, but then its output and counters are dropped.
    fn finish(mut self, out: &mut Output<F>) -> Result {
        let drops = !self.has_input && !self.reducer.discards;
        if drops && let Running::Command(filter) = &mut self.reducer.step {
            filter.ignore_counters();
            self.reducer.discards = true;
        }
        let discarded = self.reducer.finish(out)?;
        if drops && discarded > 0 {
            out.count(COUNTER_GROUP, DROPPED_RECORDS, discarded);
        }
        Ok(())
    }
}
