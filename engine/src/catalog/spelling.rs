//! Matches the paths in events to the catalog's, where a file answers to more than one name.
//!
//! Only a folder's listing has the true names, so no other name may enter the catalog.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::{fs, io};

use super::crawl::Findings;
use super::{Catalog, Suspects};
use crate::path::{RelPath, entries_within, slashed, split_name, under};

impl Catalog {
    pub(super) fn respell(&mut self, paths: Vec<RelPath>, suspects: &mut Suspects) {
        let mut by_folder: BTreeMap<RelPath, BTreeSet<RelPath>> = BTreeMap::new();
        for path in paths {
            let mut upward = std::iter::once(path.clone()).chain(path.ancestors());
            match upward.find(|entry| !entry.is_root() && self.has_folder(&entry.parent())) {
                // Inside a folder that is not indexed.
                Some(entry) if entry != path && self.fringe.outside.contains_key(&entry) => {}
                Some(entry) => drop(by_folder.entry(entry.parent()).or_default().insert(entry)),
                None => drop(suspects.subtrees.insert(RelPath::default())),
            }
        }
        for (folder, entries) in by_folder {
            let Ok(listed) = self.names_on_disk(&folder) else {
                suspects.subtrees.insert(folder);
                continue;
            };
            for gone in
                self.known_entries(&folder).into_iter().filter(|known| !listed.contains(known))
            {
                suspects.note_rules(&gone);
                self.replace(&gone, Findings::default());
            }
            for entry in entries {
                if listed.contains(&entry) {
                    suspects.add(entry);
                } else if under(&self.root, entry.as_bytes()).symlink_metadata().is_ok() {
                    // Another name for one of the listed entries.
                    suspects.subtrees.insert(folder.clone());
                }
            }
        }
    }

    fn names_on_disk(&self, folder: &RelPath) -> io::Result<HashSet<RelPath>> {
        let entries = fs::read_dir(under(&self.root, folder.as_bytes()))?;
        entries.map(|entry| Ok(folder.join(&slashed(entry?.file_name().as_ref())))).collect()
    }

    fn known_entries(&self, folder: &RelPath) -> Vec<RelPath> {
        let files = entries_within(&self.files, folder).map(|(path, _)| path);
        let folders = entries_within(&self.folders, folder).map(|(path, _)| path);
        let outside = entries_within(&self.fringe.outside, folder).map(|(path, _)| path);
        let is_entry =
            |path: &&RelPath| *path != folder && split_name(path.as_bytes()).0 == folder.as_bytes();
        files.chain(folders).chain(outside).filter(is_entry).cloned().collect()
    }
}
