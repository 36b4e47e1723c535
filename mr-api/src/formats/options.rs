//! The options of formats. Each is set in code, with [`Reading::option`](crate::Reading::option) for an
//! input and [`Stage::option`](crate::Stage::option) for the output, or else as `-D name=value`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::marker::PhantomData;
use std::rc::Rc;
use std::str::FromStr;

use crate::Result;
use crate::error::TaskError;

/// The size in bytes of each record of [`FixedLength`](crate::FixedLength).
pub const RECORD_LENGTH: FormatOption<usize> = FormatOption::new(&["fixedlengthinputformat.record.length"]);

/// A property that a format reads, with a value of type `T`.
///
/// ```
/// use mr_api::FormatOption;
///
/// const COLUMN_WIDTH: FormatOption<usize> = FormatOption::new(&["ledger.column.width"]);
/// assert_eq!(COLUMN_WIDTH.name(), "ledger.column.width");
/// ```
pub struct FormatOption<T> {
    names: &'static [&'static str],
    value: PhantomData<fn() -> T>,
}

impl<T> FormatOption<T> {
    /// An option that goes by any of these names. The first that is set counts.
    pub const fn new(names: &'static [&'static str]) -> Self {
        assert!(!names.is_empty(), "an option needs a name");
        Self { names, value: PhantomData }
    }

    /// The name to give after `-D`.
    pub const fn name(&self) -> &'static str {
        self.names[0]
    }
}

/// What the job's code and its `-D` properties say about a format. The code has the last word.
#[derive(Clone, Default)]
pub struct Options(Rc<BTreeMap<String, String>>);

impl Options {
    /// The option's value, if it is set. A value that is no `T` is an error that names the option.
    pub fn get<T: FromStr<Err: Display>>(&self, option: FormatOption<T>) -> Result<Option<T>> {
        let Some((name, value)) = option.names.iter().find_map(|name| self.0.get_key_value(*name)) else {
            return Ok(None);
        };
        let invalid = |cause| TaskError::BadOption(format!("-D {name}={value} is not valid: {cause}")).into();
        value.parse().map(Some).map_err(invalid)
    }

    /// The value of an option that has no default.
    pub fn require<T: FromStr<Err: Display>>(&self, option: FormatOption<T>) -> Result<T> {
        let name = option.name();
        self.get(option)?
            .ok_or_else(|| TaskError::BadOption(format!("the job's format needs -D {name}")).into())
    }

    pub(crate) fn set<T: Display>(&mut self, option: FormatOption<T>, value: T) {
        Rc::make_mut(&mut self.0).insert(option.name().into(), value.to_string());
    }

    /// These options, and the job's properties where they say nothing.
    pub(crate) fn over(&self, properties: &BTreeMap<String, String>) -> Self {
        Self(Rc::new(properties.clone().into_iter().chain((*self.0).clone()).collect()))
    }
}
