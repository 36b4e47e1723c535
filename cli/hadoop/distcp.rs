//! `hadoop distcp`: Hadoop's flags and its rules for where a source lands, as transfers of ours.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use mrs_client::Client;
use mrs_migrate::{FindingKind, Transfer, TransferOptions};
use mrs_storage::Kind;
use tokio::task::block_in_place;

use super::error::{BAD_USAGE, Error, Problem, Result};
use super::flags::{BadUsage, Flags};
use super::namespace::{Namespace, Place};
use crate::commands::distcp::run_transfer;
use crate::print::{self, transfer as view};
use crate::signals::Signals;
use crate::submit::embedded;

/// Those from `skipcrccheck` to `sizelimit` only tune Hadoop's way of copying, and change nothing here.
const FLAGS: &str = "update overwrite append delete i atomic f: m: bandwidth: p*rbugpcaxte \
    skipcrccheck async direct useiterator updateRoot v log: tmp: strategy: numListstatusThreads: \
    blocksperchunk: copybuffersize: filelimit: sizelimit: filters: diff rdiff xtrack:";
const USAGE: &str = "usage: distcp [-update | -overwrite] [-delete] [-i] [-atomic] [-m MAPS] [-bandwidth MB] \
    [-p] {SOURCE... | -f LIST} TARGET";
const DEFAULT_MAPS: f64 = 20.0;
/// Java's -2 and -999.
const DUPLICATES: u8 = 254;
const OTHER_ERROR: u8 = 25;

pub async fn run(words: &[String], properties: BTreeMap<String, String>, namespace: Namespace<'_>) -> u8 {
    let transfers = match block_in_place(|| plan(words, &namespace)) {
        Ok(transfers) => transfers,
        Err(error) => {
            let usage = if matches!(error, Error::Usage(_)) { format!("\n{USAGE}") } else { String::new() };
            print::message(format_args!("distcp: {error}{usage}"));
            return match error {
                Error::Duplicate(..) => DUPLICATES,
                Error::Mrs(_) => OTHER_ERROR,
                _ => BAD_USAGE,
            };
        }
    };
    let global = namespace.files.global;
    let work = async |client: &Client| {
        let mut signals = Signals::listen()?;
        for mut transfer in transfers {
            transfer.job.properties = properties.clone();
            let report = run_transfer(&mut signals, client, &transfer, false).await?;
            view::report(global, &report, view::copy_summary(&report, false))?;
            match report.found(FindingKind::SetAside).count() {
                count if count > 0 && !transfer.options.set_aside => {
                    return Err(crate::Error::SetAside(count));
                }
                _ => {}
            }
        }
        Ok(())
    };
    match embedded::run_unless_named(global, work).await {
        Ok(()) => 0,
        Err(error) => {
            print::message(format_args!("distcp: {error}"));
            OTHER_ERROR
        }
    }
}

fn options(flags: &Flags) -> Result<TransferOptions> {
    if let Some(flag) = ["filters", "diff", "rdiff", "xtrack"].into_iter().find(|flag| flags.has(flag)) {
        return Err(Error::unsupported(
            format!("-{flag}"),
            "use -update, and name the sources with a glob or -f",
        ));
    }
    if flags.value("p").is_some_and(|letters| letters.contains(['a', 'x'])) {
        return Err(Error::unsupported("-p with a or x", "ACLs and extended attributes are not copied"));
    }
    let [update, overwrite, delete] = ["update", "overwrite", "delete"].map(|flag| flags.has(flag));
    for (is_broken, rule) in [
        (update && overwrite, "-update and -overwrite cannot be combined"),
        (delete && !update && !overwrite, "-delete needs -update or -overwrite"),
        (flags.has("append") && !update, "-append needs -update"),
        (
            flags.has("atomic") && (update || overwrite),
            "-atomic cannot be combined with -update or -overwrite",
        ),
    ] {
        if is_broken {
            return Err(BadUsage::Rule(rule).into());
        }
    }
    // Hadoop's limit is for each map, and ours for the job.
    let maps = flags.number::<u32>("m")?.map_or(DEFAULT_MAPS, |maps| maps.max(1).into());
    let megabytes = flags.number::<f64>("bandwidth")?;
    if megabytes.is_some_and(|megabytes| megabytes.is_nan() || megabytes <= 0.0) {
        return Err(BadUsage::Rule("-bandwidth must be above 0").into());
    }
    Ok(TransferOptions {
        update,
        delete,
        keep_existing: !update && !overwrite,
        // Hadoop has no cap, and what is deleted can be had back from the trash.
        max_deletes: Some(u64::MAX),
        set_aside: flags.has("i"),
        bandwidth: megabytes.map_or(0, |megabytes| (megabytes * maps * f64::from(1 << 20)).ceil() as u64),
        ..TransferOptions::default()
    })
}

