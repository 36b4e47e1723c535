//! `-mkdir`, `-touch`, `-rm`, `-rmdir` and `-setrep`.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use mrs_storage::{Attributes, Location};

use super::{Error, Item, Problem, Result, Shell, require_parent, say};
use crate::hadoop::flags::{BadUsage, number};
use crate::hadoop::log;
use crate::hadoop::namespace::Place;
use crate::streaming::user_name;

/// Has `work` act on what each operand matches or, if that is nothing, on the operand as a new name.
fn change_or_make(shell: &Shell<'_>, work: impl Fn(&Place, Option<&Item>) -> Result<()>) -> Result<()> {
    shell.each(&shell.flags.operands, |path| {
        let place = shell.namespace.resolve(path)?;
        match Item::matching(&place)? {
            none if none.is_empty() => shell.change([&place], || work(&place, None)),
            items => change_each(shell, &items, |item| work(&item.place, Some(item))),
        }
    })
}

pub fn change_each(shell: &Shell<'_>, items: &[Item], work: impl FnMut(&Item) -> Result<()>) -> Result<()> {
    shell.change(items.iter().map(|item| &item.place), || shell.each(items, work))
}

pub fn make_folders(shell: &Shell<'_>) -> Result<()> {
    let with_parents = shell.flags.has("p");
    change_or_make(shell, |place, found| match found {
        Some(found) if !found.is_folder() => found.refuse(Problem::NotAFolder),
        Some(_) if with_parents => Ok(()),
        Some(found) => found.refuse(Problem::Exists),
        None => match require_parent(place) {
            Err(Error::NoParent(..)) if !with_parents => {
                Err(Error::At(Place::in_full(&place.location.parent()), Problem::Missing))
            }
            Ok(()) | Err(Error::NoParent(..)) => Ok(place.location.make_folders()?),
            Err(error) => Err(error),
        },
    })
}

fn create_empty(place: &Place) -> Result<()> {
    require_parent(place)?;
    Ok(place.location.write_file(false, |_| Ok(()))?)
}

pub fn touch_empty(shell: &Shell<'_>) -> Result<()> {
    change_or_make(shell, |place, found| match found {
        Some(found) if found.is_folder() => found.refuse(Problem::IsAFolder),
        Some(found) if found.entry.size > 0 => found.refuse(Problem::NotEmptyFile),
        Some(found) => found.set(&times(Timestamp::now(), true, true)),
        None => create_empty(place),
    })
}

fn times(time: Timestamp, is_accessed: bool, is_modified: bool) -> Attributes {
    let nanos = i64::try_from(time.as_nanosecond()).ok();
    Attributes {
        accessed_nanos: nanos.filter(|_| is_accessed),
        modified_nanos: nanos.filter(|_| is_modified),
        ..Attributes::default()
    }
}

pub fn touch(shell: &Shell<'_>) -> Result<()> {
    let parse = |text: &str| {
        let time =
            DateTime::strptime("%Y%m%d:%H%M%S", text).and_then(|time| TimeZone::system().to_timestamp(time));
        time.map_err(|_| BadUsage::Value { what: "time of the form yyyyMMdd:HHmmss", value: text.into() })
    };
    let time = shell.flags.value("t").map_or_else(|| Ok(Timestamp::now()), parse)?;
    let (accessed, modified) = (shell.flags.has("a"), shell.flags.has("m"));
    let times = times(time, accessed || !modified, modified || !accessed);
    change_or_make(shell, |place, found| {
        match found {
            None if shell.flags.has("c") => return Ok(()),
            None => create_empty(place)?,
            Some(_) => {}
        }
        Ok(place.location.attempt("change", |file_system, path| file_system.set_attributes(path, &times))?)
    })
}

pub fn remove(shell: &Shell<'_>) -> Result<()> {
    remove_all(shell, shell.flags.has("r") || shell.flags.has("R"))
}

pub fn remove_to_any_depth(shell: &Shell<'_>) -> Result<()> {
    shell.deprecated("-rm -r");
    remove_all(shell, true)
}

fn remove_all(shell: &Shell<'_>, is_recursive: bool) -> Result<()> {
    let mut items = Vec::new();
    if shell.flags.has("f") {
        let find = |path: &String| Item::matching(&shell.namespace.resolve(path)?);
        shell.each(&shell.flags.operands, |path| find(path).map(|found| items.extend(found)))?;
    } else {
        items = shell.items()?;
    }
    change_each(shell, &items, |item| {
        if item.is_folder() && !item.is_link && !is_recursive {
            return item.refuse(Problem::IsAFolder);
        }
        let Some(trashed) = place_in_trash(shell, item)? else {
            return delete(item).and_then(|()| say(format_args!("Deleted {}", item.place.shown)));
        };
        shell.namespace.files.change(shell.verb, [&trashed], || item.location().move_to(&trashed))??;
        log::info(
            "fs.TrashPolicyDefault",
            format_args!("Moved: '{}' to trash at: {trashed}", item.location()),
        );
        Ok(())
    })
}

fn delete(item: &Item) -> Result<()> {
    if item.place.is_root {
        return item.refuse(Problem::IsRoot);
    }
    item.location().remove()?;
    Ok(item.location().parent().sync_folder()?)
}

/// None if the item is to be deleted for good.
fn place_in_trash(shell: &Shell<'_>, item: &Item) -> Result<Option<Location>> {
    let (location, interval) = (item.location(), shell.namespace.property("fs.trash.interval"));
    let is_asked_for = interval.map(number::<f64>).transpose()?.is_some_and(|minutes| minutes > 0.0);
    if shell.flags.has("skipTrash")
        || item.place.is_root
        || !is_asked_for && !location.attempt("read", |file_system, _| file_system.keeps_trash())?
    {
        return Ok(None);
    }
    let home = match location.file_system.prefix() {
        "" => std::env::home_dir().ok_or(Error::NoHome)?,
        _ => format!("/user/{}", user_name()).into(),
    };
    let trash = location.with_path(home.join(".Trash"));
    if location.is_within(&trash) {
        return Ok(None);
    }
    let wanted = trash.join("Current").join(location.path.strip_prefix("/").unwrap_or(&location.path));
    let later = || wanted.sibling(format!("{}{}", item.place.name(), Timestamp::now().as_millisecond()));
    Ok(Some(if wanted.stat()?.is_some() { later() } else { wanted }))
}

pub fn remove_empty(shell: &Shell<'_>) -> Result<()> {
    change_each(shell, &shell.items()?, |item| match () {
        _ if !item.is_folder() || item.is_link => item.refuse(Problem::NotAFolder),
        // Unlike a listing, this sees a running job's staging.
        _ if item.location().read_folder()?.is_empty() => delete(item),
        _ if shell.flags.has("-ignore-fail-on-non-empty") => Ok(()),
        _ => item.refuse(Problem::NotEmptyFolder),
    })
}

/// As in Hadoop, this succeeds and changes nothing on storage that has no replicas.
pub fn set_replication(shell: &Shell<'_>) -> Result<()> {
    let (count, paths) = shell.flags.operands.split_first().expect("it takes two operands");
    let count: std::num::NonZeroU16 = number(count)?;
    let mut set = |item: &Item| match item.attributes()?.layout {
        Some(layout) if layout.replication != u32::from(count.get()) => {
            item.refuse(Problem::FixedReplication)
        }
        _ if item.is_folder() => Ok(()),
        _ => say(format_args!("Replication {count} set: {}", item.place.shown)),
    };
    shell.each(shell.find(paths)?, |item| shell.walk(&item, &mut set))
}
