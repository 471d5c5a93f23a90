//! pi-tgrep registers a tool named `grep`, as our plugin does, and pi will not start with both.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tgrepd_proto::expand_home;

use crate::document::Document;
use crate::files;
use crate::place::Place;
use crate::plan::{Plan, REMOVE};

const NAME: &str = "pi-tgrep";
const LISTS: [&str; 2] = ["packages", "extensions"];

fn settings_file(place: &Place) -> PathBuf {
    place.folder.join("settings.json")
}

/// The settings file that lists it, or its folder among the extensions.
pub(crate) fn find(place: &Place) -> Option<PathBuf> {
    is_listed(place).then(|| settings_file(place)).or_else(|| copies(place).pop())
}

pub(crate) fn remove(plan: &mut Plan, place: &Place) -> anyhow::Result<()> {
    if is_listed(place) {
        plan.back_up(&settings_file(place))?;
        plan.edit((REMOVE, NAME), &settings_file(place), |document| {
            LISTS.iter().try_for_each(|list| {
                let Some(mut items) = document.get(&[list]).as_array().cloned() else {
                    return Ok(());
                };
                items.retain(|item| !names_it(item, place));
                document.set_items(&[list], items)
            })
        })?;
    }
    for copy in copies(place) {
        plan.move_aside(&copy, &place.folder);
    }
    Ok(())
}

fn is_listed(place: &Place) -> bool {
    let file = settings_file(place);
    // Once a broken file is mended, pi loads what it lists.
    let Ok(settings) = Document::read(&file) else { return files::mentions(&file, NAME) };
    let mut items = LISTS.iter().filter_map(|list| settings.get(&[list]).as_array()).flatten();
    items.any(|item| names_it(item, place))
}

fn copies(place: &Place) -> Vec<PathBuf> {
    let entries = place.folder.join("extensions").read_dir().into_iter().flatten().flatten();
    let found = entries.filter(|entry| {
        has_its_name(&entry.file_name().to_string_lossy()) || is_checkout(&entry.path())
    });
    found.map(|entry| entry.path()).collect()
}

/// An item is a source from npm, Git or a folder, alone or in a table.
fn names_it(item: &Value, place: &Place) -> bool {
    let source = item.as_str().or(item["source"].as_str()).unwrap_or_default();
    let path = place.folder.join(expand_home(source));
    let is_exclusion = source.starts_with(['!', '-']);
    !is_exclusion && (has_its_name(source) || is_checkout(&path))
}

fn has_its_name(source: &str) -> bool {
    source.split(['/', '\\', ':']).any(|part| part.split(['@', '.', '#']).next() == Some(NAME))
}

/// The path may also be that of the checkout's `extensions`, or of the entry file in there.
fn is_checkout(path: &Path) -> bool {
    let Ok(path) = dunce::canonicalize(path) else { return false };
    let manifest = path.ancestors().take(3).find_map(|folder| read(&folder.join("package.json")));
    manifest.is_some_and(|manifest| manifest.get(&["name"]).as_str().is_some_and(has_its_name))
}

fn read(path: &Path) -> Option<Document> {
    Document::parse(path, &files::read(path).ok()??).ok()
}
