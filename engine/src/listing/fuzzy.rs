//! Ranks paths by how well they match a loosely typed name.

use std::cmp::Reverse;

use bstr::ByteSlice;
use frizbee::{CaseMatching, Config, Matcher, Pattern};
use rayon::prelude::*;

use crate::search::Cancel;

/// Fewer paths are scored sooner than another thread is woken.
const PATHS_PER_JOB: usize = 4096;
/// The whole path's score counts this many times that of its last name.
const PATH_WEIGHT: u32 = 4;
/// The low bits of a rank put the shorter of two equal matches first.
const LENGTH_BITS: u32 = 10;

/// The paths that match, each with its rank, best first. Equal ones keep their order.
pub(super) fn ranked<'a>(
    words: &str,
    paths: &[&'a [u8]],
    cancel: &Cancel,
) -> impl Iterator<Item = (u64, &'a [u8])> {
    let patterns: Vec<Pattern> = words.split_whitespace().map(Pattern::from).collect();
    let config = Config::default().casing(CaseMatching::Ignore);
    let jobs = paths.par_chunks(PATHS_PER_JOB).enumerate().filter(|_| !cancel.is_cancelled());
    let score = |(job, paths): (usize, &[&[u8]])| -> Vec<(Reverse<u32>, u32)> {
        let mut matcher = Matcher::from_patterns(&patterns, &config);
        let numbered = paths.iter().zip((job * PATHS_PER_JOB) as u32..);
        numbered.filter_map(|(path, at)| Some((Reverse(rank(&mut matcher, path)?), at))).collect()
    };
    let mut found = jobs.map(score).collect::<Vec<_>>().concat();
    found.sort_by_key(|(rank, _)| *rank);
    found.into_iter().map(|(Reverse(rank), at)| (rank.into(), paths[at as usize]))
}

fn rank(matcher: &mut Matcher, path: &[u8]) -> Option<u32> {
    let path = path.to_str_lossy();
    let mut score = |text: &str| matcher.match_one(text, 0).map(|found| u32::from(found.score));
    let whole = score(&path)?;
    let name = path.rsplit_once('/').map_or(Some(whole), |(_, name)| score(name)).unwrap_or(0);
    let shortness = ((1usize << LENGTH_BITS) - 1).saturating_sub(path.len()) as u32;
    Some((PATH_WEIGHT * whole + name) << LENGTH_BITS | shortness)
}
