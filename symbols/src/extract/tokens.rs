//! Finds chains of names and calls in a macro's arguments, which the grammar leaves as tokens.

use super::tree::NodeId;
use super::walk::{Lowered, Walk};
use crate::facts::{Expr, ExprId, Run};

impl Walk<'_, '_> {
    /// Gives what is between the commas.
    pub(super) fn tokens(&mut self, group: NodeId) -> Run {
        let (tree, start) = (self.tree, self.items.len());
        let (mut chain, mut previous, mut is_empty) = (None::<Lowered>, "", true);
        let mut tokens = tree.children(group).skip(1).peekable();
        while let Some(token) = tokens.next() {
            let text = self.consume(token);
            let Some(next) = tokens.peek().map(|next| tree.text(*next)) else { break };
            let is_word = text.starts_with(|c: char| c.is_alphanumeric() || c == '_')
                && !text.ends_with(['"', '\'', '#']);
            let so_far = chain.map_or(ExprId::UNKNOWN, |chain| chain.expression);
            is_empty = text == ",";
            chain = match text {
                "," => {
                    self.items.push(so_far);
                    None
                }
                "." | "::" => chain,
                "?" => Some(self.pool.add(Expr::Unwrap(so_far)).into()),
                _ if tree.node(token).kind == tree.node(group).kind => {
                    let arguments = self.tokens(token);
                    Some(match chain {
                        Some(callee) if text.starts_with('(') => {
                            self.called(callee, arguments).into()
                        }
                        Some(_) if text.starts_with('[') => {
                            self.pool.add(Expr::Element(so_far)).into()
                        }
                        _ => Lowered::default(),
                    })
                }
                _ if !is_word || ["fn", "let", "$"].contains(&previous) || next == ":" => None,
                _ if next == "!" => Some(self.macro_call(token)),
                _ if previous == "." || previous == "::" => {
                    let name = self.pool.text(text);
                    let member = if previous == "." { Expr::Member } else { Expr::Path };
                    let member = self.pool.add(member(so_far, name));
                    Some(self.site(token, name, member))
                }
                _ if !tree.node(token).is_named || text.starts_with(char::is_numeric) => None,
                _ => {
                    self.is_in_type = next == "::";
                    let name = self.identifier(token);
                    self.is_in_type = false;
                    Some(name)
                }
            };
            previous = text;
        }
        if !is_empty {
            self.items.push(chain.unwrap_or_default().expression);
        }
        self.list_from(start)
    }
}
