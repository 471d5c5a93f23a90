//! A query's globs, types and other file rules, applied to a walk or to the catalog's paths.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};
use ignore::{Match, WalkBuilder};

use crate::glob::QuickGlob;
use crate::path::{below, path_order, slashed, split_name, under};
use crate::query::{FileRules, Glob, Query, QueryError};
use crate::rules;
use crate::search::{Cancel, Problem};

#[derive(Clone)]
pub(crate) struct Filter {
    rules: FileRules,
    target: PathBuf,
    from: Vec<u8>,
    globs: Override,
    types: Types,
    /// The same globs, if all are of the usual kinds, each with whether it excludes.
    quick_globs: Option<Arc<[(QuickGlob, bool)]>>,
    quick_types: Option<Arc<QuickGlob>>,
    pub(crate) enters: Option<FolderTest>,
}

/// Takes a path below the target.
pub(crate) type FolderTest = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// What the ignore files say of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Ignored,
    Unmentioned,
    /// Named by a `!` rule, which also shows a hidden entry.
    Kept,
}

impl Filter {
    pub(crate) fn new(query: &Query) -> Result<Filter, QueryError> {
        let rules = query.files.clone();
        let globs = globs(&rules).map_err(|error| QueryError::Glob(error.to_string()))?;
        let types = types(&rules).map_err(|error| QueryError::FileType(error.to_string()))?;
        Ok(Filter {
            quick_globs: quick_globs(&rules, &query.target),
            quick_types: quick_types(&rules, &types).map(Arc::new),
            globs,
            types,
            target: query.target.clone(),
            from: query.from.clone(),
            enters: None,
            rules,
        })
    }

    /// Whether an entry that the ignore files exclude can be searched after all.
    pub(crate) fn overrides_ignore_files(&self) -> bool {
        self.reads_no_ignore_files()
            || (!self.rules.globs_only_narrow && self.globs.num_whitelists() > 0)
    }

    pub(crate) fn reads_no_ignore_files(&self) -> bool {
        self.rules.ignore.are_all_off()
    }

    pub(crate) fn lists_links(&self) -> bool {
        self.rules.lists_links
    }

    /// Whether a walk would take the entry at `path`, having entered the folder that holds it.
    /// The steps are in the order in which the `ignore` crate takes them.
    #[inline]
    pub(crate) fn admits(
        &self,
        path: &[u8],
        is_folder: bool,
        verdict: impl FnOnce() -> Verdict,
    ) -> bool {
        let by_globs = self.match_globs(path, is_folder);
        if by_globs.is_ignore() || !self.is_in_reach(path, is_folder) {
            return false;
        }
        if by_globs.is_whitelist() && !self.rules.globs_only_narrow {
            return true;
        }
        let verdict = if self.reads_no_ignore_files() { Verdict::Unmentioned } else { verdict() };
        if verdict == Verdict::Ignored {
            return false;
        }
        match self.match_types(path, is_folder) {
            Match::None => self.rules.hidden || verdict == Verdict::Kept || !self.is_hidden(path),
            by_types => by_types.is_whitelist(),
        }
    }

    #[inline]
    fn match_globs(&self, path: &[u8], is_folder: bool) -> Match<()> {
        if self.globs.is_empty() {
            return Match::None;
        }
        let quickly = |globs: &[(QuickGlob, bool)]| {
            for (glob, excludes) in globs.iter().rev() {
                if glob.matches(path)? {
                    return Some(if *excludes { Match::Ignore(()) } else { Match::Whitelist(()) });
                }
            }
            let is_needed = !is_folder && self.globs.num_whitelists() > 0;
            Some(if is_needed { Match::Ignore(()) } else { Match::None })
        };
        let slowly = || self.globs.matched(under(&self.target, path), is_folder).map(drop);
        self.quick_globs.as_deref().and_then(quickly).unwrap_or_else(slowly)
    }

    #[inline]
    fn match_types(&self, path: &[u8], is_folder: bool) -> Match<()> {
        if is_folder || self.types.is_empty() {
            return Match::None;
        }
        match self.quick_types.as_ref().and_then(|types| types.matches(path)) {
            Some(true) => Match::Whitelist(()),
            Some(false) => Match::Ignore(()),
            None => self.types.matched(under(Path::new(""), split_name(path).1), false).map(drop),
        }
    }

    fn is_hidden(&self, path: &[u8]) -> bool {
        let has_attribute =
            || has_hidden_attribute(&under(&self.rules.base.join(&self.target), path));
        split_name(path).1.starts_with(b".") || (cfg!(windows) && has_attribute())
    }

    /// The rules that are ours, not the `ignore` crate's.
    #[inline]
    fn is_in_reach(&self, path: &[u8], is_folder: bool) -> bool {
        let is_before_start = !self.from.is_empty()
            && path_order(path, &self.from).is_lt()
            && !(is_folder && below(&self.from, path).is_some());
        let is_too_deep = self.rules.max_depth.is_some_and(|max| depth(path) > max);
        let is_git = self.rules.skip_git_folder
            && matches!(path.strip_suffix(b".git"), Some([] | [.., b'/']));
        !(is_before_start || is_too_deep || is_git || self.rules.excludes.hide(path, is_folder))
    }

    /// The same rules, for only the paths from `path` on.
    pub(crate) fn starting_at(&self, path: &[u8]) -> Filter {
        Filter { from: path.to_vec(), ..self.clone() }
    }

