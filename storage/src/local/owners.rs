//! The names of users and groups. Each is looked up once, as a tree has many files and few owners.

use std::ffi::OsStr;
use std::sync::LazyLock;

use dashmap::DashMap;

pub(super) static USERS: LazyLock<Names> = LazyLock::new(|| {
    Names::new(
        |id| text(uzers::get_user_by_uid(id)?.name()),
        |name| Some(uzers::get_user_by_name(name)?.uid()),
    )
});
pub(super) static GROUPS: LazyLock<Names> = LazyLock::new(|| {
    Names::new(
        |id| text(uzers::get_group_by_gid(id)?.name()),
        |name| Some(uzers::get_group_by_name(name)?.gid()),
    )
});

fn text(name: &OsStr) -> Option<String> {
    name.to_str().map(String::from)
}

pub(super) struct Names {
    find_name: fn(u32) -> Option<String>,
    find_id: fn(&str) -> Option<u32>,
    names: DashMap<u32, String>,
    ids: DashMap<String, Option<u32>>,
}

impl Names {
    fn new(find_name: fn(u32) -> Option<String>, find_id: fn(&str) -> Option<u32>) -> Self {
        Self { find_name, find_id, names: DashMap::new(), ids: DashMap::new() }
    }

    /// The number, where there is no name.
    pub fn name(&self, id: u32) -> String {
        let find = || (self.find_name)(id).unwrap_or_else(|| id.to_string());
        let known = self.names.get(&id).map(|name| name.clone());
        known.unwrap_or_else(|| self.names.entry(id).or_insert_with(find).clone())
    }

    /// Takes a number too.
    pub fn id(&self, name: &str) -> Option<u32> {
        let find = || (self.find_id)(name).or(name.parse().ok());
        let known = self.ids.get(name).map(|id| *id);
        known.unwrap_or_else(|| *self.ids.entry(name.into()).or_insert_with(find))
    }
}
