//! Turns a nominated folder into the files below it.

use std::io;
use std::path::Path;

use super::Cancel;
use super::sink::Problem;
use crate::candidate::{Candidate, Extent};
use crate::filter::Filter;
use crate::folder;

/// A walk does not know sizes. This is typical of source files.
const ASSUMED_SIZE: u64 = 8 << 10;

pub(crate) fn files_below<'a>(
    folder: &[u8],
    filter: &'a Filter,
    cancel: &Cancel,
) -> impl Iterator<Item = Result<Candidate, Problem>> + Send + use<'a> {
    let (refuse, refused) = std::sync::mpsc::channel();
    let entries = filter.walk(folder, cancel, refuse).into_iter().flatten();
    let found = entries.filter_map(|entry| match entry {
        Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
            let extent = Extent::File { size: ASSUMED_SIZE };
            Some(Ok(Candidate { path: filter.relative(entry.path()), extent }))
        }
        Ok(entry) if filter.lists_links() && entry.depth() > 0 && entry.path_is_symlink() => {
            Some(Ok(Candidate { path: filter.relative(entry.path()), extent: Extent::Link }))
        }
        Ok(entry) => entry.error().map(|error| Err(Problem::BadIgnoreRule(error.to_string()))),
        Err(error) => problem(&error, Path::new(""), filter).map(Err),
    });
    found.chain(std::iter::from_fn(move || refused.try_recv().ok().map(Err)))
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
