//! Which files grep would search: `--include`, `--exclude`, `--exclude-dir`, and for ugrep its own
//! reading of `.gitignore`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bstr::ByteSlice;
use glob::{MatchOptions, Pattern};
use parking_lot::Mutex;
use tgrepd_engine::{Candidate, Extent, Search};

use super::dialect::Flavour;
use super::flags::{Flags, Selects};
use crate::front::real::CLAUDE_EXCLUDED_FOLDERS;
use crate::front::{Stop, hand_over};

const OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

/// Of the rules that match an entry, the last one decides.
#[derive(Clone)]
struct Rule {
    glob: Pattern,
    admits: bool,
    for_files: bool,
    for_folders: bool,
    /// It is matched against the path as ugrep prints it, and not against the name.
    is_for_path: bool,
}

/// The rules in force in a folder: its own, after those from above.
struct Rules {
    own: Vec<Rule>,
    above: Option<Arc<Rules>>,
}

impl Rules {
    fn verdict(&self, path: &str, is_folder: bool) -> Option<bool> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let applies = |rule: &&Rule| {
            (if is_folder { rule.for_folders } else { rule.for_files })
                && rule.glob.matches_with(if rule.is_for_path { path } else { name }, OPTIONS)
        };
        let own = self.own.iter().rfind(applies).map(|rule| rule.admits);
        own.or_else(|| self.above.as_ref()?.verdict(path, is_folder))
    }
}

/// Chooses among the files below one target.
pub(super) struct Chooser {
    target: PathBuf,
    /// What ugrep's path globs see before a path below the target.
    prefix: String,
    given: Arc<Rules>,
    /// GNU's leaves out a file that no rule matches, if the first one is an `--include`.
    admits_by_default: bool,
    /// ugrep's includes only narrow what the other rules leave.
    includes: Vec<Pattern>,
    reads_ignore_files: bool,
    /// `None` for a folder that is not entered.
    folders: Mutex<HashMap<Vec<u8>, Option<Arc<Rules>>>>,
    met_unknown_rule: AtomicBool,
}

impl Chooser {
    pub(super) fn new(flags: &Flags, flavour: Flavour, target: &Path) -> Result<Chooser, Stop> {
        let is_ugrep = flavour == Flavour::Ugrep;
        let built_in = CLAUDE_EXCLUDED_FOLDERS
            .iter()
            .filter(|_| is_ugrep)
            .map(|name| (Selects::ExcludeFolder, *name));
        let (mut own, mut includes) = (Vec::new(), Vec::new());
        for (selects, text) in
            built_in.chain(flags.globs.iter().map(|(selects, text)| (*selects, &**text)))
        {
            let (admits, for_folders) =
                (selects == Selects::Include, selects == Selects::ExcludeFolder);
            let Some(glob) = given_glob(text, for_folders, flavour) else {
                return hand_over("a glob");
            };
            match is_ugrep && admits {
                true => includes.push(glob),
                false => own.push(Rule {
                    glob,
                    admits,
                    for_files: !for_folders,
                    for_folders,
                    is_for_path: false,
                }),
            }
        }
        // The greps differ in how they apply globs to what they are given.
        let shown = target.to_string_lossy();
        let is_excluded = |rule: &Rule| {
            let mut ends =
                shown.trim_end_matches('/').match_indices('/').map(|(at, _)| at + 1).chain([0]);
            rule.for_folders
                && ends.any(|start| rule.glob.matches(shown[start..].trim_end_matches('/')))
        };
        let has_file_globs =
            flags.globs.iter().any(|(selects, _)| *selects != Selects::ExcludeFolder);
        if own.iter().any(is_excluded)
            || (has_file_globs && !target.is_dir())
            || shown.ends_with("//")
        {
            return hand_over("a glob on a given path");
        }
        let bare = shown.trim_start_matches("./").trim_matches('/');
        if is_ugrep && shown.split('/').skip(1).any(|part| part == ".") {
            return hand_over("a glob on a given path");
        }
        Ok(Chooser {
            target: target.to_owned(),
            prefix: if bare.is_empty() || shown == "." {
                String::new()
            } else {
                format!("{bare}/")
            },
            admits_by_default: !own
                .iter()
                .find(|rule| rule.for_files)
                .is_some_and(|first| first.admits),
            given: Arc::new(Rules { own, above: None }),
            includes,
            reads_ignore_files: is_ugrep,
            folders: Mutex::default(),
            met_unknown_rule: false.into(),
        })
    }

    /// The files to read, with those of folders that are not indexed. All are listed before any
    /// is searched, while there is still time to hand over.
    pub(super) fn choose(
        self,
        search: &mut Search,
        candidates: impl Iterator<Item = Candidate> + Send,
    ) -> Result<Vec<Candidate>, Stop> {
        let chooser = Arc::new(self);
        let for_walk = Arc::clone(&chooser);
        search.enter_only(Arc::new(move |folder| for_walk.rules_in(folder).is_some()));
        let entered = candidates.filter(|candidate| {
            !matches!(candidate.extent, Extent::Walk) || chooser.rules_in(&candidate.path).is_some()
        });
        let mut files = Vec::new();
        for file in search.list(entered) {
            match file {
                Err(_) => return hand_over("an unreadable folder"),
                Ok(Candidate { path, extent: Extent::Link }) if chooser.follows(&path) => {
                    return hand_over("a link to follow");
                }
                Ok(Candidate { extent: Extent::Link, .. }) => {}
                Ok(file) => files.extend(chooser.admits(&file.path).then_some(file)),
            }
        }
        if chooser.met_unknown_rule.load(Ordering::Relaxed) {
            hand_over("a glob")
        } else {
            Ok(files)
        }
    }

