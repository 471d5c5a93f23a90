//! Parses one file into facts.

mod bindings;
mod definitions;
mod expressions;
mod imports;
mod matcher;
mod pool;
mod tokens;
mod tree;
mod unparsed;
mod walk;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use regex_automata::meta::Regex;
use tree_sitter::{ParseOptions, ParseState, Parser};

use crate::facts::{Definition, Expr, FileFacts, Flags, Import};
use crate::kinds::Kind;
use crate::language::{ALIASES, Language, Reader};
use pool::Pool;
use tree::Tree;
use walk::Walk;

const PARSE_LIMIT: Duration = Duration::from_secs(4);
/// A longer gap in the parser's progress is taken for a wait for the processor. The verdict is
/// saved, so a busy machine must not make a file seem slow.
const LONGEST_STEP: Duration = Duration::from_millis(2);

/// One thread's parser.
#[derive(Default)]
pub(crate) struct Extractor {
    parser: Parser,
}

impl Extractor {
    /// A file that is too deep or too slow to parse gets a problem, and whatever facts there are.
    pub(crate) fn extract(&mut self, language: &'static Language, written: &str) -> FileFacts {
        let language = (language.semantics.dialect)(written).unwrap_or(language);
        let rewritten = language.semantics.rewrite.map(|rewrite| rewrite(written));
        let text = rewritten.as_deref().unwrap_or(written);
        let Some(rules) = &language.prepared().rules else { return manifest(language, text) };
        self.parser.set_language(&rules.grammar).expect("the grammars suit the library");
        let parsed = self.parse(text);
        let has_error = parsed.as_ref().is_some_and(|it| it.root_node().has_error());
        let newer_words = language.semantics.newer_words.filter(|_| has_error);
        let plainer = newer_words.and_then(|words| without(words, text));
        let text = plainer.as_deref().unwrap_or(text);
        let Some(parsed) = (if plainer.is_some() { self.parse(text) } else { parsed }) else {
            self.parser.reset();
            return FileFacts::unparsed(Some("it takes too long to parse".into()));
        };
        let tree = Tree::flatten(&parsed, text, written);
        drop(parsed);
        FileFacts { problem: tree.problem(), ..Walk::new(&tree, rules, language.semantics).run() }
    }

    fn parse(&mut self, text: &str) -> Option<tree_sitter::Tree> {
        let (mut spent, mut last) = (Duration::ZERO, Instant::now());
        let mut go_on = |_: &ParseState| {
            let earlier = std::mem::replace(&mut last, Instant::now());
            spent += (last - earlier).min(LONGEST_STEP);
            if spent < PARSE_LIMIT { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        self.parser.parse_with_options(
            &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
            None,
            Some(ParseOptions::new().progress_callback(&mut go_on)),
        )
    }
}

/// With spaces for the group of each match, if there is any.
fn without(words: &Regex, text: &str) -> Option<String> {
    let mut plainer = None;
    for word in words.captures_iter(text).filter_map(|found| found.get_group(1)) {
        let plainer = plainer.get_or_insert_with(|| text.to_owned());
        plainer.replace_range(word.range(), &" ".repeat(word.len()));
    }
    plainer
}

/// Its one definition is a module with the package's name, and its aliases are imports.
fn manifest(language: &Language, text: &str) -> FileFacts {
    let (name, aliases) = match language.reader {
        Reader::Manifest(package_name) => (package_name(text), Vec::new()),
        Reader::Aliases(aliases) => match aliases(text) {
            Ok(aliases) => ((!aliases.is_empty()).then(|| ALIASES.into()), aliases),
            Err(problem) => return FileFacts::unparsed(Some(problem)),
        },
        Reader::Grammar(..) => unreachable!("it is parsed"),
    };
    let mut pool = Pool::new();
    if let Some(name) = name {
        let name = pool.owned_text(&name);
        pool.facts.definitions.push(Definition::new(name, Kind::Module));
    }
    for (alias, module) in aliases {
        let (alias, module) = (pool.owned_text(&alias), pool.owned_text(&module));
        let target = pool.add(Expr::Module(module));
        pool.facts.imports.push(Import { alias, target, scope: 0, flags: Flags::default() });
    }
    pool.finish()
}
