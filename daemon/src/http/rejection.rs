//! A failure as an HTTP response.

use std::fmt::Display;

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use tgrepd_proto::{ErrorCode, Failure};

pub(super) struct Rejection(pub(super) StatusCode, pub(super) Failure);

impl From<Failure> for Rejection {
    fn from(failure: Failure) -> Rejection {
        let status = match failure.code {
            ErrorCode::ValidationError => StatusCode::BAD_REQUEST,
            ErrorCode::PathNotAllowed => StatusCode::FORBIDDEN,
            ErrorCode::NotFound => StatusCode::NOT_FOUND,
            ErrorCode::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            ErrorCode::IndexFailed | ErrorCode::InternalError => StatusCode::INTERNAL_SERVER_ERROR,
            ErrorCode::BinaryMissing | ErrorCode::BackendUnavailable | ErrorCode::Cancelled => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            ErrorCode::Timeout => StatusCode::GATEWAY_TIMEOUT,
        };
        Rejection(status, failure)
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let Rejection(status, failure) = self;
        let retry = failure.retry_after_seconds.map(|seconds| [(RETRY_AFTER, seconds)]);
        (status, retry, json(&failure.to_json())).into_response()
    }
}

pub(super) fn json(value: &impl Display) -> Response {
    ([(CONTENT_TYPE, "application/json")], value.to_string()).into_response()
}
