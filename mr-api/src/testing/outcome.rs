//! What a trial's program wrote and counted.

use std::collections::BTreeMap;

use mrs_proto::counters::Counters;

/// The output of a [`Trial`](super::Trial), and the counters of its last job.
#[derive(Debug)]
pub struct Outcome {
    pub(super) files: BTreeMap<String, Vec<u8>>,
    pub(super) counters: Counters,
}

impl Outcome {
    /// Every file of the output, by its name there, such as `part-00000`.
    pub fn files(&self) -> &BTreeMap<String, Vec<u8>> {
        &self.files
    }

    /// The lines of the files, in name order, less the files that a later job would not read, such as
    /// those in `_skipped`. Bytes that are not UTF-8 show as `�`.
    pub fn lines(&self) -> Vec<String> {
        self.raw_lines().map(|line| String::from_utf8_lossy(line).into()).collect()
    }

    /// A counter's total, or 0.
    pub fn counter(&self, group: &str, name: &str) -> i64 {
        self.counters.get(group, name)
    }

    fn raw_lines(&self) -> impl Iterator<Item = &[u8]> {
        let visible = self.files.iter().filter(|(name, _)| !name.starts_with(['_', '.']));
        let lines = visible.flat_map(|(_, content)| content.split_inclusive(|&byte| byte == b'\n'));
        lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line))
    }

    /// A line that the two hold a different number of times, if there is one.
    pub(super) fn difference_from(&self, usual: &Self) -> Option<String> {
        let mut surplus = BTreeMap::<_, i64>::new();
        self.raw_lines().for_each(|line| *surplus.entry(line).or_default() += 1);
        usual.raw_lines().for_each(|line| *surplus.entry(line).or_default() -= 1);
        let example = |verb: &str, sign: i64| {
            let (line, _) = surplus.iter().find(|(_, count)| count.signum() == sign)?;
            Some(format!("it {verb} {:?}", String::from_utf8_lossy(line)))
        };
        example("loses", -1)
            .into_iter()
            .chain(example("gains", 1))
            .reduce(|lost, gained| format!("{lost} and {gained}"))
    }
}
