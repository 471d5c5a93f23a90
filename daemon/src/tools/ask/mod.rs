//! `ask_agent`: a chat model answers a question about a folder, with our tools.

mod citations;
mod evidence;
mod mentions;
mod research;
mod sessions;
mod toolbox;

use std::fmt::Write;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_proto::{ErrorCode, Failure, printable};
use tgrepd_providers::ProviderError;
use tgrepd_providers::chat::Chat;
use tokio::sync::Semaphore;

use self::citations::Citation;
use self::research::Research;
pub(super) use self::sessions::{ClearSession, ListSessions};
use self::toolbox::Toolbox;
use super::{Call, Definition, Output, in_background};
use crate::access::shown;
use crate::conversations::{self, Conversation, Turn};
use crate::settings::ClientSettings;

const SET: &str = "ask";
const MAX_QUERY_CHARS: usize = 4000;
const MAX_QUESTIONS_UNDER_WAY: usize = 8;

/// A question holds none of the shared slots: it mostly waits, and its tool calls need them.
static UNDER_WAY: Semaphore = Semaphore::const_new(MAX_QUESTIONS_UNDER_WAY);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Ask {
    #[schemars(length(min = 1, max = MAX_QUERY_CHARS))]
    query: String,
    /// Folder. Default: the workspace root
    path: Option<String>,
    /// From an earlier answer, to follow it up
    session_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Answer {
    root: String,
    answer: String,
    citations: Vec<Citation>,
    /// Absent if the conversation could not be saved.
    session_id: Option<String>,
    turn_count: usize,
    tool_calls: usize,
    warnings: Vec<String>,
}

impl Definition for Ask {
    const NAME: &'static str = "ask_agent";
    const SET: &'static str = SET;
    const DESCRIPTION: &'static str = "Have the user's configured chat model research a question \
        about the code, and answer with checked path:line citations. Slow; sends it code.";
    // It stores a conversation and may cost money, so it must never be sent twice unasked.
    const IS_READ_ONLY: bool = false;
    type Structured = Answer;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        match self.query.trim().chars().count() {
            1..=MAX_QUERY_CHARS => Ok(()),
            _ => Err(format!("query must have 1 to {MAX_QUERY_CHARS} characters")),
        }
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        call.spend()?;
        let (root, history) = self.resume(call).await?;
        let chat = open_chat(call).await?;
        let _place = UNDER_WAY.try_acquire().map_err(|_| {
            let why = format!("{MAX_QUESTIONS_UNDER_WAY} questions are under way; wait for one");
            ErrorCode::RateLimited.because(why).retry_after(Duration::from_secs(5))
        })?;
        let (query, toolbox) = (self.query.trim(), Toolbox { call, root: &root });
        let found = Research::new(&chat, &toolbox, query, &history).run().await?;
        let (answer, citations) = citations::check(&found.text, &found.evidence, &toolbox).await?;
        let mut warnings = found.warnings;
        warnings.extend(citations::warnings(&citations));

        let turn = Turn {
            query: query.into(),
            answer: answer.clone(),
            cited: citations.iter().filter_map(Citation::verified_span).collect(),
            answered_at: SystemTime::now(),
        };
        let (home, id, folder) = (call.daemon.install.home.clone(), self.session_id, root.clone());
        let saved = in_background(move |_| conversations::append(&home, id, folder, turn)).await?;
        let saved = saved
            .inspect_err(|why| warnings.push(format!("the conversation was not saved: {why}")));
        let (session_id, turn_count) = saved.ok().unzip();
        let answer = Answer {
            root: root.to_string_lossy().into(),
            answer,
            citations,
            session_id,
            turn_count: turn_count.unwrap_or(history.len() + 1),
            tool_calls: found.tool_calls,
            warnings,
        };
        Output::new(answer.text(), &answer)
    }
}

impl Ask {
    /// The folder, and what has been said about it. A follow-up needs no `path`.
    async fn resume(&self, call: &Call) -> Result<(PathBuf, Vec<Turn>), Failure> {
        let path = self.path.as_deref();
        if let Some(id) = &self.session_id {
            let Conversation { root, turns, .. } = sessions::find(call, id, path).await?;
            return Ok((folder(call, Some(&root.to_string_lossy()))?, turns));
        }
        Ok((folder(call, path)?, Vec::new()))
    }
}

fn folder(call: &Call, path: Option<&str>) -> Result<PathBuf, Failure> {
    let target = call.place(path)?.target;
    if !target.is_folder {
        let why = format!("{} is a file; name it in the query instead", shown(&target.path));
        return Err(ErrorCode::ValidationError.because(why));
    }
    Ok(target.path)
}

async fn open_chat(call: &Call) -> Result<Chat, Failure> {
    let settings = call.daemon.settings();
    let Some(endpoint) = settings.chat.clone() else {
        let problems = settings.report.problems.iter();
        let mut problems = problems.filter(|problem| problem.to_lowercase().contains("chat_"));
        return Err(ErrorCode::BackendUnavailable.because(match problems.next() {
            Some(problem) => format!("the chat model is off: {problem}"),
            None => "no chat model is configured. Run `tgrepd config set chat_url URL` with an \
                OpenAI-compatible endpoint (Ollama's is http://localhost:11434/v1) and \
                `tgrepd config set chat_model NAME`. If it needs a key, put that in a private \
                file and run `tgrepd config set chat_key_file PATH`."
                .into(),
        }));
    };
    in_background(move |_| Chat::open(&endpoint)).await?.map_err(chat_failure)
}

fn chat_failure(error: ProviderError) -> Failure {
    let (code, advice) = match error {
        ProviderError::Slow(_) => (ErrorCode::Timeout, ". Raise TGREP_TIMEOUT_MS to wait longer"),
        ProviderError::RateLimited(_) => (ErrorCode::RateLimited, ""),
        _ => (ErrorCode::BackendUnavailable, ""),
    };
    let failure = code.because(format!("the chat model failed: {error}{advice}"));
    error.retry_after().into_iter().fold(failure, Failure::retry_after)
}

impl Answer {
    fn text(&self) -> String {
        let mut text = tgrepd_proto::printable_lines(&self.answer);
        text.push('\n');
        for warning in &self.warnings {
            let _ = write!(text, "\nWarning: {}", printable(warning));
        }
        let _ = write!(text, "\nPaths are in {}", printable(&self.root));
        if let Some(id) = &self.session_id {
            let _ = write!(text, "\nFollow up with sessionId \"{id}\".");
        }
        text
    }
}
