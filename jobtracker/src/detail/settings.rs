//! A job's settings as anyone may see them. What looks like a secret never leaves the JobTracker.

use std::time::Duration;

use mrs_proto::program::Source;
use mrs_proto::text::Size;
use mrs_proto::{AcceptedJob, JobBrief, Setting};

/// Anywhere in a name, once its punctuation is gone.
const SECRET_STEMS: [&str; 12] = [
    "secret",
    "password",
    "passwd",
    "passphrase",
    "token",
    "credential",
    "authorization",
    "cookie",
    "apikey",
    "accesskey",
    "accountkey",
    "privatekey",
];
/// As the last word of a name. Elsewhere "key" is MapReduce's own word.
const SECRET_ENDINGS: [&str; 7] = ["key", "pass", "pwd", "pw", "auth", "sig", "signature"];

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

fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let words: Vec<_> =
        name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let joined = words.concat();
    SECRET_STEMS.iter().any(|stem| joined.contains(stem))
        || words.last().is_some_and(|last| SECRET_ENDINGS.contains(last))
}

/// A URI with a password, or a secret's name in a list of variables, a query, a header or a command line.
fn holds_secret(value: &str) -> bool {
    let has_password =
        |rest: &str| rest.split_once('@').is_some_and(|(user, _)| user.contains(':') && !user.contains(' '));
    let names_secret = |word: &str| {
        let named = word.rsplit_once(['=', ':']).map(|(names, _)| names).or(word.strip_prefix('-'));
        named.is_some_and(|names| names.split(['=', ':']).any(is_secret_name))
    };
    value.split("://").skip(1).any(has_password)
        || value.contains("PRIVATE KEY")
        || value.split(|letter: char| letter.is_whitespace() || ",;&?".contains(letter)).any(names_secret)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_settings() {
        for name in [
            "fs.s3a.secret.key",
            "fs.s3a.access.key",
            "DB_PASSWORD",
            "my.apiKey",
            "fs.azure.account.key.x",
            "ssl.pass",
        ] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in
            ["stream.num.map.output.key.fields", "mapreduce.partition.keycomparator.options", "author"]
        {
            assert!(!is_secret_name(name), "{name}");
        }
        for value in [
            "postgres://ann:hunter2@db.example/x",
            "s3://id:a/b@bucket/x",
            "LANG=C,API_TOKEN=abc",
            "jdbc:mysql://db.example/x?user=a&password=b",
            "load.py --password hunter2",
            "{\"token\": \"abc\"}",
        ] {
            assert!(holds_secret(value), "{value}");
        }
        for value in ["-k2,2nr", "hdfs://nn.example:8020/data", "tokenize.py --fast", "a=1 b=2"] {
            assert!(!holds_secret(value), "{value}");
        }
    }
}
