//! grep's own flags. Several of its letters mean something else to ripgrep.

use std::ffi::OsString;
use std::path::PathBuf;

use lexopt::Arg::{Long, Short, Value};
use lexopt::ValueExt;

use super::pattern::Syntax;
use crate::front::{Program, unknown_flag};
use crate::search::nominate::Reason;
use crate::search::printer::Mode;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Selects {
    Include,
    Exclude,
    ExcludeFolder,
}

#[derive(Default)]
pub(super) struct Flags {
    pub(super) syntax: Option<Syntax>,
    pub(super) patterns: Vec<String>,
    pub(super) paths: Vec<PathBuf>,
    pub(super) recursive: bool,
    pub(super) follows_links: bool,
    pub(super) ignore_case: bool,
    pub(super) whole_word: bool,
    pub(super) whole_line: bool,
    pub(super) skips_binary: bool,
    pub(super) mode: Mode,
    pub(super) quiet: bool,
    pub(super) only_matching: bool,
    pub(super) line_number: bool,
    pub(super) byte_offset: bool,
    pub(super) no_filename: bool,
    pub(super) null: bool,
    pub(super) no_messages: bool,
    pub(super) colors_terminal: bool,
    pub(super) max_count: Option<u64>,
    pub(super) before: Option<usize>,
    pub(super) after: Option<usize>,
    pub(super) globs: Vec<(Selects, String)>,
    /// The first thing here that we do not reproduce. The rest is still read, for its intent.
    pub(super) unsupported: Option<Reason>,
    pub(super) is_no_search: bool,
    /// `-C` beside `-A` or `-B`, which ugrep settles by their order.
    pub(super) has_rival_contexts: bool,
    has_pattern_flag: bool,
    around: Option<usize>,
}

impl Flags {
    pub(super) fn parse(program: Program, arguments: &[OsString]) -> Flags {
        let syntax = match program {
            Program::Egrep => Some(Syntax::Extended),
            Program::Fgrep => Some(Syntax::Fixed),
            _ => None,
        };
        let mut flags = Flags { syntax, ..Flags::default() };
        let mut parser = lexopt::Parser::from_args(arguments);
        // As in getopt, `-e=x` looks for `=x`.
        parser.set_short_equals(false);
        loop {
            match flags.take_next(&mut parser) {
                Ok(true) => {}
                Ok(false) => break,
                Err(_) => flags.give_up("other arguments".into()),
            }
        }
        if !flags.has_pattern_flag {
            let first = (!flags.paths.is_empty()).then(|| flags.paths.remove(0).into_os_string());
            match first.map(OsString::into_string) {
                Some(Ok(pattern)) => flags.patterns.push(pattern),
                Some(Err(_)) => flags.give_up("the pattern".into()),
                None => {
                    (flags.is_no_search, flags.unsupported) = (true, Some("other arguments".into()))
                }
            }
        }
        flags.has_rival_contexts = flags.around.is_some() && flags.has_context();
        (flags.before, flags.after) = (flags.before.or(flags.around), flags.after.or(flags.around));
        flags
    }

    fn give_up(&mut self, reason: Reason) {
        self.unsupported.get_or_insert(reason);
    }

