//! The lines that match a regular expression. Map-only.

use mr_api::{LineBlocks, Output, Program, Result, Stage};
use regex::bytes::{Regex, RegexBuilder};

/// Keeps the lines that match
#[derive(clap::Parser)]
#[command(override_usage = "mrs submit-job grep --input PATH --output PATH -- REGEX")]
struct Arguments {
    #[arg(allow_hyphen_values = true)]
    regex: Regex,
}

pub fn program() -> Program {
    let grep = Stage::read::<LineBlocks>().map_with(
        |pattern: String, _| Ok((Regex::new(&pattern)?, across_lines(&pattern)?)),
        |(regex, search), block, out: &mut Output| {
            let find =
                |text: &[u8]| search.as_ref().map_or(Some(0..0), |search| Some(search.find(text)?.range()));
            block.lines_found_by(find).filter(|line| regex.is_match(line)).for_each(|line| out.write(line));
            Ok(())
        },
    );
    Program::with_settings(grep, |driver| Ok(crate::arguments::<Arguments>(driver)?.regex.to_string()))
}

/// A search of many lines at once that misses no matching one, unless the pattern has anchors such as `\A`.
fn across_lines(pattern: &str) -> Result<Option<Regex>> {
    let syntax =
        regex_syntax::ParserBuilder::new().utf8(false).multi_line(true).crlf(true).build().parse(pattern)?;
    let anchors = syntax.properties().look_set();
    let is_safe = !anchors.contains_anchor_haystack() && !anchors.contains_anchor_lf();
    Ok(is_safe.then(|| RegexBuilder::new(pattern).multi_line(true).crlf(true).build()).transpose()?)
}
