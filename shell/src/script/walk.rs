//! Collects the calls from the parser's tree. `None` means that the text is not understood.

use brush_parser::ast::{
    self, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    ExtendedTestExpr, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect,
    ProcessSubstitutionKind, RedirectList, SeparatorOperator,
};
use brush_parser::{Parser, ParserOptions};

use super::word::Substitution;
use super::{Call, Script, Word};

const NULL: &str = "/dev/null";

/// The text being walked: the whole command, or the body of a substitution.
#[derive(Clone, Copy)]
struct Scope<'a> {
    text: &'a str,
    /// The parser counts characters. This has each one's byte in `text`, and then the end.
    bytes: &'a [usize],
    /// Where `text` starts in the whole command.
    start: usize,
    has_input: bool,
    is_in_backticks: bool,
}

impl Scope<'_> {
    fn fed(self, is_fed: bool) -> Self {
        Scope { has_input: self.has_input || is_fed, ..self }
    }

    /// The word's first byte in the whole command, and its source, if the span holds just the word.
    fn find(&self, word: &ast::Word) -> Option<(usize, &str)> {
        let span = word.loc.as_ref()?;
        let (start, end) = (*self.bytes.get(span.start.index)?, *self.bytes.get(span.end.index)?);
        // The parser drops line continuations from a word, and its span takes in those before it.
        let mut source = self.text.get(start..end)?;
        while let Some(rest) = source.strip_prefix([' ', '\t']).or(source.strip_prefix("\\\n")) {
            source = rest;
        }
        let is_same = source.replace("\\\n", "") == word.value.replace("\\\n", "");
        is_same.then_some((self.start + end - source.len(), source))
    }
}

pub(super) fn walk(text: &str) -> Option<Script> {
    let mut script = Script::default();
    script.program(Scope {
        text,
        bytes: &[],
        start: 0,
        has_input: false,
        is_in_backticks: false,
    })?;
    Some(script)
}

impl Script {
    fn program(&mut self, scope: Scope) -> Option<()> {
        let text = scope.text;
        let program =
            Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program().ok()?;
        let bytes: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
        self.lists(&program.complete_commands, Scope { bytes: &bytes, ..scope })
    }

