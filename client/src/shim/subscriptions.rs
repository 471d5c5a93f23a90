//! The harness's subscriptions, to be sent again to a new daemon.

use serde_json::{Value, json};
use tgrepd_proto::RESUMED_KEY;

pub(super) const LISTEN: &str = "subscriptions/listen";
const SUBSCRIBE: &str = "resources/subscribe";
const UNSUBSCRIBE: &str = "resources/unsubscribe";
/// The id of a request of the shim's own, whose answer the harness must not see, begins with this.
const OWN_ID: &str = "tgrepd-resumed-";

/// The requests that made them. The daemon refuses too many, and a refused one is forgotten.
#[derive(Default)]
pub(super) struct Subscriptions {
    requests: Vec<Value>,
    was_used: bool,
}

impl Subscriptions {
    pub(super) fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub(super) fn is_unused(&self) -> bool {
        !self.was_used
    }

    pub(super) fn note_request(&mut self, request: &Value) {
        let method = request["method"].as_str().unwrap_or_default();
        if ![LISTEN, SUBSCRIBE, UNSUBSCRIBE].contains(&method) {
            return;
        }
        self.was_used = true;
        let uri = &request["params"]["uri"];
        self.requests.retain(|earlier| method == LISTEN || earlier["params"]["uri"] != *uri);
        if method != UNSUBSCRIBE && request["params"].is_object() {
            self.requests.push(request.clone());
        }
    }

    /// Returns whether the answer is for the harness.
    pub(super) fn note_answer(&mut self, id: &Value, is_error: bool) -> bool {
        self.requests
            .retain(|request| request["id"] != *id || !(is_error || request["method"] == LISTEN));
        // The harness may use the id again.
        self.requests
            .iter_mut()
            .filter(|request| request["id"] == *id)
            .for_each(|request| request["id"] = Value::Null);
        !id.as_str().is_some_and(|id| id.starts_with(OWN_ID))
    }

    pub(super) fn cancel(&mut self, id: &Value) {
        self.requests.retain(|request| request["id"] != *id);
    }

    pub(super) fn resumed(&self) -> Vec<u8> {
        // One that is still unanswered is sent again like any other request.
        let standing = self
            .requests
            .iter()
            .filter(|request| request["method"] == LISTEN || request["id"].is_null());
        let line = |(number, request): (usize, &Value)| {
            let mut request = request.clone();
            if request["id"].is_null() {
                request["id"] = format!("{OWN_ID}{number}").into();
            }
            let meta = &mut request["params"]["_meta"];
            if !meta.is_object() {
                *meta = json!({});
            }
            meta[RESUMED_KEY] = true.into();
            format!("{request}\n")
        };
        standing.enumerate().map(line).collect::<String>().into_bytes()
    }
}
