//! The little that the shim reads of a JSON-RPC line, and the answers that it gives itself.

use bstr::ByteSlice;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tgrepd_proto::{ErrorCode, Failure};

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INTERNAL_ERROR: i32 = -32603;

/// Enough to route a message. The rest is skipped unchecked.
#[derive(Deserialize)]
pub(super) struct Envelope {
    pub(super) id: Option<Value>,
    pub(super) method: Option<IgnoredAny>,
    pub(super) error: Option<IgnoredAny>,
}

/// What the shim keeps of a request until it is answered.
pub(super) struct Request {
    pub(super) id: Value,
    pub(super) line: Vec<u8>,
    pub(super) tool: Option<String>,
    pub(super) was_resent: bool,
    /// It is of a revision without a handshake.
    is_stateless: bool,
}

/// The error is the answer to a line that is not JSON.
pub(super) fn parse(line: &[u8]) -> Result<Value, Value> {
    let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line);
    serde_json::from_slice(line).map_err(|why| {
        // Half of a surrogate pair spoils one string, and leaves the id readable.
        let envelope = serde_json::from_slice::<Envelope>(line).ok();
        let id = envelope.and_then(|it| it.method.and(it.id)).unwrap_or_default();
        error(&id, PARSE_ERROR, &format!("not JSON: {why}"))
    })
}

/// `None` for a notification or an answer.
pub(super) fn request_id(message: &Value) -> Option<&Value> {
    message.get("method").and(message.get("id"))
}

/// The answer to a message that the daemon's library would drop, or refuse without its id.
pub(super) fn refusal(message: &Value) -> Option<Value> {
    let is_id = |id: &&Value| id.is_string() || id.is_i64();
    let has_shape = match message.get("method") {
        Some(method) => {
            method.is_string()
                && message.get("id").iter().all(is_id)
                && (message["params"].is_object() || message["params"].is_null())
        }
        None => message.get("result").or(message.get("error")).is_some(),
    };
    let id = message.get("id").filter(|id| id.is_string() || id.is_number());
    (!has_shape || message["jsonrpc"] != "2.0")
        .then(|| invalid(id.unwrap_or(&Value::Null), "not a JSON-RPC 2.0 request"))
}

pub(super) fn invalid(id: &Value, why: &str) -> Value {
    error(id, INVALID_REQUEST, why)
}

fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

impl Request {
    pub(super) fn new(id: &Value, message: &Value, line: &[u8]) -> Request {
        let params = &message["params"];
        let tool = params["name"].as_str().filter(|_| message["method"] == "tools/call");
        Request {
            id: id.clone(),
            line: line.to_vec(),
            tool: tool.map(String::from),
            was_resent: false,
            is_stateless: params["_meta"].get("io.modelcontextprotocol/protocolVersion").is_some(),
        }
    }

    /// Its answer, when the daemon will never give one.
    pub(super) fn unavailable(&self, why: &str) -> Value {
        let failure = ErrorCode::BackendUnavailable.because(format!("{why}. Call again."));
        if self.tool.is_none() {
            return error(&self.id, INTERNAL_ERROR, &failure.to_string());
        }
        let content = [json!({"type": "text", "text": failure.to_string()})];
        let mut result =
            json!({"content": content, "structuredContent": failure.to_json(), "isError": true});
        if self.is_stateless {
            result["resultType"] = "complete".into();
        }
        json!({"jsonrpc": "2.0", "id": self.id, "result": result})
    }
}

/// Why the daemon leaves this call to the client, if it does.
pub(super) fn denial(answer: &[u8]) -> Option<String> {
    const LONGEST: usize = 32 << 10;
    if answer.len() > LONGEST || !answer.contains_str(Failure::DENIED_KEY) {
        return None;
    }
    let answer: Value = serde_json::from_slice(answer).ok()?;
    answer["result"]["_meta"][Failure::DENIED_KEY].as_str().map(String::from)
}

/// The answer to a line of which only `start` was kept. It carries the id if that came early.
pub(super) fn too_long(start: &[u8]) -> Value {
    struct FindId<'a>(&'a mut Value);
    impl<'de> serde::de::Visitor<'de> for FindId<'_> {
        type Value = ();

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a request")
        }

        fn visit_map<M: serde::de::MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
            while map.next_key::<String>()?.is_some_and(|key| key != "id") {
                map.next_value::<IgnoredAny>()?;
            }
            map.next_value().map(|id| *self.0 = id)
        }
    }
    let mut id = Value::Null;
    let _ = serde::Deserializer::deserialize_map(
        &mut serde_json::Deserializer::from_slice(start),
        FindId(&mut id),
    );
    invalid(&id, &format!("a request may be at most {} bytes", start.len()))
}
