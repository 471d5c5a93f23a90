//! What to look for, given a question.

use std::sync::LazyLock;

use itertools::Itertools;
use tgrepd_symbols::{is_among, words_of};

use crate::report::{Intent, Request};
use crate::role::Role;
use crate::words;

const MAX_CONCEPTS: usize = 32;

const FILLER: &str = "a about all an and any are as at be between by can code could do does done for from \
    get gets has have how i if implementation implemented in into is it its of on or our that the their them \
    then there these they this to up use used uses using via was we what when where which while who why \
    will with work works";

/// Spellings that programmers use for one thing, where neither begins the other.
const SYNONYMS: &str = "argument arg param, asynchronous async, attribute attr, boolean bool, buffer buf, \
    callback cb, command cmd, configuration config cfg settings, connection conn, context ctx, \
    database db, delete remove, destination dest dst, directory dir folder, document doc, environment env, \
    error err exception, function func fn, index idx, initialize init, integer int, length len, \
    manager mgr, memory mem, message msg, number num, object obj, option opt, package pkg, parameter param, \
    pointer ptr, request req, response res resp, source src, string str, temporary tmp temp, value val";

/// One word of the question, or two that may be written together.
pub(crate) struct Concept {
    /// Its stem first, and then other terms that may stand for it.
    pub(crate) terms: Vec<String>,
    /// As written, in lower case. A name may hold just its start.
    pub(crate) word: String,
    pub(crate) weight: f32,
    pub(crate) is_compound: bool,
}

pub(crate) struct Query {
    pub(crate) concepts: Vec<Concept>,
    /// The words that look like a symbol's name, each with how sure that is.
    pub(crate) names: Vec<(String, f32)>,
    /// The kind of file that is asked for, besides code.
    pub(crate) wanted: Option<Role>,
}

impl Query {
    pub(crate) fn of(request: &Request) -> Query {
        let text = request.query.trim();
        let written = words::identifiers(text).map(|(_, it)| it).collect_vec();
        let is_one_name = !text.contains(' ') || request.intent == Some(Intent::SymbolLookup);
        let mut telling = written.iter().copied().filter(|it| !is_among(FILLER, it)).collect_vec();
        if telling.is_empty() || !text.contains(' ') {
            telling.clone_from(&written);
        }

        let mut concepts = Vec::new();
        let mut add = |word: &str, term: String, weight: f32, is_compound: bool| {
            if concepts.len() < MAX_CONCEPTS
                && !concepts.iter().any(|it: &Concept| it.terms[0] == term)
            {
                let terms = [term.clone()].into_iter().chain(synonyms(&term)).collect();
                concepts.push(Concept { terms, word: word.to_lowercase(), weight, is_compound });
            }
        };
        let sketched = words::identifiers(&request.sketch).map(|(_, it)| (it, 0.3));
        for (identifier, weight) in telling.iter().map(|it| (*it, 1.0)).chain(sketched) {
            let parts = words_of(identifier).collect_vec();
            parts.iter().for_each(|part| add(part, words::stem(part), weight, false));
            if parts.len() > 1 {
                add(identifier, words::terms(identifier).pop().unwrap_or_default(), weight, true);
            }
        }
        for (first, second) in telling.iter().tuple_windows() {
            add("", words::stem(first) + &words::stem(second), 0.25, true);
        }

        let sureness = |(at, name): (usize, &&str)| {
            let is_compound = words_of(name).count() > 1;
            let is_capitalized =
                at > 0 && name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
            let sureness = match () {
                // A plain word may as well be a topic.
                () if written.len() == 1
                    && !is_compound
                    && !name.contains(char::is_uppercase)
                    && request.intent.is_none() =>
                {
                    0.4
                }
                () if is_one_name && at + 1 == written.len() => 1.0,
                () if is_compound => 0.4,
                () if is_capitalized => 0.2,
                () => return None,
            };
            Some((String::from(*name), sureness))
        };
        let mentions = |list| written.iter().any(|it| is_among(list, it));
        let wanted = match request.intent {
            Some(Intent::ConfigLookup) => Some(Role::Configuration),
            Some(Intent::ProjectOverview) => Some(Role::Prose),
            _ if mentions("test tests tested") => Some(Role::Test),
            _ if mentions("example examples sample benchmark benchmarks") => Some(Role::Example),
            _ if mentions("readme docs documentation guide changelog") => Some(Role::Prose),
            _ => None,
        };
        let names = written.iter().enumerate().filter_map(sureness).take(MAX_CONCEPTS).collect();
        Query { concepts, names, wanted }
    }
}

fn synonyms(term: &str) -> Vec<String> {
    static GROUPS: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
        SYNONYMS
            .split(',')
            .map(|group| group.split_whitespace().map(words::stem).collect())
            .collect()
    });
    let groups = GROUPS.iter().filter(|group| group.iter().any(|it| it == term));
    groups.flatten().filter(|it| *it != term).unique().cloned().collect()
}
