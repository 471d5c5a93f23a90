//! Lists a root's files from the paths in its index.

use std::time::Duration;

use super::gate::Gate;
use super::{ScanReason, Tree};
use crate::filter::Filter;
use crate::listing::{ListRequest, Listing};
use crate::path::RelPath;
use crate::query::QueryError;
use crate::search::Cancel;

impl Tree {
    /// The page, and why the disk was walked for it, if it was. It passes the barrier that
    /// [`Tree::nominate`] does. The request's globs must only narrow, and its ignore files count.
    pub fn list(
        &self,
        request: &ListRequest,
        folder: &RelPath,
        max_age: Duration,
        cancel: &Cancel,
    ) -> Result<(Listing, Option<ScanReason>), QueryError> {
        let snapshot = match self.snapshot(folder, max_age) {
            Ok(snapshot) => snapshot,
            Err(reason) => return Ok((request.walk(cancel)?, Some(reason))),
        };
        let filter = Filter::new(&request.query)?;
        let mut gate = Gate::new(filter.clone(), snapshot.fringe, folder.clone());
        let unlisted = gate.unindexed();
        let admits = |path: &[u8]| gate.admits(path, false, false);
        let known = snapshot.index.paths_below(folder, request.letters(), admits);
        Ok((request.list(known, &unlisted, &filter, cancel), None))
    }
}
