//! Seeded command lines for grep, in its basic, extended and fixed syntaxes.

use super::random::Random;

const CLASSES: &[&str] = &[
    ".",
    ".",
    r"\w",
    r"\S",
    r"\s",
    r"\W",
    "[^q]",
    "[^a-z]",
    "[0-9a-f]",
    "[A-Z]",
    "[[:alpha:]]",
    "[[:space:]]",
    "[^[:alnum:]_]",
    "[]a-]",
    r"[\t]",
    "[ks]",
    "[[:punct:]]",
    r"\d",
    "[é]",
];

impl Random {
    fn grep_pattern(&mut self, syntax: &str) -> String {
        let sample = self.sample();
        let length = self.pick(&[2, 3, 4, 5, 6, 8, 12]);
        let chars = sample.chars().take_while(|c| !matches!(c, '\n' | '\r')).take(length);
        if syntax == "-F" {
            return chars.collect();
        }
        // `%` marks an operator, which a basic pattern writes with a backslash.
        let special = if syntax == "-E" { r".*[^$\(){+?|" } else { r".*[^$\" };
        let odds = self.pick(&[1000, 10, 4]);
        let mut pattern = String::new();
        for c in chars {
            let (same, class) =
                (format!("{}{c}", if special.contains(c) { r"\" } else { "" }), self.pick(CLASSES));
            pattern += &match self.rng.u32(..odds * 7) {
                0 => format!("{same}%?"),
                1 => format!("{same}%+"),
                2 => format!("%({same}%|{same}{class}%|zq%)"),
                3 => format!("{same}%{{1,2%}}"),
                4 => format!("{class}*{same}"),
                5 => class.into(),
                6 => format!("%({same}%|{class}%)"),
                _ => same,
            };
        }
        let pattern = match self.rng.u8(..16) {
            0 => format!("{pattern}%|{}", self.grep_pattern(syntax)),
            1 => format!("{pattern}.*{}", self.grep_pattern(syntax)),
            2 => format!(r"{}{pattern}", self.pick(&[r"\b", r"\<", "^", "^.*", "*"])),
            3 => format!(r"{pattern}{}", self.pick(&[r"\b", r"\>", "$", ".$", ".*$", "$1"])),
            4 => format!("{}%{{{}%}}", self.pick(CLASSES), self.rng.u8(1..30)),
            5 => format!(r"\b{}%{{{}%}}\b", self.pick(CLASSES), self.rng.u8(1..9)),
            _ => pattern,
        };
        pattern.replace('%', if syntax == "-E" { "" } else { r"\" })
    }

    pub fn grep_command_line(&mut self) -> Vec<String> {
        const MATCHING: &[&str] = &["-i", "-i", "-i", "-w", "-x", "-I", "-I", "-m2", "-R"];
        const FILES: &[&str] = &[
            "--include=*.rs",
            "--include=*.log",
            "--exclude=*.py",
            "--exclude=[ab].*",
            "--include=?",
            "--exclude-dir=gen",
            "--exclude-dir=src*",
            "--exclude-dir=deep/",
        ];
        const OUTPUT: &[&str] = &[
            "-n", "-n", "-n", "-n", "-C2", "-A1", "-B3", "-c", "-l", "-l", "-L", "-o", "-o", "-h",
            "-q", "-b", "-s",
        ];
        let syntax = self.pick(&["-G", "-G", "-E", "-E", "-F"]);
        let mut words = vec!["-r".to_owned(), syntax.into()];
        for (choices, most) in [(MATCHING, 1), (FILES, 2), (OUTPUT, 2)] {
            words.extend((0..self.rng.u8(..=most)).map(|_| self.pick(choices).to_owned()));
        }
        words.extend(["-e".into(), self.grep_pattern(syntax)]);
        for _ in 0..self.pick(&[0, 1, 1, 1, 2]) {
            let (before, after) = self.pick(&[("", ""), ("", ""), ("./", ""), ("", "/")]);
            words.push(format!("{before}{}{after}", self.folder()));
        }
        words
    }
}
