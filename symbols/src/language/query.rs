//! Compiles queries. Tree-sitter's own take longer to compile than a small project takes to parse,
//! so these are a dialect that matches at most once for each node and never backtracks.
//!
//! | Step | Matches |
//! |---|---|
//! | `(a\|b steps)`, `(_ steps)` | a named node of those kinds, or of any |
//! | `_` | any named node; with no field, it and `(_)` come after what the previous step matched |
//! | `"text"` | any node with that text |
//! | `Capitalized` | any node whose text begins with a capital |
//! | `[steps]` | the first of them that fits |
//! | `field: step` | a child in that field; steps are otherwise in no order |
//! | `step?`, `step*`, `step+` | the first child if any, every child, every child but not none |
//! | `!step` | if no child does |
//! | `^step` | the parent |
//! | `<(a\|b steps)` | one of the siblings of those kinds that come right before |
//! | `>step` | the child, or else what is within it, down the same field or the last child |

use std::iter::Peekable;

use super::Words;
use super::roles::{Action, Part};

pub(crate) struct Rules {
    pub(crate) grammar: tree_sitter::Language,
    rules: Vec<Rule>,
    by_kind: Vec<Vec<u16>>,
    pub(crate) type_fields: Vec<u16>,
    pub(crate) body_field: u16,
}

pub(crate) struct Rule {
    pub(crate) action: Action,
    pub(crate) root: Step,
}

#[derive(Default)]
pub(crate) struct Step {
    pub(crate) test: Test,
    /// Or 0, for any.
    pub(crate) field: u16,
    pub(crate) is_optional: bool,
    pub(crate) is_repeated: bool,
    pub(crate) is_negated: bool,
    pub(crate) is_parent: bool,
    pub(crate) is_before: bool,
    pub(crate) is_deep: bool,
    pub(crate) steps: Vec<Step>,
    pub(crate) parts: Vec<Part>,
}

#[derive(Default)]
pub(crate) enum Test {
    #[default]
    Named,
    Kinds(Vec<u16>),
    Text(&'static str),
    Capitalized,
    AnyOf(Vec<Step>),
}

impl Test {
    pub(crate) fn takes_any_named(&self) -> bool {
        match self {
            Test::Named => true,
            Test::AnyOf(steps) => steps.iter().any(|step| step.test.takes_any_named()),
            _ => false,
        }
    }
}

impl Rules {
    /// The queries are part of the program, so a mistake in one is a panic.
    pub(super) fn compile(
        grammar: tree_sitter::Language,
        queries: &[&'static str],
        type_fields: Words,
    ) -> Rules {
        let tokens = queries.iter().flat_map(|query| tokens(query)).peekable();
        let mut reader = StepReader { grammar: &grammar, tokens };
        let (mut rules, mut by_kind) = (Vec::new(), vec![Vec::new(); grammar.node_kind_count()]);
        while reader.tokens.peek().is_some() {
            let (mut root, mut captures) = reader.step_and_captures();
            let action = captures.pop().expect("a pattern ends in an action");
            let action = Action::named(action).unwrap_or_else(|| panic!("no action @{action}"));
            root.parts = parts(captures);
            let Test::Kinds(kinds) = &root.test else { panic!("a pattern begins with kinds") };
            kinds.iter().for_each(|kind| by_kind[*kind as usize].push(rules.len() as u16));
            rules.push(Rule { action, root });
        }
        let type_fields = type_fields.iter().map(|name| reader.field(name)).collect();
        let body_field = reader.field("body");
        drop(reader);
        Rules { grammar, rules, by_kind, type_fields, body_field }
    }

    pub(crate) fn of_kind(&self, kind: u16) -> impl Iterator<Item = &Rule> {
        let indexes = self.by_kind.get(kind as usize).map_or(&[][..], Vec::as_slice);
        indexes.iter().map(|index| &self.rules[*index as usize])
    }
}

fn parts(captures: Vec<&str>) -> Vec<Part> {
    let part = |name| Part::named(name).unwrap_or_else(|| panic!("no part @{name}"));
    captures.into_iter().map(part).collect()
}

fn tokens(mut rest: &'static str) -> impl Iterator<Item = &'static str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        while rest.starts_with(';') {
            rest = rest.split_once('\n')?.1.trim_start();
        }
        let is_in_word = |c: char| c.is_alphanumeric() || "_.|:@".contains(c);
        let length = match rest.chars().next()? {
            '"' => rest[1..].find('"')? + 2,
            c if is_in_word(c) => rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()),
            _ => 1,
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

struct StepReader<'g, I: Iterator> {
    grammar: &'g tree_sitter::Language,
    tokens: Peekable<I>,
}

impl<I: Iterator<Item = &'static str>> StepReader<'_, I> {
    fn step_and_captures(&mut self) -> (Step, Vec<&'static str>) {
        let mut step =
            Step { is_negated: self.takes("!"), is_parent: self.takes("^"), ..Step::default() };
        step.is_before = self.takes("<");
        if let Some(field) = self.tokens.next_if(|token| token.ends_with(':')) {
            step.field = self.field(field.trim_end_matches(':'));
        }
        step.is_deep = self.takes(">");
        match self.next() {
            "_" => {}
            "Capitalized" => step.test = Test::Capitalized,
            "[" => step.test = Test::AnyOf(self.steps_until("]")),
            "(" => {
                if !self.takes("_") {
                    let kinds = self.next().split('|');
                    step.test = Test::Kinds(kinds.map(|kind| self.kind(kind)).collect());
                }
                step.steps = self.steps_until(")");
            }
            text if text.starts_with('"') => step.test = Test::Text(text.trim_matches('"')),
            token => panic!("a step cannot begin with {token}"),
        }
        let count = self.tokens.next_if(|token| ["?", "*", "+"].contains(token));
        step.is_optional = matches!(count, Some("?" | "*"));
        step.is_repeated = matches!(count, Some("*" | "+"));
        let captures = std::iter::from_fn(|| self.tokens.next_if(|token| token.starts_with('@')));
        (step, captures.map(|capture| &capture[1..]).collect())
    }

    fn steps_until(&mut self, end: &str) -> Vec<Step> {
        let mut steps = Vec::new();
        while !self.takes(end) {
            let (step, captures) = self.step_and_captures();
            steps.push(Step { parts: parts(captures), ..step });
        }
        steps
    }

    fn next(&mut self) -> &'static str {
        self.tokens.next().expect("a pattern is cut short")
    }

    fn takes(&mut self, token: &str) -> bool {
        self.tokens.next_if(|next| *next == token).is_some()
    }

    fn field(&self, name: &str) -> u16 {
        self.grammar.field_id_for_name(name).unwrap_or_else(|| panic!("no field {name}")).get()
    }

    fn kind(&self, name: &str) -> u16 {
        let kind = self.grammar.id_for_node_kind(name, true);
        assert!(kind != 0, "no node kind {name}");
        kind
    }
}
