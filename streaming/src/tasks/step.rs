//! A mapper, a combiner or a reducer: pairs go in, and pairs come out.

use mr_api::{Context, Result};
use serde::{Deserialize, Serialize};

use super::aggregate::Aggregation;
use crate::child::{Environment, Filter, Piping};
use crate::records::{Pair, Sink};

#[derive(Clone, Serialize, Deserialize)]
pub enum Step {
    Identity,
    Command(Box<Piping>),
    Aggregate { is_final: bool },
}

pub enum Running {
    Identity,
    Command(Box<Filter>),
    Aggregate(Box<Aggregation>),
}

impl Step {
    pub(super) fn start(&self, environment: &Environment, context: &Context) -> Result<Running> {
        Ok(match self {
            Self::Identity => Running::Identity,
            Self::Command(piping) => Running::Command(Filter::start(piping, environment, context)?.into()),
            Self::Aggregate { is_final } => Running::Aggregate(Aggregation::new(*is_final).into()),
        })
    }
}

impl Running {
    #[inline(always)]
    pub fn take(&mut self, pair: Pair<'_>, copies: u8, sink: &mut impl Sink) -> Result {
        match self {
            Self::Identity => (0..copies).try_for_each(|_| sink.put(pair)),
            Self::Command(filter) => filter.take(pair, copies, sink),
            Self::Aggregate(aggregation) => (0..copies).try_for_each(|_| aggregation.take(pair, sink)),
        }
    }

    pub fn finish(self, sink: &mut impl Sink) -> Result {
        match self {
            Self::Identity => Ok(()),
            Self::Command(filter) => filter.finish(sink),
            Self::Aggregate(mut aggregation) => aggregation.end_group(sink),
        }
    }
}
