//! Recognises a command that does nothing but search inside a folder, which harnesses run unasked.

use std::path::{Path, PathBuf};

use tgrepd_client::front::{Intent, Program};

use crate::script::{Call, Kind, Script, Word};
use crate::search::intent_of;

pub(super) const WOULD_PROMPT: &str = "would prompt";
const MAX_FOLDERS: usize = 8;
/// Each place in a flag might start a path, and costs a look at the disk.
const MAX_FLAG_BYTES: usize = 200;

/// What may shape a search's output: a program, its switches, and its flags that take a value.
/// With these alone and no operand, it opens no file.
const FILTERS: [(&str, &str, &str); 6] = [
    ("head", "0123456789", "cn"),
    ("tail", "0123456789", "cn"),
    ("wc", "clmw", ""),
    ("sort", "Vfhnru", ""),
    ("uniq", "cdiu", ""),
    ("cut", "", "cdf"),
];
const GREP_FILTER_FLAGS: &str = "EFcehinovwx";

pub(super) struct Reach {
    top: PathBuf,
    /// Where a call may run, since a `cd` may be skipped.
    folders: Vec<PathBuf>,
    /// All that the searches may read, with links resolved.
    paths: Vec<PathBuf>,
}

impl Reach {
    /// `None` unless the script only searches below `top`, and filters what it finds.
    pub(super) fn of(script: &Script, start: &Path, top: &Path) -> Option<Reach> {
        let (top, start) = (dunce::canonicalize(top).ok()?, dunce::canonicalize(start).ok()?);
        if script.is_elaborate || !start.starts_with(&top) {
            return None;
        }
        let mut reach = Reach { top, folders: vec![start], paths: Vec::new() };
        script.calls.iter().try_for_each(|call| reach.add(call))?;
        Some(reach)
    }

    /// Whether it may read this path, or anything below it.
    pub(super) fn overlaps(&self, path: &Path) -> bool {
        // Some file systems ignore case.
        let folded = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
        let real = path.ancestors().find_map(|part| {
            Some(dunce::canonicalize(part).ok()?.join(path.strip_prefix(part).ok()?))
        });
        let path = folded(real.as_deref().unwrap_or(path));
        let mut own = self.paths.iter().map(|own| folded(own));
        own.any(|own| own.starts_with(&path) || path.starts_with(own))
    }

    fn add(&mut self, call: &Call) -> Option<()> {
        let (command, arguments) = call.words.split_first()?;
        command.bare_at.filter(|_| call.assignments.is_empty())?;
        let is_literal = arguments.iter().all(|word| word.kind == Kind::Literal);
        let Some(program) = Program::named(&command.value) else {
            return match (command.value.as_str(), arguments) {
                ("cd", [folder]) if is_literal => self.enter(&folder.value),
                (name, _) => {
                    (is_literal && call.has_input && is_filter(name, arguments)).then_some(())
                }
            };
        };
        let mut flags = arguments.iter().filter_map(|word| word.value.strip_prefix('-'));
        match intent_of(program, arguments) {
            Intent::Search { is_tree_search: true, has_paths } => {
                if flags.any(|flag| follows_links(program, flag)) {
                    return None;
                }
                if !has_paths {
                    self.paths.extend(self.folders.clone());
                }
                arguments.iter().try_for_each(|word| self.add_argument(word))
            }
            Intent::Stdin if is_literal && !matches!(program, Program::Rg) => {
                flags
                    .all(|flag| flag.chars().all(|c| GREP_FILTER_FLAGS.contains(c)))
                    .then_some(())?;
                // It may name files beside `-`.
                let mut operands = arguments.iter().filter(|word| !word.value.starts_with('-'));
                operands.try_for_each(|word| self.add_path(&word.value))
            }
            _ => None,
        }
    }

