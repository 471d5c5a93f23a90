//! Reads one setting from the variables or the config, and notes what came of it.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use tgrepd_proto::expand_home;
use tgrepd_proto::status::Engine;
use toml_edit::Item;

use super::{AllowedRoots, DAY_MS, ENGINES, Report, Variables, variable_name};
use crate::config::Config;

const MILLISECONDS: RangeInclusive<u64> = 1..=365 * DAY_MS;

pub(super) struct Source<'a> {
    pub(super) variables: &'a Variables,
    pub(super) config: &'a Config,
    pub(super) report: Report,
}

impl Source<'_> {
    pub(super) fn variable(&self, key: &str) -> Option<&str> {
        self.variables
            .get(&variable_name(key))
            .map(|text| text.trim())
            .filter(|text| !text.is_empty())
    }

    pub(super) fn value<T: Serialize>(
        &mut self,
        key: &str,
        default: T,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> T {
        let sources = [
            self.variable(key).map(|text| (variable_name(key), Some(text.to_owned()))),
            self.config
                .values
                .get(key)
                .map(|item| (format!("`{key}` in config.toml"), scalar(item))),
        ];
        let value = sources.into_iter().flatten().find_map(|(origin, text)| {
            let value = text.as_deref().and_then(&parse);
            if value.is_none() {
                let found = text.map(|text| format!(", not {text:?}")).unwrap_or_default();
                self.report
                    .problems
                    .push(format!("{origin} must be {expected}{found}; it is ignored"));
            }
            value
        });
        let value = value.unwrap_or(default);
        self.report.effective.insert(key.into(), serde_json::to_value(&value).unwrap_or_default());
        value
    }

    pub(super) fn number(&mut self, key: &str, default: u64, range: RangeInclusive<u64>) -> u64 {
        let expected = format!("a whole number from {} to {}", range.start(), range.end());
        self.value(key, default, &expected, |text| {
            text.parse().ok().filter(|number| range.contains(number))
        })
    }

    pub(super) fn duration(&mut self, key: &str, default_ms: u64) -> Duration {
        Duration::from_millis(self.number(key, default_ms, MILLISECONDS))
    }

    /// The first choice is the default.
    pub(super) fn choice<T: Copy>(&mut self, key: &str, choices: &[(&'static str, T)]) -> T {
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        let find = |text: &str| names.iter().copied().find(|name| name.eq_ignore_ascii_case(text));
        let chosen = self.value(key, names[0], &format!("one of {}", names.join(", ")), find);
        choices.iter().find(|(name, _)| *name == chosen).unwrap_or(&choices[0]).1
    }

    pub(super) fn tgrep_args(&mut self) -> Vec<String> {
        const KEY: &str = "tgrep_args";
        let arguments =
            self.config.values.get(KEY).map_or(Some(Vec::new()), strings).unwrap_or_else(|| {
                self.report.problems.push(format!(
                    "`{KEY}` in config.toml must be a list of strings; it is ignored"
                ));
                Vec::new()
            });
        self.report.effective.insert(KEY.into(), arguments.clone().into());
        arguments
    }

    /// Tables such as `[roots."~/src/linux"]`. Status does not show them, since they name paths.
    pub(super) fn root_engines(&mut self) -> Vec<(PathBuf, Engine)> {
        let Some(roots) = self.config.values.get("roots") else { return Vec::new() };
        let entry = |(path, table): (&str, &Item)| {
            let name = table.get("engine")?.as_str()?;
            Some((
                expand_home(path),
                ENGINES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?.1,
            ))
        };
        let entries: Vec<_> =
            roots.as_table_like().map_or(vec![None], |roots| roots.iter().map(entry).collect());
        if entries.contains(&None) {
            let problem = r#"each table `[roots."PATH"]` in config.toml must set `engine` to "index" or "tgrep""#;
            self.report.problems.push(problem.into());
        }
        entries.into_iter().flatten().collect()
    }

    pub(super) fn allowed_roots(&mut self) -> AllowedRoots {
        const KEY: &str = "allowed_roots";
        let split = |text: &str| {
            let parts = text.split(|c| c == ';' || c == ',' || (cfg!(unix) && c == ':'));
            parts
                .map(|part| part.trim().to_owned())
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
        };
        let entries = match (self.variable(KEY), self.config.values.get(KEY), &self.config.problem)
        {
            (Some(text), ..) => Some(split(text)),
            (None, Some(item), _) => strings(item).or_else(|| item.as_str().map(split)),
            (None, None, Some(problem)) if self.config.may_hide_allowed_roots => {
                return AllowedRoots::Unknown(problem.clone());
            }
            (None, None, _) => {
                self.report.effective.insert(KEY.into(), Value::Null);
                return AllowedRoots::Unset;
            }
        };
        self.report.effective.insert(KEY.into(), entries.clone().into());
        match entries {
            Some(entries) if entries.iter().any(|entry| entry == "*") => AllowedRoots::Anywhere,
            Some(entries) => {
                AllowedRoots::Listed(entries.iter().map(|entry| expand_home(entry)).collect())
            }
            None => {
                let problem = format!("`{KEY}` in config.toml must be a list of paths");
                self.report.problems.push(problem.clone());
                AllowedRoots::Unknown(problem)
            }
        }
    }
}

fn strings(item: &Item) -> Option<Vec<String>> {
    item.as_array()?.iter().map(|entry| entry.as_str().map(String::from)).collect()
}

fn scalar(item: &Item) -> Option<String> {
    let text = item.as_str().map(|text| text.trim().to_owned());
    text.or_else(|| Some(item.as_integer()?.to_string()))
        .or_else(|| Some(item.as_bool()?.to_string()))
}
