//! A short skill that tells the model when to use the tools.

use std::path::PathBuf;

use crate::files;
use crate::place::Place;
use crate::plan::Plan;

const SKILL: &str = include_str!("SKILL.md");
/// A file without these words is the user's.
const MARK: &str = "Written by `tgrepd setup`";

fn file(place: &Place) -> PathBuf {
    place.skills.join("tgrepd").join("SKILL.md")
}

pub(crate) fn add(plan: &mut Plan, place: &Place) -> anyhow::Result<()> {
    let path = file(place);
    if path.symlink_metadata().is_ok() && !files::mentions(&path, MARK) {
        plan.note(format!("{} is your own, and stays as it is", path.display()));
        return Ok(());
    }
    plan.put(&path, Some(SKILL))
}

pub(crate) fn remove(plan: &mut Plan, place: &Place) -> anyhow::Result<()> {
    let path = file(place);
    if files::mentions(&path, MARK) { plan.put(&path, None) } else { Ok(()) }
}