    /// For a walk of `folder`, which is relative to the target. The folders whose rules cannot be
    /// read are left out, and sent to `refuse`.
    pub(crate) fn walker(
        &self,
        folder: &[u8],
        cancel: &Cancel,
        refuse: Sender<Problem>,
    ) -> Option<WalkBuilder> {
        let rules = &self.rules;
        let reads_rules = !self.reads_no_ignore_files();
        let has_sound_rules = move |folder: &Path, path: Vec<u8>| {
            let checked = if reads_rules { rules::check_rule_files(folder) } else { Ok(()) };
            checked.map_err(|error| refuse.send(Problem::Unreadable { path, error })).is_ok()
        };
        let start = under(&self.target, folder);
        let real_start =
            if reads_rules { start.canonicalize().unwrap_or_default() } else { PathBuf::new() };
        if !real_start.ancestors().all(|above| has_sound_rules(above, folder.to_vec())) {
            return None;
        }
        let mut builder = rules::walker(&start, &rules.base, rules.ignore);
        builder
            .hidden(!rules.hidden)
            .follow_links(rules.follow_links)
            .max_depth(rules.max_depth.map(|max| max.saturating_sub(depth(folder))))
            .types(self.types.clone());
        if !rules.globs_only_narrow {
            builder.overrides(self.globs.clone());
        }
        let (filter, cancel) = (self.clone(), cancel.clone());
        builder.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let is_narrowed_out = filter.rules.globs_only_narrow
                && filter.globs.matched(entry.path(), is_folder).is_ignore();
            let path = filter.relative(entry.path());
            !is_narrowed_out
                && !cancel.is_cancelled()
                && filter.is_in_reach(&path, is_folder)
                && (!is_folder || filter.enters.as_ref().is_none_or(|enters| enters(&path)))
                && (!is_folder || has_sound_rules(entry.path(), path))
        });
        Some(builder)
    }

    /// The path, relative to the target, of something that a walk found.
    pub(crate) fn relative(&self, walked: &Path) -> Vec<u8> {
        let walked = slashed(walked);
        let rest = walked.strip_prefix(&*slashed(&self.target)).unwrap_or(&walked);
        rest.strip_prefix(b"/").unwrap_or(rest).to_vec()
    }
}

/// On Windows an attribute hides an entry of any name.
pub(crate) fn may_be_hidden(name: &[u8]) -> bool {
    cfg!(windows) || name.starts_with(b".")
}

#[cfg(windows)]
fn has_hidden_attribute(path: &Path) -> bool {
    use std::os::windows::fs::MetadataExt;

    use windows_sys::Win32::Storage::FileSystem::FILE_ATTRIBUTE_HIDDEN;
    path.symlink_metadata().is_ok_and(|entry| entry.file_attributes() & FILE_ATTRIBUTE_HIDDEN != 0)
}

#[cfg(not(windows))]
fn has_hidden_attribute(_: &Path) -> bool {
    false
}

fn depth(path: &[u8]) -> usize {
    if path.is_empty() { 0 } else { 1 + memchr::memchr_iter(b'/', path).count() }
}

fn globs(rules: &FileRules) -> Result<Override, ignore::Error> {
    if rules.globs.is_empty() {
        return Ok(Override::empty());
    }
    let mut builder = OverrideBuilder::new(&rules.base);
    for glob in &rules.globs {
        builder.case_insensitive(glob.ignore_case)?.add(&glob.text)?;
    }
    builder.build()
}

fn quick_globs(rules: &FileRules, target: &Path) -> Option<Arc<[(QuickGlob, bool)]>> {
    if rules.globs.is_empty() || !rules.base.is_absolute() {
        return None;
    }
    // Globs see the target as it is spelled, so only plain spellings will do.
    let (target, base) = (slashed(target), slashed(&rules.base));
    let folder = match &*target {
        b"." => b"",
        target => below(target, &base).or(target.strip_prefix(b"./")).unwrap_or(target),
    };
    let is_odd = |name: &[u8]| matches!(name, b"" | b"." | b"..") || name.ends_with(b":");
    if !folder.is_empty() && folder.split(|&byte| byte == b'/').any(is_odd) {
        return None;
    }
    let compile = |glob: &Glob| {
        let excluded = glob.text.strip_prefix('!');
        let quick = QuickGlob::new(&[excluded.unwrap_or(&glob.text)], folder)?;
        (!glob.ignore_case).then_some((quick, excluded.is_some()))
    };
    rules.globs.iter().map(compile).collect()
}

fn quick_types(rules: &FileRules, types: &Types) -> Option<QuickGlob> {
    if rules.types.is_empty() || !rules.types_not.is_empty() {
        return None;
    }
    let mut globs = Vec::new();
    for name in &rules.types {
        let definition = types.definitions().iter().find(|known| known.name() == name)?;
        globs.extend(definition.globs().iter().map(String::as_str));
    }
    // A type is matched against the name alone.
    globs.retain(|glob| !glob.contains('/'));
    QuickGlob::new(&globs, b"")
}

fn types(rules: &FileRules) -> Result<Types, ignore::Error> {
    if rules.types.is_empty() && rules.types_not.is_empty() {
        return Ok(Types::empty());
    }
    let mut builder = TypesBuilder::new();
    builder.add_defaults();
    for name in &rules.types {
        builder.select(name);
    }
    for name in &rules.types_not {
        builder.negate(name);
    }
    builder.build()
}