/// Each with its kind, as far as links lead.
fn sources(flags: &Flags, namespace: &Namespace<'_>) -> Result<Vec<(Place, Kind)>> {
    let mut patterns = flags.operands[..flags.operands.len() - 1].to_vec();
    if let Some(list) = flags.value("f") {
        let list = namespace.resolve(list)?.location;
        let text = std::io::read_to_string(list.open(&list.existing()?)?).map_err(list.cannot("read"))?;
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        patterns.extend(lines.filter(|line| !line.is_empty()).map(String::from));
    }
    let mut sources = Vec::new();
    for pattern in patterns {
        let found = namespace.resolve(&pattern)?.expand()?;
        if found.is_empty() {
            return Err(Error::At(pattern, Problem::Missing));
        }
        for place in found {
            let kind = place.location.existing()?.kind;
            sources.push((place, kind));
        }
    }
    Ok(sources)
}

fn plan(words: &[String], namespace: &Namespace<'_>) -> Result<Vec<Transfer>> {
    let flags = Flags::parse(words, FLAGS)?;
    let mut options = options(&flags)?;
    if flags.has("f") { flags.expect_operands(1, 1) } else { flags.expect_operands(2, usize::MAX) }?;
    let (sources, target) =
        (sources(&flags, namespace)?, namespace.resolve(&flags.operands[flags.operands.len() - 1])?);
    let found =
        target.location.attempt("read", |file_system, path| file_system.stat_target(path))?.map(|it| it.kind);
    let copy = |source: PathBuf, target: &Place, options| Transfer {
        options,
        ..Transfer::copy(source, target.location.uri())
    };
    match (&sources[..], found) {
        (_, Some(_)) if flags.has("atomic") => return Err(Error::At(target.shown, Problem::Exists)),
        ([(source, Kind::File)], None | Some(Kind::File)) | ([(source, Kind::Folder)], None) => {
            options.keep_existing = false;
            return Ok(vec![copy(source.location.uri(), &target, options)]);
        }
        (_, Some(Kind::File | Kind::Special)) => return Err(Error::At(target.shown, Problem::NotAFolder)),
        ([_, _, ..], _) if flags.has("atomic") || options.delete => {
            return Err(Error::unsupported("-atomic or -delete with several sources", "copy their folder"));
        }
        _ => {}
    }

    // From here on the target is a folder. It takes the sources or, to update it, what is in them.
    let spills = |kind: Kind| kind == Kind::Folder && !options.keep_existing;
    let (mut transfers, mut by_parent) = (Vec::new(), BTreeMap::<PathBuf, Vec<OsString>>::new());
    let mut origins = BTreeMap::new();
    for (source, kind) in &sources {
        let location = &source.location;
        let names = match location.path.file_name().filter(|_| !source.is_root && !spills(*kind)) {
            Some(name) if location.stat()?.is_some_and(|entry| entry.kind == Kind::Link) => {
                transfers.push(copy(location.uri(), &target.join(name), options));
                vec![name.to_owned()]
            }
            Some(name) => {
                by_parent.entry(location.parent().uri()).or_default().push(name.into());
                vec![name.to_owned()]
            }
            None => {
                transfers.push(copy(location.uri(), &target, options));
                let entries = if sources.len() > 1 { location.read_folder()? } else { Vec::new() };
                entries
                    .into_iter()
                    .map(|(name, _)| name)
                    .filter(|name| !mrs_proto::is_own_name(name))
                    .collect()
            }
        };
        if let Some(other) = names.into_iter().find_map(|name| origins.insert(name, &source.shown)) {
            return Err(Error::Duplicate(other.clone(), source.shown.clone()));
        }
    }
    let gather = TransferOptions { gather: true, ..options };
    transfers.extend(by_parent.into_iter().map(|(parent, names)| copy(parent, &target, gather).only(names)));
    if found.is_none() {
        namespace.files.change("mkdir", [&target.location], || target.location.make_folders())??;
    }
    Ok(transfers)
}