    /// Returns false at the end.
    fn take_next(&mut self, parser: &mut lexopt::Parser) -> Result<bool, lexopt::Error> {
        let Some(argument) = parser.next()? else { return Ok(false) };
        match argument {
            Value(operand) => self.paths.push(operand.into()),
            Short('G') | Long("basic-regexp") => self.set_syntax(Syntax::Basic),
            Short('E') | Long("extended-regexp") => self.set_syntax(Syntax::Extended),
            Short('F') | Long("fixed-strings") => self.set_syntax(Syntax::Fixed),
            Short('e') | Long("regexp") => {
                self.has_pattern_flag = true;
                self.patterns.push(parser.value()?.string()?);
            }
            Short('r') | Long("recursive") => self.recursive = true,
            Short('R') | Long("dereference-recursive") => {
                (self.recursive, self.follows_links) = (true, true)
            }
            Short('i') | Long("ignore-case") => self.ignore_case = true,
            Short('w') | Long("word-regexp") => self.whole_word = true,
            Short('x') | Long("line-regexp") => self.whole_line = true,
            Short('I') => self.skips_binary = true,
            Long("binary-files") => match parser.value()? == "without-match" {
                true => self.skips_binary = true,
                false => self.give_up(unknown_flag("--binary-files")),
            },
            Short('l') | Long("files-with-matches") => self.set_mode(Mode::FilesWithMatches),
            Short('L') | Long("files-without-match") => self.set_mode(Mode::FilesWithoutMatch),
            Short('c') | Long("count") => self.set_mode(Mode::Count),
            Short('q') | Long("quiet" | "silent") => self.quiet = true,
            Short('o') | Long("only-matching") => self.only_matching = true,
            Short('n') | Long("line-number") => self.line_number = true,
            Short('b') | Long("byte-offset") => self.byte_offset = true,
            Short('H') | Long("with-filename") if self.no_filename => {
                self.give_up(unknown_flag("-H"))
            }
            Short('H') | Long("with-filename" | "line-buffered") => {}
            Short('h') | Long("no-filename") => self.no_filename = true,
            Short('Z') | Long("null") => self.null = true,
            Short('s') | Long("no-messages") => self.no_messages = true,
            Short('m') | Long("max-count") => self.max_count = Some(parser.value()?.parse()?),
            Short('A') | Long("after-context") => self.after = Some(parser.value()?.parse()?),
            Short('B') | Long("before-context") => self.before = Some(parser.value()?.parse()?),
            Short('C') | Long("context") => self.around = Some(parser.value()?.parse()?),
            Long("include") => self.globs.push((Selects::Include, parser.value()?.string()?)),
            Long("exclude") => self.globs.push((Selects::Exclude, parser.value()?.string()?)),
            Long("exclude-dir") => {
                self.globs.push((Selects::ExcludeFolder, parser.value()?.string()?))
            }
            Long("color" | "colour") => match parser.optional_value() {
                Some(when) if when == "never" => self.colors_terminal = false,
                Some(when) if when != "auto" => self.give_up(unknown_flag("--color")),
                _ => self.colors_terminal = true,
            },
            Short(letter) => {
                self.give_up(unknown_flag(&format!("-{letter}")));
                self.is_no_search |= letter == 'V';
                self.has_pattern_flag |= letter == 'f';
                if "fdD".contains(letter) {
                    self.recursive |= parser.value()? == "recurse";
                }
            }
            Long(name) => {
                self.give_up(unknown_flag(&format!("--{name}")));
                self.is_no_search |= name == "help" || name == "version";
                self.has_pattern_flag |= name == "file";
                let takes_value =
                    ["file", "directories", "devices", "label", "exclude-from"].contains(&name);
                let value =
                    if takes_value { Some(parser.value()?) } else { parser.optional_value() };
                self.recursive |= value.is_some_and(|value| value == "recurse");
            }
        }
        Ok(true)
    }

    fn set_syntax(&mut self, syntax: Syntax) {
        if self.syntax.replace(syntax).is_some_and(|earlier| earlier != syntax) {
            self.give_up("flags that conflict".into());
        }
    }

    fn set_mode(&mut self, mode: Mode) {
        if ![Mode::Lines, mode].contains(&std::mem::replace(&mut self.mode, mode)) {
            self.give_up("flags that conflict".into());
        }
    }

    pub(super) fn has_context(&self) -> bool {
        self.before.is_some() || self.after.is_some()
    }

    /// The same search for files that have been chosen already, which follow.
    pub(super) fn for_chosen_files(&self) -> Vec<String> {
        let switches = [
            (self.syntax == Some(Syntax::Extended), "-E"),
            (self.syntax == Some(Syntax::Fixed), "-F"),
            (self.ignore_case, "-i"),
            (self.whole_word, "-w"),
            (self.whole_line, "-x"),
            (self.skips_binary, "-I"),
            (self.mode == Mode::FilesWithMatches, "-l"),
            (self.mode == Mode::FilesWithoutMatch, "-L"),
            (self.mode == Mode::Count, "-c"),
            (self.quiet, "-q"),
            (self.only_matching, "-o"),
            (self.line_number, "-n"),
            (self.byte_offset, "-b"),
            (self.null, "-Z"),
            (self.no_messages, "-s"),
            (true, if self.no_filename { "-h" } else { "-H" }),
        ];
        let numbers = [
            ("-m", self.max_count.map(|count| count as usize)),
            ("-B", self.before),
            ("-A", self.after),
        ];
        let switches =
            switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_owned());
        let numbers =
            numbers.into_iter().filter_map(|(flag, number)| Some(format!("{flag}{}", number?)));
        let patterns = self.patterns.iter().flat_map(|pattern| ["-e".to_owned(), pattern.clone()]);
        switches.chain(numbers).chain(patterns).chain(["--".to_owned()]).collect()
    }
}
