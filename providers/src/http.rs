//! The HTTP client, with the system's certificates and proxy variables.

use std::error::Error;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, Response, Url};
use tokio::runtime::{Builder, Runtime};

use crate::ProviderError;
use crate::endpoint::is_loopback;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than common servers keep a connection, since a blocking caller does not watch it close.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

pub(crate) fn client(url: &Url, follows_redirects: bool) -> Result<Client, ProviderError> {
    // It fails only when it has been done before.
    #[allow(deprecated, reason = "aws-lc, which replaces it, is far slower to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("tgrepd/", env!("CARGO_PKG_VERSION")))
        .redirect(if follows_redirects { Policy::default() } else { Policy::none() })
        .https_only(url.scheme() == "https")
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    // A system with no certificates can still use a local server.
    if url.scheme() == "http" && !follows_redirects {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| {
        ProviderError::Unusable(format!("HTTPS cannot be set up: {}", root_cause(&error)))
    })
}

/// For callers that have none of their own.
pub(crate) fn runtime() -> Result<Runtime, ProviderError> {
    let runtime = Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| ProviderError::Unusable(format!("HTTP cannot be set up: {error}")))
}

pub(crate) fn down(url: &Url, error: &reqwest::Error) -> ProviderError {
    ProviderError::Down(format!("{}: {}", url.authority(), root_cause(error)))
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

pub(crate) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, ProviderError>>,
) -> Result<T, ProviderError> {
    tokio::time::timeout(limit, work).await.unwrap_or(Err(ProviderError::Slow(limit)))
}

/// A response's body, up to a size.
pub(crate) struct Body {
    response: Response,
    limit: usize,
    received: usize,
}

impl Body {
    pub(crate) fn new(response: Response, limit: usize) -> Body {
        Body { response, limit, received: 0 }
    }

    /// Appends the next part. Returns false at the end.
    pub(crate) async fn read_into(&mut self, bytes: &mut Vec<u8>) -> Result<bool, ProviderError> {
        let part = self.response.chunk().await;
        let Some(part) = part.map_err(|error| down(self.response.url(), &error))? else {
            return Ok(false);
        };
        self.received += part.len();
        if self.received > self.limit {
            return Err(ProviderError::shape(format!("it is over {} bytes", self.limit)));
        }
        bytes.extend_from_slice(&part);
        Ok(true)
    }

    pub(crate) async fn whole(mut self) -> Result<Vec<u8>, ProviderError> {
        let mut bytes = Vec::new();
        while self.read_into(&mut bytes).await? {}
        Ok(bytes)
    }
}
