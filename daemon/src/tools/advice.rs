//! Says what a call that found nothing may have meant, which saves its caller a turn.

use std::path::Path;

use tgrepd_proto::{ErrorCode, Failure, printable};

use super::files::ListFiles;
use super::{Call, Place};

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

const MAX_NAMESAKES: usize = 3;

/// For a regex that matched nothing, and may have been written for grep.
pub(super) fn pattern_advice(pattern: &str) -> Option<String> {
    let has_basic_alternation = pattern.replace(r"\\", "").contains(r"\|");
    has_basic_alternation.then(|| r"\| is a plain bar here; write a|b for either".into())
}

impl Call {
    /// [`Call::file_place`], whose failure names the files that end in a missing one's name.
    pub(super) async fn file_place_or_namesakes(
        &self,
        path: Option<&str>,
        file: Option<&str>,
    ) -> Result<Place, Failure> {
        let mut failure = match self.file_place(path, file) {
            Err(failure) if failure.code == ErrorCode::NotFound => failure,
            outcome => return outcome,
        };
        let name = file.or(path).and_then(|file| Path::new(file).file_name()?.to_str());
        if let Some(name) = name
            && let Ok(listing) = ListFiles::holding(name, file.and(path)).list(self).await
        {
            let listing = listing.value();
            let paths = listing["files"].as_array().into_iter().flatten();
            let paths = paths.filter_map(|file| file["path"].as_str());
            let namesakes = paths.filter(|path| path.ends_with(name)).take(MAX_NAMESAKES);
            let listed = namesakes.map(printable).collect::<Vec<_>>().join(", or ");
            failure.message.extend((!listed.is_empty()).then(|| format!("; try {listed}")));
        }
        Err(failure)
    }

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