    fn shown(&self, path: &[u8]) -> String {
        format!("{}{}", self.prefix, path.to_str_lossy())
    }

    fn follows(&self, link: &[u8]) -> bool {
        let is_file = self.target.join(link.to_path_lossy()).is_file();
        if is_file { self.admits(link) } else { self.rules_in(parent(link)).is_some() }
    }

    fn admits(&self, file: &[u8]) -> bool {
        if self.given.own.is_empty() {
            return true;
        }
        let Some(rules) = self.rules_in(parent(file)) else { return false };
        let path = self.shown(file);
        let name = path.rsplit('/').next().unwrap_or(&path);
        (self.includes.is_empty() || self.includes.iter().any(|glob| glob.matches(name)))
            && rules.verdict(&path, false).unwrap_or(self.admits_by_default)
    }

    fn rules_in(&self, folder: &[u8]) -> Option<Arc<Rules>> {
        if let Some(known) = self.folders.lock().get(folder) {
            return known.clone();
        }
        let above = match folder {
            [] => Some(Arc::clone(&self.given)),
            _ => self
                .rules_in(parent(folder))
                .filter(|rules| rules.verdict(&self.shown(folder), true) != Some(false)),
        };
        let rules = above.map(|above| match self.ignore_rules(folder) {
            own if own.is_empty() => above,
            own => Arc::new(Rules { own, above: Some(above) }),
        });
        self.folders.lock().insert(folder.to_vec(), rules.clone());
        rules
    }

    /// Unlike Git, ugrep anchors a glob at its file's folder only if it begins with a slash, and
    /// reads no file above the target.
    fn ignore_rules(&self, folder: &[u8]) -> Vec<Rule> {
        let file = self.target.join(folder.to_path_lossy()).join(".gitignore");
        if !self.reads_ignore_files || !file.is_file() {
            return Vec::new();
        }
        let text = std::fs::read(file).unwrap_or_default();
        let here = Pattern::escape(self.shown(folder).trim_end_matches('/'));
        let rule = |line: &str| {
            let (admits, line) = line.strip_prefix('!').map_or((false, line), |rest| (true, rest));
            let (for_files, line) =
                line.strip_suffix('/').map_or((true, line), |rest| (false, rest));
            let glob = match (
                line.strip_prefix('/'),
                ignore_glob(line.trim_start_matches("./").trim_start_matches('/'))?,
            ) {
                (Some(_), glob) if !here.is_empty() => format!("{here}/{glob}"),
                (_, glob) => glob,
            };
            let glob = Pattern::new(&glob).ok()?;
            Some(Rule {
                glob,
                admits,
                for_files,
                for_folders: true,
                is_for_path: line.contains('/'),
            })
        };
        let text = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&text).to_str_lossy();
        let lines = text
            .lines()
            .map(str::trim_ascii)
            .filter(|line| !line.is_empty() && !line.starts_with('#'));
        let rules: Option<Vec<Rule>> = lines.map(rule).collect();
        self.met_unknown_rule.fetch_or(rules.is_none(), Ordering::Relaxed);
        rules.unwrap_or_default()
    }
}

fn parent(path: &[u8]) -> &[u8] {
    &path[..path.rfind_byte(b'/').unwrap_or(0)]
}

/// Only globs that every grep reads alike, and matches against the name alone.
fn given_glob(text: &str, is_for_folders: bool, flavour: Flavour) -> Option<Pattern> {
    let text =
        if is_for_folders && flavour != Flavour::Bsd { text.trim_end_matches('/') } else { text };
    let is_plain = text.is_ascii()
        && !text.is_empty()
        && !text.contains(['/', '\\', ','])
        && !text.starts_with(['!', '^'])
        && ["**", "[^", "[:"].iter().all(|odd| !text.contains(odd));
    // BSD's tries a glob against the whole path too, which changes nothing only for these.
    let suffix = text.strip_prefix('*').filter(|_| !is_for_folders).unwrap_or(text);
    let is_bsds = !suffix.contains(['*', '?', '[']);
    (is_plain && (flavour != Flavour::Bsd || is_bsds)).then(|| Pattern::new(text).ok())?
}

/// Respells ugrep's escapes and negated classes.
fn ignore_glob(text: &str) -> Option<String> {
    let (mut glob, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => glob.push_str(&Pattern::escape(characters.next()?.encode_utf8(&mut [0; 4]))),
            '^' if glob.ends_with('[') => glob.push('!'),
            _ => glob.push(character),
        }
    }
    (!glob.is_empty()).then_some(glob)
}
