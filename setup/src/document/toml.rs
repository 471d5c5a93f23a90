//! TOML, as Codex uses it.

use anyhow::{Context, anyhow, bail};
use serde_json::Value;
use tgrepd_proto::syntax_error;
use toml_edit::{DocumentMut, Item, Key, Table, TableLike};

use super::Syntax;

pub(super) fn parse(text: &str) -> anyhow::Result<DocumentMut> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        anyhow!(syntax_error(text, error.span().unwrap_or_default().start, error.message()))
    })
}

impl Syntax for DocumentMut {
    fn table_name(&self) -> &'static str {
        "a table"
    }

    fn value(&self) -> Value {
        table_to_json(self.as_table())
    }

    fn set(&mut self, keys: &[&str], value: &Value) -> anyhow::Result<()> {
        let (mut table, mut is_inline) = (self.as_table_mut() as &mut dyn TableLike, false);
        for key in &keys[..keys.len() - 1] {
            if !table.contains_key(key) {
                let mut new = Table::new();
                new.set_implicit(true);
                let new = if is_inline { new.into_inline_table().into() } else { Item::Table(new) };
                table.insert(key, new);
            }
            let item = table.get_mut(key).context("the table was not made")?;
            is_inline = item.is_inline_table();
            table = item.as_table_like_mut().context("expected a table")?;
        }
        let (key, mut value) = (keys[keys.len() - 1], from_json(value)?);
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => drop(table.insert(key, value.into())),
        }
        Ok(())
    }

    fn remove(&mut self, keys: &[&str]) -> anyhow::Result<()> {
        let removed = parent(self, keys).and_then(|table| table.remove(keys[keys.len() - 1]));
        if let Some(Item::Table(removed)) = removed {
            keep_comments_above(&removed, self);
        }
        Ok(())
    }

    fn rename(&mut self, keys: &[&str], name: &str) -> anyhow::Result<()> {
        let old = keys[keys.len() - 1];
        let table = parent(self, keys).context("expected a table")?;
        let comments = table.key(old).map(|key| key.leaf_decor().clone()).unwrap_or_default();
        let item = table.remove(old).context("expected a value")?;
        table.entry_format(&Key::new(name).with_leaf_decor(comments)).or_insert(item);
        Ok(())
    }

    fn text(&self) -> String {
        self.to_string()
    }
}

fn parent<'a>(document: &'a mut DocumentMut, keys: &[&str]) -> Option<&'a mut dyn TableLike> {
    let top = document.as_table_mut() as &mut dyn TableLike;
    keys[..keys.len() - 1]
        .iter()
        .try_fold(top, |table, key| table.get_mut(key)?.as_table_like_mut())
}

/// The library counts all comments above a header as that table's, though they may well end the
/// table before it. They pass to whatever comes next.
fn keep_comments_above(removed: &Table, document: &mut DocumentMut) {
    let above = |table: &Table| {
        table.decor().prefix().and_then(|text| text.as_str()).unwrap_or("\n").to_owned()
    };
    let comments = above(removed);
    if !comments.contains('#') {
        return;
    }
    let mut next = None;
    each_header(document.as_table_mut(), &mut |table| {
        if table.position() > removed.position() && next.is_none_or(|at| table.position() < at) {
            next = Some(table.position());
        }
    });
    each_header(document.as_table_mut(), &mut |table| {
        if Some(table.position()) == next {
            let both = comments.clone() + &above(table);
            table.decor_mut().set_prefix(both);
        }
    });
    if next.is_none() {
        let both = comments + document.trailing().as_str().unwrap_or_default();
        document.set_trailing(both);
    }
}

fn each_header(parent: &mut Table, visit: &mut dyn FnMut(&mut Table)) {
    for (_, item) in parent.iter_mut() {
        let tables = match item {
            Item::Table(table) => vec![table],
            Item::ArrayOfTables(tables) => tables.iter_mut().collect(),
            _ => continue,
        };
        for table in tables {
            if !table.is_implicit() {
                visit(table);
            }
            each_header(table, visit);
        }
    }
}

fn table_to_json(table: &dyn TableLike) -> Value {
    let to_json = |item: &Item| match item {
        Item::None => Value::Null,
        Item::Value(value) => value_to_json(value),
        Item::Table(table) => table_to_json(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table_to_json(table)).collect(),
    };
    table.iter().map(|(key, item)| (key, to_json(item))).collect()
}

fn value_to_json(value: &toml_edit::Value) -> Value {
    use toml_edit::Value::*;
    match value {
        String(text) => text.value().as_str().into(),
        Integer(number) => (*number.value()).into(),
        Float(number) => (*number.value()).into(),
        Boolean(value) => (*value.value()).into(),
        Datetime(time) => time.value().to_string().into(),
        Array(items) => items.iter().map(value_to_json).collect(),
        InlineTable(table) => table_to_json(table),
    }
}

fn from_json(value: &Value) -> anyhow::Result<toml_edit::Value> {
    Ok(match value {
        Value::Null => bail!("TOML has no null"),
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => number.to_string().parse()?,
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(from_json).collect::<anyhow::Result<_>>()?,
        Value::Object(table) => table
            .iter()
            .map(|(key, value)| Ok((key, from_json(value)?)))
            .collect::<anyhow::Result<_>>()?,
    })
}
