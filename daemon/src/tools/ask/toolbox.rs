//! The tools as a model gets them: the default ones that only read, on one folder, with short
//! replies. A file can hold instructions to the model, so nothing that it asks for is trusted.

use std::path::Path;
use std::time::SystemTime;

use serde_json::Value;
use tgrepd_engine::{ManifestQuery, RelPath};
use tgrepd_proto::{AskEvent, ErrorCode, Failure};
use tgrepd_providers::chat::ToolOffer;
use tgrepd_worker::protocol::{Answer, Job};

use super::evidence::Evidence;
use crate::tools::{self, Arguments, Call, Place, Tool};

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

/// Other clients may reach an ignored file by naming it.
async fn refuse_if_ignored(call: &Call, arguments: &Arguments) -> Result<(), Failure> {
    let text = |name| arguments.get(name).and_then(Value::as_str);
    let place = match text("filePath") {
        Some(file) => call.file_place(text("path"), Some(file)),
        None => call.place(text("path")),
    };
    // The tool itself says what is wrong with the path.
    let Ok(Place { target, serving: Some(root), .. }) = place else { return Ok(()) };
    let Some(folder) = target.folder().strip_prefix(&root).ok().filter(|_| target.path != root)
    else {
        return Ok(());
    };
    let query = ManifestQuery {
        folder: RelPath::from_path(folder).as_bytes().to_vec(),
        max_entries: if target.is_folder { 1 } else { usize::MAX },
        ..ManifestQuery::default()
    };
    let name = target.path.file_name().unwrap_or_default().as_encoded_bytes();
    match call.daemon.ask_worker(&root, Job::Manifest(query)).await? {
        Answer::Manifest(listed)
            if listed.entries.iter().any(|(it, _)| target.is_folder || it == name) =>
        {
            Ok(())
        }
        _ => Err(ErrorCode::PathNotAllowed.because("that path is ignored, and may hold secrets")),
    }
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
        let step = self.step();
        refuse_if_ignored(&step, &arguments).await?;
        let output = tool.call(&step, arguments).await.map_err(|error| error.failure)?;
        let evidence = Evidence::of_output(&output, SystemTime::now());
        Ok(Finding { text: output.text, evidence })
    }
}
