//! JSON, with the comments and trailing commas that editors allow.

use anyhow::{anyhow, bail, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::Syntax;

/// The parser would also take JSON5 and missing commas, which no agent reads.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn parse(text: &str) -> anyhow::Result<CstRootNode> {
    let root = CstRootNode::parse(text, &JSONC)
        .map_err(|error| anyhow!("line {}: {}", error.line_display(), error.kind()))?;
    if let Some(value) = root.value() {
        ensure!(value.as_object().is_some(), "line {}: expected an object", line_of(value));
    }
    Ok(root)
}

impl Syntax for CstRootNode {
    fn table_name(&self) -> &'static str {
        "an object"
    }

    fn value(&self) -> Value {
        self.to_serde_value().unwrap_or_default()
    }

    fn set(&mut self, keys: &[&str], value: &Value) -> anyhow::Result<()> {
        let mut object = self.object_value_or_set();
        for key in &keys[..keys.len() - 1] {
            property(&object, key)?;
            object = object.object_value_or_set(key);
        }
        let key = keys[keys.len() - 1];
        match property(&object, key)? {
            Some(property) => property.set_value(input(value)),
            None => drop(object.append(key, input(value))),
        }
        Ok(())
    }

    fn set_items(&mut self, keys: &[&str], items: &[Value]) -> anyhow::Result<()> {
        let Some(list) = find(self, keys)?.and_then(|found| found.array_value()) else {
            return Ok(());
        };
        let mut wanted = items.iter().peekable();
        for element in list.elements() {
            if wanted.next_if(|item| element.to_serde_value().as_ref() == Some(item)).is_none() {
                element.remove();
            }
        }
        wanted.for_each(|item| drop(list.append(input(item))));
        Ok(())
    }

    fn remove(&mut self, keys: &[&str]) -> anyhow::Result<()> {
        find(self, keys)?.into_iter().for_each(CstObjectProp::remove);
        Ok(())
    }

    fn rename(&mut self, keys: &[&str], name: &str) -> anyhow::Result<()> {
        if let Some(old) = find(self, keys)?.and_then(|found| found.name()?.as_string_lit()) {
            old.set_raw_value(Value::from(name).to_string());
        }
        Ok(())
    }

    fn text(&self) -> String {
        self.to_string()
    }
}

fn find(root: &CstRootNode, keys: &[&str]) -> anyhow::Result<Option<CstObjectProp>> {
    let (mut object, mut found) = (root.object_value(), None);
    for key in keys {
        let Some(parent) = object else { return Ok(None) };
        found = property(&parent, key)?;
        object = found.as_ref().and_then(CstObjectProp::object_value);
    }
    Ok(found)
}

/// A key that is given twice is refused: an edit might reach the one that the agent ignores.
fn property(object: &CstObject, key: &str) -> anyhow::Result<Option<CstObjectProp>> {
    let is_named = |property: &CstObjectProp| property.decoded_name().as_deref() == Some(key);
    let mut named = object.properties().into_iter().filter(is_named);
    let first = named.next();
    if let Some(second) = named.next() {
        bail!("line {}: `{key}` is given twice; keep one", line_of(second.into()));
    }
    Ok(first)
}

fn line_of(node: CstNode) -> usize {
    let outward = [node.clone()].into_iter().chain(node.ancestors().map(CstNode::from));
    let before = outward.flat_map(|node| node.previous_siblings().collect::<Vec<_>>());
    1 + before.map(|node| node.to_string().matches('\n').count()).sum::<usize>()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(table) => CstInputValue::Object(
            table.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
