//! `tgrep_index`.

use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_proto::status::{ChildHealth, Engine};
use tgrepd_proto::{ErrorCode, Failure};
use tgrepd_worker::protocol::{Answer, Job};

use super::place::refuse_if_too_broad;
use super::{Call, Definition, Output};
use crate::access::shown;
use crate::children::{Supervised, Tgrep};

/// A build may take this many times the timeout of a search.
const TIMEOUT_FACTOR: u32 = 4;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Index {
    /// Default: the workspace root
    path: Option<String>,
    /// false only waits until the index is ready
    rebuild: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct IndexResult {
    root: String,
    engine: Engine,
    /// Left out if the index covers more than the client may see.
    files: Option<u64>,
    index_bytes: Option<u64>,
    duration_ms: u64,
    warnings: Vec<String>,
}

impl Definition for Index {
    const NAME: &'static str = "tgrep_index";
    const SET: &'static str = "search";
    const DESCRIPTION: &'static str =
        "Rebuild a repository's index. Rarely needed: searching builds it and keeps it current.";
    const IS_READ_ONLY: bool = false;
    type Structured = IndexResult;

    /// It only waits for the worker, so it takes no slot.
    async fn run(self, call: &Call) -> Result<Output, Failure> {
        call.spend()?;
        call.timed(TIMEOUT_FACTOR, self.build(call)).await
    }
}

impl Index {
    async fn build(self, call: &Call) -> Result<Output, Failure> {
        let (daemon, started) = (&call.daemon, Instant::now());
        let target = call.access.target(self.path.as_deref())?;
        call.note_path(&target.path);
        let folder = target.folder();
        refuse_if_too_broad(folder)?;
        let path = daemon
            .serving_root(folder, target.allowed_root.as_deref())
            .unwrap_or_else(|| folder.to_owned());
        daemon.require_children("an index")?;
        let stopping = || ErrorCode::BackendUnavailable.because("the daemon is stopping");
        let (root, tgrep) = call.open_root(&path).await?.ok_or_else(stopping)?;

        let is_visible = call.access.allows(&path);
        let named =
            if is_visible { &path } else { target.allowed_root.as_ref().unwrap_or(&target.path) };
        let failed = |why: String| {
            let advice = "Searches still work, by scanning. tgrep_status has the details.";
            ErrorCode::IndexFailed
                .because(format!("{} could not be indexed: {why}. {advice}", shown(named)))
        };
        let rebuild = self.rebuild.unwrap_or(true);
        let job = Job::Index { rebuild };
        let status =
            match root.worker.ask(job, |done, total| call.report_progress(done, total)).await {
                Ok(Answer::Status(status)) => status,
                Ok(_) => return Err(failed("the worker gave the wrong kind of answer".into())),
                Err(error) => return Err(failed(error.to_string())),
            };
        if let Some(why) = status.build_error {
            return Err(failed(why));
        }
        if let Some(tgrep) = &tgrep {
            if rebuild {
                tgrep.renew();
            }
            wait_for_tgrep(call, tgrep, status.text_bytes).await.map_err(failed)?;
        }
        let result = IndexResult {
            root: named.to_string_lossy().into_owned(),
            engine: tgrep.map_or(Engine::Index, |_| Engine::Tgrep),
            files: is_visible.then_some(status.files),
            index_bytes: is_visible.then_some(status.index_bytes),
            duration_ms: started.elapsed().as_millis() as u64,
            warnings: status.trouble,
        };
        let files = result.files.map(|files| format!("{files} files, ")).unwrap_or_default();
        let mut text =
            format!("The index of {} is ready ({files}{} ms)", shown(named), result.duration_ms);
        text.extend(result.warnings.iter().map(|warning| format!("\nWarning: {warning}")));
        Output::new(text, &result)
    }
}

/// Its progress is reported as a second pass over the text.
async fn wait_for_tgrep(
    call: &Call,
    tgrep: &Supervised<Tgrep>,
    text_bytes: u64,
) -> Result<(), String> {
    let mut states = tgrep.state();
    let settled = states.wait_for(|state| {
        let (done, total) = state.progress;
        if let Some(share) = (text_bytes * done).checked_div(total) {
            call.report_progress(text_bytes + share, 2 * text_bytes);
        }
        state.status.health != ChildHealth::Starting
    });
    let status = settled.await.map_err(|error| error.to_string())?.status.clone();
    match status.health {
        ChildHealth::Healthy => Ok(()),
        _ => Err(format!("tgrep failed: {}", status.last_failure.unwrap_or_default())),
    }
}
