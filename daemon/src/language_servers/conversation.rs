//! Puts queries to a running server, once it has loaded and has been told of every change.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use futures_util::{StreamExt, TryStreamExt, stream};
use lsp_server::ErrorCode;
use serde::Deserialize;
use serde_json::{Value, json};
use tgrepd_engine::{Generation, RelPath};
use tgrepd_proto::status::ChildHealth;
use tgrepd_symbols::{Location, Lookup, Position, Query};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use url::Url;

use super::child::LanguageServer;
use super::documents::{Documents, uri_of};
use super::known::{Flavor, Readiness};
use super::rpc::{Activity, Rpc};
use crate::children::Supervised;

const REQUESTS_AT_ONCE: usize = 32;
/// A server that is not known has this long, after it is first shown a file, to report a task.
const FIRST_TASK_WAIT: Duration = Duration::from_millis(300);
/// Some servers report a task for every request, which is no sign of loading.
const MAX_REPEATS: usize = 2;
const RETRY_PAUSE: Duration = Duration::from_millis(10);
/// Answers may depend on files that no watcher reports, such as installed packages. So only slow
/// ones are kept, and not for long.
const WORTH_KEEPING: Duration = Duration::from_millis(300);
const ANSWER_LIFETIME: Duration = Duration::from_secs(60);
const MAX_KEPT_LOCATIONS: usize = 100_000;
/// Marks the error of a server that is well, and could not answer one question.
const QUESTION_FAILED: io::ErrorKind = io::ErrorKind::InvalidInput;

pub(super) type Answers = Vec<(Query, Vec<Location>)>;

pub(crate) struct Conversation {
    pub(super) rpc: Rpc,
    /// A question has taken so long that another should not wait behind it.
    is_overdue: AtomicBool,
    /// An internal error is an answer too, and ends the loading.
    has_answered: AtomicBool,
    /// Held for a whole question, so that no edit arrives between its queries.
    state: Mutex<State>,
}

struct State {
    documents: Documents,
    told: Generation,
    inputs: Vec<Option<SystemTime>>,
    /// Lets a call that stopped waiting have its answer when it is repeated.
    kept: HashMap<Query, Vec<Location>>,
    kept_locations: usize,
    kept_since: Instant,
}

impl State {
    fn forget(&mut self) {
        (self.kept, self.kept_locations, self.kept_since) = (HashMap::new(), 0, Instant::now());
    }
}

impl Conversation {
    pub(super) fn new(
        rpc: Rpc,
        documents: Documents,
        told: Generation,
        inputs: Vec<Option<SystemTime>>,
    ) -> Conversation {
        let (kept, kept_since) = (HashMap::new(), Instant::now());
        let state = State { documents, told, inputs, kept, kept_locations: 0, kept_since };
        Conversation {
            rpc,
            is_overdue: false.into(),
            has_answered: false.into(),
            state: Mutex::new(state),
        }
    }

    pub(super) fn mark_overdue(&self) {
        self.is_overdue.store(self.state.try_lock().is_err(), Ordering::Relaxed);
    }

