//! Finds symbols by a part of their name, the best first.

use memchr::memmem::Finder;
use rayon::prelude::*;

use super::Asker;
use super::subject::segments;
use crate::kinds::Kind;
use crate::project::SymbolRef;

/// How a name holds the query.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Whole,
    Start,
    End,
    Within,
}

fn is_test_or_example(path: &str) -> bool {
    ["test", "spec.", "example", "bench"].iter().any(|word| path.contains(word))
}

impl Asker<'_> {
    /// The best `most`, and how many there are. Each word of the query must be in the name,
    /// whatever the case; what comes before a `.` or `::` must be in the qualified name.
    pub(super) fn search(
        &self,
        query: &str,
        kind: Option<Kind>,
        path_contains: Option<&str>,
        most: usize,
    ) -> (Vec<SymbolRef>, usize) {
        let query = query.to_lowercase();
        let parts = segments(&query);
        let Some((name, qualifiers)) = parts.split_last() else { return (Vec::new(), 0) };
        let words: Vec<&str> = name.split_whitespace().collect();
        let Some(longest) = words.iter().max_by_key(|word| word.len()) else {
            return (Vec::new(), 0);
        };
        let (finder, joined, snake) = (Finder::new(longest), words.concat(), words.join("_"));
        let fit = |name: &str| {
            let either =
                |holds: fn(&str, &str) -> bool| holds(name, &joined) || holds(name, &snake);
            [
                (either(|name, it| name == it), Fit::Whole),
                (either(|name, it| name.starts_with(it)), Fit::Start),
                (either(|name, it| name.ends_with(it)), Fit::End),
            ]
            .into_iter()
            .find_map(|(holds, fit)| holds.then_some(fit))
            .unwrap_or(Fit::Within)
        };

        let (mut found, scope) = (Vec::new(), &self.inquiry.scope);
        let holding = self
            .project
            .par_files()
            .filter(|(_, it)| finder.find(it.summary.names.as_bytes()).is_some());
        for (id, file) in holding.collect::<Vec<_>>() {
            let names = &*file.summary.names;
            if file.language.is_manifest
                || !scope.holds(&file.path)
                || path_contains.is_some_and(|part| {
                    !scope.show(&file.path).to_lowercase().contains(&part.to_lowercase())
                })
            {
                continue;
            }
            let is_lesser = file.is_generated || is_test_or_example(&file.path);
            for ((index, name), own_kind) in (0..).zip(names.split('\n')).zip(&file.summary.kinds) {
                let is_qualified_so = || {
                    let qualified =
                        format!("{}.{}", file.path, self.project.facts(id).qualified_name(index))
                            .to_lowercase();
                    qualifiers.iter().all(|part| {
                        qualified[..qualified.len().saturating_sub(name.len())].contains(part)
                    })
                };
                if finder.find(name.as_bytes()).is_some()
                    && words.iter().all(|word| name.contains(word))
                    && kind.is_none_or(|kind| kind == *own_kind)
                    && (qualifiers.is_empty() || is_qualified_so())
                {
                    let is_minor = !(own_kind.is_type() || own_kind.is_callable())
                        || *own_kind == Kind::Constructor;
                    found.push((
                        (fit(name), is_lesser, is_minor, name.len() as u32),
                        SymbolRef { file: id, index },
                    ));
                }
            }
        }
        let total = found.len();
        let order = |a: &(_, SymbolRef), b: &(_, SymbolRef)| {
            Ord::cmp(&a.0, &b.0).then_with(|| self.position(a.1).cmp(&self.position(b.1)))
        };
        if most < total {
            found.select_nth_unstable_by(most, order);
            found.truncate(most);
        }
        found.sort_unstable_by(order);
        (found.into_iter().map(|(_, symbol)| symbol).collect(), total)
    }
}
