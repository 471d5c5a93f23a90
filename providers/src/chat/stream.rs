//! Puts a completion together from server-sent events.

use serde_json::Value;

use super::{Completion, ToolCall};
use crate::{ProviderError, refusal};

/// This stops a model that repeats itself for ever.
const MAX_TEXT_BYTES: usize = 32_000;
const MAX_ARGUMENT_BYTES: usize = 32_000;
const MAX_CALLS: usize = 64;
const MAX_NAME_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct Assembly {
    /// Nothing more is to be read.
    pub(super) is_over: bool,
    has_finished: bool,
    line: Vec<u8>,
    text: String,
    /// With the index that its parts carry.
    calls: Vec<(Option<u64>, ToolCall)>,
    is_cut: bool,
}

impl Assembly {
    pub(super) fn take_bytes(
        &mut self,
        bytes: &[u8],
        on_text: &mut impl FnMut(&str),
    ) -> Result<(), ProviderError> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if self.is_over || !piece.ends_with(b"\n") {
                break;
            }
            match std::mem::take(&mut self.line).strip_prefix(b"data:").map(<[u8]>::trim_ascii) {
                None | Some(b"") => {}
                Some(b"[DONE]") => self.is_over = true,
                Some(data) => self.take(&serde_json::from_slice(data)?, "delta", on_text)?,
            }
        }
        Ok(())
    }

    /// From a server that does not stream.
    pub(super) fn take_whole(
        &mut self,
        body: &[u8],
        on_text: &mut impl FnMut(&str),
    ) -> Result<(), ProviderError> {
        self.is_over = true;
        self.take(&serde_json::from_slice(body)?, "message", on_text)
    }

    fn take(
        &mut self,
        event: &Value,
        field: &str,
        on_text: &mut impl FnMut(&str),
    ) -> Result<(), ProviderError> {
        if !event["error"].is_null() {
            return Err(refusal::classify_late(&event["error"]));
        }
        // Azure's first event and the one with the usage have no choice.
        let choice = &event["choices"][0];
        let said = &choice[field];
        if let Some(text) = said["content"].as_str().or(said["refusal"].as_str()) {
            let fitting = &text[..text.floor_char_boundary(MAX_TEXT_BYTES - self.text.len())];
            self.text += fitting;
            on_text(fitting);
            if fitting.len() < text.len() {
                (self.is_cut, self.is_over) = (true, true);
            }
        }
        for part in said["tool_calls"].as_array().into_iter().flatten() {
            self.take_call(part)?;
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|it| !it.is_empty()) {
            self.has_finished = true;
            self.is_cut |= matches!(reason, "length" | "content_filter");
        }
        Ok(())
    }

    /// Some servers give every call the same index, or none, so a new id also begins a new call.
    fn take_call(&mut self, part: &Value) -> Result<(), ProviderError> {
        let (index, id) = (part["index"].as_u64(), part["id"].as_str().unwrap_or_default());
        let name = part["function"]["name"].as_str().unwrap_or_default();
        let is_continued = |(its_index, call): &(Option<u64>, ToolCall)| match (index, id) {
            (None, "") => name.is_empty(),
            _ => *its_index == index && (id.is_empty() || id == call.id),
        };
        let position = self.calls.iter().rposition(is_continued).unwrap_or_else(|| {
            self.calls.push((index, ToolCall { id: id.into(), ..ToolCall::default() }));
            self.calls.len() - 1
        });
        let call = &mut self.calls[position].1;
        if call.name != name {
            call.name += name;
            call.name.truncate(call.name.floor_char_boundary(MAX_NAME_BYTES));
        }
        match &part["function"]["arguments"] {
            Value::Null => {}
            Value::String(text) => call.arguments += text,
            parsed => call.arguments = parsed.to_string(),
        }
        if call.arguments.len() > MAX_ARGUMENT_BYTES || self.calls.len() > MAX_CALLS {
            return Err(ProviderError::shape("its tool calls are too many or too long"));
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Completion, ProviderError> {
        if !self.is_over && !self.has_finished {
            return Err(ProviderError::Down("its answer broke off".into()));
        }
        let mut calls: Vec<_> = self.calls.into_iter().map(|(_, call)| call).collect();
        for call in calls.iter_mut().filter(|call| call.id.is_empty()) {
            call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        }
        Ok(Completion { text: self.text, calls, is_cut: self.is_cut })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A byte at a time, so that every line and character is split.
    fn assemble(deltas: &[Value]) -> Completion {
        let event = |delta| format!("data: {}\r\n\r\n", json!({"choices": [{"delta": delta}]}));
        let events: String = deltas.iter().map(event).collect();
        let mut assembly = Assembly::default();
        for byte in format!(": ping\n\n{events}data:[DONE]\n").bytes() {
            assembly.take_bytes(&[byte], &mut |_| {}).unwrap();
        }
        assembly.finish().unwrap()
    }

    #[test]
    fn text_survives_any_split() {
        assert_eq!(
            assemble(&[json!({"content": "né"}), json!({"content": "日本"})]).text,
            "né日本"
        );
    }

    #[test]
    fn calls_are_told_apart_by_index_or_id_or_name() {
        let part = |index: Option<u64>, id: &str, name: &str, arguments: &str| {
            let function = json!({"name": name, "arguments": arguments});
            json!({"tool_calls": [{"index": index, "id": id, "function": function}]})
        };
        let (zero, one) = (Some(0), Some(1));
        for parts in [
            [part(zero, "1", "a", "{"), part(one, "2", "b", "[]"), part(zero, "", "", "}")],
            [part(zero, "1", "a", "{"), part(zero, "1", "a", "}"), part(zero, "2", "b", "[]")],
            [part(None, "", "a", "{"), part(None, "", "", "}"), part(None, "", "b", "[]")],
        ] {
            let calls = assemble(&parts).calls;
            let found: Vec<_> = calls.iter().map(|it| (&*it.name, &*it.arguments)).collect();
            assert_eq!(found, [("a", "{}"), ("b", "[]")]);
            assert_ne!(calls[0].id, calls[1].id);
        }
    }
}
