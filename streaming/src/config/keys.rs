//! How the job's keys are partitioned and ordered.

use super::classes::{COMPARATORS, PARTITIONERS};
use super::{ConfigError, Configurer, Result};
use crate::keys::{KeyFields, Order, Partitioner};
use crate::records::{Class, Protocol};
use crate::tasks::{Shuffle, Step};

const COMPARATOR: &str = "mapreduce.job.output.key.comparator.class";
const COMPARATOR_OPTIONS: &str = "mapreduce.partition.keycomparator.options";
const PARTITIONER_OPTIONS: &str = "mapreduce.partition.keypartitioner.options";
const PARTITION_FIELDS: &str = "num.key.fields.for.partition";
const FIELD_SEPARATOR: &str = "mapreduce.map.output.key.field.separator";
const GROUPING: &str = "mapreduce.job.output.group.comparator.class";

impl Configurer<'_> {
    pub(super) fn shuffle(&mut self, classes: [Class; 2], reducers: u32, mapper: &Step) -> Result<Shuffle> {
        let partitioner =
            self.options.partitioner.clone().or(self.properties.take("mapred.partitioner.class"));
        let partitions_by_fields = partitioner.as_ref().map(|class| PARTITIONERS.find(class)).transpose()?;
        if reducers == 0 {
            if partitioner.is_some() {
                self.no_effect("-partitioner", "the job has no reducers");
            }
            for name in
                [COMPARATOR, COMPARATOR_OPTIONS, PARTITIONER_OPTIONS, PARTITION_FIELDS, FIELD_SEPARATOR]
            {
                self.pass_over(name, "the job has no reducers");
            }
            return Ok(Shuffle { classes, order: Order::Bytes, partitioner: Partitioner::Hash });
        }
        if let Some(class) = self.properties.take(GROUPING) {
            let cure = "leave it out: a command gets one line after another, and finds its own groups";
            return Err(ConfigError::Unsupported(format!(
                "mrs cannot group by the Java class {class}; {cure}"
            )));
        }
        let shuffle = Shuffle {
            classes,
            order: self.order(classes[0])?,
            partitioner: self.partitioner(partitions_by_fields == Some(true))?,
        };
        match (&shuffle.order, &shuffle.partitioner) {
            (Order::Fields(fields), _) | (_, Partitioner::Fields(fields)) => {
                self.check_key_length(fields, mapper)
            }
            _ => self.pass_over(FIELD_SEPARATOR, "only the KeyFieldBased partitioner and comparator use it"),
        }
        Ok(shuffle)
    }

    fn order(&mut self, key: Class) -> Result<Order> {
        let by_fields = self.properties.take(COMPARATOR).map(|class| COMPARATORS.find(&class)).transpose()?;
        if by_fields != Some(true) {
            let why = format!("add -D {COMPARATOR}=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator");
            self.pass_over(COMPARATOR_OPTIONS, &why);
        }
        match (key, by_fields == Some(true)) {
            (Class::Text, true) => {
                let options = self.properties.take(COMPARATOR_OPTIONS).unwrap_or_default();
                let fields = self.key_fields(COMPARATOR_OPTIONS, &options)?;
                Ok(if fields.spans.is_empty() { Order::Bytes } else { Order::Fields(fields) })
            }
            (Class::Text | Class::Bytes | Class::TypedBytes | Class::Null, false) => Ok(Order::Bytes),
            (Class::Int | Class::Long, false) => Ok(Order::Signed),
            _ => Err(ConfigError::Unsupported(format!(
                "the job cannot sort keys of {} that way; give it a -mapper that prints text",
                key.name()
            ))),
        }
    }

    fn partitioner(&mut self, by_fields: bool) -> Result<Partitioner> {
        if !by_fields {
            for name in [PARTITIONER_OPTIONS, PARTITION_FIELDS] {
                self.pass_over(
                    name,
                    "add -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner",
                );
            }
            return Ok(Partitioner::Hash);
        }
        let options = match self.properties.take_as::<u32>(PARTITION_FIELDS)? {
            Some(count) => {
                self.pass_over(PARTITIONER_OPTIONS, &format!("{PARTITION_FIELDS} overrides it"));
                if count == 0 { String::new() } else { format!("-k1,{count}") }
            }
            None => self.properties.take(PARTITIONER_OPTIONS).unwrap_or_default(),
        };
        Ok(Partitioner::Fields(self.key_fields(PARTITIONER_OPTIONS, &options)?.with_hadoops_offsets()))
    }

    fn key_fields(&mut self, property: &str, options: &str) -> Result<KeyFields> {
        let separator = self.separator(FIELD_SEPARATOR);
        let (fields, ignored) = KeyFields::parse(options, &separator)
            .map_err(|cause| ConfigError::invalid(property, options, cause))?;
        for word in ignored {
            self.no_effect(
                format_args!("{word} in {property}"),
                "as in Hadoop, only -k, -n, -r and -nr are read",
            );
        }
        Ok(fields)
    }

    /// A common mistake is to sort by a field that the job has made part of the value.
    fn check_key_length(&mut self, fields: &KeyFields, mapper: &Step) {
        let Step::Command(piping) = mapper else { return };
        let (decoder, wanted) = (&piping.decoder, fields.last_start());
        let has_one_separator = decoder.separator == self.separator(FIELD_SEPARATOR).as_bytes();
        if decoder.protocol == Protocol::Text && has_one_separator && wanted > decoder.key_fields as usize {
            let why =
                format!("that field is not in the key; add -D stream.num.map.output.key.fields={wanted}");
            self.no_effect(format_args!("-k{wanted}"), &why);
        }
    }
}
