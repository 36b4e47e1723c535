//! `-chmod`, `-chown` and `-chgrp`.

use mrs_storage::Attributes;

use super::change::change_each;
use super::{Item, Result, Shell};
use crate::hadoop::flags::BadUsage;

const STICKY: u32 = 0o1000;

/// Such as `rwxr-xr-t`.
pub fn spell(mode: u32) -> String {
    let letter =
        |(at, letter): (usize, char)| match (mode & (0o400 >> at) != 0, at == 8 && mode & STICKY != 0) {
            (true, true) => 't',
            (false, true) => 'T',
            (true, false) => letter,
            (false, false) => '-',
        };
    "rwxrwxrwx".chars().enumerate().map(letter).collect()
}

/// Gives each item that the later operands match what `wanted` makes of it.
fn set_each(shell: &Shell<'_>, wanted: impl Fn(&Item) -> Result<Attributes>) -> Result<()> {
    change_each(shell, &shell.find(&shell.flags.operands[1..])?, |top| {
        // A link inside the tree may lead out of it.
        let mut set = |item: &Item| match item.is_link && item.place.shown != top.place.shown {
            true => Ok(()),
            false => item.set(&wanted(item)?),
        };
        if shell.flags.has("R") { shell.walk(top, &mut set) } else { set(top) }
    })
}

pub fn change_mode(shell: &Shell<'_>) -> Result<()> {
    let rule = &shell.flags.operands[0];
    apply(rule, 0, false).ok_or_else(|| BadUsage::Value { what: "mode", value: rule.clone() })?;
    set_each(shell, |item| {
        let mode = item.attributes()?.mode.and_then(|mode| apply(rule, mode, item.is_folder()));
        Ok(Attributes { mode, ..Attributes::default() })
    })
}

/// What an octal or symbolic rule makes of `mode`, if it is a valid one.
fn apply(rule: &str, mode: u32, is_folder: bool) -> Option<u32> {
    if rule.starts_with(|first: char| first.is_ascii_digit()) {
        return u32::from_str_radix(rule, 8).ok().filter(|&mode| mode <= 0o1777 && rule.len() >= 3);
    }
    let bits = |letters: &str, meaning: &dyn Fn(char) -> Option<u32>| {
        letters.chars().try_fold(0, |bits, letter| Some(bits | meaning(letter)?))
    };
    rule.split(',').try_fold(mode, |mode, clause| {
        let (who, rest) = clause.trim().split_at(clause.trim().find(['+', '-', '='])?);
        let who = bits(if who.is_empty() { "a" } else { who }, &|letter| match letter {
            'u' => Some(0o700),
            'g' => Some(0o070),
            'o' => Some(0o1007),
            'a' => Some(0o1777),
            _ => None,
        })?;
        let rights = bits(&rest[1..], &|letter| match letter {
            'r' => Some(0o444),
            'w' => Some(0o222),
            'x' => Some(0o111),
            'X' => Some(if is_folder || mode & 0o111 != 0 { 0o111 } else { 0 }),
            't' => Some(STICKY),
            _ => None,
        })? & who;
        Some(match &rest[..1] {
            "+" => mode | rights,
            "-" => mode & !rights,
            _ => mode & !who | rights,
        })
    })
}

pub fn change_owner(shell: &Shell<'_>) -> Result<()> {
    let names = &shell.flags.operands[0];
    let (owner, group) = names.split_once(':').unwrap_or((names, ""));
    set_owners(shell, owner, group)
}

pub fn change_group(shell: &Shell<'_>) -> Result<()> {
    set_owners(shell, "", &shell.flags.operands[0])
}

fn set_owners(shell: &Shell<'_>, owner: &str, group: &str) -> Result<()> {
    let [owner, group] = [owner, group].map(|name| (!name.is_empty()).then(|| name.to_owned()));
    if owner.is_none() && group.is_none() {
        return Err(BadUsage::Rule("name an owner or a group").into());
    }
    set_each(shell, |_| {
        Ok(Attributes { owner: owner.clone(), group: group.clone(), ..Attributes::default() })
    })
}
