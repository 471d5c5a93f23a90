//! Where an OpenAI-compatible service is, and which variant of the API it speaks.

use std::net::IpAddr;
use std::path::PathBuf;

use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::ProviderError;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    /// The base, such as `https://api.openai.com/v1`, or the whole URL of the operation.
    pub url: String,
    /// An Azure deployment or a server with one model needs none.
    pub model: Option<String>,
    pub key_file: Option<PathBuf>,
    /// `None` to tell from the URL.
    pub api: Option<Api>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Api {
    OpenAi,
    /// Takes the key in `api-key`.
    Azure,
    /// Embeds queries and documents differently.
    Voyage,
}

const API_VERSION: &str = "api-version";
/// For a deployment's URL that names none.
const AZURE_API_VERSION: &str = "2024-10-21";

impl Endpoint {
    /// Status shows URLs, so there must be no room for a key in one.
    pub fn is_valid_url(text: &str) -> bool {
        Url::parse(text).is_ok_and(|url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().is_none()
                && url.query_pairs().all(|(name, _)| name == API_VERSION)
        })
    }

    pub(crate) fn resolve(&self, operation: &str) -> Result<(Url, Api), ProviderError> {
        let url = Url::parse(&self.url).ok().filter(|_| Endpoint::is_valid_url(&self.url));
        let mut url =
            url.ok_or_else(|| ProviderError::Unusable("the provider's URL is not valid".into()))?;
        let api = self.api.unwrap_or_else(|| api_of(&url));
        let base = url.path().trim_end_matches('/');
        let base = base.strip_suffix(operation).unwrap_or(base).to_owned();
        let base = match (base.as_str(), api) {
            ("", Api::Azure) => "/openai/v1",
            ("", _) => "/v1",
            (base, _) => base,
        };
        url.set_path(&format!("{base}{operation}"));
        if api == Api::Azure && base.contains("/deployments/") && url.query().is_none() {
            url.query_pairs_mut().append_pair(API_VERSION, AZURE_API_VERSION);
        }
        if self.key_file.is_some() && url.scheme() == "http" && !is_loopback(&url) {
            return Err(ProviderError::Unusable(
                "a key is sent over plain http only to this machine; use an https URL".into(),
            ));
        }
        Ok((url, api))
    }
}

fn api_of(url: &Url) -> Api {
    let host = url.host_str().unwrap_or_default();
    if host.ends_with(".azure.com") || url.query_pairs().any(|(name, _)| name == API_VERSION) {
        Api::Azure
    } else if host.ends_with(".voyageai.com") {
        Api::Voyage
    } else {
        Api::OpenAi
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(url: &str) -> Option<(String, Api)> {
        let endpoint =
            Endpoint { url: url.into(), model: None, key_file: Some("key".into()), api: None };
        endpoint.resolve("/embeddings").ok().map(|(url, api)| (url.into(), api))
    }

    #[test]
    fn urls_are_completed() {
        for (given, whole, api) in [
            ("http://localhost:11434", "http://localhost:11434/v1/embeddings", Api::OpenAi),
            ("http://[::1]/v1/embeddings/", "http://[::1]/v1/embeddings", Api::OpenAi),
            ("https://api.voyageai.com/v1/", "https://api.voyageai.com/v1/embeddings", Api::Voyage),
            ("https://a.azure.com", "https://a.azure.com/openai/v1/embeddings", Api::Azure),
            (
                "https://a.azure.com/openai/deployments/d",
                "https://a.azure.com/openai/deployments/d/embeddings?api-version=2024-10-21",
                Api::Azure,
            ),
            (
                "https://a.test/d?api-version=1",
                "https://a.test/d/embeddings?api-version=1",
                Api::Azure,
            ),
        ] {
            assert_eq!(resolve(given), Some((whole.into(), api)));
        }
    }

    #[test]
    fn urls_that_would_expose_a_key_are_refused() {
        for url in
            ["http://a.test", "http://localhost.a.test", "https://u:p@a.test", "https://a.test?k=1"]
        {
            assert_eq!(resolve(url), None, "{url}");
        }
    }
}
