//! Finds symbols by a part of their name, the best first.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memchr::memmem::Finder;
use memchr::{memchr, memchr_iter, memrchr};
use rayon::prelude::*;

use super::Asker;
use super::subject::segments;
use crate::kinds::Kind;
use crate::project::{File, FileId, SymbolRef};

/// One letter matches millions of names, and counting them would take most of the time.
const MAX_COUNTED: usize = 10_000;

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

/// No name that holds the query elsewhere than at its start ranks before this.
const BEST_NOT_AT_START: Rank = (true, false, Fit::End, false, 0);

#[derive(Default)]
struct Best {
    found: Vec<Found>,
    /// Enough have been found that are no worse.
    bar: Option<Rank>,
}

#[derive(Default)]
pub(super) struct Matches {
    pub(super) best: Vec<SymbolRef>,
    pub(super) total: usize,
    /// Whether there are more than `total`.
    pub(super) is_cut: bool,
}

impl Asker<'_> {
    /// The best `most`. Each word of the query must be in the name,
    /// whatever the case; what comes before a `.` or `::` must be in the qualified name.
    pub(super) fn search(
        &self,
        query: &str,
        kind: Option<Kind>,
        path_contains: Option<&str>,
        most: usize,
    ) -> Matches {
        let query = query.to_lowercase();
        let parts = segments(&query);
        let Some((name, qualifiers)) = parts.split_last() else { return Matches::default() };
        let words: Vec<&str> = name.split_whitespace().collect();
        let Some(longest) = words.iter().max_by_key(|word| word.len()) else {
            return Matches::default();
        };
        let (finder, joined, snake) = (Finder::new(longest), words.concat(), words.join("_"));
        // A file's first line is empty, so every name follows a line feed.
        let start = format!("\n{}", words[0]);
        let start_finder = Finder::new(&start);
        let (total, most_counted) = (AtomicUsize::new(0), MAX_COUNTED.max(most.saturating_add(1)));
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
        let (scope, path_contains) = (&self.inquiry.scope, path_contains.map(str::to_lowercase));
        let search_file = |mut best: Best, (id, file): (FileId, &File)| {
            if !words.iter().all(|word| file.trigrams.may_hold(word)) {
                return best;
            }
            // Once enough are counted, only those that may be among the best matter.
            let bar = best.bar.filter(|_| total.load(Relaxed) > most_counted);
            let only_starts = bar.is_some_and(|bar| bar < BEST_NOT_AT_START);
            let finder = if only_starts { &start_finder } else { &finder };
            let mut lines = lines_holding(&file.summary.names, finder).peekable();
            let is_in_path = |part: &String| scope.show(&file.path).to_lowercase().contains(part);
            if lines.peek().is_none()
                || file.language.is_manifest
                || !scope.holds(&file.path)
                || !path_contains.iter().all(is_in_path)
            {
                return best;
            }
            let (is_lesser, mut count) = (file.is_auxiliary_in(scope), 0);
            for (index, name) in lines {
                let own_kind = file.summary.kinds[index as usize];
                let is_minor = !(own_kind.is_type() || own_kind.is_callable())
                    || own_kind == Kind::Constructor;
                let fit = fit(name);
                let rank = (fit != Fit::Whole, is_lesser, fit, is_minor, name.len() as u32);
                let is_qualified_so = || {
                    let qualified =
                        format!("{}.{}", file.path, self.project.facts(id).qualified_name(index))
                            .to_lowercase();
                    let before = qualified.strip_suffix(name).unwrap_or(&qualified);
                    qualifiers.iter().all(|part| before.contains(part))
                };
                if bar.is_none_or(|bar| rank <= bar)
                    && (words.len() == 1 || words.iter().all(|word| name.contains(word)))
                    && kind.is_none_or(|kind| kind == own_kind)
                    && (qualifiers.is_empty() || is_qualified_so())
                {
                    count += 1;
                    if best.bar.is_none_or(|bar| rank <= bar) {
                        best.found.push((rank, SymbolRef { file: id, index }));
                    }
                }
            }
            if bar.is_none() {
                total.fetch_add(count, Relaxed);
            }
            if best.found.len() / 2 > most.max(256) {
                keep_best(&mut best);
            }
            best
        };
        let parts = self.project.par_files().fold(Best::default, search_file);
        let mut best = parts.reduce(Best::default, |mut one, other| {
            one.found.extend(other.found);
            keep_best(&mut one);
            one
        });
        best.found.sort_unstable_by(order);
        let (best, total) =
            (best.found.into_iter().map(|(_, it)| it).collect(), total.into_inner());
        Matches { best, total: total.min(most_counted), is_cut: total > most_counted }
    }
}

/// Those in which a match ends, with the number of each. Every line of `text` is ended.
fn lines_holding<'a>(text: &'a str, finder: &Finder) -> impl Iterator<Item = (u32, &'a str)> {
    let (mut rest, mut number) = (text, 0);
    std::iter::from_fn(move || {
        let (bytes, at) = (rest.as_bytes(), finder.find(rest.as_bytes())? + finder.needle().len());
        let start = memrchr(b'\n', &bytes[..at]).map_or(0, |end| end + 1);
        let end = at + memchr(b'\n', &bytes[at..])?;
        number += memchr_iter(b'\n', &bytes[..start]).count() as u32;
        let line = &rest[start..end];
        rest = &rest[end..];
        Some((number, line))
    })
}