    /// `None` if the project has changed so that a fresh server is needed.
    async fn answer(
        &self,
        child: &LanguageServer,
        queries: &[&Query],
        files: &BTreeSet<String>,
        on_delay: &(impl Fn() + Sync),
    ) -> io::Result<Option<Answers>> {
        if self.is_overdue.load(Ordering::Relaxed) && self.state.try_lock().is_err() {
            on_delay();
        }
        let mut state = self.state.lock().await;
        self.is_overdue.store(false, Ordering::Relaxed);
        let is_first = !self.has_answered.load(Ordering::Relaxed);
        if is_first {
            on_delay();
        }
        if !timeout(child.patience, self.catch_up(child, &mut state)).await?? {
            return Ok(None);
        }
        let (known, fresh): (Vec<&Query>, Vec<&Query>) =
            queries.iter().partition(|query| state.kept.contains_key(**query));
        let mut answers: Answers =
            known.into_iter().map(|it| (it.clone(), state.kept[it].clone())).collect();
        if fresh.is_empty() {
            return Ok(Some(answers));
        }
        let mut shown: HashSet<&str> = fresh.iter().map(|query| &*query.path).collect();
        let is_needed = |path: &&str| {
            child.is_source(path) && (child.server.loads_lazily || state.documents.is_stale(path))
        };
        let mentioning: Vec<&str> = files.iter().map(String::as_str).filter(is_needed).collect();
        shown.extend(&mentioning);
        timeout(child.patience, state.documents.show(&self.rpc, &shown)).await??;
        for path in mentioning.iter().filter(|_| child.server.flavor == Flavor::Clangd) {
            // Its index has a file's references once it can answer about that file.
            let params = json!({"textDocument": {"uri": uri_of(&child.root().join(path))?}});
            self.request(child, "textDocument/documentSymbol", params).await?;
        }
        if is_first && child.server.readiness == Readiness::NoOpenTask {
            sleep(FIRST_TASK_WAIT).await;
        }
        let started = Instant::now();
        let found = self.ask_when_ready(child, &fresh, on_delay).await?;
        self.has_answered.store(true, Ordering::Relaxed);
        // The first answer is slow only because the server was loading.
        if !is_first && started.elapsed() > WORTH_KEEPING {
            state.kept_locations += found.iter().map(|(_, it)| it.len() + 1).sum::<usize>();
            state.kept.extend(found.iter().cloned());
        }
        answers.extend(found);
        Ok(Some(answers))
    }

    /// Whether that could be done.
    async fn catch_up(&self, child: &LanguageServer, state: &mut State) -> io::Result<bool> {
        // That is no fault of the server's, but what changed is no longer known.
        let Ok(manifest) = child.worker.changes_since(Some(state.told)).await else {
            return Ok(false);
        };
        let (generation, is_full, paths) =
            (manifest.generation, manifest.is_full, manifest.into_paths());
        let (changes, others): (Vec<String>, Vec<String>) =
            paths.partition(|it| child.is_source(it));
        if is_full
            || others.iter().any(|path| child.server.is_project_file(path))
            || !state.documents.has_room_for(&changes)
            || state.inputs != child.ignored_inputs()
        {
            return Ok(false);
        }
        if !changes.is_empty()
            || state.kept_since.elapsed() > ANSWER_LIFETIME
            || state.kept_locations > MAX_KEPT_LOCATIONS
        {
            state.forget();
        }
        state.documents.update(&self.rpc, &changes).await?;
        state.told = generation;
        Ok(true)
    }

    /// Asks again if the server turns out to have been loading meanwhile.
    async fn ask_when_ready(
        &self,
        child: &LanguageServer,
        queries: &[&Query],
        on_delay: &(impl Fn() + Sync),
    ) -> io::Result<Answers> {
        let (readiness, mut activity) = (child.server.readiness, self.rpc.activity.clone());
        let is_ready = |activity: &Activity| match readiness {
            Readiness::Blocks => true,
            Readiness::ListedSources => activity.has_listed_sources,
            Readiness::Quiescent => activity.is_quiescent,
            Readiness::Indexed => activity.beginnings > 0 && activity.open_tasks.is_empty(),
            Readiness::NoOpenTask => activity.open_tasks.is_empty(),
        };
        let goes_by_tasks = matches!(readiness, Readiness::Indexed | Readiness::NoOpenTask);
        for repeats in 0.. {
            if !is_ready(&activity.borrow()) {
                on_delay();
            }
            let before =
                activity.wait_for(is_ready).await.map_err(|_| self.rpc.ending())?.beginnings;
            let asking: Vec<_> = queries.iter().map(|query| self.ask(child, query)).collect();
            let answers =
                stream::iter(asking).buffer_unordered(REQUESTS_AT_ONCE).try_collect().await?;
            let after = activity.borrow();
            if is_ready(&after)
                && (!goes_by_tasks || after.beginnings == before || repeats >= MAX_REPEATS)
            {
                return Ok(answers);
            }
        }
        unreachable!("there is no end of numbers")
    }

