//! A map: its input through the mapper, to its part file or through the combiner to the shuffle.

use std::marker::PhantomData;

use mr_api::{Context, Mapper, Output, Result, Sorter};

use super::Step;
use super::last_step::LastStep;
use super::shuffle::{Router, Shuffled};
use super::side_output::SideOutput;
use super::step::Running;
use crate::child::Environment;
use crate::config::Settings;
use crate::formats::{Input, PairOutput};
use crate::records::{Pair, Sink};

pub struct MapOnly<F>(LastStep, PhantomData<F>);

impl<F: PairOutput> Mapper<Input> for MapOnly<F> {
    type Settings = Settings;
    type Out = Output<F>;

    fn start(settings: Settings, out: &mut Output<F>) -> Result<Self> {
        Ok(Self(LastStep::start(&settings.mapper, &settings, out)?, PhantomData))
    }

    #[inline(always)]
    fn map(&mut self, pair: Pair<'_>, out: &mut Output<F>) -> Result {
        self.0.take(pair, 1, out)
    }

    fn finish(self, out: &mut Output<F>) -> Result {
        self.0.finish(out).map(drop)
    }
}

pub struct MapToShuffle {
    mapper: Running,
    router: Router,
    combiner: Option<Combiner>,
    side_output: SideOutput,
}

impl Mapper<Input> for MapToShuffle {
    type Settings = Settings;
    type Out = Shuffled;

    fn start(settings: Settings, out: &mut Shuffled) -> Result<Self> {
        let side_output = SideOutput::create(out)?;
        let environment = Environment::new(&settings, out, side_output.path());
        Ok(Self {
            mapper: settings.mapper.start(&environment, out)?,
            router: Router::new(settings.shuffle),
            combiner: settings.combiner.map(|step| Combiner { step, environment, held: Sorter::new(out) }),
            side_output,
        })
    }

    #[inline(always)]
    fn map(&mut self, pair: Pair<'_>, out: &mut Shuffled) -> Result {
        let combiner = self.combiner.as_mut();
        self.mapper.take(pair, 1, &mut ToShuffle { router: &mut self.router, combiner, out, emitted: 0 })
    }

    fn finish(mut self, out: &mut Shuffled) -> Result {
        let combiner = self.combiner.as_mut();
        self.mapper.finish(&mut ToShuffle { router: &mut self.router, combiner, out, emitted: 0 })?;
        self.combiner.map_or(Ok(()), |mut combiner| combiner.run(&mut self.router, out))?;
        self.router.flush(out)?;
        self.side_output.send(out)
    }
}

struct ToShuffle<'a> {
    router: &'a mut Router,
    combiner: Option<&'a mut Combiner>,
    out: &'a mut Shuffled,
    emitted: u64,
}

impl Sink for ToShuffle<'_> {
    #[inline(always)]
    fn put(&mut self, pair: Pair<'_>) -> Result {
        let Some(combiner) = &mut self.combiner else {
            self.emitted += 1;
            return self.router.emit(pair, self.out);
        };
        let (reduce, key) = self.router.place(pair, self.out.reducers())?;
        if combiner.held.push(reduce, key, pair[1].bytes) {
            Ok(())
        } else {
            combiner.run(self.router, self.out)
        }
    }

    fn context(&mut self) -> &mut Context {
        self.out
    }
}

struct Combiner {
    step: Step,
    environment: Environment,
    held: Sorter,
}

impl Combiner {
    /// Runs the step once for each reduce's share of what is held, as Hadoop does for a spill. What it gives
    /// is partitioned and sorted afresh, so it may change keys.
    #[inline(never)]
    fn run(&mut self, router: &mut Router, out: &mut Shuffled) -> Result {
        // What is combined has no copies left to fold, and is counted as soon as it is emitted.
        router.flush(out)?;
        let (order, [key_class, value_class]) = (router.shuffle.order.clone(), router.shuffle.classes);
        let mut sink = ToShuffle { router, combiner: None, out, emitted: 0 };
        let (mut running, mut taken, mut scratch) = (None::<(u32, Running)>, 0, Vec::new());
        self.held.drain(|reduce, key, value| {
            if let Some((_, ended)) = running.take_if(|(of, _)| *of != reduce) {
                ended.finish(&mut sink)?;
            }
            let (_, step) = match &mut running {
                Some(running) => running,
                none => none.insert((reduce, self.step.start(&self.environment, sink.out)?)),
            };
            taken += 1;
            step.take([key_class.of(order.decode(key, &mut scratch)), value_class.of(value)], 1, &mut sink)
        })?;
        running.map_or(Ok(()), |(_, last)| last.finish(&mut sink))?;
        sink.out.count_combined(taken, sink.emitted);
        Ok(())
    }
}
