//! `batch`. It takes only tools that read, so approving it approves no change.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tgrepd_proto::{ErrorCode, Failure, printable};

use super::{Arguments, Call, Definition, Output};
use crate::settings::ClientSettings;

const MAX_CALLS: usize = 10;
const MAX_BYTES: usize = 200_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Batch {
    #[schemars(length(min = 1, max = MAX_CALLS))]
    calls: Vec<Step>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Step {
    tool: String,
    arguments: Option<Arguments>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct BatchResult {
    results: Vec<StepResult>,
    truncated: bool,
    /// The first call that has no result.
    next_index: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct StepResult {
    tool: String,
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Arguments>")]
    result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Arguments>")]
    error: Option<Value>,
}

impl Definition for Batch {
    const NAME: &'static str = "batch";
    const SET: &'static str = "search";
    const DESCRIPTION: &'static str =
        "Run up to 10 of these tools' read-only calls in one request.";
    const IS_READ_ONLY: bool = true;
    type Structured = BatchResult;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        match self.calls.len() {
            1..=MAX_CALLS => Ok(()),
            count => Err(format!("calls must have 1 to {MAX_CALLS} entries, not {count}")),
        }
    }

    /// Each call spends from the limits by itself.
    async fn run(self, call: &Call) -> Result<Output, Failure> {
        let (mut text, mut results, mut next_index) = (String::new(), Vec::new(), None);
        for (index, Step { tool, arguments }) in self.calls.into_iter().enumerate() {
            let (said, result, error) =
                match run_step(call, &tool, arguments.unwrap_or_default()).await {
                    Ok(output) => (output.text, Some(output.structured), None),
                    Err(failure) if failure.is_denied_to_daemon => return Err(failure),
                    Err(failure) => (failure.to_string(), None, Some(failure.details())),
                };
            let tool = format!("{:.80}", printable(&tool));
            let section = format!("[{index}] {tool}\n{said}\n");
            if index > 0
                && text.len() + section.len() > call.settings.max_output_bytes.min(MAX_BYTES)
            {
                let _ =
                    write!(text, "The reply is full. Send the calls from nextIndex {index} again.");
                next_index = Some(index);
                break;
            }
            text += &section;
            results.push(StepResult { tool, ok: error.is_none(), result, error });
        }
        Output::new(
            text.trim_end().into(),
            &BatchResult { results, truncated: next_index.is_some(), next_index },
        )
    }
}

async fn run_step(call: &Call, name: &str, arguments: Arguments) -> Result<Output, Failure> {
    let tool = super::find(name, |tool| call.session.offers(tool))?;
    if !tool.is_read_only || tool.name == Batch::NAME {
        return Err(ErrorCode::ValidationError
            .because(format!("{} cannot be part of a batch; call it by itself", tool.name)));
    }
    tool.call(&call.step(), arguments).await.map_err(|error| error.failure)
}
