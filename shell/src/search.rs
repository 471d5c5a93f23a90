//! Whether one call is a search that a front end can take.

use std::ffi::OsString;

use tgrepd_client::front::{Intent, Program, intent};

use crate::script::{Call, Kind, Script, Word, names_in};

/// We have no front end for these, but a policy may object to them.
const OTHER_SEARCHERS: [&str; 3] = ["ag", "ack", "pt"];
/// These change which program runs, or how, in ways that the command does not show.
const DECISIVE_VARIABLES: [&str; 3] = ["PATH", "RIPGREP_CONFIG_PATH", "GREP_OPTIONS"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shell {
    Plain,
    /// Here `grep` and `rg` may be functions that run Claude Code's built-in programs.
    Claude,
}

/// A call that searches files.
pub(crate) struct Search<'a> {
    pub(crate) name: &'a str,
    /// Where our prefix goes and for which program, or why it cannot.
    pub(crate) route: Result<(usize, Program), &'static str>,
}

pub(crate) fn is_mentioned_in(text: &str) -> bool {
    names_in(text).any(is_searcher)
}

fn is_searcher(name: &str) -> bool {
    Program::named(name).is_some() || OTHER_SEARCHERS.contains(&name)
}

pub(crate) fn intent_of(program: Program, arguments: &[Word]) -> Intent {
    let argument = |word: &Word| match word.kind {
        Kind::Dynamic => OsString::from(format!("{}1", word.value)),
        _ => OsString::from(&word.value),
    };
    intent(program, &arguments.iter().map(argument).collect::<Vec<_>>())
}

impl<'a> Search<'a> {
    /// `None` for another program, and an error for a searcher that searches no files.
    pub(crate) fn of(
        call: &'a Call,
        script: &Script,
        shell: Shell,
    ) -> Option<Result<Search<'a>, &'static str>> {
        let (wrappers, words) = call.words.split_at(wrapper_words(&call.words));
        let (command, arguments) = words.split_first()?;
        let (name, at) = (command.value.as_str(), command.bare_at?);
        if !is_searcher(name) {
            return None;
        }
        if is_redefined(name, script) {
            return Some(Err("redefined"));
        }
        let has_input = call.has_input || script.calls.iter().any(replaces_input);
        let may_be_function = shell == Shell::Claude && wrappers.is_empty();
        let program = match Program::named(name) {
            Some(Program::Grep) if may_be_function => Program::ClaudeGrep,
            Some(program) => program,
            None if has_input => return Some(Err("filter")),
            None => return Some(Ok(Search { name, route: Err("no front end") })),
        };
        let is_decisive = |word: &Word| {
            let variable = word.value.split(['=', '+']).next().unwrap_or_default();
            DECISIVE_VARIABLES.contains(&variable)
        };
        let route = match intent_of(program, arguments) {
            Intent::NoSearch => return Some(Err("no search")),
            Intent::Stdin => return Some(Err("filter")),
            Intent::Search { has_paths: false, .. } if has_input => return Some(Err("filter")),
            Intent::Refused(_) => Err("runs a program"),
            _ if call.assignments.iter().chain(wrappers).any(is_decisive) => Err("own environment"),
            // The function picks a program by the arguments, and may be the only `rg` there is.
            Intent::Search { is_tree_search: false, .. }
                if may_be_function && matches!(program, Program::ClaudeGrep | Program::Rg) =>
            {
                Err("not a tree search")
            }
            Intent::Search { .. } => Ok((at, program)),
        };
        Some(Ok(Search { name, route }))
    }
}

/// How many words in front only run the rest, as `env A=1` and `timeout 5` do.
fn wrapper_words(words: &[Word]) -> usize {
    let value = |at: usize| words.get(at).map_or("", |word| word.value.as_str());
    let is_assignment = |text: &str| text.contains('=') && !text.starts_with('-');
    let mut count = 0;
    loop {
        count += match value(count) {
            "env" => 1 + (count + 1..).take_while(|at| is_assignment(value(*at))).count(),
            "timeout" if value(count + 1).starts_with(|c: char| c.is_ascii_digit()) => 2,
            "command" | "nice" => 1,
            _ => return count,
        };
    }
}

fn is_redefined(name: &str, script: &Script) -> bool {
    let names_it = |word: &Word| names_in(&word.value).any(|other| other == name);
    let redefines = |call: &Call| {
        call.words.split_first().is_some_and(|(command, arguments)| {
            ["alias", "eval", "hash", "unset"].contains(&command.value.as_str())
                && arguments.iter().any(names_it)
        })
    };
    script.functions.iter().any(|function| function == name) || script.calls.iter().any(redefines)
}

/// As in `exec < file`.
fn replaces_input(call: &Call) -> bool {
    call.has_input && matches!(&call.words[..], [word] if word.value == "exec")
}