    async fn ask(
        &self,
        child: &LanguageServer,
        query: &Query,
    ) -> io::Result<(Query, Vec<Location>)> {
        let document = json!({"uri": uri_of(&child.root().join(&query.path))?});
        let mut params = json!({"textDocument": document, "position": query.position});
        let method = match query.lookup {
            Lookup::Definition => "textDocument/definition",
            Lookup::References => {
                params["context"] = json!({"includeDeclaration": true});
                "textDocument/references"
            }
        };
        // Where it has compiled nothing, as under `#if 0`, clangd guesses by the name.
        let is_guess = child.server.flavor == Flavor::Clangd
            && query.lookup == Lookup::Definition
            && self.request(child, "textDocument/symbolInfo", params.clone()).await?[0].is_null();
        let result =
            if is_guess { Value::Null } else { self.request(child, method, params).await? };
        Ok((query.clone(), locations(child.root(), result)?))
    }

    async fn request(
        &self,
        child: &LanguageServer,
        method: &str,
        params: Value,
    ) -> io::Result<Value> {
        let passing =
            [ErrorCode::ContentModified, ErrorCode::ServerCancelled, ErrorCode::RequestCanceled];
        let asking = async {
            loop {
                match self.rpc.request(method, params.clone()).await? {
                    Ok(result) => return Ok(result),
                    Err(error) if passing.iter().any(|code| *code as i32 == error.code) => {
                        sleep(RETRY_PAUSE).await;
                    }
                    Err(error) if error.code == ErrorCode::InternalError as i32 => {
                        let why = format!("{:.1000}", error.message);
                        tracing::warn!(server = child.server.name, method, why, "a request failed");
                        self.has_answered.store(true, Ordering::Relaxed);
                        return Err(io::Error::new(
                            QUESTION_FAILED,
                            "it had an internal error; `tgrepd logs` has it",
                        ));
                    }
                    // That is how some say that there is no name here, or no project for the file.
                    Err(_) => return Ok(Value::Null),
                }
            }
        };
        let late = |_| io::Error::other(format!("it gave no answer within {:?}", child.patience));
        timeout(child.patience, asking).await.map_err(late)?
    }
}

/// Takes each of the forms that the protocol allows.
fn locations(root: &Path, result: Value) -> io::Result<Vec<Location>> {
    #[derive(Deserialize)]
    struct Given {
        #[serde(alias = "targetUri")]
        uri: String,
        #[serde(alias = "targetSelectionRange")]
        range: Range,
    }
    #[derive(Deserialize)]
    struct Range {
        start: Position,
        end: Position,
    }
    let position =
        |it: Position| Position { line: it.line.min(u32::MAX - 1), character: it.character };
    let location = |value| {
        let Given { uri, range } = serde_json::from_value(value)
            .map_err(|_| io::Error::other("it gave an answer of the wrong shape"))?;
        let uri = Url::parse(&uri).ok().filter(|uri| uri.scheme() == "file");
        let path = uri.and_then(|uri| {
            let relative = RelPath::from_path(uri.to_file_path().ok()?.strip_prefix(root).ok()?);
            String::from_utf8(relative.as_bytes().to_vec()).ok()
        });
        Ok(Location { path, start: position(range.start), end: position(range.end) })
    };
    match result {
        Value::Null => Ok(Vec::new()),
        Value::Array(values) => values.into_iter().map(location).collect(),
        one => Ok(vec![location(one)?]),
    }
}

impl Supervised<LanguageServer> {
    /// The answers see every write that finished before this call. `on_delay` is called when they
    /// turn out to be far off. The error says why the server failed.
    pub(super) async fn answer(
        &self,
        queries: &[&Query],
        files: &BTreeSet<String>,
        on_delay: &(impl Fn() + Sync),
    ) -> Result<Answers, String> {
        loop {
            if self.status().health == ChildHealth::Starting {
                on_delay();
            }
            let Some(conversation) = self.link().await else {
                return Err(self.status().last_failure.unwrap_or_else(|| "it was stopped".into()));
            };
            let answers = conversation.answer(self.program(), queries, files, on_delay).await;
            let is_current =
                self.running().is_some_and(|it| std::sync::Arc::ptr_eq(&it, &conversation));
            match answers {
                Ok(Some(answers)) => return Ok(answers),
                Ok(None) if is_current => self.renew(),
                Err(error) if error.kind() == QUESTION_FAILED => return Err(error.to_string()),
                Err(error) if is_current => {
                    self.report(&conversation, Err(error.to_string()));
                    return Err(error.to_string());
                }
                // Its successor is asked, or else its failure is told.
                _ => {}
            }
        }
    }
}
