//! The tools as a model gets them: the default ones that only read, on one folder, with short
//! replies. A file can hold instructions to the model, so nothing that it asks for is trusted.

use std::path::Path;
use std::time::SystemTime;

use serde_json::Value;
use tgrepd_proto::{AskEvent, Failure};
use tgrepd_providers::chat::ToolOffer;

use super::evidence::Evidence;
use crate::tools::{self, Arguments, Call, Tool};

const MAX_RESULT_BYTES: usize = 8000;
const WITHHELD_TOOLS: [&str; 2] = ["batch", "tgrep_status"];
/// Ignored files are where secrets are kept.
const WITHHELD_ARGUMENTS: [&str; 2] = ["repos", "includeGitIgnored"];

pub(super) struct Toolbox<'a> {
    pub(super) call: &'a Call,
    pub(super) root: &'a Path,
}

/// A tool's reply.
pub(super) struct Finding {
    pub(super) text: String,
    pub(super) evidence: Evidence,
}

fn is_offered(tool: &Tool) -> bool {
    tool.is_read_only && tool.is_in(&[]) && !WITHHELD_TOOLS.contains(&tool.name)
}

pub(super) fn offers() -> Vec<ToolOffer> {
    let offer = |tool: &Tool| {
        let mut parameters = Value::from((tool.input_schema)());
        if let Some(properties) = parameters["properties"].as_object_mut() {
            withhold(properties);
        }
        ToolOffer { name: tool.name, description: tool.description, parameters }
    };
    tools::ALL.iter().filter(|tool| is_offered(tool)).map(offer).collect()
}

fn withhold(arguments: &mut Arguments) {
    arguments.retain(|name, _| !WITHHELD_ARGUMENTS.contains(&name.as_str()));
}

impl Toolbox<'_> {
    /// A call with the client's present rights, and only as far as they cover the folder.
    pub(super) fn step(&self) -> Call {
        self.call.step_within(self.root, MAX_RESULT_BYTES)
    }

    pub(super) async fn run(&self, name: &str, arguments_json: &str) -> Result<Finding, Failure> {
        self.call.tell(AskEvent::Tool { name: name.into(), arguments_json: arguments_json.into() });
        let tool = tools::find(name, is_offered)?;
        let mut arguments = match arguments_json.trim() {
            "" => Arguments::new(),
            json => tools::parse_arguments(json.as_bytes())?,
        };
        withhold(&mut arguments);
        let output = tool.call(&self.step(), arguments).await.map_err(|error| error.failure)?;
        let evidence = Evidence::of_output(&output, SystemTime::now());
        Ok(Finding { text: output.text, evidence })
    }
}
