//! The mapper, the combiner and the reducer, and how each command is spoken to.

use super::classes::{COMBINERS, Classes, InputClass, MAPPERS, REDUCERS, TEXT_INPUT, looks_like_a_class};
use super::{ConfigError, Configurer, Result};
use crate::Command;
use crate::child::Piping;
use crate::records::{Class, Decoder, Encoder, Protocol};
use crate::tasks::Step;

const NO_REDUCER: &str = "NONE";

const UNIQUE_CAP: &str = "aggregate.max.num.unique.values";

impl Configurer<'_> {
    pub(super) fn reducers(&mut self) -> Result<u32> {
        let asked = self.properties.take_as("mapreduce.job.reduces")?;
        if self.options.reducer.as_deref() != Some(NO_REDUCER) {
            return Ok(asked.unwrap_or(1));
        }
        if asked.is_some_and(|count| count > 0) {
            self.no_effect("the number of reducers", "-reducer NONE makes the job map-only");
        }
        Ok(0)
    }

    pub(super) fn mapper(&mut self, input: InputClass) -> Result<Step> {
        let given = self.options.mapper.clone().or(self.properties.take("mapred.mapper.class"));
        let mut mapper = self.step("mapper", given.as_deref(), &MAPPERS)?;
        if let Step::Command(piping) = &mut mapper {
            let omits_key = self.properties.take_as("stream.map.input.ignoreKey")?;
            piping.encoder.omits_key = omits_key.unwrap_or(input == TEXT_INPUT);
        }
        Ok(mapper)
    }

    pub(super) fn combiner_and_reducer(&mut self, reducers: u32) -> Result<(Option<Step>, Step)> {
        let combiner = self.options.combiner.clone().or(self.properties.take("mapred.combiner.class"));
        let reducer = self.options.reducer.clone().or(self.properties.take("mapred.reducer.class"));
        let reducer = reducer.filter(|given| given != NO_REDUCER);
        if reducers == 0 {
            for (option, _) in
                [("-combiner", combiner), ("-reducer", reducer)].iter().filter(|it| it.1.is_some())
            {
                self.no_effect(option, "the job has no reducers");
            }
            return Ok((None, Step::Identity));
        }
        if let Some(cap) = self.properties.take(UNIQUE_CAP) {
            return Err(ConfigError::invalid(
                UNIQUE_CAP,
                &cap,
                "mrs counts every distinct value; leave it out",
            ));
        }
        if reducer.as_ref().is_some_and(|given| given.eq_ignore_ascii_case("aggregate")) {
            if combiner.is_some() {
                self.no_effect("-combiner", "-reducer aggregate brings its own");
            }
            return Ok((Some(Step::Aggregate { is_final: false }), Step::Aggregate { is_final: true }));
        }
        let combiner = Some(self.step("combiner", combiner.as_deref(), &COMBINERS)?);
        let reducer = self.step("reducer", reducer.as_deref(), &REDUCERS)?;
        Ok((combiner.filter(|step| !matches!(step, Step::Identity)), reducer))
    }

    fn step(&mut self, role: &'static str, given: Option<&str>, classes: &Classes<bool>) -> Result<Step> {
        let Some(given) = given else { return Ok(Step::Identity) };
        if looks_like_a_class(given) {
            let aggregates = classes.find(given)?;
            return Ok(if aggregates {
                Step::Aggregate { is_final: role == "reducer" }
            } else {
                Step::Identity
            });
        }
        let command = Command::parse(role, given).ok_or(ConfigError::EmptyCommand(role))?;
        self.warnings.extend(command.shell_advice());
        // A combiner is spoken to as the reducer is.
        let side = if role == "mapper" { "map" } else { "reduce" };
        let encoder = Encoder {
            protocol: self.protocol(&format!("stream.{side}.input"))?,
            separator: self.separator(&format!("stream.{side}.input.field.separator")).into(),
            omits_key: false,
        };
        let key_fields = self.properties.take_as::<i32>(&format!("stream.num.{side}.output.key.fields"))?;
        let decoder = Decoder {
            protocol: self.protocol(&format!("stream.{side}.output"))?,
            separator: self.separator(&format!("stream.{side}.output.field.separator")).into(),
            key_fields: key_fields.unwrap_or(1).max(1) as u32,
        };
        let reporter_prefix =
            self.properties.take("stream.stderr.reporter.prefix").unwrap_or("reporter:".into());
        let may_fail = self.properties.take_as("stream.non.zero.exit.is.failure")? == Some(false);
        Ok(Step::Command(Piping { command, encoder, decoder, reporter_prefix, may_fail }.into()))
    }

    fn protocol(&mut self, property: &str) -> Result<Protocol> {
        if let Some(class) = self.properties.take("stream.io.identifier.resolver.class") {
            return Err(ConfigError::UnknownClass {
                option: "-io",
                class,
                known: "text, keyonlytext, rawbytes, typedbytes".into(),
            });
        }
        let for_this_stream = self.properties.take_as(property)?;
        match &self.options.io {
            Some(name) => name.parse().map_err(|cause| ConfigError::invalid("-io", name, cause)),
            None => Ok(for_this_stream.unwrap_or(Protocol::Text)),
        }
    }

    /// The classes of what a step gives. If it passes on a SequenceFile's, only properties can say.
    pub(super) fn classes_after(
        &mut self,
        step: &Step,
        before: Option<[Class; 2]>,
        prefix: &str,
    ) -> Result<[Class; 2]> {
        let mut named = [Class::Text; 2];
        for (class, part) in named.iter_mut().zip(["key", "value"]) {
            let property = format!("{prefix}.{part}.class");
            let of_the_job = self.properties.take(&format!("mapreduce.job.output.{part}.class"));
            if let Some(name) = self.properties.take(&property).or(of_the_job) {
                let unknown =
                    || ConfigError::invalid(&property, &name, "mrs has no equivalent of that Java class");
                *class = Class::named(name.trim()).ok_or_else(unknown)?;
            }
        }
        Ok(match step {
            Step::Command(piping) => piping.decoder.protocol.classes(),
            Step::Aggregate { .. } => [Class::Text; 2],
            Step::Identity => before.unwrap_or(named),
        })
    }
}
