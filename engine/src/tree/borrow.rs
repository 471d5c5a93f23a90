//! Starts a root's index from the saved base of another work tree of its repository.

use std::io;
use std::time::Instant;

use super::{Phase, Shared, background};
use crate::index::{Index, Layer, SavedFile, Segment};

impl Shared {
    /// Makes the index ready if a base suits this root: `unverified`, which was borrowed by an
    /// earlier process, or a sibling's. Searches scan meanwhile.
    pub(super) fn borrow_base(&self, unverified: Option<(Segment, SavedFile)>) {
        let store = &self.options.store;
        let linked = self.options.sibling_stores.iter().filter_map(|sibling| {
            let failed =
                |error: &io::Error| tracing::info!(%error, "a sibling's index cannot be shared");
            SavedFile::link(sibling, store).inspect_err(failed).ok()
        });
        for (segment, file) in unverified.into_iter().chain(linked) {
            let started = Instant::now();
            if self.adopt(segment, file).is_none() {
                continue;
            }
            self.save_stamps();
            if let Err(error) = self.tidy() {
                tracing::warn!(%error, "indexing failed");
            }
            tracing::info!(ms = started.elapsed().as_millis(), "started from a sibling's index");
            let mut state = self.state.lock();
            if state.index.is_some() && state.builds_asked == state.builds_done {
                state.phase = Phase::Ready;
                self.changed.notify_all();
            }
            return;
        }
    }

    /// `None` if this root differs too much.
    fn adopt(&self, segment: Segment, file: SavedFile) -> Option<()> {
        // Sizes alone may show that, before anything is read.
        let (alike, read_after) = {
            let state = self.state.lock();
            let (catalog, now) = (state.catalog(), state.catalog().generation());
            let alike = Layer::alike_in_size(segment, catalog);
            Index::new(alike.clone(), catalog, Some(now)).suits_base().then_some((alike, now))?
        };
        let verify = || alike.verified(&self.root, &self.progress, &self.closing);
        let base = background::run(None, 0, verify).ok()?;
        let mut state = self.state.lock();
        let index =
            Some(Index::new(base, state.catalog(), Some(read_after))).filter(Index::suits_base)?;
        (state.index, state.built) = (Some(index), Some(file.written));
        state.saved = Some(file);
        Some(())
    }
}
