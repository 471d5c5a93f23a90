//! The page's files, from `web/`. They hold no secret, so anyone may fetch them.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderName, HeaderValue};
use axum::response::{IntoResponse, Response};
use rust_embed::Embed;
use tgrepd_proto::ErrorCode;

use crate::http::rejection::Rejection;

#[derive(Embed)]
#[folder = "../web"]
struct Files;

static POLICY: LazyLock<HeaderValue> = LazyLock::new(|| {
    // The graph library adds style sheets of its own.
    let hashes = Files::get("vendor/style-hashes.txt").map(|file| file.data).unwrap_or_default();
    let hashes = String::from_utf8_lossy(&hashes).split_whitespace().collect::<Vec<_>>().join(" ");
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self' {hashes}; connect-src 'self'; \
         font-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    );
    policy.parse().expect("hashes are ASCII")
});

pub(super) async fn page() -> Result<Response, Rejection> {
    file(Path("index.html".into())).await
}

pub(super) async fn file(Path(name): Path<String>) -> Result<Response, Rejection> {
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js" | "mjs") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    let file =
        Files::get(&name).ok_or_else(|| ErrorCode::NotFound.because("there is no such file"))?;
    Ok(([(CONTENT_TYPE, kind)], file.data).into_response())
}

pub(super) async fn harden(mut response: Response) -> Response {
    let fixed = [
        (CACHE_CONTROL, "no-store"),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    let headers = response.headers_mut();
    headers.extend(fixed.map(|(name, value)| (name, HeaderValue::from_static(value))));
    headers.insert(CONTENT_SECURITY_POLICY, POLICY.clone());
    response
}
