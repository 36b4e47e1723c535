//! Sizes, times, and errors with their causes, as people type and read them.

use std::cmp::Ordering;
use std::error::Error;
use std::fmt;

/// A number of bytes, written as Hadoop writes it: `64m` is 64 MiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

/// Text that is not a size.
#[derive(Debug, thiserror::Error)]
#[error("expected a whole number of bytes, or a size such as 512k, 64m or 2g")]
pub struct BadSize;

const UNITS: [&str; 6] = ["", "k", "m", "g", "t", "p"];

impl std::str::FromStr for Size {
    type Err = BadSize;

    fn from_str(text: &str) -> Result<Self, BadSize> {
        let text = text.trim().to_ascii_lowercase();
        let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let unit = unit.trim_start();
        let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
        let power = UNITS.iter().position(|known| *known == unit).ok_or(BadSize)?;
        let number: u64 = digits.parse().map_err(|_| BadSize)?;
        number.checked_mul(1 << (10 * power)).map(Self).ok_or(BadSize)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog2() as usize / 10).min(UNITS.len() - 1);
        if power == 0 {
            return write!(f, "{} bytes", self.0);
        }
        let amount = format!("{:.1}", self.0 as f64 / (1u64 << (10 * power)) as f64);
        write!(f, "{} {}iB", amount.trim_end_matches(".0"), UNITS[power].to_uppercase())
    }
}

/// A number with its thousands set apart, and the noun that it counts, if any: `1,200 maps`.
pub struct Count(pub u64, pub &'static str);

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0..1000 => write!(f, "{}", self.0)?,
            number => write!(f, "{},{:03}", Self(number / 1000, ""), number % 1000)?,
        }
        match self {
            Self(_, "") => Ok(()),
            Self(1, noun) => write!(f, " {noun}"),
            Self(_, noun) => write!(f, " {noun}s"),
        }
    }
}

/// A span of milliseconds, in its two largest units.
pub struct Elapsed(pub u64);

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 / 1000 {
            seconds @ 0..60 if seconds >= 10 || self.0.is_multiple_of(1000) => write!(f, "{seconds} s"),
            0..60 => write!(f, "{:.2} s", self.0 as f64 / 1000.0),
            seconds @ 60..3600 => write!(f, "{}m {:02}s", seconds / 60, seconds % 60),
            seconds => write!(f, "{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        }
    }
}

/// Milliseconds since 1970, shown to the second in UTC.
#[cfg(feature = "grpc")]
pub struct Time(pub u64);

#[cfg(feature = "grpc")]
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const END_OF_9999: u64 = 253_402_300_799_000;
        humantime::format_rfc3339_seconds(
            std::time::UNIX_EPOCH + std::time::Duration::from_millis(self.0.min(END_OF_9999)),
        )
        .fmt(f)
    }
}

/// Orders names as people do: `node9` comes before `node10`.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let start = shared - a[..shared].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let digits = |name: &[u8]| name[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    match (digits(a), digits(b)) {
        (0, _) | (_, 0) => a.cmp(b),
        (of_a, of_b) => (of_a, a).cmp(&(of_b, b)),
    }
}

/// A task's input on one line, if it has any.
pub fn describe_input(parts: &[crate::Part]) -> Option<String> {
    match parts.split_first().filter(|(first, _)| !first.path.is_empty())? {
        (only, []) => Some(only.to_string()),
        (first, others) => Some(format!("{first}, and {} more ranges", others.len())),
    }
}

/// An error followed by those of its causes that add something.
pub fn with_causes(error: &dyn Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_spans_read_as_people_write_them() {
        let counts = [Count(1, "map"), Count(0, "map"), Count(1_002_030, "")];
        assert_eq!(counts.map(|count| count.to_string()), ["1 map", "0 maps", "1,002,030"]);
        let spans = [1500, 3000, 12_345, 61_000, 7_380_000];
        assert_eq!(
            spans.map(|millis| Elapsed(millis).to_string()),
            ["1.50 s", "3 s", "12 s", "1m 01s", "2h 03m"]
        );
    }

    #[test]
    fn numbers_in_names_sort_by_value() {
        let names =
            ["", "a", "a-1", "a1", "a1-b", "a1b", "a2", "a09", "a10", "a10b2", "a10b10", "a100", "ab"];
        for (at, a) in names.iter().enumerate() {
            for (other, b) in names.iter().enumerate() {
                assert_eq!(natural_order(a, b), at.cmp(&other), "{a} {b}");
            }
        }
    }

    #[test]
    fn sizes_are_binary() {
        for (text, bytes) in [("7", 7), ("64m", 64 << 20), ("1G", 1 << 30), ("2 KiB", 2048), ("3mb", 3 << 20)]
        {
            assert_eq!(text.parse::<Size>().unwrap(), Size(bytes));
        }
        for text in ["", "m", "-1", "1.5g", "1x", "99999999999p"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
        assert_eq!(Size(1536 << 10).to_string(), "1.5 MiB");
        assert_eq!(Size(256 << 20).to_string(), "256 MiB");
    }
}
