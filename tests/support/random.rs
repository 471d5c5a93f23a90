//! Seeded trees, edits, patterns and flags, made to reach the engine's corners.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use fastrand::Rng;

const WORDS: &[&str] = &[
    "alpha",
    "Alpha",
    "BETA",
    "task_struct",
    "kiss",
    "KISS",
    "\u{212A}iss",
    "ki\u{17F}s",
    "école",
    "ÉCOLE",
    "привет",
    "ПРИВЕТ",
    "Straße",
    "ΣΑΣ",
    "σας",
    "İi",
    "kıss",
    "漢字かな",
    "٣٤٥٦",
    "ǅ",
    "ẞ",
    "(",
    ");",
    "->",
    "{",
    "\t",
    "  ",
    "0xDEADBEEF",
    "2027-01-02",
    "ABC1234d",
    "a",
    "_",
    "\r",
    "$1",
];
const FOLDERS: &[&str] =
    &["", "", "src", "src/deep", "src-x", "src.d", ".hid", "gen", "gen/in", "a b", "é"];
const NAMES: &[&str] =
    &["a.rs", "b.py", "c.txt", "d.log", ".e.rs", ".f", "g", "-h.txt", "src.rs", "keep.log"];
const RULE_FILES: &[&str] = &[".gitignore", ".gitignore", ".ignore", ".rgignore"];
const RULES: &[&str] = &[
    "*.log",
    "!keep.log",
    "gen/",
    "!gen/",
    "/a.rs",
    "deep",
    "!.hid",
    "!.f",
    "src/*.py",
    ".*",
    "g",
];
const GLOBS: &[&str] =
    &["*.rs", "*.log", "!*.py", "src/**", "!src", "gen", "*", ".hid", "**/deep/*", "{a,g}*"];
const EDGES: &[&str] = &["^", "$", r"\b", r"\B", r"\W", r"\s+", r"(?-u:\b)", r"\b{end}"];
const CLASSES: &[&str] = &[
    ".", r"\w", r"\S", r"[^q]", r"\pL", r"\d", "[0-9a-f]", "[A-Z]", "[a-z]", r"\s", r"(?-u:.)",
    r"\W",
];

/// `TGREPD_SEEDS=100..5000` runs others, to look for new faults.
pub fn seeds(default: Range<u64>) -> Range<u64> {
    let chosen = std::env::var("TGREPD_SEEDS").ok();
    let parse = |text: &str| {
        text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?))
    };
    chosen.map_or(default, |text| parse(&text).expect("TGREPD_SEEDS is FROM..TO"))
}

pub struct Random {
    pub rng: Rng,
    root: PathBuf,
    /// Stretches of text that were written, from which patterns are made.
    samples: Vec<String>,
}

impl Random {
    pub fn new(seed: u64, root: &Path) -> Random {
        Random { rng: Rng::with_seed(seed), root: root.to_owned(), samples: vec!["alpha".into()] }
    }

    /// Patterns are then made from this text too.
    pub fn learn(&mut self, text: &str) {
        let chars: Vec<char> = text.chars().collect();
        for _ in 0..(chars.len() / 200).clamp(1, 12) {
            let start = self.rng.usize(..=chars.len());
            self.samples.push(chars[start..].iter().take(60).filter(|c| **c != '\0').collect());
        }
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn glob(&mut self) -> &'static str {
        self.pick(GLOBS)
    }

