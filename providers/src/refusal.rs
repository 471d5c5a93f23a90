//! What a provider means by an error.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::ProviderError;

const DEFAULT_WAIT: Duration = Duration::from_secs(20);
const MAX_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// No status says these things, so the words of OpenAI, Voyage, llama.cpp, Ollama and vLLM do.
const TOO_LONG: [&str; 7] = [
    "context_length",
    "context length",
    "context size",
    "context window",
    "too large to process",
    "max allowed tokens",
    "maximum input length",
];
const NO_TOOLS: [&str; 3] = ["does not support tools", "--jinja", "--enable-auto-tool-choice"];

pub(crate) fn classify(status: StatusCode, wait: Option<Duration>, body: &[u8]) -> ProviderError {
    let words = String::from_utf8_lossy(body).to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let what = format!("HTTP {}{}", status.as_u16(), code_in(body).unwrap_or_default());
    match status.as_u16() {
        401 | 403 => ProviderError::RefusedKey(what),
        402 => ProviderError::OutOfQuota,
        429 if says(&["insufficient_quota"]) => ProviderError::OutOfQuota,
        429 => ProviderError::RateLimited(wait.unwrap_or(DEFAULT_WAIT)),
        300..=399 => {
            ProviderError::RefusedRequest(format!("{what}, and redirects are not followed"))
        }
        413 => ProviderError::TooLong,
        _ if says(&TOO_LONG) => ProviderError::TooLong,
        _ if says(&NO_TOOLS) => ProviderError::NoTools,
        408 | 409 | 500.. => ProviderError::Down(what),
        _ => ProviderError::RefusedRequest(what),
    }
}

/// For an error that comes in the place of an answer, after a status of 200.
pub(crate) fn classify_late(error: &Value) -> ProviderError {
    let status = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let status = status.and_then(|code| StatusCode::from_u16(code).ok());
    let body = serde_json::json!({"error": error}).to_string();
    classify(status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), None, body.as_bytes())
}

/// Only a name such as `model_not_found`, which can be neither a key nor code.
fn code_in(body: &[u8]) -> Option<String> {
    let body: Value = serde_json::from_slice(body).ok()?;
    let code = body["error"]["code"].as_str().or(body["error"]["type"].as_str())?;
    let is_name = code.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    (is_name && code.len() < 32).then(|| format!(", {code}"))
}

/// Azure and OpenAI send milliseconds. The standard header has seconds or a date.
pub(crate) fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let seconds = |name| Duration::try_from_secs_f64(text(name)?.parse().ok()?).ok();
    let until_date = || {
        let date = httpdate::parse_http_date(text("retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    let wait = seconds("retry-after-ms").map(|wait| wait / 1000);
    Some(wait.or_else(|| seconds("retry-after")).or_else(until_date)?.min(MAX_WAIT))
}
