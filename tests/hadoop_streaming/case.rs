//! One generated job: its files, its options, and what about its output is defined.

use std::io::Write;

use fastrand::Rng;

use crate::harness::Sandbox;

const WORDS: [&[u8]; 14] = [
    b"a",
    b"ab",
    b"abc",
    b"B",
    b"hello",
    b"z9",
    b"two words",
    b"a-key-of-more-than-sixteen-bytes",
    "é".as_bytes(),
    "日本".as_bytes(),
    "😀".as_bytes(),
    b"caf\xe9",
    b"\xed\xa0\x80\xff",
    b"x\x01",
];

/// Of a line: those with the same group may come in any order among themselves.
pub type Group = Box<dyn Fn(&[u8]) -> Vec<u8>>;

pub struct Case<'a> {
    pub sandbox: &'a Sandbox,
    pub rng: Rng,
    pub seed: u64,
    pub group: Option<Group>,
    pub exit_code: i32,
    generic: Vec<String>,
    options: Vec<String>,
}

impl<'a> Case<'a> {
    pub fn new(sandbox: &'a Sandbox, seed: u64) -> Self {
        Self {
            sandbox,
            rng: Rng::with_seed(seed),
            seed,
            group: None,
            exit_code: 0,
            generic: vec![],
            options: vec![],
        }
    }

    pub fn path(&self, name: &str) -> String {
        format!("case{}/{name}", self.seed)
    }

    pub fn arguments(&self, output: &str) -> Vec<String> {
        [&self.generic[..], &self.options, &["-output".into(), self.path(output)]].concat()
    }

    pub fn comparable_lines<'c>(&self, content: &'c [u8]) -> Vec<&'c [u8]> {
        let mut lines: Vec<_> = content.split_inclusive(|&byte| byte == b'\n').collect();
        if let Some(group) = &self.group {
            lines.chunk_by_mut(|a, b| group(a) == group(b)).for_each(<[_]>::sort);
        }
        lines
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn options(&mut self, words: &[&str]) {
        self.options.extend(words.iter().map(|&word| word.into()));
    }

    pub fn generic(&mut self, option: &str, value: impl ToString) {
        self.generic.extend([option.into(), value.to_string()]);
    }

    /// Sets a property under one of its `names`, which are parted by spaces.
    pub fn set(&mut self, names: &str, value: impl ToString) {
        let name = self.pick(&names.split(' ').collect::<Vec<_>>());
        self.generic("-D", format!("{name}={}", value.to_string()));
    }

    pub fn maybe_set<T: Copy + ToString>(&mut self, names: &str, values: &[T]) {
        if self.rng.bool() {
            let value = self.pick(values);
            self.set(names, value);
        }
    }

    pub fn some_reducers(&mut self) {
        match (self.rng.u8(..5), self.rng.u8(2..6)) {
            (0, _) => {}
            (1 | 2, count) => self.options(&["-numReduceTasks", &count.to_string()]),
            (_, count) => self.set("mapreduce.job.reduces mapred.reduce.tasks", count),
        }
    }

    pub fn word(&mut self) -> Vec<u8> {
        self.pick(&WORDS).into()
    }

    /// Hadoop's numeric order is not consistent among the spellings of one value, such as 1, 01 and 1.0.
    pub fn number(&mut self, has_one_spelling: bool) -> Vec<u8> {
        let whole = self.rng.u64(..) >> self.pick(&[20, 54, 61, 63]);
        let [sign, fraction] = [&["", "", "-"][..], &["", "", ".5", ".05", ".125"]].map(|it| self.pick(it));
        let padding = if has_one_spelling { whole % 4 } else { self.rng.u64(..4) };
        let before = if padding % 2 == 1 { "00" } else { "" };
        let after = if padding < 2 {
            ""
        } else if fraction.is_empty() {
            ".0"
        } else {
            "0"
        };
        format!("{sign}{before}{whole}{fraction}{after}").into()
    }

    /// Up to `most` lines, with every kind of line end, and perhaps a byte order mark and no last line end.
    pub fn text(&mut self, most: usize, mut line: impl FnMut(&mut Self) -> Vec<u8>) -> Vec<u8> {
        let mut text = Vec::from(self.pick(&[&b""[..], b"", b"", "\u{feff}".as_bytes()]));
        let ends = self.pick(&[&["\n"][..], &["\n"], &["\r\n"], &["\n", "\r\n", "\r"]]);
        for left in (0..self.rng.usize(1..=most)).rev() {
            text.extend(line(self));
            text.extend(if left == 0 && self.rng.bool() { "" } else { self.pick(ends) }.bytes());
        }
        text
    }

    /// Writes a few files of such text, some perhaps empty or gzipped, and names them as the input.
    /// They are named one by one, because Hadoop lists a local folder in no particular order.
    pub fn input(&mut self, most: usize, mut line: impl FnMut(&mut Self) -> Vec<u8>) {
        let mut paths = Vec::new();
        for index in 0..self.rng.usize(1..4) {
            let mut path = self.path(&format!("in/file{index}"));
            let mut text =
                if index > 0 && self.rng.u8(..5) == 0 { Vec::new() } else { self.text(most, &mut line) };
            if self.rng.u8(..6) == 0 {
                let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                packer.write_all(&text).unwrap();
                (path, text) = (path + ".gz", packer.finish().unwrap());
            }
            self.sandbox.write(&path, text);
            paths.push(path);
        }
        match self.rng.bool() {
            true => self.options(&["-input", &paths.join(",")]),
            false => paths.iter().for_each(|path| self.options(&["-input", path])),
        }
    }

    /// Writes the one input file.
    pub fn input_file(&mut self, content: impl AsRef<[u8]>) {
        self.sandbox.write(self.path("in/file"), content);
        self.sandbox.write(self.path("in/_hidden"), "never read\n");
        let named = self.pick(&["in", "in/*", "in/{file,other}"]);
        self.options(&["-input", &self.path(named)]);
    }

    /// Writes a script without its run bit, and returns its path and its name, which no other case has.
    pub fn script(&self, role: &str, text: &str) -> (String, String) {
        let name = format!("{role}{}", self.seed);
        self.sandbox.write(self.path(&name), text);
        (self.path(&name), name)
    }
}
