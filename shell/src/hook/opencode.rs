//! OpenCode has no command hooks. Our plugin sends the call, and the rules that OpenCode has loaded.

use serde_json::{Value, json};

use super::{Dialect, ToolCall, rule};
use crate::rewrite::Rewritten;

pub(super) struct Opencode;

impl Dialect for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn trigger(&self) -> (&'static str, &'static str) {
        ("tool.execute.before", "bash")
    }

    /// Only a pattern can tell the two commands apart: OpenCode has no list of safe programs.
    fn rewrite(&self, call: &ToolCall, rewritten: &Rewritten) -> Result<Value, &'static str> {
        let tables = call.payload.permissions.as_array().into_iter().flatten();
        let tools = tables.filter_map(Value::as_object).flatten();
        let for_shell = tools.filter(|(tool, _)| rule::Rule { tool, pattern: "" }.is_for("bash"));
        let mut patterns =
            for_shell.filter_map(|(_, rules)| rules.as_object()).flat_map(|it| it.keys());
        if patterns.any(|it| !rule::is_blanket(it) && rule::may_match(it, &rewritten.command)) {
            return Err(rule::APPLIES);
        }
        Ok(json!({"command": rewritten.command}))
    }

    fn warn(&self, reason: &str) -> Value {
        json!({"warn": reason})
    }

    fn block(&self, reason: &str) -> Value {
        json!({"block": reason})
    }
}
