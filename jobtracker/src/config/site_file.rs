//! Hadoop's `*-site.xml` files: properties, with `final`, `${variables}` and XInclude.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use roxmltree::{Document, Node, ParsingOptions};

use super::{ConfigError, read_text};

/// Bounds both includes and variables that refer to themselves.
const MAX_DEPTH: usize = 20;
const MAX_VALUE_BYTES: usize = 1 << 20;

/// The properties of several files. A later value replaces an earlier one that is not final.
#[derive(Default)]
pub(super) struct SiteProperties {
    values: BTreeMap<String, String>,
    finals: BTreeSet<String>,
}

impl SiteProperties {
    pub fn add_file(&mut self, path: &Path) -> Result<(), ConfigError> {
        self.include(path, 0)
    }

    fn include(&mut self, path: &Path, depth: usize) -> Result<(), ConfigError> {
        let text = read_text(path)?;
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document =
            Document::parse_with_options(text.trim_start(), options).map_err(ConfigError::invalid(path))?;
        if depth > MAX_DEPTH || depth == 0 && !document.root_element().has_tag_name("configuration") {
            return Err(ConfigError::invalid(path)(
                "expected a <configuration> that does not include itself",
            ));
        }
        for node in document.descendants() {
            match (node.tag_name().name(), node.attribute("href")) {
                ("property", _) => self.add_property(node),
                ("include", Some(href)) => {
                    let included = path.with_file_name("").join(href);
                    if included.exists()
                        || !node.children().any(|child| child.tag_name().name() == "fallback")
                    {
                        self.include(&included, depth + 1)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add_property(&mut self, property: Node<'_, '_>) {
        let field = |name| {
            let element = || property.children().find(|child| child.has_tag_name(name));
            let text = |element: Node<'_, '_>| {
                element.children().filter(Node::is_text).filter_map(|text| text.text()).collect()
            };
            property
                .attribute(name)
                .map(String::from)
                .or_else(|| element().map(text))
                .map(|text| text.trim().to_owned())
        };
        let (Some(name), Some(value)) = (field("name"), field("value")) else { return };
        if !self.finals.contains(&name) && !value.is_empty() {
            self.values.insert(name.clone(), value);
            self.finals.extend((field("final").as_deref() == Some("true")).then_some(name));
        }
    }

    /// Every property, with its variables filled in. One that is not set stays as written.
    pub fn expanded(&self) -> BTreeMap<String, String> {
        self.values.iter().map(|(name, value)| (name.clone(), self.expand(value))).collect()
    }

    fn expand(&self, value: &str) -> String {
        let mut value = value.to_owned();
        for _ in 0..MAX_DEPTH {
            let names = value.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
            let look_up = |name: &str| {
                name.strip_prefix("env.")
                    .map_or_else(|| self.values.get(name).cloned(), |name| std::env::var(name).ok())
            };
            match names.into_iter().find_map(|name| Some((format!("${{{name}}}"), look_up(name)?))) {
                Some((variable, meaning)) if value.len() < MAX_VALUE_BYTES => {
                    value = value.replacen(&variable, &meaning, 1)
                }
                _ => break,
            }
        }
        value
    }
}
