//! The stamps that one root's files had when they were seen to be as its base has them. Saved
//! beside the base, they spare a restart from reading those files again.
//!
//! ```text
//! a stamp for each file of the base | checksum
//! ```

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Layer;
use super::segment::{Segment, origin};
use crate::stamp::Stamp;

pub(super) fn stamps_file(store: &Path) -> PathBuf {
    store.with_extension("stamps")
}

/// It holds for only one base and one root.
fn checksum(stamps: &[u8], segment: &Segment, root: &Path) -> [u8; 8] {
    xxh3_64_with_seed(stamps, segment.checksum ^ origin(root)).to_ne_bytes()
}

fn load(store: &Path, segment: &Segment, root: &Path) -> Option<Vec<Option<Stamp>>> {
    let bytes = fs::read(stamps_file(store)).ok()?;
    let (stamps, found) = bytes.split_last_chunk()?;
    let is_sound = stamps.len() == size_of::<Stamp>() * segment.files().len()
        && *found == checksum(stamps, segment, root);
    let stamps = stamps.chunks(size_of::<Stamp>()).map(bytemuck::pod_read_unaligned);
    is_sound.then(|| stamps.map(Some).collect())
}

impl Layer {
    /// With the stamps that `root` last knew. Gives the segment back if it has only another root's.
    pub(crate) fn restore(
        segment: Segment,
        store: &Path,
        root: &Path,
    ) -> Result<Layer, Box<Segment>> {
        match load(store, &segment, root) {
            Some(stamps) => Ok(Layer::with_stamps(Arc::new(segment), stamps)),
            None if segment.origin == origin(root) => Ok(Layer::as_built(segment)),
            None => Err(Box::new(segment)),
        }
    }

    pub(crate) fn save_stamps(&self, store: &Path, root: &Path) -> io::Result<()> {
        let stamps: Vec<_> =
            self.stamps.iter().map(|stamp| stamp.unwrap_or(Stamp::UNSURE)).collect();
        let (stamps, path) = (bytemuck::cast_slice(&stamps), stamps_file(store));
        // Writing over a file makes ext4 write it out at once.
        let _ = fs::remove_file(&path);
        fs::write(path, [stamps, &checksum(stamps, &self.segment, root)].concat())
    }
}
