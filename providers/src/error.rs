//! Why a model gave no answer.

use std::time::Duration;

/// A provider's own message may quote the key or the input, so none is ever kept here.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ProviderError {
    #[error("the provider is down: {0}")]
    Down(String),
    #[error("the provider is slow: no answer within {} ms", .0.as_millis())]
    Slow(Duration),
    #[error("the provider is rate-limiting: wait {:.0} s", .0.as_secs_f64().ceil())]
    RateLimited(Duration),
    #[error("the provider says that the account's quota is used up; check its billing")]
    OutOfQuota,
    #[error("the provider refused the key ({0}); check the key file")]
    RefusedKey(String),
    #[error("the provider refused the request ({0}); check the URL and the model's name")]
    RefusedRequest(String),
    #[error("the provider says that the input is too long for the model's context")]
    TooLong,
    #[error("the provider says that the model cannot call tools")]
    NoTools,
    #[error("the provider's answer has the wrong shape: {0}")]
    WrongShape(String),
    /// A setting, a key file or a model's folder needs mending.
    #[error("{0}")]
    Unusable(String),
}

impl ProviderError {
    /// When the same request is worth sending again. `None` if waiting will not help.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            ProviderError::RateLimited(wait) => Some(*wait),
            ProviderError::Down(_) | ProviderError::Slow(_) => Some(Duration::from_secs(10)),
            _ => None,
        }
    }

    pub(crate) fn shape(why: impl Into<String>) -> ProviderError {
        ProviderError::WrongShape(why.into())
    }
}

/// Names only the place, since serde's message may quote the text.
impl From<serde_json::Error> for ProviderError {
    fn from(error: serde_json::Error) -> ProviderError {
        let what = if error.is_data() { "a field is missing or wrong" } else { "it is not JSON" };
        ProviderError::shape(format!("{what} at line {}, column {}", error.line(), error.column()))
    }
}
