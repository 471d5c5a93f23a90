//! Finds the calls in the body of a C macro, which the grammar leaves as text.

use super::tree::NodeId;
use super::walk::{Lowered, Walk};
use crate::facts::{Expr, ExprId};

const KEYWORDS: [&str; 8] = ["if", "for", "while", "switch", "return", "sizeof", "typeof", "asm"];

impl Walk<'_, '_> {
    pub(super) fn calls_in_text(&mut self, node: NodeId) {
        let (text, start) = (self.tree.text(node), self.tree.node(node).start);
        // For each open bracket, what it calls and where its arguments begin among the items.
        let mut open: Vec<(Option<Lowered>, usize)> = Vec::new();
        let (mut bytes, outermost) = (text.bytes().enumerate(), self.items.len());
        while let Some((at, byte)) = bytes.next() {
            match byte {
                b'"' | b'\'' => {
                    while let Some((_, inner)) = bytes.next().filter(|(_, it)| *it != byte) {
                        if inner == b'\\' {
                            bytes.next();
                        }
                    }
                }
                b'(' | b'{' => {
                    let name = self.name_ending(&text[..at]).filter(|_| byte == b'(');
                    let callee = name.map(|name| {
                        let position = self.tree.position_at(start + (at - name.len()) as u32);
                        let name = self.pool.text(name);
                        let expression = self.pool.add(Expr::Name(name));
                        let callee = self.site(node, name, expression);
                        if let Some(site) = self.pool.facts.sites.last_mut() {
                            (site.line, site.column) = position;
                        }
                        callee
                    });
                    open.push((callee, self.items.len()));
                    if !text[at + 1..].trim_start().starts_with(')') {
                        self.items.push(ExprId::UNKNOWN);
                    }
                }
                b',' => self.items.push(ExprId::UNKNOWN),
                b')' | b'}' => match open.pop() {
                    Some((Some(callee), first)) => {
                        let arguments = self.list_from(first);
                        self.called(callee, arguments);
                    }
                    Some((None, first)) => self.items.truncate(first),
                    None => {}
                },
                _ => {}
            }
        }
        self.items.truncate(outermost);
    }

    /// Not a keyword, a parameter, a member or a piece of a pasted name.
    fn name_ending<'t>(&self, text: &'t str) -> Option<&'t str> {
        let before = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let (name, before) = (&text[before.len()..], before.trim_end());
        let is_bare =
            !before.ends_with(['.', '#']) && !before.ends_with("->") && !before.ends_with("::");
        let is_global =
            !name.is_empty() && !KEYWORDS.contains(&name) && !self.locals.contains_key(name);
        (is_bare && is_global).then_some(name)
    }
}
