//! The Java classes that have a built-in equivalent.

use super::ConfigError;
use crate::formats::InputKind;

/// The classes that one option can name.
pub struct Classes<T: 'static> {
    option: &'static str,
    known: &'static [(&'static str, T)],
}

impl<T: Copy> Classes<T> {
    /// Takes a class of Hadoop's under its short name, or its full name in either API.
    pub fn find(&self, class: &str) -> Result<T, ConfigError> {
        let (package, name) = class.trim().rsplit_once('.').unwrap_or(("org.apache.hadoop.", class.trim()));
        let found =
            self.known.iter().find(|(known, _)| *known == name && package.starts_with("org.apache.hadoop."));
        found.map(|&(_, meaning)| meaning).ok_or_else(|| ConfigError::UnknownClass {
            option: self.option,
            class: class.into(),
            known: self.known.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", "),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct InputClass {
    pub kind: InputKind,
    pub packs_files: bool,
}

const fn per_file(kind: InputKind) -> InputClass {
    InputClass { kind, packs_files: false }
}

pub const TEXT_INPUT: InputClass = per_file(InputKind::Lines);

pub const INPUT_FORMATS: Classes<InputClass> = Classes {
    option: "-inputformat",
    known: &[
        ("TextInputFormat", TEXT_INPUT),
        ("KeyValueTextInputFormat", per_file(InputKind::KeyValue)),
        ("NLineInputFormat", per_file(InputKind::NLines)),
        ("CombineTextInputFormat", InputClass { kind: InputKind::Lines, packs_files: true }),
        ("SequenceFileInputFormat", per_file(InputKind::Sequence)),
        ("SequenceFileAsTextInputFormat", per_file(InputKind::SequenceAsText)),
        ("CombineSequenceFileInputFormat", InputClass { kind: InputKind::Sequence, packs_files: true }),
        ("AutoInputFormat", per_file(InputKind::Auto)),
        ("StreamInputFormat", per_file(InputKind::KeyValue)),
    ],
};

pub const INPUT_READERS: Classes<InputClass> =
    Classes { option: "-inputreader", known: &[("StreamXmlRecordReader", per_file(InputKind::Xml))] };

#[derive(Clone, Copy, PartialEq)]
pub enum OutputClass {
    Text,
    Sequence,
    Null,
}

pub const OUTPUT_FORMATS: Classes<OutputClass> = Classes {
    option: "-outputformat",
    known: &[
        ("TextOutputFormat", OutputClass::Text),
        ("SequenceFileOutputFormat", OutputClass::Sequence),
        ("NullOutputFormat", OutputClass::Null),
    ],
};

/// Whether each looks at a key's fields.
pub const PARTITIONERS: Classes<bool> = Classes {
    option: "-partitioner",
    known: &[("HashPartitioner", false), ("KeyFieldBasedPartitioner", true)],
};

/// Whether each looks at a key's fields.
pub const COMPARATORS: Classes<bool> = Classes {
    option: "the key comparator",
    known: &[("Text$Comparator", false), ("KeyFieldBasedComparator", true)],
};

/// Whether each aggregates.
pub const MAPPERS: Classes<bool> = Classes { option: "-mapper", known: &[("IdentityMapper", false)] };
pub const COMBINERS: Classes<bool> =
    Classes { option: "-combiner", known: &[("IdentityReducer", false), ("ValueAggregatorCombiner", true)] };
pub const REDUCERS: Classes<bool> =
    Classes { option: "-reducer", known: &[("IdentityReducer", false), ("ValueAggregatorReducer", true)] };

/// Whether a mapper or a reducer is named as classes are, like `com.example.Mapper` and unlike `mapper.R`.
pub fn looks_like_a_class(word: &str) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || "_$".contains(it));
    word.rsplit_once('.').is_some_and(|(package, name)| {
        package.split('.').all(is_name)
            && is_name(name)
            && name.starts_with(char::is_uppercase)
            && name.contains(char::is_lowercase)
            && name != "Rscript"
    })
}
