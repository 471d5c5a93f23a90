//! Why a call failed. The codes are tgrep-mcp's.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    ValidationError,
    PathNotAllowed,
    NotFound,
    BinaryMissing,
    IndexFailed,
    BackendUnavailable,
    Timeout,
    Cancelled,
    RateLimited,
    InternalError,
}

#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{code}: {message}")]
pub struct Failure {
    pub code: ErrorCode,
    /// Names the cause and the way out.
    pub message: String,
    pub retry_after_seconds: Option<u64>,
    /// The system keeps a path from the daemon that the client may be able to read itself.
    pub is_denied_to_daemon: bool,
}

impl ErrorCode {
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure {
            code: self,
            message: message.into(),
            retry_after_seconds: None,
            is_denied_to_daemon: false,
        }
    }
}

impl Failure {
    /// In the `_meta` of an MCP result, holds the message of a failure that is denied to the daemon.
    pub const DENIED_KEY: &str = "tgrepd/deniedToDaemon";

    pub fn retry_after(self, delay: Duration) -> Failure {
        Failure { retry_after_seconds: Some((delay.as_secs_f64().ceil() as u64).max(1)), ..self }
    }

    /// The structured content of a failed tool call.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({"error": self.details()})
    }

    pub fn details(&self) -> serde_json::Value {
        let mut error = serde_json::json!({"code": self.code, "message": self.message});
        if let Some(seconds) = self.retry_after_seconds {
            error["retryAfterSeconds"] = seconds.into();
        }
        error
    }
}