    fn lists<'a>(
        &mut self,
        lists: impl IntoIterator<Item = &'a CompoundList>,
        scope: Scope,
    ) -> Option<()> {
        for ast::CompoundListItem(and_or, separator) in lists.into_iter().flat_map(|list| &list.0) {
            self.is_elaborate |= matches!(separator, SeparatorOperator::Async);
            for (_, pipeline) in and_or {
                for (stage, command) in pipeline.seq.iter().enumerate() {
                    self.command(command, scope.fed(stage > 0))?;
                }
            }
        }
        Some(())
    }

    fn command(&mut self, command: &Command, scope: Scope) -> Option<()> {
        self.is_elaborate |= !matches!(command, Command::Simple(_));
        match command {
            Command::Simple(simple) => self.simple(simple, scope),
            Command::Compound(compound, redirects) => {
                let is_fed = self.redirects(redirects, scope)?;
                self.compound(compound, scope.fed(is_fed))
            }
            Command::Function(function) => {
                self.functions.push(function.fname.value.clone());
                // Its callers may feed it.
                self.compound(&function.body.0, scope.fed(true))
            }
            Command::ExtendedTest(test, _) => self.test(&test.expr, scope),
        }
    }

    fn compound(&mut self, compound: &CompoundCommand, scope: Scope) -> Option<()> {
        match compound {
            CompoundCommand::Arithmetic(_) => Some(()),
            CompoundCommand::ArithmeticForClause(clause) => self.lists([&clause.body.list], scope),
            CompoundCommand::BraceGroup(group) => self.lists([&group.list], scope),
            CompoundCommand::Subshell(subshell) => self.lists([&subshell.list], scope),
            CompoundCommand::ForClause(clause) => {
                self.words(clause.values.iter().flatten(), scope)?;
                self.lists([&clause.body.list], scope)
            }
            CompoundCommand::CaseClause(clause) => {
                self.words([&clause.value], scope)?;
                self.lists(clause.cases.iter().flat_map(|case| &case.cmd), scope)
            }
            CompoundCommand::IfClause(clause) => {
                let others = clause.elses.iter().flatten();
                let others = others.flat_map(|other| other.condition.iter().chain([&other.body]));
                self.lists([&clause.condition, &clause.then].into_iter().chain(others), scope)
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.lists([&clause.0, &clause.1.list], scope)
            }
            CompoundCommand::Coprocess(coprocess) => self.command(&coprocess.body, scope.fed(true)),
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr, scope: Scope) -> Option<()> {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left, scope).and_then(|()| self.test(right, scope))
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                self.test(inner, scope)
            }
            ExtendedTestExpr::UnaryTest(_, word) => self.words([word], scope),
            ExtendedTestExpr::BinaryTest(_, left, right) => self.words([left, right], scope),
        }
    }

    fn simple(&mut self, simple: &ast::SimpleCommand, scope: Scope) -> Option<()> {
        let Scope { has_input, is_in_backticks, .. } = scope;
        let mut call = Call { has_input, is_in_backticks, ..Call::default() };
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item, &mut call, scope)?;
        }
        call.assignments = std::mem::take(&mut call.words);
        if let Some(name) = &simple.word_or_name {
            call.words.push(self.word(name, scope)?);
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut call, scope)?;
        }
        self.calls.push(call);
        Some(())
    }

    fn item(&mut self, item: &Item, call: &mut Call, scope: Scope) -> Option<()> {
        match item {
            Item::IoRedirect(redirect) => call.has_input |= self.redirect(redirect, scope)?,
            Item::Word(word) | Item::AssignmentWord(_, word) => {
                call.words.push(self.word(word, scope)?);
            }
            Item::ProcessSubstitution(kind, subshell) => {
                self.process(kind, &subshell.list, scope)?;
                call.words.push(Word::dynamic());
            }
        }
        Some(())
    }

    fn process(
        &mut self,
        kind: &ProcessSubstitutionKind,
        list: &CompoundList,
        scope: Scope,
    ) -> Option<()> {
        self.is_elaborate = true;
        self.lists([list], scope.fed(matches!(kind, ProcessSubstitutionKind::Write)))
    }

    fn redirects(&mut self, list: &Option<RedirectList>, scope: Scope) -> Option<bool> {
        let mut redirects = list.iter().flat_map(|list| &list.0);
        redirects.try_fold(false, |is_fed, redirect| Some(is_fed | self.redirect(redirect, scope)?))
    }

    /// Returns whether it replaces standard input.
    fn redirect(&mut self, redirect: &IoRedirect, scope: Scope) -> Option<bool> {
        use {IoFileRedirectKind as Kind, IoFileRedirectTarget as Target};

        let (descriptor, reads, is_harmless) = match redirect {
            IoRedirect::File(descriptor, kind, target) => {
                let reads = matches!(kind, Kind::Read | Kind::ReadAndWrite | Kind::DuplicateInput);
                let is_harmless = match target {
                    Target::Filename(word) => self.word(word, scope).map(|_| word.value == NULL)?,
                    Target::Duplicate(word) => matches!(word.value.as_str(), "1" | "2"),
                    Target::Fd(target) => matches!(target, 1 | 2),
                    Target::ProcessSubstitution(kind, subshell) => {
                        self.process(kind, &subshell.list, scope).map(|()| false)?
                    }
                };
                (*descriptor, reads, is_harmless && !reads)
            }
            IoRedirect::HereDocument(descriptor, _) => (*descriptor, true, false),
            IoRedirect::HereString(descriptor, word) => {
                self.word(word, scope).map(|_| (*descriptor, true, false))?
            }
            IoRedirect::OutputAndError(word, _) => (None, false, word.value == NULL),
        };
        self.is_elaborate |= !is_harmless;
        Some(descriptor.map_or(reads, |descriptor| descriptor == 0))
    }

    fn words<'a>(
        &mut self,
        words: impl IntoIterator<Item = &'a ast::Word>,
        scope: Scope,
    ) -> Option<()> {
        words.into_iter().try_for_each(|word| self.word(word, scope).map(drop))
    }

    fn word(&mut self, parsed: &ast::Word, scope: Scope) -> Option<Word> {
        let (mut word, mut substitutions) = Word::parse(&parsed.value)?;
        self.is_elaborate |= !substitutions.is_empty();
        let Some((at, source)) = scope.find(parsed) else { return Some(word) };
        word.bare_at = (source == word.value).then_some(at);
        if source != parsed.value {
            substitutions = Word::parse(source)?.1;
        }
        for Substitution { body, is_backticks } in substitutions {
            let (start, text) = (at + body.start, source.get(body)?);
            // The shell takes a layer of backslashes off a body in backticks before it parses it.
            if !(is_backticks && text.contains('\\')) {
                let is_in_backticks = scope.is_in_backticks || is_backticks;
                self.program(Scope { text, start, is_in_backticks, ..scope })?;
            }
        }
        Some(word)
    }
}
