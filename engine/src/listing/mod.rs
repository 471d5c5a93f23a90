//! One page of the files that some rules cover, from an index or from a walk alike.

mod fuzzy;
mod letters;

use std::cmp::Reverse;

use itertools::Itertools;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub(crate) use self::letters::Letters;
use crate::candidate::Candidate;
use crate::filter::Filter;
use crate::path::path_order;
use crate::query::{Query, QueryError};
use crate::search::{Cancel, Problem, files_below};

/// What a row adds to the reply beside its path.
const ROW_OVERHEAD: usize = 12;
const MAX_UNREADABLE: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListRequest {
    /// Only its target and its file rules count.
    pub query: Query,
    /// What the reply puts before each path, with its slash.
    pub prefix: Vec<u8>,
    /// Looked for in the path with its prefix.
    pub contains: String,
    /// Words whose letters the path must have in order. The best come first.
    pub fuzzy: String,
    /// The last row of the page before.
    pub after: Option<ListRow>,
    pub max_rows: usize,
    pub max_bytes: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListRow {
    /// Rows are ordered by this, highest first, and then by path.
    pub rank: u64,
    /// Relative to the target.
    #[serde(with = "serde_bytes")]
    pub path: Vec<u8>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub rows: Vec<ListRow>,
    /// How many rows come before this page.
    pub earlier: usize,
    pub total: usize,
    /// The first folders that could not be listed, each with the reason.
    pub unreadable: Vec<(ByteBuf, String)>,
    pub unreadable_left_out: usize,
}

impl Listing {
    pub fn has_more(&self) -> bool {
        self.earlier + self.rows.len() < self.total
    }

    fn note(&mut self, problem: Problem) {
        match problem {
            Problem::Unreadable { path, error } if self.unreadable.len() < MAX_UNREADABLE => {
                self.unreadable.push((path.into(), error.to_string()));
            }
            Problem::Unreadable { .. } => self.unreadable_left_out += 1,
            Problem::BadIgnoreRule(_) => {}
        }
    }
}

impl ListRequest {
    /// Lists from the disk alone.
    pub fn walk(&self, cancel: &Cancel) -> Result<Listing, QueryError> {
        let filter = Filter::new(&self.query)?;
        Ok(self.list(std::iter::empty(), &[Candidate::everything()], &filter, cancel))
    }

    /// Every listed path has these, even without its prefix.
    pub(crate) fn letters(&self) -> Letters {
        let contained = Letters::needed_by(&self.contains).without(Letters::of(&self.prefix));
        contained.with(Letters::needed_by(&self.fuzzy))
    }

    /// Lists the `known` files, which `filter` has admitted, and those that a walk finds in
    /// `folders`. Both are in path order.
    pub(crate) fn list<'a>(
        &self,
        known: impl Iterator<Item = &'a [u8]>,
        folders: &[Candidate],
        filter: &Filter,
        cancel: &Cancel,
    ) -> Listing {
        let mut listing = Listing::default();
        let found = folders.iter().flat_map(|folder| files_below(&folder.path, filter, cancel));
        let walked: Vec<Candidate> =
            found.filter_map(|file| file.map_err(|problem| listing.note(problem)).ok()).collect();
        #[expect(clippy::map_identity, reason = "it shortens their lifetime to that of `walked`")]
        let known = known.map(|path| path);
        let paths = known
            .merge_by(walked.iter().map(|file| &file.path[..]), |a, b| path_order(a, b).is_le());
        let paths = paths.filter(self.contains_test());
        if self.fuzzy.trim().is_empty() {
            self.fill(paths.map(|path| (0, path)), &mut listing);
        } else {
            self.fill(fuzzy::ranked(&self.fuzzy, &paths.collect_vec(), cancel), &mut listing);
        }
        listing
    }

    fn contains_test(&self) -> impl FnMut(&&[u8]) -> bool {
        let (part, mut whole) = (Finder::new(&self.contains), self.prefix.clone());
        move |path| {
            self.contains.is_empty() || {
                whole.truncate(self.prefix.len());
                whole.extend_from_slice(path);
                part.find(&whole).is_some()
            }
        }
    }

    /// The first row always fits.
    fn fill<'a>(&self, rows: impl Iterator<Item = (u64, &'a [u8])>, listing: &mut Listing) {
        let (mut after, mut bytes) = (self.after.as_ref(), 0);
        for (rank, path) in rows {
            listing.total += 1;
            after = after.filter(|last| {
                Reverse(rank)
                    .cmp(&Reverse(last.rank))
                    .then_with(|| path_order(path, &last.path))
                    .is_le()
            });
            if after.is_some() {
                listing.earlier += 1;
            } else if listing.rows.len() < self.max_rows {
                bytes += self.prefix.len() + path.len() + ROW_OVERHEAD;
                if bytes <= self.max_bytes || listing.rows.is_empty() {
                    listing.rows.push(ListRow { rank, path: path.to_vec() });
                }
            }
        }
    }
}