    fn enter(&mut self, folder: &str) -> Option<()> {
        // The shell takes `..` by name, where the system would follow links.
        if folder.contains("..") || folder.starts_with(['-', '+']) {
            return None;
        }
        let entered = self.resolve(folder)?;
        let is_known = !entered.is_empty() && self.folders.len() < MAX_FOLDERS;
        self.folders.extend(entered);
        is_known.then_some(())
    }

    /// Any word may be a path. One that names nothing, as most patterns do, reads nothing.
    fn add_argument(&mut self, Word { value, kind, .. }: &Word) -> Option<()> {
        let is_flag = value.starts_with('-');
        match kind {
            Kind::Dynamic => None,
            // As in `--include=*.{c,h}`, which would only match a file named like the flag.
            Kind::Glob if value.starts_with("--include=") || value.starts_with("--exclude") => {
                (!value.contains('/') && !value.contains("-from")).then_some(())
            }
            Kind::Glob => self.add_glob(value).filter(|()| !is_flag),
            Kind::Literal if is_flag && value.len() > MAX_FLAG_BYTES => None,
            Kind::Literal if is_flag => {
                // A value may be glued on, as in `-f/etc/passwd` and `--file=/etc/passwd`.
                let name = value.find(|c: char| !c.is_ascii_alphanumeric() && c != '-');
                let last = name
                    .map_or(value.len(), |end| end + usize::from(value[end..].starts_with('=')));
                (0..=last).try_for_each(|at| self.add_path(&value[at..]))
            }
            Kind::Literal => self.add_path(value),
        }
    }

    /// Wildcards are taken only in the last name, and in a folder where no entry leads outside.
    fn add_glob(&mut self, glob: &str) -> Option<()> {
        let (folder, name) = glob.split_at(glob.rfind('/').map_or(0, |at| at + 1));
        if folder.contains(['*', '?', '[', '{']) || name.contains('{') || name.starts_with('.') {
            return None;
        }
        for folder in self.resolve(if folder.is_empty() { "." } else { folder })? {
            for entry in folder.read_dir().ok()? {
                let entry = entry.ok()?;
                if entry.file_name().as_encoded_bytes().starts_with(b"-") {
                    return None;
                }
                if entry.file_type().ok()?.is_symlink() {
                    self.add_path(entry.path().to_str()?)?;
                }
            }
            self.paths.push(folder);
        }
        Some(())
    }

    fn add_path(&mut self, path: &str) -> Option<()> {
        if path.is_empty() {
            return Some(());
        }
        let found = self.resolve(path)?;
        self.paths.extend(found);
        Some(())
    }

    /// What the path may name. `None` if that may be outside.
    fn resolve(&self, path: &str) -> Option<Vec<PathBuf>> {
        // These name one thing here, and another in the shell.
        let is_relative_to_process = ["/proc/", "/dev/"].iter().any(|top| path.contains(top));
        if path.starts_with('/') && (cfg!(windows) || is_relative_to_process) {
            return None;
        }
        let found = self.folders.iter().flat_map(|folder| dunce::canonicalize(folder.join(path)));
        found.map(|path| path.starts_with(&self.top).then_some(path)).collect()
    }
}

/// Links below a folder may lead anywhere.
fn follows_links(program: Program, flag: &str) -> bool {
    match flag.strip_prefix('-') {
        Some(long) => long.starts_with("fol") || long.starts_with("der"),
        None => flag.contains(if matches!(program, Program::Rg) { 'L' } else { 'R' }),
    }
}

fn is_filter(name: &str, arguments: &[Word]) -> bool {
    let Some((_, switches, valued)) = FILTERS.iter().find(|(known, ..)| *known == name) else {
        return false;
    };
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        let Some(flags) = word.value.strip_prefix('-') else { return false };
        let mut rest = flags.trim_start_matches(|c| switches.contains(c)).chars();
        match rest.next() {
            Some(flag) if !valued.contains(flag) => return false,
            Some(_) if rest.as_str().is_empty() => drop(words.next()),
            _ => {}
        }
    }
    true
}
