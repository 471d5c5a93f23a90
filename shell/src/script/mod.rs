//! A shell command, reduced to the programs that it calls and where their names stand.

mod walk;
mod word;

use std::sync::mpsc;
use std::time::Duration;
use std::{panic, thread};

pub(crate) use self::word::{Kind, Word};

const MAX_BYTES: usize = 128 << 10;
const MAX_DEPTH: usize = 16;
/// With [`STACK_BYTES`], this bounds the parser's recursion however quotes hide the nesting.
const MAX_OPENERS: usize = 1000;
const STACK_BYTES: usize = 64 << 20;
/// The parser backtracks, and some short inputs would keep it busy for hours.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Script {
    pub(crate) calls: Vec<Call>,
    /// The names of the functions that it defines.
    pub(crate) functions: Vec<String>,
    /// Whether it is more than lists and pipelines of simple commands that open no file.
    pub(crate) is_elaborate: bool,
}

/// A simple command.
#[derive(Default)]
pub(crate) struct Call {
    pub(crate) assignments: Vec<Word>,
    /// The command word, and then the arguments.
    pub(crate) words: Vec<Word>,
    /// Whether a pipe or a redirect may feed it, directly or through what encloses it.
    pub(crate) has_input: bool,
    pub(crate) is_in_backticks: bool,
}

impl Script {
    /// The error is a reason, for the usage counts.
    pub(crate) fn parse(text: &str) -> Result<Script, &'static str> {
        if is_excessive(text) {
            return Err("too complex");
        }
        // A panic in the parser is one more way of not parsing.
        panic::set_hook(Box::new(|_| {}));
        let ((sender, receiver), text) = (mpsc::channel(), text.to_owned());
        let parser = thread::Builder::new().stack_size(STACK_BYTES);
        let _ = parser.spawn(move || sender.send(walk::walk(&text)));
        receiver.recv_timeout(PATIENCE).ok().flatten().ok_or("not parsed")
    }
}

fn is_excessive(text: &str) -> bool {
    const KEYWORDS: [&str; 7] = ["if", "while", "until", "for", "case", "coproc", "function"];
    let keywords = || names_in(text).filter(|name| KEYWORDS.contains(name)).count();
    let mut depths = text.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'{' => *depth += 1,
            b')' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    text.len() > MAX_BYTES
        || depths.any(|depth| depth > MAX_DEPTH)
        || text.matches(['(', '{', '[', '!', '&', '|']).count() + keywords() > MAX_OPENERS
}

/// Whatever might be a program's name, found without parsing.
pub(crate) fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty())
}
