//! The little that the shim reads of a JSON-RPC line.

use bstr::ByteSlice;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tgrepd_proto::{ErrorCode, Failure};

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INTERNAL_ERROR: i32 = -32603;

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) id: Option<Value>,
    pub(super) method: Option<String>,
    pub(super) error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Params {
    /// Of a tool.
    pub(super) name: Option<String>,
    /// Of a cancelled request.
    pub(super) request_id: Option<Value>,
    #[serde(rename = "_meta")]
    meta: Meta,
}

#[derive(Default, Deserialize)]
struct Meta {
    /// Only the revisions without a handshake have it.
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    revision: Option<IgnoredAny>,
}

fn unmarked(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line)
}

impl Message {
    pub(super) fn parse(line: &[u8]) -> serde_json::Result<Message> {
        serde_json::from_slice(unmarked(line))
    }
}

impl Params {
    pub(super) fn of(line: &[u8]) -> Params {
        #[derive(Deserialize)]
        struct Envelope {
            method: String,
            params: Params,
        }
        let Ok(Envelope { method, params }) = serde_json::from_slice(unmarked(line)) else {
            return Params::default();
        };
        Params { name: params.name.filter(|_| method == "tools/call"), ..params }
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

pub(super) fn parse_error(why: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": null, "error": {"code": PARSE_ERROR, "message": why}})
}

/// The answer to a request that the daemon's library would drop, or refuse without its id.
pub(super) fn refusal(id: &Value, line: &[u8]) -> Option<Value> {
    let is_sound = |it: &Value| {
        it["jsonrpc"] == "2.0"
            && (id.is_string() || id.is_i64())
            && (it["params"].is_object() || it["params"].is_null())
    };
    let (code, why) = match serde_json::from_slice(unmarked(line)) {
        Ok(request) if is_sound(&request) => return None,
        Ok(_) => (INVALID_REQUEST, "not a JSON-RPC 2.0 request".to_owned()),
        Err(error) => (PARSE_ERROR, error.to_string()),
    };
    Some(json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": why}}))
}

/// The answer to a request that the daemon will never answer.
pub(super) fn unavailable(id: &Value, request: &[u8], why: &str) -> Value {
    let failure = ErrorCode::BackendUnavailable.because(format!("{why}. Call again."));
    let params = Params::of(request);
    if params.name.is_none() {
        let error = json!({"code": INTERNAL_ERROR, "message": failure.to_string()});
        return json!({"jsonrpc": "2.0", "id": id, "error": error});
    }
    let content = [json!({"type": "text", "text": failure.to_string()})];
    let mut result =
        json!({"content": content, "structuredContent": failure.to_json(), "isError": true});
    if params.meta.revision.is_some() {
        result["resultType"] = "complete".into();
    }
    json!({"jsonrpc": "2.0", "id": id, "result": result})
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
    let message = format!("a request may be at most {} bytes", start.len());
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": INVALID_REQUEST, "message": message}})
}
