//! `tgrepd config`. It works on the file alone, which a running daemon reads again by itself.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, anyhow, bail};
use serde_json::Value;
use tgrepd_proto::Home;
use toml_edit::{DocumentMut, Item};

use crate::config::Config;
use crate::settings::{ClientSettings, DaemonSettings, Report, Variables};

const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// Every setting, as the file and the defaults make it. Bad values are named on standard error.
pub fn list(home: &Home) -> anyhow::Result<BTreeMap<String, Value>> {
    let Report { effective, problems } = report(&read(home)?, home);
    problems.iter().for_each(|problem| eprintln!("tgrepd: {problem}"));
    Ok(effective)
}

fn read(home: &Home) -> anyhow::Result<Config> {
    let mut config = Config::read(&home.config_file());
    config.problem.take().map_or(Ok(config), |problem| Err(anyhow!(problem)))
}

pub fn get(home: &Home, key: &str) -> anyhow::Result<Value> {
    let key = known_key(key, home)?;
    Ok(list(home)?.remove(&key).unwrap_or_default())
}

/// Changes one line and keeps the rest as it is. No value takes the key out.
pub fn set(home: &Home, key: &str, value: Option<&str>) -> anyhow::Result<()> {
    let key = known_key(key, home)?;
    // What is not TOML, such as a bare word or a path, is a string.
    let value = value.map(|text| text.parse().unwrap_or_else(|_| toml_edit::Value::from(text)));
    let alone = value.iter().map(|value| (key.clone(), Item::Value(value.clone()))).collect();
    if let Some(problem) =
        report(&Config { values: alone, ..Config::default() }, home).problems.first()
    {
        bail!("{}", problem.trim_end_matches("; it is ignored"));
    }

    let _turn = crate::files::lock_settings(home)?;
    read(home).context("the file is left as it is")?;
    let path = home.config_file();
    let old = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text?,
    };
    let mut document: DocumentMut = old.trim_start_matches(BYTE_ORDER_MARK).parse()?;
    let spelled = document.iter().map(|(name, _)| name).find(|name| name.to_lowercase() == key);
    let key = spelled.map_or(key.clone(), String::from);
    match value {
        None => drop(document.remove(&key)),
        Some(mut value) => {
            let comments =
                document.get(&key).and_then(Item::as_value).map(|old| old.decor().clone());
            *value.decor_mut() = comments.unwrap_or_default();
            document[&key] = Item::Value(value);
        }
    }
    let mut new = document.to_string().replace("\r\n", "\n");
    if old.contains("\r\n") {
        new = new.replace('\n', "\r\n");
    }
    if old.starts_with(BYTE_ORDER_MARK) {
        new.insert_str(0, BYTE_ORDER_MARK);
    }
    crate::files::replace(&path, &new)
        .with_context(|| format!("cannot write {}, which is left as it was", path.display()))
}

fn report(config: &Config, home: &Home) -> Report {
    let mut shared =
        DaemonSettings::read(&Variables::new(), config, &home.default_index_root()).report;
    let own = ClientSettings::read(&Variables::new(), config).report;
    shared.effective.extend(own.effective);
    shared.problems.extend(own.problems);
    shared
}

/// Takes a variable's name too.
fn known_key(key: &str, home: &Home) -> anyhow::Result<String> {
    let (known, key) = (report(&Config::default(), home).effective, key.to_lowercase());
    let spellings = [key.as_str(), key.trim_start_matches("tgrep_")];
    let found = spellings.into_iter().find(|key| known.contains_key(*key));
    found
        .map(String::from)
        .with_context(|| format!("{key:?} is not a setting; `tgrepd config list` shows them all"))
}
