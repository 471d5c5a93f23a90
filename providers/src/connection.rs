//! Posts to one operation of an endpoint, with its key, and retries as OpenAI's own clients do.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, Url};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::http::{self, Body};
use crate::{Api, Endpoint, ProviderError, key, refusal};

const RETRIES: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// A longer wait is left to the caller.
const MAX_WAIT: Duration = Duration::from_secs(60);
const MAX_ERROR_BYTES: usize = 256 << 10;

pub(crate) struct Connection {
    pub(crate) url: Url,
    pub(crate) api: Api,
    pub(crate) model: Option<String>,
    key_file: Option<PathBuf>,
    client: Client,
}

impl Connection {
    /// Sends nothing yet.
    pub(crate) fn open(endpoint: &Endpoint, operation: &str) -> Result<Connection, ProviderError> {
        let (url, api) = endpoint.resolve(operation)?;
        let Endpoint { model, key_file, .. } = endpoint.clone();
        key_file.as_deref().map(key::read).transpose()?;
        Ok(Connection { client: http::client(&url, false)?, url, api, model, key_file })
    }

    /// Returns once a success has begun. It starts no wait that would outlast `patience`.
    pub(crate) async fn post(
        &self,
        mut body: Value,
        patience: Duration,
    ) -> Result<Response, ProviderError> {
        if let Some(model) = &self.model {
            body["model"] = model.as_str().into();
        }
        let (body, started, mut retries) = (body.to_string(), Instant::now(), 0);
        loop {
            let request = self.client.post(self.url.clone()).headers(self.headers()?);
            let (error, requested_wait) = match request.body(body.clone()).send().await {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) => {
                    let status = response.status();
                    let wait = refusal::requested_wait(response.headers());
                    let said = Body::new(response, MAX_ERROR_BYTES).whole().await;
                    (refusal::classify(status, wait, &said.unwrap_or_default()), wait)
                }
                Err(error) => (http::down(&self.url, &error), None),
            };
            let backoff = (FIRST_BACKOFF * (1 << retries)).mul_f64(1.0 - fastrand::f64() / 4.0);
            let wait = requested_wait.unwrap_or(backoff);
            let has_time = wait <= MAX_WAIT && started.elapsed() + wait < patience;
            if error.retry_after().is_none() || retries == RETRIES || !has_time {
                return Err(error);
            }
            retries += 1;
            sleep(wait).await;
        }
    }

    /// The key is read for each request, so that replacing it needs no restart.
    fn headers(&self) -> Result<HeaderMap, ProviderError> {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if let Some(key) = self.key_file.as_deref().map(key::read).transpose()? {
            let (name, value) = match self.api {
                Api::Azure => (HeaderName::from_static("api-key"), key),
                _ => (AUTHORIZATION, format!("Bearer {key}")),
            };
            let mut value = HeaderValue::try_from(value).expect("a key is printable ASCII");
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }
}
