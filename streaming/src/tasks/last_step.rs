//! The step that writes a part file: the reducer, or the mapper of a job without one.

use mr_api::{Context, Output, Result};

use super::Step;
use super::side_output::SideOutput;
use super::step::Running;
use crate::child::Environment;
use crate::config::Settings;
use crate::formats::PairOutput;
use crate::records::{Pair, Sink};

pub(super) struct LastStep {
    pub step: Running,
    pub side_output: SideOutput,
    pub discards: bool,
}

impl LastStep {
    pub fn start(step: &Step, settings: &Settings, context: &Context) -> Result<Self> {
        let side_output = SideOutput::create(context)?;
        let step = step.start(&Environment::new(settings, context, side_output.path()), context)?;
        Ok(Self { step, side_output, discards: settings.discards_output })
    }

    #[inline(always)]
    pub fn take<F: PairOutput>(&mut self, pair: Pair<'_>, copies: u8, out: &mut Output<F>) -> Result {
        if self.discards {
            return self.step.take(pair, copies, &mut Discard { context: out, pairs: 0 });
        }
        self.step.take(pair, copies, out)
    }

    /// Returns how many pairs it discarded at the end.
    pub fn finish<F: PairOutput>(self, out: &mut Output<F>) -> Result<i64> {
        let mut discard = Discard { context: out, pairs: 0 };
        let discarded = match self.discards {
            true => self.step.finish(&mut discard).map(|()| discard.pairs)?,
            false => self.step.finish(out).map(|()| 0)?,
        };
        self.side_output.publish(out).map(|()| discarded)
    }
}

/// Counts pairs, and keeps none.
struct Discard<'a> {
    context: &'a mut Context,
    pairs: i64,
}

impl Sink for Discard<'_> {
    fn put(&mut self, _: Pair<'_>) -> Result {
        self.pairs += 1;
        Ok(())
    }

    fn context(&mut self) -> &mut Context {
        self.context
    }
}
