//! The little of a file's facts that stays in memory, for finding the files that a question is about.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::facts::{Expr, FileFacts, Key, Site, Text, key};
use crate::kinds::{EdgeKind, Kind};

/// With this many, about one file in 3,000 is read in vain.
const NAMES_PER_WORD: usize = 2;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// A line for each definition, in lower case. It is empty for one that is not to be found.
    pub(crate) names: Box<str>,
    pub(crate) kinds: Box<[Kind]>,
    pub(crate) qualifiers: Qualifiers,
    pub(crate) keys: Box<[Key]>,
    /// A Bloom filter of the sites' names, each within one word.
    mentions: Box<[u64]>,
    pub(crate) says_it_is_generated: bool,
    pub(crate) problem: Option<String>,
}

/// What comes before each definition's name in its qualified one, in lower case.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Qualifiers {
    text: Box<str>,
    /// The first of some definitions that share one, and where in `text` that starts.
    runs: Box<[(u32, u32)]>,
}

impl Qualifiers {
    fn of(facts: &FileFacts) -> Qualifiers {
        let named = (0..).zip(&facts.definitions).filter(|(_, it)| it.kind < Kind::Impl);
        let firsts = named.dedup_by(|(_, a), (_, b)| (a.parent, a.owner) == (b.parent, b.owner));
        let qualifiers = firsts.map(|(index, definition)| {
            let mut qualified = facts.qualified_name(index);
            qualified.truncate(qualified.len() - facts.text(definition.name).len());
            (index, qualified.to_lowercase())
        });
        let (mut text, mut runs) = (String::new(), Vec::new());
        for (index, qualifier) in qualifiers.dedup_by(|(_, a), (_, b)| a == b) {
            runs.push((index, text.len() as u32));
            text += &qualifier;
        }
        Qualifiers { text: text.into(), runs: runs.into() }
    }

    pub(crate) fn get(&self, definition: u32) -> &str {
        let next = self.runs.partition_point(|(first, _)| *first <= definition);
        let start = |run: usize| self.runs.get(run).map_or(self.text.len(), |run| run.1 as usize);
        next.checked_sub(1).map_or("", |run| &self.text[start(run)..start(next)])
    }
}

/// A name, as the filters take it.
#[derive(Clone, Copy)]
pub(crate) struct Mention {
    place: u64,
    bits: u64,
}

impl Mention {
    pub(crate) fn of(name: &str) -> Mention {
        Mention::of_key(key(name))
    }

    /// Only the files that import the name have this.
    pub(crate) fn of_import(name: &str) -> Mention {
        Mention::of_key(!key(name))
    }

    /// Only the files that import something by its name have this, which none in C or Go does.
    pub(crate) fn of_any_import() -> Mention {
        Mention::of_import("<any>")
    }

    fn of_key(key: Key) -> Mention {
        let mixed = u64::from(key).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let bits = (0..7).fold(0, |bits, part| bits | 1 << (mixed >> (22 + 6 * part) & 63));
        Mention { place: key.into(), bits }
    }

    fn word(self, words: usize) -> usize {
        ((self.place * words as u64) >> 32) as usize
    }
}

impl Summary {
    pub(crate) fn of(facts: &FileFacts, says_it_is_generated: bool) -> Summary {
        let mut names = String::new();
        for definition in &facts.definitions {
            let is_found = definition.kind < Kind::Impl;
            names.extend(
                facts
                    .text(definition.name)
                    .chars()
                    .filter(|c| is_found && *c != '\n')
                    .flat_map(char::to_lowercase),
            );
            names.push('\n');
        }
        let names_of = |is_wanted: fn(&&Site) -> bool| {
            let texts = facts.sites.iter().filter(is_wanted).map(|site| site.name.0);
            texts.sorted_unstable().dedup().map(|name| facts.text(Text(name)))
        };
        let imported = names_of(|site| site.kind == EdgeKind::Imports);
        // The import of a whole module has no name, but mostly ends in its file's.
        let modules = facts.expressions.iter().filter_map(|expression| match expression {
            Expr::Module(module) => facts.text(*module).rsplit(['/', '\\']).next(),
            _ => None,
        });
        let modules = modules.flat_map(|module| module.split('.')).sorted_unstable().dedup();
        let any = imported.clone().any(|name| !name.is_empty()).then(Mention::of_any_import);
        let imported = imported.chain(modules).map(Mention::of_import).chain(any);
        let used = names_of(|_| true).map(Mention::of).chain(imported).collect_vec();
        let mut mentions = vec![0; used.len() / NAMES_PER_WORD + 1];
        for mention in used {
            let word = mention.word(mentions.len());
            mentions[word] |= mention.bits;
        }
        Summary {
            names: names.into(),
            kinds: facts.definitions.iter().map(|definition| definition.kind).collect(),
            qualifiers: Qualifiers::of(facts),
            keys: facts.keys().sorted_unstable().dedup().collect(),
            mentions: mentions.into(),
            says_it_is_generated,
            problem: facts.problem.clone(),
        }
    }

    pub(crate) fn may_mention(&self, mention: Mention) -> bool {
        self.mentions[mention.word(self.mentions.len())] & mention.bits == mention.bits
    }

    /// The kinds of the symbols that can be found by name.
    pub(crate) fn symbols(&self) -> impl Iterator<Item = Kind> {
        self.kinds.iter().copied().filter(|kind| *kind < Kind::Impl)
    }
}
