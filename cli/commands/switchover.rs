//! `mrs switchover`

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use mrs_client::ClusterFile;
use mrs_migrate::{ForcedPromotion, Sites, Switched, Switchover, abort_switchover, force_promotion};
use mrs_proto::SwitchStep;
use mrs_proto::text::Size;
use serde_json::json;

use super::replicate::{Copying, Narrator};
use crate::{Global, Result, print};

const STEPS: [&str; 7] = ["checked", "closed", "drained", "fenced", "verified", "promoted", "opened"];

#[derive(clap::Args)]
pub struct Arguments {
    /// An admin's cluster file of the site that takes jobs
    #[arg(long, value_name = "CLUSTER_FILE", required_unless_present = "force")]
    from: Option<PathBuf>,
    /// An admin's cluster file of its replica
    #[arg(long, value_name = "CLUSTER_FILE")]
    to: PathBuf,
    /// Undo a switchover that has not promoted the new site
    #[arg(long, conflicts_with_all = ["force", "stop_after"])]
    abort: bool,
    /// For a disaster: promote the replica as it is. What was not replicated is lost
    #[arg(long, conflicts_with = "stop_after")]
    force: bool,
    /// Abort if draining takes longer than this
    #[arg(long, value_name = "D", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// Close the gate only if catching up takes less than this [default: 30s]
    #[arg(long, value_name = "D", value_parser = humantime::parse_duration)]
    max_lag: Option<Duration>,
    /// What must be free at the new site [default: 256m]
    #[arg(long, value_name = "SIZE")]
    min_free: Option<Size>,
    /// Stop there, to resume or abort later
    #[arg(long, value_name = "STEP", value_parser = PossibleValuesParser::new(STEPS).map(step_named))]
    stop_after: Option<SwitchStep>,
    #[command(flatten)]
    copying: Copying,
}

fn step_named(name: String) -> SwitchStep {
    SwitchStep::from_str_name(&format!("SWITCH_STEP_{}", name.to_uppercase())).expect("one of STEPS")
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let Arguments { from, to, abort, force, timeout, max_lag, min_free, stop_after, copying } = arguments;
    let (old, new) = (from.as_deref().map(ClusterFile::load).transpose()?, ClusterFile::load(&to)?);
    let narrator = Narrator::default();
    let sites = match &old {
        Some(old) if !force => Sites::new(old, &new)?,
        _ => {
            let forced = force_promotion(old.as_ref(), &new, &|event| narrator.tell(event)).await?;
            return show_forced(global, &forced, &to);
        }
    };
    if abort {
        let is_open = abort_switchover(&sites).await?;
        let gate = if is_open { "open" } else { "closed" };
        return print::result(global, &json!({"step": "aborted", "old_gate": gate}), |_| {
            format!("aborted: the old site keeps its role, and its gate is {gate}")
        });
    }
    let defaults = Switchover::default();
    let switchover = Switchover {
        replication: copying.replication()?,
        max_lag: max_lag.unwrap_or(defaults.max_lag),
        min_free: min_free.map_or(defaults.min_free, |size| size.0),
        timeout,
        stop_after,
    };
    let switched = switchover.run(&sites, &|event| narrator.tell(event)).await?;
    show(global, &switched, &new.address)
}

fn show(global: &Global, switched: &Switched, address: &str) -> Result<()> {
    let Switched { step, position, verified_files, mended_files, drained_to_open } = switched;
    let seconds = drained_to_open.map(|time| time.as_millis() as f64 / 1000.0);
    let value = json!({
        "step": step.to_string(),
        "address": address,
        "position": position,
        "verified_files": verified_files,
        "mended_files": mended_files,
        "drained_to_open_seconds": seconds,
    });
    let headline = match step {
        SwitchStep::Redirected => format!("the cluster is now at {address}"),
        step => format!("stopped after the step \"{step}\"; run the switchover again to go on"),
    };
    let verified =
        verified_files.map(|files| format!("{files} files verified, {mended_files} of them mended first"));
    let downtime = seconds.map(|seconds| format!("{seconds:.2} s from drained to open"));
    print::result(global, &value, |_| {
        [Some(headline), verified, downtime].into_iter().flatten().collect::<Vec<_>>().join("; ")
    })
}

fn show_forced(global: &Global, forced: &ForcedPromotion, to: &Path) -> Result<()> {
    let ForcedPromotion { position, set_aside, old_is_fenced } = forced;
    if !old_is_fenced {
        print::message(format_args!(
            "warning: the old site must stay off, or be fenced before clients reach it: \
             mrs switchover --from ITS_CLUSTER_FILE --to {}",
            to.display()
        ));
    }
    let value = json!({"step": "forced", "position": position, "set_aside": set_aside, "old_site_fenced": old_is_fenced});
    print::result(global, &value, |_| match position {
        Some(position) => format!(
            "promoted by force at log position {position}, with {set_aside} paths set aside; later changes may be missing"
        ),
        None => "promoted by force before any bulk copy into this site had finished; any file may be missing"
            .into(),
    })
}
