//! Telling what looks like a secret, so that it is not shown with a job.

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
const SECRET_WORDS: [&str; 3] = ["pass", "pwd", "pw"];
/// As the last word of a name. Elsewhere "key" is MapReduce's own word.
const SECRET_ENDINGS: [&str; 4] = ["key", "auth", "sig", "signature"];

pub fn is_secret_name(name: &str) -> bool {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in name.chars() {
        spaced.extend((previous.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.extend(letter.to_lowercase());
        previous = letter;
    }
    let words: Vec<_> =
        spaced.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let joined = words.concat();
    SECRET_STEMS.iter().any(|stem| joined.contains(stem))
        || words.iter().any(|word| SECRET_WORDS.contains(word))
        || words.last().is_some_and(|last| SECRET_ENDINGS.contains(last))
}

/// A URI with a password, or a secret's name in a list of variables, a query, a header or a command line.
pub fn holds_secret(value: &str) -> bool {
    let has_password =
        |rest: &str| rest.split_once('@').is_some_and(|(user, _)| user.contains(':') && !user.contains(' '));
    let names_secret = |word: &str| {
        let named = word.rsplit_once(['=', ':']).map(|(names, _)| names).or(word.strip_prefix('-'));
        named.is_some_and(|names| names.split(['=', ':']).any(is_secret_name))
    };
    value.split("://").skip(1).any(has_password)
        || value.contains("jdbc:oracle:") && value.split_once('@').is_some_and(|(user, _)| user.contains('/'))
        || ["PRIVATE KEY", "Bearer "].iter().any(|mark| value.contains(mark))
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
            "db.pass.prod",
            "dbPass",
            "sshKey",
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
            "jdbc:oracle:thin:scott/tiger@db.example",
            "Bearer abc",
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
