//! Turns a nominated folder into the files below it, in path order.
//!
//! A sorted walk gives its first files at once, but runs on one core and looks for every kind of
//! ignore file in every folder. So if it goes on, the rest is listed on all cores and then sorted.

use std::io;
use std::iter;
use std::path::Path;
use std::sync::mpsc;

use ignore::{DirEntry, WalkState};
use itertools::Either;
use parking_lot::Mutex;
use rayon::slice::ParallelSliceMut;

use super::Cancel;
use super::sink::Problem;
use crate::candidate::{Candidate, Extent};
use crate::filter::Filter;
use crate::path::path_order;
use crate::{folder, helpers};

/// A walk does not know sizes. This is typical of source files.
const ASSUMED_SIZE: u64 = 8 << 10;
/// How many files are walked in order before the rest is listed at once.
const FIRST_FILES: usize = 1000;
/// A longer list would hold back the results for seconds, so then the sorted walk goes on.
const MAX_LISTED: usize = 300_000;

type Found = Result<Candidate, Problem>;

pub(crate) fn files_below(
    folder: &[u8],
    filter: &Filter,
    cancel: &Cancel,
) -> impl Iterator<Item = Found> + Send + use<> {
    let (refuse, refused) = mpsc::channel();
    let walk = filter.walker(folder, cancel, refuse).map(|mut walker| {
        // Siblings differ only in their last name, and bytes compare faster than components.
        walker.sort_by_file_path(|a, b| a.as_os_str().cmp(b.as_os_str())).build()
    });
    let (folder, filter, cancel) = (folder.to_vec(), filter.clone(), cancel.clone());
    let (mut source, mut files) = (Either::Left(walk.into_iter().flatten()), 0);
    let found = iter::from_fn(move || {
        let found = match &mut source {
            Either::Left(walk) => walk.find_map(|entry| classify(&entry, &filter))?,
            Either::Right(listed) => return Iterator::next(listed),
        };
        if let Ok(file) = &found {
            files += 1;
            if files == FIRST_FILES
                && let Some(rest) = list_after(&file.path, &folder, &filter, &cancel)
            {
                source = Either::Right(rest.into_iter());
            }
        }
        Some(found)
    });
    found.chain(iter::from_fn(move || refused.try_recv().ok().map(Err)))
}

/// What follows the file `last` below `folder`, unless that is too much.
fn list_after(last: &[u8], folder: &[u8], filter: &Filter, cancel: &Cancel) -> Option<Vec<Found>> {
    let ((refuse, refused), listed) = (mpsc::channel(), Mutex::new(Vec::new()));
    let mut walker = filter.starting_at(last).walker(folder, cancel, refuse)?;
    walker.threads(helpers::threads()).build_parallel().run(|| {
        Box::new(|entry| {
            let Some(found) = classify(&entry, filter) else { return WalkState::Continue };
            let path = match &found {
                Ok(Candidate { path, .. }) | Err(Problem::Unreadable { path, .. }) => path.clone(),
                Err(Problem::BadIgnoreRule(_)) => {
                    entry.map(|entry| filter.relative(entry.path())).unwrap_or_default()
                }
            };
            let mut listed = listed.lock();
            listed.extend(path_order(&path, last).is_gt().then_some((path, found)));
            if listed.len() < MAX_LISTED { WalkState::Continue } else { WalkState::Quit }
        })
    });
    let mut listed = Some(listed.into_inner()).filter(|listed| listed.len() < MAX_LISTED)?;
    listed.par_sort_by(|(a, _), (b, _)| path_order(a, b));
    Some(listed.into_iter().map(|(_, found)| found).chain(refused.try_iter().map(Err)).collect())
}

fn classify(entry: &Result<DirEntry, ignore::Error>, filter: &Filter) -> Option<Found> {
    match entry {
        Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
            let extent = Extent::File { size: ASSUMED_SIZE };
            Some(Ok(Candidate { path: filter.relative(entry.path()), extent }))
        }
        Ok(entry) if filter.lists_links() && entry.depth() > 0 && entry.path_is_symlink() => {
            Some(Ok(Candidate { path: filter.relative(entry.path()), extent: Extent::Link }))
        }
        Ok(entry) => entry.error().map(|error| Err(Problem::BadIgnoreRule(error.to_string()))),
        Err(error) => problem(error, Path::new(""), filter).map(Err),
    }
}

fn problem(error: &ignore::Error, path: &Path, filter: &Filter) -> Option<Problem> {
    let unreadable = |path, error| Some(Problem::Unreadable { path: filter.relative(path), error });
    match error {
        ignore::Error::WithPath { path, err } if err.io_error().is_some() => {
            problem(err, path, filter)
        }
        ignore::Error::WithDepth { err, .. } => problem(err, path, filter),
        ignore::Error::Loop { child, .. } => unreadable(child, io::Error::other(error.to_string())),
        // Removed since it was listed, unless it is a link that leads nowhere.
        ignore::Error::Io(error) if folder::is_gone(error) && !path.is_symlink() => None,
        ignore::Error::Io(error) => unreadable(path, error.kind().into()),
        _ => Some(Problem::BadIgnoreRule(error.to_string())),
    }
}