    /// A folder of the tree, which may be hidden or ignored.
    pub fn folder(&mut self) -> &'static str {
        Some(self.pick(FOLDERS))
            .filter(|name| !name.is_empty() && self.root.join(name).is_dir())
            .unwrap_or(".")
    }

    fn word(&mut self) -> String {
        let letters: &[u8] = match self.rng.u8(..8) {
            0 | 1 => return self.pick(WORDS).into(),
            2 => b"0123456789abcdef",
            3 => b"ABCDEFGHKS_0123",
            _ => b"abcdefghijklmnopqrstuvwxyz_",
        };
        let len = if self.one_in(40) { self.rng.usize(20..200) } else { self.rng.usize(1..10) };
        (0..len).map(|_| char::from(self.pick(letters))).collect()
    }

    fn content(&mut self) -> Vec<u8> {
        let size = self.pick(&[0, 30, 30, 300, 300, 3000, 20_000, 20_000, 150_000]);
        let (words_a_line, ending) =
            (self.pick(&[3, 8, 8, 8, 4000]), self.pick(&["\n", "\n", "\n", "\r\n"]));
        let mut text = String::new();
        while text.len() < size {
            text += &self.word();
            text +=
                if self.one_in(words_a_line) { ending } else { self.pick(&[" ", " ", "", ", "]) };
        }
        self.learn(&text);
        let utf16 = |order: fn(u16) -> [u8; 2]| {
            format!("\u{FEFF}{text}").encode_utf16().flat_map(order).collect()
        };
        match self.rng.u8(..16) {
            0 => format!("\u{FEFF}{text}").into_bytes(),
            1 => utf16(u16::to_le_bytes),
            2 => utf16(u16::to_be_bytes),
            3 => text.chars().map(|c| u8::try_from(c).unwrap_or(0xE9)).collect(),
            // Where a NUL ends the search of a file with long lines depends on ripgrep's history.
            4 if words_a_line < 100 => {
                let mut bytes = text.into_bytes();
                bytes.insert(self.rng.usize(..=bytes.len().min(30_000)), 0);
                bytes
            }
            _ => text.into_bytes(),
        }
    }

    /// Text with a NUL well past the first read.
    pub fn write_late_binary(&mut self) {
        let lines = (0..30_000).map(|_| self.word() + "\n").collect::<String>();
        self.learn(&lines);
        let at = lines.floor_char_boundary(self.rng.usize(60_000..lines.len()));
        fs::write(self.root.join("late.bin"), format!("{}\0{}", &lines[..at], &lines[at..]))
            .unwrap();
    }

    fn place(&mut self, names: &[&str]) -> PathBuf {
        let folder = self.root.clone().join(self.pick(FOLDERS));
        let _ = fs::create_dir_all(&folder);
        folder.join(self.pick(names))
    }

    pub fn fill(&mut self, files: usize) {
        for _ in 0..files {
            let _ = fs::write(self.place(NAMES), self.content());
        }
        self.write_rules();
        self.write_rules();
    }

    fn write_rules(&mut self) {
        let rules: String =
            (0..self.rng.usize(..4)).map(|_| format!("{}\n", self.pick(RULES))).collect();
        let path = if self.one_in(5) {
            self.root.join(".git/info/exclude")
        } else {
            self.place(RULE_FILES)
        };
        let _ = fs::create_dir_all(path.parent().unwrap());
        let _ = fs::write(path, rules);
    }

    /// One change of any kind. Those that the tree does not allow just now fail, which is fine.
    pub fn edit(&mut self) {
        let (file, other) = (self.place(NAMES), self.place(NAMES));
        let [folder, elsewhere] =
            [(); 2].map(|()| self.root.clone().join(self.pick(&FOLDERS[2..])));
        let _ = match self.rng.u8(..14) {
            0 | 1 => fs::remove_file(file),
            2 => fs::rename(file, other),
            3 => fs::rename(folder, elsewhere.join("moved")),
            4 => fs::remove_dir_all(&folder).and_then(|()| fs::rename(elsewhere, folder)),
            5 => fs::remove_file(&file)
                .and_then(|()| std::os::unix::fs::symlink("nowhere/at/all", file)),
            6 => fs::read(&file).and_then(|same| fs::write(file, same)),
            7 if folder.join(".git").exists() => fs::remove_dir_all(folder.join(".git")),
            7 => fs::create_dir(folder.join(".git")),
            8 | 9 => return self.write_rules(),
            _ => fs::write(file, self.content()),
        };
    }

    /// Mostly a stretch of text that is in the tree.
    pub fn sample(&mut self) -> String {
        let recent = if self.one_in(2) { self.samples.len().saturating_sub(12) } else { 0 };
        let sample = self.samples[self.rng.usize(recent..self.samples.len())].clone();
        if self.one_in(6) { self.pick(WORDS).into() } else { sample }
    }

    /// Mostly one that matches somewhere. It has a line break only if `multiline`.
    pub fn pattern(&mut self, multiline: bool) -> String {
        let sample = self.sample();
        let len = self.pick(&[2, 3, 4, 5, 6, 8, 12, 20, 50]);
        let chars = sample.chars().take_while(|c| multiline || !matches!(c, '\n' | '\r')).take(len);
        let odds = self.pick(&[1000, 12, 4]);
        let mut pattern: String =
            chars.map(|c| if self.one_in(odds) { self.vary(c) } else { escape(c) }).collect();
        match self.rng.u8(..17) {
            0 => pattern = format!("{pattern}|{}", self.pattern(multiline)),
            1 => pattern = format!("{pattern}.*{}", self.pattern(multiline)),
            2 => pattern = format!(r"\b{pattern}"),
            3 => pattern = format!("^.*{pattern}.*$"),
            4 => pattern = format!("(?i){pattern}"),
            5 => {
                pattern = format!(
                    "{}{{{}}}{}{{2,}}",
                    self.pick(CLASSES),
                    self.rng.u8(1..20),
                    self.pick(CLASSES)
                )
            }
            6 => pattern = format!(r"\b{}{{{}}}\b", self.pick(CLASSES), self.rng.u8(1..9)),
            7 => pattern = format!("{}{pattern}", self.pick(EDGES)),
            8 => pattern = format!("{pattern}{}", self.pick(EDGES)),
            9 => pattern = format!("{}{}$", self.pick(CLASSES), self.pick(CLASSES)),
            _ => {}
        }
        if pattern.is_empty() { "^$".into() } else { pattern }
    }

    fn vary(&mut self, c: char) -> String {
        let (same, class) = (escape(c), self.pick(CLASSES));
        match self.rng.u8(..9) {
            0 => format!("{same}?"),
            1 => format!("{same}+"),
            2 => format!("(?:{same}|zq|{class}y)"),
            3 => format!("(?:{same}{{1,2}})?"),
            4 => format!("[{same}xÉ]"),
            5 => format!("{class}*{same}"),
            6 => c.to_uppercase().map(escape).collect(),
            _ => format!("(?:{same}|{class})"),
        }
    }

    /// Arguments for `tgrepd search` or ripgrep, without a path.
    pub fn command_line(&mut self) -> Vec<String> {
        const MATCHING: &[&str] =
            &["-i", "-i", "-S", "-w", "-U", "--crlf", "-m2", "-a", "-v", "-x"];
        const FILES: &[&str] = &[
            "--hidden",
            "--hidden",
            "-trust",
            "-Tpy",
            "-u",
            "-d2",
            "--max-filesize=5K",
            "--binary",
        ];
        const OUTPUT: &[&str] = &[
            "-n",
            "-n",
            "-n",
            "-C2",
            "-A1",
            "-B40",
            "-c",
            "-l",
            "--count-matches",
            "-o",
            "--column",
            "-b",
            "--heading",
            "--color=always",
            "--vimgrep",
            "-M60",
            "--trim",
            "-0",
            "-I",
            "--files-without-match",
            "-q",
            "-r<$0>",
        ];
        let mut flags: Vec<String> = Vec::new();
        for (choices, most) in [(MATCHING, 2), (FILES, 1), (OUTPUT, 3)] {
            flags.extend((0..self.rng.u8(..=most)).map(|_| self.pick(choices).to_owned()));
        }
        if self.one_in(4) {
            flags.push(format!("--glob={}", self.glob()));
        }
        let multiline = flags.iter().any(|flag| flag == "-U");
        flags.extend(["-e".into(), self.pattern(multiline)]);
        flags
    }
}

fn escape(c: char) -> String {
    match c {
        '\n' => r"\n".into(),
        c if c.is_ascii_punctuation() && !"<>_".contains(c) => format!(r"\{c}"),
        c => c.into(),
    }
}
