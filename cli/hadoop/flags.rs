//! Options as Hadoop's tools take them: single words with one dash, before the operands.

use std::str::FromStr;

#[derive(Debug, thiserror::Error)]
pub enum BadUsage {
    #[error("Illegal option -{0}")]
    Option(String),
    #[error("the option -{0} needs a value")]
    NoValue(String),
    #[error("{value:?} is not a valid {what}")]
    Value { what: &'static str, value: String },
    #[error("Not enough arguments: expected {0} but got {1}")]
    TooFew(usize, usize),
    #[error("Too many arguments: expected {0} but got {1}")]
    TooMany(usize, usize),
    #[error("{0}")]
    Rule(&'static str),
}

pub struct Flags {
    /// Each with its value, which is empty if it takes none.
    given: Vec<(&'static str, String)>,
    pub operands: Vec<String>,
}

impl Flags {
    /// In `known`, `t:` takes a value, and `p*ug` may have any of those letters joined to it.
    pub fn parse(words: &[String], known: &'static str) -> Result<Self, BadUsage> {
        let (mut words, mut given) = (words.iter().peekable(), Vec::new());
        while let Some(word) = words.next_if(|word| word.starts_with('-') && word.len() > 1) {
            let name = &word[1..];
            if name == "-" {
                break;
            }
            let is_named = |flag: &&str| match flag.split_once('*') {
                Some((start, letters)) => {
                    name.strip_prefix(start).is_some_and(|rest| rest.chars().all(|it| letters.contains(it)))
                }
                None => flag.trim_end_matches(':') == name,
            };
            let flag = known.split(' ').find(is_named).ok_or_else(|| BadUsage::Option(name.into()))?;
            given.push(match (flag.strip_suffix(':'), flag.split_once('*')) {
                (Some(flag), _) => {
                    (flag, words.next().ok_or_else(|| BadUsage::NoValue(name.into()))?.clone())
                }
                (_, Some((start, _))) => (start, name[start.len()..].into()),
                _ => (flag, String::new()),
            });
        }
        Ok(Self { given, operands: words.cloned().collect() })
    }

    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.given.iter().rev().find(|(flag, _)| *flag == name).map(|(_, value)| &value[..])
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, BadUsage> {
        self.value(name).map(number).transpose()
    }

    pub fn expect_operands(&self, least: usize, most: usize) -> Result<(), BadUsage> {
        match self.operands.len() {
            count if count < least => Err(BadUsage::TooFew(least, count)),
            count if count > most => Err(BadUsage::TooMany(most, count)),
            _ => Ok(()),
        }
    }
}

pub fn number<T: FromStr>(text: &str) -> Result<T, BadUsage> {
    text.parse().map_err(|_| BadUsage::Value { what: "number", value: text.into() })
}
