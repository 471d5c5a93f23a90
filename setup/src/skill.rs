//! A short skill that tells the model when to use the tools.

use std::path::PathBuf;

use crate::place::Place;
use crate::plan::Plan;

const SKILL: &str = include_str!("SKILL.md");

fn file(place: &Place) -> PathBuf {
    place.skills.join("tgrepd").join("SKILL.md")
}

pub(crate) fn add(plan: &mut Plan, place: &Place) -> anyhow::Result<()> {
    plan.put_marked(&file(place), SKILL)
}

pub(crate) fn remove(plan: &mut Plan, place: &Place) -> anyhow::Result<()> {
    plan.remove_marked(&file(place))
}
