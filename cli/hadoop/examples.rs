//! The programs of Hadoop's examples jar, as built-in jobs.

use std::collections::BTreeMap;
use std::io::BufRead;

use mr_api::options::PART_PREFIX;
use mrs_client::JobRequest;
use mrs_storage::Listing;

use super::error::{Error, PORTING, Problem, Result};
use super::flags::{BadUsage, Flags, number};
use super::namespace::Namespace;

const REDUCES: [&str; 2] = ["mapreduce.job.reduces", "mapred.reduce.tasks"];
const MAPS: [&str; 2] = ["mapreduce.job.maps", "mapred.map.tasks"];
const ANY: usize = usize::MAX;

pub struct Example {
    /// Starts with the name.
    pub synopsis: &'static str,
    flags: &'static str,
    /// The least and the most.
    operands: (usize, usize),
    request: fn(&mut Arguments<'_>) -> Result<JobRequest>,
}

pub const EXAMPLES: [Example; 9] = [
    Example {
        synopsis: "grep <inDir> <outDir> <regex> [<group>]",
        flags: "",
        operands: (3, 4),
        request: grep,
    },
    Example {
        synopsis: "join [-r <reduces>] [-joinOp inner] <input> <input> <output>",
        flags: "r: joinOp: inFormat: outFormat: outKey: outValue:",
        operands: (3, 3),
        request: |it| it.on_text("join"),
    },
    Example {
        synopsis: "pi <nMaps> <nSamples>",
        flags: "",
        operands: (2, 2),
        request: |it| Ok(it.flags.operands.iter().fold(it.job("pi"), JobRequest::arg)),
    },
    Example {
        synopsis: "sleep [-m <maps>] [-mt <milliseconds>]",
        flags: "m: mt: r: rt: recordt:",
        operands: (0, 0),
        request: sleep,
    },
    Example {
        synopsis: "sort [-r <reduces>] <input> <output>",
        flags: "r: inFormat: outFormat: outKey: outValue:",
        operands: (2, 2),
        request: |it| it.on_text("sort"),
    },
    Example { synopsis: "teragen <num rows> <output dir>", flags: "", operands: (2, 2), request: teragen },
    Example {
        synopsis: "terasort <in> <out>",
        flags: "",
        operands: (2, 2),
        request: |it| it.reducing("terasort"),
    },
    Example {
        synopsis: "teravalidate <out-dir> <report-dir>",
        flags: "",
        operands: (2, 2),
        request: |it| it.reducing("teravalidate"),
    },
    Example {
        synopsis: "wordcount <in> [<in>...] <out>",
        flags: "",
        operands: (2, ANY),
        request: |it| it.reducing("wordcount"),
    },
];

impl Example {
    pub fn name(&self) -> &'static str {
        self.synopsis.split(' ').next().unwrap_or_default()
    }

    /// Blocks.
    pub fn request(
        &self,
        words: &[String],
        properties: BTreeMap<String, String>,
        namespace: &Namespace<'_>,
    ) -> Result<JobRequest> {
        let flags = Flags::parse(words, self.flags)?;
        flags.expect_operands(self.operands.0, self.operands.1)?;
        (self.request)(&mut Arguments { flags, properties, namespace })
    }
}

struct Arguments<'a> {
    flags: Flags,
    properties: BTreeMap<String, String>,
    namespace: &'a Namespace<'a>,
}

impl Arguments<'_> {
    fn job(&self, name: &str) -> JobRequest {
        let mut request = JobRequest::built_in(name).mrs(None);
        request.defaults.properties = self.properties.clone();
        request
    }

    fn take_count(&mut self, names: [&str; 2]) -> Result<Option<u32>> {
        let [new, old] = names.map(|name| self.properties.remove(name));
        Ok(new.or(old).map(|count| number(&count)).transpose()?)
    }

    /// A job whose last operand is its output. As in Hadoop, it has one reduce unless told otherwise.
    fn reducing(&mut self, name: &str) -> Result<JobRequest> {
        let reducers = self.flags.number("r")?.or(self.take_count(REDUCES)?).unwrap_or(1);
        let (output, inputs) = self.flags.operands.split_last().expect("it takes two operands");
        let mut request = self.job(name).output(self.namespace.resolve(output)?.location.uri());
        for input in inputs {
            request = request.input(self.namespace.resolve(input)?.location.uri());
        }
        Ok(request.reducers(reducers).property(PART_PREFIX.name(), "part-r-"))
    }

    /// Hadoop's `sort` and `join` take SequenceFiles, or the formats that they are given. Ours take lines.
    fn on_text(&mut self, name: &str) -> Result<JobRequest> {
        let is_other_join = self.flags.value("joinOp").is_some_and(|join| join != "inner");
        let is_foreign = |flag: &&str| if *flag == "joinOp" { is_other_join } else { self.flags.has(flag) };
        if let Some(flag) =
            ["joinOp", "inFormat", "outFormat", "outKey", "outValue"].into_iter().find(is_foreign)
        {
            return Err(Error::unsupported(
                format!("-{flag} {}", self.flags.value(flag).unwrap_or_default()),
                PORTING,
            ));
        }
        for input in &self.flags.operands[..self.flags.operands.len() - 1] {
            let mut listing = Listing::new(usize::MAX);
            listing.add_input(&self.namespace.resolve(input)?.location)?;
            let Some(first) = listing.files.first() else { continue };
            let file = mrs_storage::Location::parse(&first.path)?;
            if file
                .open(&first.entry)?
                .fill_buf()
                .map_err(file.cannot("read"))?
                .starts_with(super::SEQUENCE_FILE)
            {
                return Err(Error::At(file.to_string(), Problem::SequenceFile));
            }
        }
        self.reducing(name)
    }
}

fn grep(arguments: &mut Arguments<'_>) -> Result<JobRequest> {
    let own = arguments.flags.operands.split_off(2);
    Ok(own.iter().fold(arguments.reducing("matches")?.arg("--"), JobRequest::arg))
}

fn sleep(arguments: &mut Arguments<'_>) -> Result<JobRequest> {
    let maps = arguments.flags.number::<u32>("m")?.unwrap_or(1);
    let millis = arguments.flags.number::<u64>("mt")?.unwrap_or(100);
    Ok(arguments.job("sleep").arg(format!("--maps={maps}")).arg(format!("--each={millis}ms")))
}

fn teragen(arguments: &mut Arguments<'_>) -> Result<JobRequest> {
    let maps = arguments.take_count(MAPS)?.unwrap_or(2);
    let [rows, output] = &arguments.flags.operands[..] else { unreachable!("it takes two operands") };
    let units = [('k', 1_000), ('m', 1_000_000), ('b', 1_000_000_000), ('t', 1_000_000_000_000)];
    let with_unit = units.iter().find_map(|&(letter, unit)| Some((rows.strip_suffix(letter)?, unit)));
    let (count, unit) = with_unit.unwrap_or((rows, 1));
    let rows = number::<u64>(count)?.checked_mul(unit).ok_or(BadUsage::Rule("that is too many rows"))?;
    let request = arguments.job("teragen").output(arguments.namespace.resolve(output)?.location.uri());
    Ok(request.arg(rows.to_string()).arg(format!("--maps={maps}")).property(PART_PREFIX.name(), "part-m-"))
}
