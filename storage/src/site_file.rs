//! Hadoop's `*-site.xml` files: properties, with `final`, `${variables}`, XInclude and entities.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use roxmltree::{Document, Node, ParsingOptions};

use crate::settings_file::{SettingsFileError, read_text};

const SITE_FILES: [&str; 3] = ["core-site.xml", "hdfs-site.xml", "mapred-site.xml"];
/// Bounds both includes and variables that refer to themselves.
const MAX_DEPTH: usize = 20;
const MAX_VALUE_BYTES: usize = 1 << 20;

/// The properties of several files. A later value replaces an earlier one that is not final.
#[derive(Default)]
pub struct SiteProperties {
    values: BTreeMap<String, String>,
    finals: BTreeSet<String>,
}

impl SiteProperties {
    /// Reads `HADOOP_CONF_DIR`, or else `HADOOP_HOME/etc/hadoop`.
    pub fn of_installation() -> Result<Self, SettingsFileError> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let folder = match variable("HADOOP_CONF_DIR") {
            Some(folder) if !folder.is_dir() => return Err(SettingsFileError::NoConfFolder(folder)),
            named => named.or_else(|| Some(variable("HADOOP_HOME")?.join("etc/hadoop"))),
        };
        let mut site = Self::default();
        let files = folder.iter().flat_map(|folder| SITE_FILES.map(|name| folder.join(name)));
        files.filter(|file| file.exists()).try_for_each(|file| site.add_file(&file))?;
        Ok(site)
    }

    pub fn add_file(&mut self, path: &Path) -> Result<(), SettingsFileError> {
        self.include(path, 0)
    }

    fn include(&mut self, path: &Path, depth: usize) -> Result<(), SettingsFileError> {
        let text = read_text(path)?;
        let entities = read_entities(path, text.trim_start())?;
        let entity = |_: Option<&str>, name: &str| Ok(entities.get(name).map(String::as_str));
        let options =
            ParsingOptions { allow_dtd: true, entity_resolver: Some(&entity), ..Default::default() };
        let document = Document::parse_with_options(text.trim_start(), options)
            .map_err(SettingsFileError::invalid(path))?;
        let root = document.root_element();
        if depth > MAX_DEPTH || depth == 0 && !root.has_tag_name("configuration") {
            return Err(SettingsFileError::invalid(path)(
                "expected a <configuration> that does not include itself",
            ));
        }
        self.add_element(root, path, depth)
    }

    fn add_element(
        &mut self,
        node: Node<'_, '_>,
        path: &Path,
        depth: usize,
    ) -> Result<(), SettingsFileError> {
        match (node.tag_name().name(), node.attribute("href")) {
            ("property", _) => self.add_property(node),
            ("include", Some(href)) => {
                let included = path.with_file_name("").join(href);
                match node.children().find(|child| child.tag_name().name() == "fallback") {
                    Some(fallback) if !included.exists() => self.add_element(fallback, path, depth)?,
                    _ => self.include(&included, depth + 1)?,
                }
            }
            _ => node.children().try_for_each(|child| self.add_element(child, path, depth))?,
        }
        Ok(())
    }

    fn add_property(&mut self, property: Node<'_, '_>) {
        let field = |name, is_separator| {
            let element = || property.children().find(|child| child.has_tag_name(name));
            let text = |element: Node<'_, '_>| {
                element.children().filter(Node::is_text).filter_map(|text| text.text()).collect()
            };
            let text = property.attribute(name).map(String::from).or_else(|| element().map(text))?;
            Some(if is_separator { text } else { text.trim().to_owned() })
        };
        let Some(name) = field("name", false) else { return };
        let Some(value) = field("value", name.contains("separator") || name.contains("delimiter")) else {
            return;
        };
        if !self.finals.contains(&name) && !value.is_empty() {
            self.values.insert(name.clone(), value);
            self.finals.extend((field("final", false).as_deref() == Some("true")).then_some(name));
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

/// The files that the document declares as external entities, by the names that it gives them.
fn read_entities(path: &Path, text: &str) -> Result<BTreeMap<String, String>, SettingsFileError> {
    let names = RefCell::new(Vec::new());
    let note = |_: Option<&str>, name: &str| {
        names.borrow_mut().push(name.to_owned());
        Ok(Some(""))
    };
    let options = ParsingOptions { allow_dtd: true, entity_resolver: Some(&note), ..Default::default() };
    Document::parse_with_options(text, options).map_err(SettingsFileError::invalid(path))?;
    let read = |name: String| read_text(&path.with_file_name("").join(&name)).map(|text| (name, text));
    names.take().into_iter().map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_entities_and_variables_are_filled_in_and_a_fallback_only_stands_in() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        write("host.xml", "<configuration><property name='host' value='included'/></configuration>");
        write("port.xml", "<property name='port' value='1'/>");
        write(
            "site.xml",
            "<!DOCTYPE configuration [<!ENTITY port SYSTEM 'port.xml'>]>
            <configuration xmlns:xi='http://www.w3.org/2001/XInclude'>
              <xi:include href='host.xml'><xi:fallback><property name='host' value='no'/></xi:fallback></xi:include>
              <xi:include href='gone.xml'><xi:fallback><property name='path' value='/a'/></xi:fallback></xi:include>
              &port;
              <property name='uri' value='${host}:${port}${path}'/>
            </configuration>",
        );
        let mut site = SiteProperties::default();
        site.add_file(&folder.path().join("site.xml")).unwrap();
        assert_eq!(site.expanded()["uri"], "included:1/a");
    }
}
