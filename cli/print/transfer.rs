//! What a copy or a comparison found.

use mrs_migrate::{Finding, TransferReport};
use mrs_proto::bytes_to_path;
use mrs_proto::text::Size;
use serde_json::{Value, json};

use super::message;
use crate::{Global, Result};

/// The top of a tree is `.`.
fn path(bytes: &[u8]) -> String {
    if bytes.is_empty() { ".".into() } else { bytes_to_path(bytes).display().to_string() }
}

fn to_json(report: &TransferReport) -> Value {
    let finding =
        |it: &Finding| json!({"kind": it.kind().to_string(), "path": path(&it.path), "detail": it.detail});
    json!({
        "id": report.job,
        "copied_files": report.copied_files,
        "copied_bytes": report.copied_bytes,
        "resumed_bytes": report.resumed_bytes,
        "unchanged_files": report.unchanged_files,
        "compared_bytes": report.compared_bytes,
        "retouched_files": report.retouched_files,
        "created_folders": report.created_folders,
        "deleted_files": report.deleted_files,
        "trash": (!report.trash.is_empty()).then(|| path(&report.trash)),
        "changed": report.changed.iter().map(|it| path(it)).collect::<Value>(),
        "lost_attributes": report.lost_attributes,
        "findings": report.findings.iter().map(finding).collect::<Value>(),
    })
}

/// Findings go to standard output, one to a line, and the rest to standard error.
pub fn report(global: &Global, report: &TransferReport, summary: String) -> Result<()> {
    let line = |it: &Finding| {
        let detail = if it.detail.is_empty() { String::new() } else { format!("  ({})", it.detail) };
        format!("{:<10}  {}{detail}", it.kind(), path(&it.path)).replace('\n', "\\n")
    };
    super::result(global, &to_json(report), |_| {
        report.findings.iter().map(line).collect::<Vec<_>>().join("\n")
    })?;
    for (attribute, count) in &report.lost_attributes {
        message(format_args!(
            "warning: the target did not keep the {attribute} of {count} files and folders"
        ));
    }
    message(summary);
    Ok(())
}

pub fn copy_summary(report: &TransferReport, is_dry: bool) -> String {
    let verb = if is_dry { "would copy" } else { "copied" };
    let mut summary = format!("{verb} {} files, {}", report.copied_files, Size(report.copied_bytes));
    if report.resumed_bytes > 0 {
        summary += &format!(", of which an earlier run had staged {}", Size(report.resumed_bytes));
    }
    for (count, what) in [
        (report.unchanged_files, "unchanged"),
        (report.retouched_files, "with new attributes only"),
        (report.deleted_files, if is_dry { "to delete" } else { "deleted" }),
    ] {
        if count > 0 {
            summary += &format!("; {count} {what}");
        }
    }
    if !report.trash.is_empty() {
        summary += &format!("\nwhat was deleted is in {}", path(&report.trash));
    }
    summary
}
