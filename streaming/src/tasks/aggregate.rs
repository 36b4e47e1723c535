//! `-reducer aggregate`: each key is `Type:name`, and its type says what to make of its values.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use mr_api::{Result, java_float};

use crate::records::{Class, Pair, Sink, as_java_string};

const TYPES: [(&str, Total); 8] = [
    ("LongValueSum", Total::LongSum(0)),
    ("LongValueMax", Total::LongMax(i64::MIN)),
    ("LongValueMin", Total::LongMin(i64::MAX)),
    ("DoubleValueSum", Total::DoubleSum(0.0)),
    ("StringValueMax", Total::Extreme(Ordering::Greater, None)),
    ("StringValueMin", Total::Extreme(Ordering::Less, None)),
    ("UniqValueCount", Total::Unique(BTreeSet::new())),
    ("ValueHistogram", Total::Histogram(BTreeMap::new())),
];

/// Takes pairs in key order.
pub struct Aggregation {
    /// If not, it is a combiner, whose output is input again.
    is_final: bool,
    key: Vec<u8>,
    /// Where the name starts in the key, and the group's total so far.
    group: Option<(usize, Total)>,
}

impl Aggregation {
    pub fn new(is_final: bool) -> Self {
        Self { is_final, key: Vec::new(), group: None }
    }

    pub fn take(&mut self, [key, value]: Pair<'_>, sink: &mut impl Sink) -> Result {
        if key.bytes != self.key {
            self.end_group(sink)?;
            key.bytes.clone_into(&mut self.key);
        }
        let (_, total) = match &mut self.group {
            Some(group) => group,
            none => none.insert(start_group(key.bytes)?),
        };
        total.add(value.bytes).ok_or_else(|| {
            let [key, value] = [key, value].map(|datum| quote(datum.bytes));
            format!("cannot aggregate {value} under the key {key}: it is not a number of that type").into()
        })
    }

    pub fn end_group(&mut self, sink: &mut impl Sink) -> Result {
        let Some((name_start, total)) = self.group.take() else { return Ok(()) };
        let key = Class::Text.of(if self.is_final { &self.key[name_start..] } else { &self.key });
        let mut put = |value: &[u8]| sink.put([key, Class::Text.of(value)]);
        match total {
            Total::LongSum(number) | Total::LongMax(number) | Total::LongMin(number) => {
                put(itoa::Buffer::new().format(number).as_bytes())
            }
            Total::DoubleSum(sum) => put(java_float(sum).as_bytes()),
            Total::Extreme(_, text) => put(&text.unwrap_or_default()),
            Total::Unique(values) if self.is_final => put(values.len().to_string().as_bytes()),
            Total::Unique(values) => values.iter().try_for_each(|value| put(value)),
            Total::Histogram(counts) if self.is_final => {
                put(summarize(counts.into_values().collect()).as_bytes())
            }
            Total::Histogram(counts) => counts
                .iter()
                .try_for_each(|(value, count)| put(&[value, format!("\t{count}").as_bytes()].concat())),
        }
    }
}

fn quote(bytes: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&bytes[..bytes.len().min(100)]))
}

fn start_group(key: &[u8]) -> Result<(usize, Total)> {
    let kind = &key[..memchr::memchr(b':', key).unwrap_or(0)];
    match TYPES.into_iter().find(|(name, _)| kind.eq_ignore_ascii_case(name.as_bytes())) {
        Some((_, total)) => Ok((kind.len() + 1, total)),
        None => {
            let types = TYPES.map(|(name, _)| name).join(", ");
            Err(format!(
                "for -reducer aggregate, the key {} must start with a type and a colon: {types}",
                quote(key)
            )
            .into())
        }
    }
}

enum Total {
    LongSum(i64),
    LongMax(i64),
    LongMin(i64),
    DoubleSum(f64),
    /// The text that compares so with all others.
    Extreme(Ordering, Option<Vec<u8>>),
    Unique(BTreeSet<Vec<u8>>),
    Histogram(BTreeMap<Vec<u8>, i64>),
}

impl Total {
    /// None if the value should be a number and is not.
    fn add(&mut self, value: &[u8]) -> Option<()> {
        match self {
            Self::LongSum(sum) => *sum = sum.wrapping_add(parse(value)?),
            Self::LongMax(most) => *most = parse::<i64>(value)?.max(*most),
            Self::LongMin(least) => *least = parse::<i64>(value)?.min(*least),
            Self::DoubleSum(sum) => *sum += parse::<f64>(value)?,
            Self::Extreme(wanted, best) => {
                if best.as_ref().is_none_or(|best| compare_as_java(value, best) == *wanted) {
                    *best = Some(value.into());
                }
            }
            Self::Unique(values) if values.contains(value) => {}
            Self::Unique(values) => drop(values.insert(value.into())),
            Self::Histogram(counts) => {
                let (value, count) = match memchr::memrchr(b'\t', value) {
                    Some(tab) => (&value[..tab], parse(&value[tab + 1..])?),
                    None => (value, 1),
                };
                let total = counts.entry(value.into()).or_default();
                *total = total.wrapping_add(count);
            }
        }
        Some(())
    }
}

fn parse<T: FromStr>(number: &[u8]) -> Option<T> {
    str::from_utf8(number.trim_ascii()).ok()?.parse().ok()
}

fn compare_as_java(one: &[u8], other: &[u8]) -> Ordering {
    as_java_string(one).encode_utf16().cmp(as_java_string(other).encode_utf16())
}

/// How many distinct values there are, then their counts' minimum, median, maximum, mean and deviation.
fn summarize(mut counts: Vec<i64>) -> String {
    counts.sort_unstable();
    let (size, sum) = (counts.len(), counts.iter().fold(0, |sum: i64, &count| sum.wrapping_add(count)));
    let mean = sum as f64 / size as f64;
    let squares: f64 = counts.iter().map(|&count| (count as f64 - mean).powi(2)).sum();
    let [mean, deviation] = [mean, (squares / size as f64).sqrt()].map(java_float);
    format!("{size}\t{}\t{}\t{}\t{mean}\t{deviation}", counts[0], counts[size / 2], counts[size - 1])
}
