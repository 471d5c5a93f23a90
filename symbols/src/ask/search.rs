//! Finds symbols by a part of their name, the best first.

use memchr::memmem::Finder;
use memchr::{memchr, memchr_iter, memrchr};
use rayon::prelude::*;

use super::Asker;
use super::subject::segments;
use crate::kinds::Kind;
use crate::project::{File, FileId, SymbolRef};

/// How a name holds the query.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Whole,
    Start,
    End,
    Within,
}

/// The lower, the better: by not being whole, a lesser file, fit, a minor kind, and length.
type Rank = (bool, bool, Fit, bool, u32);
type Found = (Rank, SymbolRef);

/// One letter matches millions of names, so only the best are kept.
#[derive(Default)]
struct Best {
    found: Vec<Found>,
    /// Enough have been found that are no worse.
    bar: Option<Rank>,
    total: usize,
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

        let order = |a: &Found, b: &Found| {
            Ord::cmp(&a.0, &b.0).then_with(|| self.position(a.1).cmp(&self.position(b.1)))
        };
        let keep_best = |best: &mut Best| {
            if most < best.found.len() {
                best.bar = Some(best.found.select_nth_unstable_by(most, order).1.0);
                best.found.truncate(most);
            }
        };
        let scope = &self.inquiry.scope;
        let search_file = |mut best: Best, (id, file): (FileId, &File)| {
            let names = &*file.summary.names;
            if finder.find(names.as_bytes()).is_none()
                || file.language.is_manifest
                || !scope.holds(&file.path)
                || path_contains.is_some_and(|part| {
                    !scope.show(&file.path).to_lowercase().contains(&part.to_lowercase())
                })
            {
                return best;
            }
            let is_lesser = file.is_generated || is_test_or_example(&file.path);
            for (index, name) in lines_holding(names, &finder) {
                let own_kind = file.summary.kinds[index as usize];
                let is_qualified_so = || {
                    let qualified =
                        format!("{}.{}", file.path, self.project.facts(id).qualified_name(index))
                            .to_lowercase();
                    qualifiers.iter().all(|part| {
                        qualified[..qualified.len().saturating_sub(name.len())].contains(part)
                    })
                };
                if (words.len() == 1 || words.iter().all(|word| name.contains(word)))
                    && kind.is_none_or(|kind| kind == own_kind)
                    && (qualifiers.is_empty() || is_qualified_so())
                {
                    let is_minor = !(own_kind.is_type() || own_kind.is_callable())
                        || own_kind == Kind::Constructor;
                    let fit = fit(name);
                    let rank = (fit != Fit::Whole, is_lesser, fit, is_minor, name.len() as u32);
                    best.total += 1;
                    if best.bar.is_none_or(|bar| rank <= bar) {
                        best.found.push((rank, SymbolRef { file: id, index }));
                    }
                }
            }
            if best.found.len() / 2 > most.max(256) {
                keep_best(&mut best);
            }
            best
        };
        let parts = self.project.par_files().fold(Best::default, search_file);
        let mut best = parts.reduce(Best::default, |mut one, other| {
            one.found.extend(other.found);
            one.total += other.total;
            keep_best(&mut one);
            one
        });
        best.found.sort_unstable_by(order);
        (best.found.into_iter().map(|(_, symbol)| symbol).collect(), best.total)
    }
}

/// With the number of each. Every line of `text` is ended.
fn lines_holding<'a>(text: &'a str, finder: &Finder) -> impl Iterator<Item = (u32, &'a str)> {
    let (mut rest, mut next_line) = (text, 0);
    std::iter::from_fn(move || {
        let (bytes, at) = (rest.as_bytes(), finder.find(rest.as_bytes())?);
        let start = memrchr(b'\n', &bytes[..at]).map_or(0, |end| end + 1);
        let end = at + memchr(b'\n', &bytes[at..])?;
        let found =
            (next_line + memchr_iter(b'\n', &bytes[..start]).count() as u32, &rest[start..end]);
        (rest, next_line) = (&rest[end + 1..], found.0 + 1);
        Some(found)
    })
}
