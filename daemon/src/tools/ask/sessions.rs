//! `agent_list_sessions` and `agent_clear_session`. A client knows only of the conversations about
//! folders that it may search.

use std::fmt::Write;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_proto::{ErrorCode, Failure, printable};

use super::SET;
use crate::conversations::{self, Conversation};
use crate::settings::ClientSettings;
use crate::tools::navigate::check_range;
use crate::tools::{Call, Definition, Output, in_background};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 200;
const SHOWN_QUERY_CHARS: usize = 200;

/// With a `path`, only the conversations about that folder or one inside it are in view.
struct View<'a> {
    call: &'a Call,
    folder: Option<PathBuf>,
}

impl<'a> View<'a> {
    fn new(call: &'a Call, path: Option<&str>) -> Result<View<'a>, Failure> {
        let target = path.map(|path| call.access.target(Some(path))).transpose()?;
        Ok(View { call, folder: target.map(|target| target.path) })
    }

    fn holds(&self, Conversation { root, .. }: &Conversation) -> bool {
        self.call.access.allows(root) && self.folder.as_ref().is_none_or(|it| root.starts_with(it))
    }
}

pub(super) async fn find(
    call: &Call,
    id: &str,
    path: Option<&str>,
) -> Result<Conversation, Failure> {
    let (view, home, wanted) =
        (View::new(call, path)?, call.daemon.install.home.clone(), id.to_owned());
    let found = in_background(move |_| conversations::read(&home, &wanted)).await?;
    let found = found.map_err(|problem| ErrorCode::InternalError.because(problem))?;
    found.filter(|conversation| view.holds(conversation)).ok_or_else(|| {
        ErrorCode::NotFound.because(format!(
            "there is no session {id:.40?} here. Sessions expire after 7 idle days; \
             agent_list_sessions shows the rest."
        ))
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::tools) struct ListSessions {
    /// Default: every allowed root
    path: Option<String>,
    #[schemars(range(min = 1, max = MAX_LIMIT))]
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(in crate::tools) struct Sessions {
    sessions: Vec<Row>,
    total: usize,
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Row {
    session_id: String,
    root: String,
    query: String,
    turn_count: usize,
    created_at: u64,
    last_active_at: u64,
}

impl Definition for ListSessions {
    const NAME: &'static str = "agent_list_sessions";
    const SET: &'static str = SET;
    const DESCRIPTION: &'static str = "List ask_agent's conversations, the latest first.";
    const IS_READ_ONLY: bool = true;
    type Structured = Sessions;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        check_range("limit", self.limit, MAX_LIMIT)
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        let (view, home) =
            (View::new(call, self.path.as_deref())?, call.daemon.install.home.clone());
        let mut listing = call.limited(in_background(move |_| conversations::sweep(&home))).await?;
        listing.sound.retain(|(_, conversation)| view.holds(conversation));
        let (total, limit) = (listing.sound.len(), self.limit.unwrap_or(DEFAULT_LIMIT));
        let sessions: Vec<_> = listing.sound.into_iter().take(limit).map(Row::of).collect();
        let mut text = format!("{} of {total} sessions", sessions.len());
        for Row { session_id, root, query, turn_count, last_active_at, .. } in &sessions {
            let idle = conversations::now().saturating_sub(*last_active_at) / 60;
            let (root, query) = (printable(root), printable(query));
            let _ =
                write!(text, "\n{session_id} {turn_count} turns, idle {idle} min, {root}: {query}");
        }
        for problem in &listing.damaged {
            let _ = write!(text, "\nWarning: {}", printable(problem));
        }
        Output::new(text, &Sessions { sessions, total, warnings: listing.damaged })
    }
}

impl Row {
    fn of((session_id, conversation): (String, Conversation)) -> Row {
        Row {
            session_id,
            root: conversation.root.to_string_lossy().into(),
            query: conversation.first_query.chars().take(SHOWN_QUERY_CHARS).collect(),
            turn_count: conversation.turn_count,
            created_at: conversation.created_at,
            last_active_at: conversation.last_active_at,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(in crate::tools) struct ClearSession {
    session_id: String,
    path: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(in crate::tools) struct Cleared {
    cleared: bool,
}

impl Definition for ClearSession {
    const NAME: &'static str = "agent_clear_session";
    const SET: &'static str = SET;
    const DESCRIPTION: &'static str = "Delete one of ask_agent's conversations.";
    const IS_READ_ONLY: bool = false;
    const IS_DESTRUCTIVE: bool = true;
    type Structured = Cleared;

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        call.spend()?;
        find(call, &self.session_id, self.path.as_deref()).await?;
        let (home, id) = (call.daemon.install.home.clone(), self.session_id.clone());
        in_background(move |_| conversations::delete(&home, &id)).await?.map_err(|error| {
            ErrorCode::InternalError.because(format!("the session cannot be deleted: {error}"))
        })?;
        Output::new(format!("Cleared session {}", self.session_id), &Cleared { cleared: true })
    }
}
