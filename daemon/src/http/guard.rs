//! Who gets in. It knows nothing of the routes.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;
use tgrepd_proto::{Endpoint, ErrorCode};

use super::rejection::Rejection;

pub(super) struct Guard {
    hosts: Vec<String>,
    token: String,
}

impl Guard {
    pub(super) fn new(Endpoint { port, token }: &Endpoint) -> Arc<Guard> {
        let names = ["127.0.0.1", "localhost"];
        let mut hosts = Vec::from(names.map(|name| format!("{name}:{port}")));
        // Clients leave the default port out.
        hosts.extend(names.into_iter().filter(|_| *port == 80).map(String::from));
        Arc::new(Guard { hosts, token: token.clone() })
    }

    fn is_named_by(&self, header: &HeaderValue, scheme: &str) -> bool {
        let host = header.to_str().ok().and_then(|text| text.strip_prefix(scheme));
        host.is_some_and(|host| self.hosts.iter().any(|own| own.eq_ignore_ascii_case(host)))
    }

    fn is_token_in(&self, header: &HeaderValue) -> bool {
        let (scheme, token) =
            header.to_str().ok().and_then(|text| text.split_once(' ')).unwrap_or_default();
        scheme.eq_ignore_ascii_case("bearer")
            && token.trim().as_bytes().ct_eq(self.token.as_bytes()).into()
    }
}

/// Keeps out web pages: by `Origin`, and by `Host` those whose name was made to resolve to us.
pub(super) async fn same_origin(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let is_ours = headers.contains_key(HOST)
        && headers.get_all(HOST).iter().all(|host| guard.is_named_by(host, ""))
        && headers.get_all(ORIGIN).iter().all(|origin| guard.is_named_by(origin, "http://"));
    if is_ours {
        return next.run(request).await;
    }
    let why = format!("Host, and Origin if it is sent, must name {}", guard.hosts.join(" or "));
    Rejection::from(ErrorCode::PathNotAllowed.because(why)).into_response()
}

pub(super) async fn bearer(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    if request.headers().get(AUTHORIZATION).is_some_and(|header| guard.is_token_in(header)) {
        return next.run(request).await;
    }
    let why = "send `Authorization: Bearer TOKEN`, with the token that `tgrepd http` prints";
    let rejection = Rejection(StatusCode::UNAUTHORIZED, ErrorCode::PathNotAllowed.because(why));
    ([(WWW_AUTHENTICATE, "Bearer")], rejection).into_response()
}
