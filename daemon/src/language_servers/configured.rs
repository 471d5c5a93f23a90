//! The tables `[language_servers.NAME]` of `config.toml`.

use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_json::Value;
use tgrepd_symbols::language_names;
use toml_edit::Item;

use super::known::{self, Server};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    command: Option<Vec<String>>,
    languages: Option<Vec<String>>,
    #[serde(default)]
    options: Value,
    #[serde(default)]
    settings: Value,
    enabled: Option<bool>,
}

/// Those of the config first, and then the built-in ones. A table that is wrong is left out.
pub(crate) fn servers(tables: Option<&Item>, problems: &mut Vec<String>) -> Vec<Server> {
    let (mut configured, mut built_in) = (Vec::new(), known::servers());
    if tables.is_some_and(|tables| !tables.is_table_like()) {
        problems.push("`language_servers` in config.toml must hold a table for each server".into());
    }
    for (name, item) in tables.and_then(Item::as_table_like).into_iter().flat_map(|it| it.iter()) {
        let base = built_in.iter().find(|server| server.name.eq_ignore_ascii_case(name));
        match read(name, item, base) {
            Ok(server) => {
                built_in.retain(|server| !server.name.eq_ignore_ascii_case(name));
                configured.extend(server);
            }
            Err(why) => problems.push(format!(
                "[language_servers.{name}] in config.toml is ignored: {}",
                why.trim()
            )),
        }
    }
    configured.extend(built_in);
    configured
}

/// `None` if it is turned off.
fn read(name: &str, item: &Item, base: Option<&Server>) -> Result<Option<Server>, String> {
    let value = item.clone().into_value().map_err(|_| "it is not a table")?;
    let table =
        Table::deserialize(value.into_deserializer()).map_err(|it| it.message().to_owned())?;
    if table.enabled == Some(false) {
        return Ok(None);
    }
    let mut server = base.cloned().unwrap_or_else(|| Server::new(name, "", "", ""));
    if let Some((program, arguments)) = table.command.as_deref().and_then(<[_]>::split_first) {
        server.programs = vec![tgrepd_proto::expand_home(program).to_string_lossy().into()];
        (server.arguments, server.proof) = (arguments.to_vec(), None);
    }
    if let Some(languages) = table.languages {
        server.languages = languages.iter().map(|language| language.to_lowercase()).collect();
    }
    server.options = merged(Some(server.options), table.options);
    server.settings = merged(Some(server.settings), table.settings);
    let names: Vec<&str> = language_names().collect();
    if server.programs.is_empty() {
        Err("it needs a `command`, as a list of strings".into())
    } else if server.languages.is_empty()
        || !server.languages.iter().all(|it| names.contains(&&**it))
    {
        Err(format!("its `languages` must be some of {}", names.join(", ")))
    } else {
        Ok(Some(server))
    }
}

/// Setting one option keeps the others, such as those that turn build scripts off.
pub(super) fn merged(base: Option<Value>, changes: Value) -> Value {
    match (base, changes) {
        (Some(Value::Object(mut base)), Value::Object(changes)) => {
            for (key, value) in changes {
                let value = merged(base.remove(&key), value);
                base.insert(key, value);
            }
            base.into()
        }
        (Some(base), Value::Null) => base,
        (_, changes) => changes,
    }
}
