//! A job's settings as anyone may see them. What looks like a secret never leaves the JobTracker.

use std::time::Duration;

use mrs_proto::program::Source;
use mrs_proto::secrets::{holds_secret, is_secret_name};
use mrs_proto::text::Size;
use mrs_proto::{AcceptedJob, JobBrief, Setting};

pub(super) fn of(accepted: &AcceptedJob, brief: &JobBrief) -> Vec<Setting> {
    let (Some(setup), Some(program)) = (&brief.setup, &brief.program) else { return Vec::new() };
    let program = match &program.source {
        Some(Source::BuiltIn(name)) => format!("{name}, built into mrs {}", program.version),
        Some(Source::Executable(hash)) => format!("executable {hash:.12} for {}", program.platform),
        Some(Source::Transfer(_)) | None => "a copy or comparison".into(),
    };
    let timeout = humantime::format_duration(Duration::from_millis(brief.timeout_millis));
    let unless_off = |limit: u64, text: String| if limit == 0 { "off".into() } else { text };
    let side_files: Vec<_> = brief.side_files.iter().map(|file| &file.name[..]).collect();
    let own = [
        ("program", program),
        ("stage", setup.stage.clone()),
        ("input size", Size(setup.input_bytes).to_string()),
        ("maps", setup.maps.to_string()),
        ("reducers", setup.reducers.to_string()),
        ("shuffle", setup.shuffle().to_string()),
        ("memory", Size(setup.memory).to_string()),
        ("memory limit", unless_off(brief.memory_limit, Size(brief.memory_limit).to_string())),
        ("task timeout", unless_off(brief.timeout_millis, timeout.to_string())),
        ("attempts per map", accepted.maps.unwrap_or_default().max_attempts.to_string()),
        ("attempts per reduce", accepted.reduces.unwrap_or_default().max_attempts.to_string()),
        ("side files", side_files.join(", ")),
    ];
    let own = (own.into_iter().filter(|(_, value)| !value.is_empty())).map(|(name, value)| Setting {
        name: name.into(),
        value,
        is_hidden: false,
    });
    let properties = setup.properties.iter().map(|(name, value)| {
        let is_hidden = is_secret_name(name) || holds_secret(value);
        Setting {
            name: name.clone(),
            value: if is_hidden { String::new() } else { value.clone() },
            is_hidden,
        }
    });
    own.chain(properties).collect()
}
