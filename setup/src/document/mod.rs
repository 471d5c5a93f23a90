//! A config file in memory. An edit changes one value and keeps the rest of the text.

mod json;
mod toml;

use std::path::Path;

use anyhow::{bail, ensure};
use serde_json::Value;

use crate::files;

const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// `keys` lead from the top of the file to a value, and are never empty.
trait Syntax {
    /// What the format calls a set of keys and values.
    fn table_name(&self) -> &'static str;
    fn value(&self) -> Value;
    /// Makes the tables on the way.
    fn set(&mut self, keys: &[&str], value: &Value) -> anyhow::Result<()>;
    /// Drops items from a list that is there and appends others, so that it becomes `items`.
    fn set_items(&mut self, keys: &[&str], items: &[Value]) -> anyhow::Result<()> {
        self.set(keys, &items.into())
    }
    fn remove(&mut self, keys: &[&str]) -> anyhow::Result<()>;
    fn rename(&mut self, keys: &[&str], name: &str) -> anyhow::Result<()>;
    fn text(&self) -> String;
}

type Parse = fn(&str) -> anyhow::Result<Box<dyn Syntax>>;

pub(crate) struct Document {
    parse: Parse,
    syntax: Box<dyn Syntax>,
    mark: &'static str,
    /// The text that was parsed, without the mark.
    source: String,
    /// The source as the library prints it. TOML's drops CRs, and regroups and respells dotted keys.
    echo: String,
    value: Value,
    is_edited: bool,
}

impl Document {
    /// A missing file is an empty one.
    pub(crate) fn read(path: &Path) -> anyhow::Result<Document> {
        Document::parse(path, &files::read(path)?.unwrap_or_default())
    }

    /// The file's extension names the format.
    pub(crate) fn parse(path: &Path, text: &str) -> anyhow::Result<Document> {
        let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let source = text[mark.len()..].to_owned();
        let parse: Parse = if path.extension().is_some_and(|name| name == "toml") {
            |text| Ok(Box::new(toml::parse(text)?))
        } else {
            |text| Ok(Box::new(json::parse(text)?))
        };
        let syntax = parse(&source)?;
        let (value, echo) = (syntax.value(), syntax.text());
        Ok(Document { parse, syntax, mark, source, echo, value, is_edited: false })
    }

    /// Null if there is no such value.
    pub(crate) fn get(&self, keys: &[&str]) -> &Value {
        keys.iter().fold(&self.value, |value, key| &value[key])
    }

    pub(crate) fn set(&mut self, keys: &[&str], value: impl Into<Value>) -> anyhow::Result<()> {
        let value = value.into();
        if *self.get(keys) == value {
            return Ok(());
        }
        for table in (1..keys.len()).map(|length| &keys[..length]) {
            let found = match self.get(table) {
                Value::Null | Value::Object(_) => continue,
                Value::Array(_) => "a list",
                Value::String(_) => "a string",
                Value::Number(_) => "a number",
                Value::Bool(_) => "a boolean",
            };
            bail!("`{}` must be {}, but is {found}", table.join("."), self.syntax.table_name());
        }
        self.syntax.set(keys, &value)?;
        self.edited();
        ensure!(*self.get(keys) == value, "`{}` cannot be set", keys.join("."));
        Ok(())
    }

    /// Sets a list. The items that stay keep their layout and their comments.
    pub(crate) fn set_items(&mut self, keys: &[&str], items: Vec<Value>) -> anyhow::Result<()> {
        if self.get(keys).as_array().is_some_and(|old| *old != items) {
            self.syntax.set_items(keys, &items)?;
            self.edited();
        }
        self.set(keys, items)
    }

    /// Leaves a value that is already there.
    pub(crate) fn suggest(&mut self, keys: &[&str], value: impl Into<Value>) -> anyhow::Result<()> {
        if self.get(keys).is_null() { self.set(keys, value) } else { Ok(()) }
    }

    pub(crate) fn remove(&mut self, keys: &[&str]) -> anyhow::Result<()> {
        self.syntax.remove(keys)?;
        self.edited();
        Ok(())
    }

    /// The value keeps its place and its comments.
    pub(crate) fn rename(&mut self, keys: &[&str], name: &str) -> anyhow::Result<()> {
        self.syntax.rename(keys, name)?;
        self.edited();
        Ok(())
    }

    fn edited(&mut self) {
        (self.value, self.is_edited) = (self.syntax.value(), true);
    }

    pub(crate) fn text(&self) -> String {
        if !self.is_edited {
            return format!("{}{}", self.mark, self.source);
        }
        let printed = self.syntax.text();
        let is_right = |text: &String| (self.parse)(text).is_ok_and(|it| it.value() == self.value);
        let text = Some(patch(&self.source, &self.echo, &printed)).filter(is_right);
        let text = text.unwrap_or_else(|| patch(&self.source, &self.source, &printed));
        format!("{}{text}", self.mark)
    }

    /// Layout, and tables and lists that hold nothing, make no difference.
    pub(crate) fn means_the_same_as(&self, other: &Document) -> bool {
        substance(&self.value) == substance(&other.value)
    }
}

fn substance(value: &Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Array(items) if items.is_empty() => None,
        Value::Object(table) => {
            let kept: serde_json::Map<_, _> = table
                .iter()
                .filter_map(|(key, value)| Some((key.clone(), substance(value)?)))
                .collect();
            (!kept.is_empty()).then(|| kept.into())
        }
        other => Some(other.clone()),
    }
}

/// Changes in `source` only the lines in which `new` differs from `old`. They get the first
/// line's ending.
fn patch(source: &str, old: &str, new: &str) -> String {
    fn bare(line: &str) -> Option<&str> {
        line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n'))
    }
    let is_same = |(a, b): &(&&str, &&str)| bare(a).is_some() && bare(a) == bare(b) || a == b;
    let whole_lines = source.matches('\n').count();
    let [source, old, new] =
        [source, old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let head = old.iter().zip(&new).take(whole_lines).take_while(is_same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev());
    let tail = tail.take(source.len() - head).take_while(is_same).count();
    let is_crlf = source.first().is_some_and(|line| line.ends_with("\r\n"));
    let ending = if is_crlf { "\r\n" } else { "\n" };
    let edited = new[head..new.len() - tail]
        .iter()
        .map(|line| bare(line).map_or(line.to_string(), |line| format!("{line}{ending}")));
    source[..head].concat() + &edited.collect::<String>() + &source[source.len() - tail..].concat()
}
