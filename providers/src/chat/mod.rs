//! Streamed chat completions, with tool calls.

mod stream;

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};

use self::stream::Assembly;
use crate::connection::Connection;
use crate::http::{Body, within};
use crate::{Endpoint, ProviderError};

/// Each token comes wrapped in a few hundred bytes of JSON.
const MAX_STREAM_BYTES: usize = 32 << 20;

pub enum Message {
    System(String),
    User(String),
    Assistant { text: String, calls: Vec<ToolCall> },
    ToolResult { id: String, text: String },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so perhaps not JSON.
    pub arguments: String,
}

pub struct ToolOffer {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: Value,
}

#[derive(Debug, Default, PartialEq)]
pub struct Completion {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// The model did not end it: a limit or a filter did.
    pub is_cut: bool,
}

pub struct Chat(Connection);

impl Chat {
    /// Reads the key file and the system's certificates, and sends nothing.
    pub fn open(endpoint: &Endpoint) -> Result<Chat, ProviderError> {
        Connection::open(endpoint, "/chat/completions").map(Chat)
    }

    /// `patience` is the longest silence. Dropping the future closes the connection.
    pub async fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolOffer],
        patience: Duration,
        mut on_text: impl FnMut(&str),
    ) -> Result<Completion, ProviderError> {
        let response = within(patience, self.0.post(request(messages, tools), patience)).await?;
        let kind = response.headers().get(CONTENT_TYPE);
        let is_stream = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let (mut body, mut assembly) = (Body::new(response, MAX_STREAM_BYTES), Assembly::default());
        if !is_stream {
            assembly.take_whole(&within(patience, body.whole()).await?, &mut on_text)?;
            return assembly.finish();
        }
        let mut part = Vec::new();
        while !assembly.is_over && within(patience, body.read_into(&mut part)).await? {
            assembly.take_bytes(&part, &mut on_text)?;
            part.clear();
        }
        // The last line may lack its end.
        assembly.take_bytes(b"\n", &mut on_text)?;
        assembly.finish()
    }
}

/// It sets no temperature or length, since models differ in which of those they accept.
fn request(messages: &[Message], tools: &[ToolOffer]) -> Value {
    let messages: Value = messages.iter().map(Message::to_json).collect();
    let mut body = json!({"messages": messages, "stream": true});
    if !tools.is_empty() {
        body["tools"] = tools.iter().map(ToolOffer::to_json).collect();
    }
    body
}

impl ToolOffer {
    fn to_json(&self) -> Value {
        let ToolOffer { name, description, parameters } = self;
        let function = json!({"name": name, "description": description, "parameters": parameters});
        json!({"type": "function", "function": function})
    }
}

impl Message {
    fn to_json(&self) -> Value {
        match self {
            Message::System(text) => json!({"role": "system", "content": text}),
            Message::User(text) => json!({"role": "user", "content": text}),
            Message::Assistant { text, calls } if calls.is_empty() => {
                json!({"role": "assistant", "content": text})
            }
            Message::Assistant { text, calls } => {
                let text = Some(text).filter(|text| !text.is_empty());
                let calls: Value = calls.iter().map(ToolCall::to_json).collect();
                json!({"role": "assistant", "content": text, "tool_calls": calls})
            }
            Message::ToolResult { id, text } => {
                json!({"role": "tool", "tool_call_id": id, "content": text})
            }
        }
    }
}

impl ToolCall {
    /// Servers parse past calls, and fail the request over arguments that are not an object.
    fn to_json(&self) -> Value {
        let is_object = serde_json::from_str(&self.arguments).is_ok_and(|it: Value| it.is_object());
        let arguments = if is_object { &self.arguments } else { "{}" };
        let function = json!({"name": self.name, "arguments": arguments});
        json!({"id": self.id, "type": "function", "function": function})
    }
}
