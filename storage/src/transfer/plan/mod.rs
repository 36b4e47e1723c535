//! From two trees to a job: what tasks must read, and what the JobTracker must do afterwards.

mod batches;
mod selection;
mod survey;
mod walk;

use std::time::SystemTime;

use mrs_proto::{
    FileLayout, FindingKind, Message, OutputPlace, Split, TransferOptions, TransferPlace, TransferPlan,
    TransferSetup, TransferSpec, bytes_to_path, path_to_bytes,
};
use selection::Selection;
use survey::{Survey, Surveyor};

use super::home::{self, Staging, item_key};
use super::trees::{is_folder, topmost};
use super::{TransferError, Trees, records};
use crate::commit::Claim;
use crate::{Error, Location, Result};

pub struct Planned {
    pub setup: TransferSetup,
    pub splits: Vec<Split>,
    pub place: OutputPlace,
    pub claim: Claim,
}

/// Lists the trees and, unless the run is dry, makes the staging. Nothing in the target changes.
pub fn plan(
    trees: &Trees,
    spec: &TransferSpec,
    unique: &str,
    layout: FileLayout,
    slots: u64,
) -> Result<Planned> {
    let (options, selection) = (spec.options.unwrap_or_default(), Selection::of(&spec.paths)?);
    let home = home::find(&trees.target);
    let mut survey = survey(trees, spec, &selection, home.as_ref())?;
    let mut setup = TransferSetup {
        source: path_to_bytes(trees.source.uri()),
        target: path_to_bytes(trees.target.uri()),
        options: spec.options,
        home: Vec::new(),
        unique: unique.into(),
        is_resumable: selection.is_everything(),
        layout: Some(layout),
    };
    let ([_, target], mut hard_links) = (trees.abilities(), Vec::new());
    if target.has_links && !options.dry_run {
        hard_links = batches::take_hard_links(&mut survey.items);
    }
    let Survey { mut report, items, retouches, folders, removals, .. } = survey;
    report.changed.extend(removals.iter().map(|removal| removal.path.clone()));
    let touched = items.iter().chain(&retouches).chain(&hard_links).map(|item| item.path.clone());
    let changes = topmost(touched.chain(report.changed.iter().cloned()).collect());
    let mut items: Vec<_> =
        items.into_iter().flat_map(|item| batches::into_pieces(item, &setup, target)).collect();

    let (mut place, mut claim) =
        (OutputPlace { unique: unique.into(), ..Default::default() }, Box::new(()) as Claim);
    let mut transfer = TransferPlace::default();
    if !options.dry_run {
        let staging = Staging::new(home.map_or_else(|| home::make(&trees.target), Ok)?, &setup);
        claim = stage(trees, &staging)?;
        let mut earlier = staging.take_over()?;
        items.iter_mut().for_each(|item| item.earlier = earlier.remove(&item_key(item)));
        (setup.home, place.path) = (path_to_bytes(staging.home.uri()), setup.target.clone());
        let uri = |path: &Vec<u8>| path_to_bytes(trees.target.at(bytes_to_path(path)).uri());
        transfer.changes = changes.iter().map(uri).collect();
    }
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace([':', '-'], "");
    let stamp = format!("{time}-{unique:.8}");
    let plan = TransferPlan {
        setup: Some(setup.clone()),
        report: Some(report),
        folders,
        removals,
        retouches,
        hard_links,
        stamp,
    };
    transfer.plan = plan.encode_to_vec().into();
    place.transfer = Some(transfer);
    Ok(Planned { setup, splits: batches::into_splits(items, slots), place, claim })
}

/// In path order.
fn survey(
    trees: &Trees,
    spec: &TransferSpec,
    selection: &Selection,
    home: Option<&Location>,
) -> Result<Survey> {
    let (options, (source, target)) = (spec.options.unwrap_or_default(), trees.roots()?);
    if !is_folder(&source) && !selection.is_everything() {
        return Err(TransferError::PathsInFile(trees.source.uri()).into());
    }
    // The target's top folder then stands for the source's, so that it stays as it is.
    let source = match &target {
        None if options.gather => return Err(Error::MissingInput(trees.target.uri())),
        Some(target) if options.gather => target.clone(),
        _ => source,
    };
    // Without records, content is compared. But a guard must not miss a conflict for want of them.
    let load = |home: Option<&Location>| match home.map(records::load) {
        Some(Err(error)) if options.conflicts != 0 => Err(error),
        loaded => Ok(loaded.and_then(Result::ok).unwrap_or_default()),
    };
    let (records, reverse_records) = (load(home)?, load(home::find(&trees.source).as_ref())?);
    let mut survey = Surveyor { trees, options, records, reverse_records }.walk(source, target, selection)?;
    check_cap(trees, &survey, options, selection)?;
    if !options.dry_run && survey.report.found(FindingKind::Conflict).next().is_some() {
        // The job will only report them.
        survey = Survey { report: survey.report, ..Survey::default() };
    }
    survey.items.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    survey.folders.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(survey)
}

fn check_cap(trees: &Trees, survey: &Survey, options: TransferOptions, selection: &Selection) -> Result<()> {
    let (count, total) =
        (survey.report.deleted_files, survey.target_files.saturating_sub(options.copied_earlier));
    let cap = match options.max_deletes {
        _ if count == 0 => return Ok(()),
        Some(cap) => cap,
        None if selection.is_everything() && survey.source_files == 0 => 0,
        None if selection.is_everything() => mrs_proto::usual_delete_cap(total),
        // Paths that were named may all be gone, but not everything else with them.
        None if survey.source_files == 0
            && walk::list(&trees.source, &Selection::Everything)?.0.is_empty() =>
        {
            0
        }
        None => count,
    };
    if count > cap {
        return Err(TransferError::TooManyDeletes { target: trees.target.uri(), count, total, cap }.into());
    }
    Ok(())
}

fn stage(trees: &Trees, staging: &Staging) -> Result<Claim> {
    let claim = staging.claim().map_err(|error| match error {
        Error::OutputClaimed(_) => TransferError::Busy(trees.target.uri()).into(),
        error => error,
    })?;
    staging.job.make_folders()?;
    trees.refuse_alias(&staging.job).inspect_err(|_| drop(staging.job.remove()))?;
    Ok(claim)
}
