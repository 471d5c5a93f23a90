//! Says why a `glob` may have matched no file, which would pass for a search that found nothing.

use std::path::Path;

use tgrepd_proto::printable;

use super::{Call, Place};

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

impl Call {
    /// For a reply with no rows.
    pub(super) fn glob_advice(&self, place: &Place, glob: Option<&str>) -> Option<String> {
        let glob = glob.filter(|glob| !glob.is_empty() && !glob.starts_with('!'))?;
        let advise = |why: &str, better: String| Some(format!("{why}; try {}", printable(&better)));
        if glob.contains(',') && !glob.contains(['{', '[']) {
            return advise(
                "a comma does not part globs",
                format!("{{{}}}", glob.replace(", ", ",")),
            );
        }
        // It goes through the client's access, so that it tells nothing of other folders.
        let is_searched = |folder: &str| {
            let target = self.access.target(place.shown_root.join(folder).to_str());
            target.is_ok_and(|it| {
                it.is_folder
                    && (it.path.starts_with(&place.target.path)
                        || place.target.path.starts_with(&it.path))
            })
        };
        let relative = glob.trim_start_matches("./").trim_start_matches('/');
        let plain = relative.split(WILDCARDS).next()?;
        if plain == relative && is_searched(plain) {
            let better = format!("{}/**", plain.trim_end_matches('/'));
            return advise("a glob matches files, not folders", better);
        }
        let (folder, _) = plain.rsplit_once('/').filter(|(folder, _)| !is_searched(folder))?;
        let why = format!(
            "the glob starts at the root, and no {}/ was searched there",
            printable(folder)
        );
        match Path::new(glob).strip_prefix(&place.shown_root) {
            Ok(inside) => advise("a glob is relative to the root", inside.to_string_lossy().into()),
            Err(_) => advise(&why, format!("**/{relative}")),
        }
    }
}
