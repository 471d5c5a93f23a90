//! A user's permission rules. Each harness matches them in its own way, which also changes, so the
//! question here is only whether one might apply.

use crate::script::names_in;

pub(super) const APPLIES: &str = "permission rule";

/// `Tool` or `Tool(pattern)`.
pub(super) struct Rule<'a> {
    pub(super) tool: &'a str,
    pub(super) pattern: &'a str,
}

impl<'a> Rule<'a> {
    /// One rule, or several with commas or blanks between them.
    pub(super) fn all_in(text: &'a str) -> Vec<Rule<'a>> {
        let mut depth = 0_usize;
        let rules = text.split(|c| {
            match c {
                '(' => depth += 1,
                ')' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && matches!(c, ',' | ' ')
        });
        let parse = |rule: &'a str| {
            let (tool, pattern) = rule.split_once('(').unwrap_or((rule, ""));
            Rule { tool, pattern: pattern.strip_suffix(')').unwrap_or(pattern) }
        };
        rules.filter(|rule| !rule.is_empty()).map(parse).collect()
    }

    pub(super) fn is_for(&self, tool: &str) -> bool {
        self.tool.split('*').all(|part| tool.contains(part))
            && (self.tool.contains('*') || self.tool == tool)
    }
}

/// Whether a pattern matches every command alike, so that a rewrite makes no difference to it.
pub(super) fn is_blanket(pattern: &str) -> bool {
    pattern.trim_matches(['*', ':', ' ']).is_empty()
}

/// Whether the command has every name that the pattern has. One in front must begin a name.
pub(super) fn may_match(pattern: &str, command: &str) -> bool {
    let command = unquoted(command);
    let is_open = pattern.starts_with(['*', '?']);
    names_in(&unquoted(pattern)).enumerate().all(|(position, name)| {
        if position == 0 && !is_open {
            names_in(&command).any(|found| found.starts_with(name))
        } else {
            command.contains(name)
        }
    })
}

pub(super) fn unquoted(text: &str) -> String {
    text.replace("\\\n", "").replace(['\'', '"', '\\'], "")
}
