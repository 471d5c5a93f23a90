//! Finds symbols by a part of their name, the best first.

use std::cell::LazyCell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use itertools::Itertools;
use memchr::memmem::Finder;
use memchr::{memchr, memchr_iter, memrchr};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::Asker;
use super::subject::segments;
use crate::kinds::Kind;
use crate::project::{File, FileId, SymbolRef};
use crate::trigrams::Trigram;

/// One letter matches millions of names, and counting them would take most of the time.
const MAX_COUNTED: usize = 10_000;

/// How a name holds the query.
#[derive(Clone, Copy)]
enum Fit {
    Whole,
    Start,
    End,
    Within,
}

/// The lower, the better. It is one number so that threads can share it.
const fn rank(fit: Fit, is_auxiliary: bool, is_minor: bool, length: usize) -> u64 {
    let is_part = !matches!(fit, Fit::Whole);
    let flags = u32::from_be_bytes([is_part as u8, is_auxiliary as u8, fit as u8, is_minor as u8]);
    (flags as u64) << 32 | length as u64
}

#[derive(Default)]
pub(super) struct Matches {
    pub(super) best: Vec<SymbolRef>,
    pub(super) total: usize,
    /// Whether there are more than `total`.
    pub(super) is_cut: bool,
}

/// What a file's names must hold to be worth reading.
struct Needle {
    finder: Finder<'static>,
    trigrams: Vec<Trigram>,
}

struct Search<'s> {
    asker: &'s Asker<'s>,
    /// These are all in lower case.
    words: Vec<&'s str>,
    qualifiers: &'s [&'s str],
    path_contains: Option<String>,
    /// The words as one name.
    spellings: [String; 2],
    kind: Option<Kind>,
    /// For any match, for one at the start of a name, and for a whole name.
    needles: [Needle; 3],
    most: usize,
    found: Mutex<Vec<(u64, SymbolRef)>>,
    /// Enough have been found that rank no worse.
    bar: AtomicU64,
    total: AtomicUsize,
}

impl Asker<'_> {
    /// The best `most`. Each word of the query must be in the name, whatever the case; what comes
    /// before a `.` or `::` must be in the qualified name.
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
        let needle = |sought: &str, held: &str| Needle {
            finder: Finder::new(sought).into_owned(),
            trigrams: words.iter().chain([&held]).flat_map(|it| Trigram::all_in(it)).collect(),
        };
        // A file's first line is empty, so every name is between two line feeds.
        let (start, end) = (format!("\n{}", words[0]), format!("{}\n", words[words.len() - 1]));
        let whole = if words.len() == 1 { format!("\n{end}") } else { end };
        let search = Search {
            asker: self,
            needles: [needle(longest, ""), needle(&start, &start), needle(&start, &whole)],
            spellings: [words.concat(), words.join("_")],
            words,
            qualifiers,
            path_contains: path_contains.map(str::to_lowercase),
            kind,
            most,
            found: Mutex::default(),
            bar: u64::MAX.into(),
            total: 0.into(),
        };
        self.project.par_files().for_each(|(id, file)| search.read(id, file));
        let (mut found, total) = (search.found.lock(), search.total.load(Relaxed));
        search.keep_best(&mut found);
        Matches {
            best: found.iter().map(|(_, symbol)| *symbol).collect(),
            total: total.min(search.most_counted()),
            is_cut: total > search.most_counted(),
        }
    }
}

impl Search<'_> {
    fn most_counted(&self) -> usize {
        MAX_COUNTED.max(self.most.saturating_add(1))
    }

    fn read(&self, id: FileId, file: &File) {
        let (bar, is_counting) =
            (self.bar.load(Relaxed), self.total.load(Relaxed) <= self.most_counted());
        // Once enough are counted, only the names that may be among the best matter.
        let [anywhere, at_start, whole] = &self.needles;
        let needle = match bar {
            _ if is_counting => anywhere,
            _ if bar < rank(Fit::Start, false, false, 0) => whole,
            _ if bar < rank(Fit::End, false, false, 0) => at_start,
            _ => anywhere,
        };
        if !file.trigrams.may_hold(&needle.trigrams) {
            return;
        }
        let mut lines = lines_holding(&file.summary.names, &needle.finder).peekable();
        let scope = &self.asker.inquiry.scope;
        let is_in_path = |part: &String| scope.show(&file.path).to_lowercase().contains(part);
        if lines.peek().is_none()
            || file.language.is_manifest
            || !scope.holds(&file.path)
            || !self.path_contains.iter().all(is_in_path)
        {
            return;
        }
        let (is_auxiliary, mut count, mut found) = (file.is_auxiliary_in(scope), 0, Vec::new());
        let path = LazyCell::new(|| file.path.to_lowercase());
        let qualifiers = self.qualifiers.iter().filter(|part| !path.contains(**part)).collect_vec();
        for (index, name) in lines {
            let (symbol, kind) =
                (SymbolRef { file: id, index }, file.summary.kinds[index as usize]);
            let is_minor = !(kind.is_type() || kind.is_callable()) || kind == Kind::Constructor;
            let rank = rank(self.fit(name), is_auxiliary, is_minor, name.len());
            if (is_counting || rank <= bar)
                && (self.words.len() == 1 || self.words.iter().all(|word| name.contains(word)))
                && self.kind.is_none_or(|wanted| wanted == kind)
                && qualifiers.iter().all(|part| file.summary.qualifiers.get(index).contains(**part))
            {
                count += 1;
                found.extend((rank <= bar).then_some((rank, symbol)));
            }
        }
        if is_counting {
            self.total.fetch_add(count, Relaxed);
        }
        if !found.is_empty() {
            let mut all = self.found.lock();
            all.append(&mut found);
            if all.len() / 2 > self.most {
                self.keep_best(&mut all);
            }
        }
    }

    fn fit(&self, name: &str) -> Fit {
        let either =
            |holds: fn(&str, &str) -> bool| self.spellings.iter().any(|it| holds(name, it));
        if either(|name, it| name == it) {
            Fit::Whole
        } else if either(|name, it| name.starts_with(it)) {
            Fit::Start
        } else if either(|name, it| name.ends_with(it)) {
            Fit::End
        } else {
            Fit::Within
        }
    }

    /// It leaves them in order.
    fn keep_best(&self, found: &mut Vec<(u64, SymbolRef)>) {
        found.sort_unstable_by_key(|(rank, symbol)| (*rank, self.asker.position(*symbol)));
        if let Some((next, _)) = found.get(self.most) {
            self.bar.fetch_min(*next, Relaxed);
            found.truncate(self.most);
        }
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
