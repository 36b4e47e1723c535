//! `mrs verify`

use mrs_migrate::{FindingKind, Reread, Transfer};
use mrs_proto::text::Size;

use super::distcp::Common;
use crate::print::transfer as view;
use crate::{Error, Global, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// Read only the files that the records of earlier copies cannot prove unchanged
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    common: Common,
}

pub async fn run(Arguments { quick, common }: Arguments, global: &Global) -> Result<()> {
    let reread = if quick { Reread::Unproven } else { Reread::Everything };
    common
        .run(
            global,
            |source, target| Transfer::verify(source, target, reread),
            |report| {
                let summary = format!(
                    "identical files: {}; read {} from each side",
                    report.unchanged_files,
                    Size(report.compared_bytes)
                );
                view::report(global, &report, summary)?;
                match report.findings.len() - report.found(FindingKind::LeftOut).count() {
                    0 => Ok(()),
                    count => Err(Error::Differences(count)),
                }
            },
        )
        .await
}
